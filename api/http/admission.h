// The checks on a request's headers, before its body is read: framing, authentication, CORS, the
// route, and the body's size.
#pragma once

#include "api/http/exchange.h"

// A refused request's body is read and dropped up to this size. Closing instead would reset the
// connection, and the client might never see why it was refused.
#define ADMISSION_MAX_DRAINED (1 * MIB)

// Fills in the request and may fail it. Returns false if the body must not even be read.
bool admission_check(struct exchange *exchange, struct slice method);
// Fails the request if a body of `len` bytes is too large for it.
bool admission_allows_body(struct exchange *exchange, size_t len);
// Fails the request with 503 because --max-buffered is used up. Returns false.
bool admission_fail_busy(struct request *request);
