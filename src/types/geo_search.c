#include "types/geo_search.h"

#include "base/memory.h"

#include <math.h>
#include <stdlib.h>

#define FEW_ENOUGH_TO_SCAN 24
#define ROUNDING_MARGIN (1 - 1e-7) // keeps a lower bound below what it bounds

// A square of 2^level grid lines a side, which holds the scores from `start` to `start` + 4^level.
struct square {
    unsigned level;
    uint64_t column, row, start;
};

struct search {
    const struct zset *zset;
    const struct geo_query *query;
    double centre_cosine;
    double reach; // nothing farther can be in the answer
    struct buffer *hits;
    size_t count;
    size_t trim_at; // the count at which hits beyond the limit are dropped
};

static int nearest_first(const void *left, const void *right) {
    const struct geo_hit *a = left, *b = right;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return zset_entry_compare(&a->entry, &b->entry);
}

static int farthest_first(const void *left, const void *right) {
    return nearest_first(right, left);
}

static void sort_and_trim(struct search *search) {
    const struct geo_query *query = search->query;
    struct geo_hit *hits = (struct geo_hit *)search->hits->data;
    bool nearest = query->order == GEO_NEAREST_FIRST;
    if (search->count && query->order != GEO_UNORDERED)
        qsort(hits, search->count, sizeof *hits, nearest ? nearest_first : farthest_first);
    if (search->count < query->limit)
        return;
    search->count = query->limit;
    search->hits->len = search->count * sizeof *hits;
    search->trim_at = 2 * search->count;
    if (query->any || query->order == GEO_UNORDERED)
        search->reach = -1;
    else if (nearest)
        search->reach = hits[search->count - 1].distance;
}

// A box's width is measured along the parallel of the point that is tested, as in Redis.
static void consider(struct search *search, const struct zset_entry *entry) {
    const struct geo_query *query = search->query;
    struct geo_point centre = query->centre, point = geo_decode(entry->score);
    double along = geo_arc((struct geo_point){0, point.latitude - centre.latitude}, 0);
    if (along * ROUNDING_MARGIN > search->reach || along > query->height / 2)
        return;
    struct geo_point same_latitude = {centre.longitude, point.latitude};
    if (isfinite(query->width) && geo_distance(point, same_latitude) > query->width / 2)
        return;
    struct geo_hit hit = {*entry, geo_distance(centre, point)};
    if (hit.distance > search->reach || memory_exhausted())
        return;
    buffer_append(search->hits, (struct slice){(const char *)&hit, sizeof hit});
    if (++search->count == search->trim_at)
        sort_and_trim(search);
}

static double gap(double degrees, double low, double high) {
    return degrees < low ? low - degrees : degrees > high ? degrees - high : 0;
}

// No point of the square is nearer than this. NaN if none is in the area.
static double least_distance(const struct search *search, struct square square) {
    const struct geo_query *query = search->query;
    uint64_t side = (uint64_t)1 << square.level;
    struct geo_point low = geo_corner(square.column, square.row);
    struct geo_point high = geo_corner(square.column + side, square.row + side);
    double longitude = query->centre.longitude;
    double wrapped = longitude < 0 ? longitude + 360 : longitude - 360;
    struct geo_point apart = {MIN(gap(longitude, low.longitude, high.longitude),
                                  gap(wrapped, low.longitude, high.longitude)),
                              gap(query->centre.latitude, low.latitude, high.latitude)};
    double along = geo_arc((struct geo_point){0, apart.latitude}, 0) * ROUNDING_MARGIN;
    if (along > MIN(search->reach, query->height / 2))
        return NAN;
    if (apart.longitude == 0)
        return along;
    double cosine = geo_cosine(MAX(-low.latitude, high.latitude));
    if (isfinite(query->width) &&
        geo_arc((struct geo_point){apart.longitude, 0}, cosine * cosine) * ROUNDING_MARGIN >
            query->width / 2)
        return NAN;
    return geo_arc(apart, search->centre_cosine * cosine) * ROUNDING_MARGIN;
}

static struct square quarter_of(struct square square, uint64_t index) {
    unsigned level = square.level - 1;
    return (struct square){level, square.column + (index >> 1 << level),
                           square.row + ((index & 1) << level),
                           square.start + (index << 2 * level)};
}

static void scan(struct search *search, size_t first, size_t end) {
    struct zset_reader reader;
    zset_reader_start(&reader, search->zset, first, end - first, false);
    for (const struct zset_entry *entry; search->reach >= 0 && (entry = zset_reader_next(&reader));)
        consider(search, entry);
}

// The square's members have the ranks from `first` up to `end`.
static void visit(struct search *search, struct square square, size_t first, size_t end) {
    if (end - first <= FEW_ENOUGH_TO_SCAN || square.level == 0) {
        scan(search, first, end);
        return;
    }
    double distances[4];
    for (size_t i = 0; i < 4; i++)
        distances[i] = least_distance(search, quarter_of(square, i));
    size_t ranks[5] = {first, SIZE_MAX, SIZE_MAX, SIZE_MAX, end}; // looked up only when needed
    for (;;) {
        size_t nearest = 0;
        for (size_t i = 1; i < 4; i++)
            if (isnan(distances[nearest]) || distances[i] < distances[nearest])
                nearest = i;
        if (!(distances[nearest] <= search->reach))
            return;
        distances[nearest] = NAN;
        for (size_t i = nearest; i <= nearest + 1; i++)
            if (ranks[i] == SIZE_MAX)
                ranks[i] = zset_count_below_score(search->zset, (double)quarter_of(square, i).start,
                                                  false);
        visit(search, quarter_of(square, nearest), ranks[nearest], ranks[nearest + 1]);
    }
}

size_t geo_search(const struct zset *zset, const struct geo_query *query, struct buffer *hits) {
    struct search search = {zset,          query, geo_cosine(query->centre.latitude),
                            query->radius, hits,  .trim_at = query->limit};
    struct square world = {GEO_BITS + 1};
    visit(&search, world, zset_count_below_score(zset, 0, false),
          zset_count_below_score(zset, ldexp(1, 2 * (int)world.level), false));
    sort_and_trim(&search);
    return search.count;
}
