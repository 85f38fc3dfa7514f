// What a scoped ticket may do, beyond the check on each command in protocol/access.h.
#pragma once

#include "api/rest/request.h"

#define TICKET_EXPIRED "That ticket has expired. Get another."

// NULL unless the request was made with one.
static inline const struct ticket *request_ticket(const struct request *request) {
    return request->unit->access ? request->unit->access->ticket : NULL;
}

// These are for a request with a ticket, and return false after failing it.
bool ticket_allows_route(struct request *request);
// Checks the size of the steps that have been bound, and counts the request against the rate.
bool ticket_allows_write(struct request *request);
