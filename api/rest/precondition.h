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
