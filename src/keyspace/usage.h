// The LRU clock or LFU counter of a key, in 24 bits of its entry.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// With `counted` the bits hold a coarse time and a frequency; without, a finer time alone.
uint32_t usage_new(bool counted, int64_t now);
// `chance` is random bits.
uint32_t usage_after_use(uint32_t usage, bool counted, int64_t now, uint64_t chance);
int64_t usage_idle_seconds(uint32_t usage, bool counted, int64_t now);
// From 0 to 255, on a logarithmic scale; it fades while the key is idle. 0 unless `counted`.
unsigned usage_frequency(uint32_t usage, bool counted, int64_t now);
