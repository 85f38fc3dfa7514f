// Finds the keys of a table that expire next, for about one byte a key and without listing them.
//
// The table's positions are cut into equal ranges of a few dozen keys. A binary tree keeps, for
// each range, a time before which nothing in it expires, and for each node the earliest below it:
//
//                 5
//           9           5
//        9     -     5     70        one leaf for each range; - is NO_DEADLINE
//
// A new deadline only lowers its range's time, and a removal changes nothing. When that time comes,
// the range is scanned and its time set again. So each deadline costs at most one short scan,
// however many keys have none.
#pragma once

#include "base/clock.h"
#include "containers/table.h"

// Starts zeroed, but for `earliest`, which is NO_DEADLINE.
struct deadlines {
    _Atomic int64_t earliest; // the root's time, which may be read without the table's lock
    int64_t *nodes;           // the children of node N are 2N and 2N + 1; NULL while it is empty
    size_t ranges;            // a power of two
};

void deadlines_free(struct deadlines *deadlines);
// For an item that is in the table.
void deadlines_add(struct deadlines *deadlines, const struct table *table, uint64_t hash,
                   int64_t deadline);
// Returns the item's deadline, or NO_DEADLINE for one that is about to be removed or added again.
typedef int64_t deadline_visitor(void *context, void *item);
// Visits the items of the range with the earliest time, and sets that time anew. The tree must not
// be empty.
void deadlines_scan_earliest(struct deadlines *deadlines, const struct table *table,
                             deadline_visitor *visit, void *context);
// Gives back memory after the table has shrunk.
void deadlines_shrink(struct deadlines *deadlines, const struct table *table);
