// Records a request in the metrics, the slow log and the access log.
#pragma once

#include "api/http/exchange.h"

// Call when the request has a response, or is abandoned. Only the first call counts.
void report_exchange(struct exchange *exchange);
// Passes the worker's buffered access log lines to the thread that writes them.
void report_flush(struct timer *timer);
