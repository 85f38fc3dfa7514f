// How large a collection may be and stay packed in one block.
#pragma once

#include <stddef.h>

struct packing_limit {
    size_t items;
    size_t item_len;
};

struct packing_limits {
    struct packing_limit hash, set, zset;
};

// clang-format off
#define PACKING_DEFAULTS {.hash = {512, 128}, .set = {128, 64}, .zset = {128, 64}}
// clang-format on
// The highest setting of either limit, because every operation on a pack is linear.
#define PACKING_MAX 4096
