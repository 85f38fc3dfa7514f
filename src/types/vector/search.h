// Finds the members that are most like a vector. It walks the graph, and again with more effort
// while a filter leaves too few. Where comparing every member is less work, it does that instead.
#pragma once

#include "types/vector/filter.h"
#include "types/vector/vector_set.h"

struct vector_query {
    const float *values;
    size_t limit;
    size_t effort;
    size_t most_effort; // for a filter; 0 goes on until `limit` are found or all have been seen
    const struct filter *filter;
    double least_score;
    bool exact;
};

// A score is (1 + cosine) / 2: 1 for the same direction, and 0 for the opposite.
struct vector_hit {
    const struct vector_member *member;
    double score;
};

// Fills an empty buffer with `struct vector_hit`, best first, and returns how many.
size_t vector_search(const struct vector_set *set, const struct vector_query *query,
                     struct buffer *hits);

static inline double vector_score(float distance) {
    // Floats hold the cosine to about 1e-7, so a vector would not score exactly 1 against itself.
    return distance < 3e-7F ? 1 : MAX(1 - (double)distance / 2, 0);
}
