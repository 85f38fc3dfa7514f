// All that is decided from a request's head, before its body is read: framing, who is asking and
// from where, the route, and how large the body may be.
#pragma once

#include "api/http/exchange.h"

// A refused request's body is read and dropped up to this size. Closing instead would reset the
// connection, and the client might never see why it was refused.
#define ADMISSION_MOST_DRAINED (1 * MIB)

// Fills in the request and may fail it. Returns false if the body must not even be read.
bool admission_check(struct exchange *exchange, struct slice method);
// Fails the request if a body of `len` bytes is too large for it.
bool admission_allows_body(struct exchange *exchange, size_t len);
// Fails it because others hold too much. Returns false.
bool admission_refuse_for_now(struct request *request);
