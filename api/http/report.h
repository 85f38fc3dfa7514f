// Tells the metrics, the slow log and the access log of a request.
#pragma once

#include "api/http/exchange.h"

// Once it has a response, or has been given up. Only the first call counts.
void report_exchange(struct exchange *exchange);
// Hands over the access log's lines that the worker has gathered.
void report_flush(struct timer *timer);
