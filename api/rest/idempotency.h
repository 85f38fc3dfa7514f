// Idempotency-Key: gives each unit of a request an idempotency key, so that the backend runs it
// only once.
#pragma once

#include "api/rest/request.h"

// After binding, for a request that has the header or is an item of a batch that has it. Each call
// is for the next of the request's units. Fails the request if the key is unusable.
bool idempotency_attach(struct request *request);
