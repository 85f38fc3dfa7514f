// Frees large things on a thread of its own, so that deleting them does not hold a stripe.
#pragma once

#include "containers/table.h"
#include "types/value.h"

struct reclaimer *reclaimer_start(void);
// Frees what is still queued.
void reclaimer_stop(struct reclaimer *reclaimer);

// These take what they are given and leave it empty. What is small is freed at once.
void reclaim_value(struct reclaimer *reclaimer, struct value *value);
void reclaim_entries(struct reclaimer *reclaimer, struct table *entries);
bool reclaimer_is_busy(struct reclaimer *reclaimer);
// Returns once everything that was queued has been freed.
void reclaimer_drain(struct reclaimer *reclaimer);
