// Idempotency-Key: gives each unit of a request an idempotency key, so that the backend runs it
// only once.
#pragma once

#include "api/rest/request.h"

// A bulk load keeps one record, of the last line that it ran. A line that fails keeps that record
// for itself, so that a repeat can report it, and the lines after it share the next.
//
// These records are named after a random ID, which the record of the request itself holds. So they
// are all forgotten together, when that one expires.
struct load_progress {
    uint64_t id;
    size_t record;   // how many lines have kept one
    uint64_t digest; // of all lines so far
};

// Binds the request of a bulk load to a command that answers a new ID; a repeat gets the first.
void idempotency_bind_load(struct request *request);
// Once that has run.
uint64_t idempotency_load_id(const struct unit *unit);

// After binding, for a request that has the header or is an item of a batch that has it. Each call
// is for the next of the request's units. Fails the request if the key is unusable.
bool idempotency_attach(struct request *request);
