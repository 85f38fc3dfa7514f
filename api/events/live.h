// Live reads: a GET whose body is sent as an event, and again whenever it changes.
#pragma once

#include "api/events/subscription.h"

// For a request whose route is live, and whose parameters have not been read.
struct subscription *live_subscribe(struct request *request);
void live_serve(struct exchange *exchange);
