// Fetches what the next commands will read, so that their cache misses overlap.
#pragma once

#include "keyspace/lock_scope.h"
#include "protocol/unit.h"

// Covers this step and some after it, and returns the first that it did not. It takes the stripes
// that the scope does not hold, unless they are busy.
const struct step *prefetch_steps(const struct lock_scope *scope, const struct step *first);
