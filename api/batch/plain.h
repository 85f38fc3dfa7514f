// The two kinds of batch whose items run one after another.
#pragma once

#include "api/http/exchange.h"

// From an array; every response is returned.
void plain_serve(struct exchange *exchange, const json_t *items);
// From a body of JSON Lines, as it arrives; only the totals and the errors are returned.
void lines_serve(struct exchange *exchange);
