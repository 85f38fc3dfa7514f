// Limits how often each of many callers may act. A caller may use a second's worth at once, and one
// that has been idle for that long costs no memory. Any thread may use it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct rate_limiter *rate_limiter_new(void);
void rate_limiter_free(struct rate_limiter *limiter);

// `rate` is for each second. A refusal does not count against the caller.
bool rate_limiter_allows(struct rate_limiter *limiter, uint64_t id, double rate, int64_t now_ms);
