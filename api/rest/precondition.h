// ETags, and the conditions that a request puts on the thing that its path names: If-Match,
// If-None-Match and `if_value`.
#pragma once

#include "api/rest/request.h"

extern const struct param param_if_value;

bool precondition_is_given(const struct request *request);
// After binding a write.
void precondition_add(struct request *request);

// Gives the response the ETag of this content. On a GET it also applies the request's conditions,
// and returns false if they fail it. A 304 gets its body like a HEAD, for the Content-Length.
bool precondition_tag(struct request *request, struct slice content);

// How long a write may wait for its condition to hold: its `wait`, unless the route has another
// meaning for that.
int64_t precondition_wait_ms(const struct request *request);
// Call it before the route binds. A write that waits for its key to be absent, as for a lock, keeps
// its place in line by waiting in its own unit. Returns true if that wait replaces the condition.
bool precondition_begin_wait(struct request *request);
