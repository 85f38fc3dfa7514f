// Seeded vectors in clusters, with their true neighbours by brute force. Free of cmocka.
#pragma once

#include <stdbool.h>

#include "base/random.h"

#define NEIGHBOURS 10

// Each has length 1. The first `count` are the data, and those that follow are queries.
struct clusters {
    size_t dimensions, count;
    float *values;
};

struct clusters clusters_new(size_t dimensions, size_t count, size_t queries, size_t per_cluster);
void clusters_free(struct clusters *clusters);

static inline const float *clusters_vector(const struct clusters *clusters, size_t index) {
    return clusters->values + index * clusters->dimensions;
}

// Among the data whose index is a multiple of `step`, nearest first.
void clusters_nearest(const struct clusters *clusters, const float *query, size_t step,
                      size_t nearest[static NEIGHBOURS]);

static inline bool neighbours_include(const size_t nearest[static NEIGHBOURS], size_t index) {
    for (size_t i = 0; i < NEIGHBOURS; i++)
        if (nearest[i] == index)
            return true;
    return false;
}
