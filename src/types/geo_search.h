// Finds the members of a sorted set that lie in a circle or a box. It splits the grid into
// quarters, nearest first, and skips each that is empty, outside the area, or farther than the
// `limit` nearest members found so far. So the cost follows the size of the answer, not of the
// area.
#pragma once

#include "types/geo.h"
#include "types/zset.h"

enum geo_order { GEO_UNORDERED, GEO_NEAREST_FIRST, GEO_FARTHEST_FIRST };

// Lengths are in metres. A circle has an infinite width and height, and a box an infinite radius.
struct geo_query {
    struct geo_point centre;
    double radius, width, height;
    enum geo_order order;
    size_t limit;
    bool any; // the first `limit` that are found will do
};

struct geo_hit {
    struct zset_entry entry;
    double distance;
};

// Fills an empty buffer with `struct geo_hit`, and returns how many. They and their order depend
// only on the query and the set's content.
size_t geo_search(const struct zset *zset, const struct geo_query *query, struct buffer *hits);
