// Hashes of bytes.
#pragma once

#include <stdint.h>

#include "base/slice.h"

// XXH3, for hash tables. Keyed with a secret drawn at start-up, so a client cannot choose names
// that collide. It differs from run to run: never store it, or let stored data depend on it.
uint64_t digest_keyed(struct slice bytes);

// XXH3, the same in every process and release: for checksums and ETags.
uint64_t digest_stable(struct slice bytes, uint64_t seed);

// In lower-case hexadecimal, with a NUL: how Redis names a script.
#define DIGEST_SHA1_LEN 40
void digest_sha1(struct slice bytes, char digits[static DIGEST_SHA1_LEN + 1]);
