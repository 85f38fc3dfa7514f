// Intersection, union and difference of integer sets.
#pragma once

#include "containers/intset.h"

// Which members a merge keeps, by where they are found.
enum merge_rule {
    MERGE_FIRST_ONLY = 1 << 1,
    MERGE_SECOND_ONLY = 1 << 2,
    MERGE_BOTH = 1 << 3,

    MERGE_DIFFERENCE = MERGE_FIRST_ONLY,
    MERGE_INTERSECTION = MERGE_BOTH,
    MERGE_UNION = MERGE_FIRST_ONLY | MERGE_SECOND_ONLY | MERGE_BOTH,
};

// Replaces `*set` with the result. Where one set is much the smaller, the cost is that of its size.
void intset_merge(struct intset **set, const struct intset *other, enum merge_rule rule);
