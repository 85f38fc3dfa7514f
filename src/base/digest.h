// Hashes of bytes, all by XXH3.
#pragma once

#include <stdint.h>

#include "base/slice.h"

// For hash tables. Keyed with a secret drawn at start-up, so a client cannot choose names that
// collide. It differs from run to run: never store it, or let stored data depend on it.
uint64_t digest_keyed(struct slice bytes);

// The same in every process and release: for checksums and ETags.
uint64_t digest_stable(struct slice bytes, uint64_t seed);
