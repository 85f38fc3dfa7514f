#include "types/vector/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"

#define COMPARISONS_PER_EFFORT 8 // about what a walk costs, in steps of a scan
#define SCANNED_AHEAD 8

struct search {
    const struct vector_set *set;
    const struct vector_query *query;
    struct probe probe;
    double floor; // nothing with a lower score can be in the answer
    struct buffer *hits;
    size_t count;
    size_t trim_at; // the count at which hits beyond the limit are dropped
};

static int best_first(const void *left, const void *right) {
    const struct vector_hit *a = left, *b = right;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    return slice_compare(vector_member_name(a->member), vector_member_name(b->member));
}

static void sort_and_trim(struct search *search) {
    struct vector_hit *hits = (struct vector_hit *)search->hits->data;
    if (search->count)
        qsort(hits, search->count, sizeof *hits, best_first);
    if (search->count < search->query->limit)
        return;
    search->count = search->query->limit;
    search->hits->len = search->count * sizeof *hits;
    search->trim_at = 2 * search->count;
    search->floor = hits[search->count - 1].score;
}

static void start_over(struct search *search) {
    search->floor = search->query->least_score;
    search->count = search->hits->len = 0;
    search->trim_at = search->query->limit;
}

// In doubles, whose range no product of floats leaves.
static float float_distance(const float *a, const float *b, size_t dimensions) {
    double dot = 0, a_squares = 0, b_squares = 0;
    for (size_t i = 0; i < dimensions; i++) {
        dot += (double)a[i] * b[i];
        a_squares += (double)a[i] * a[i];
        b_squares += (double)b[i] * b[i];
    }
    return (float)(1 - dot / sqrt(a_squares * b_squares));
}

// How far rounding to 8 bits can have moved a score: each code is off by at most a half.
static double rounding_error(const struct search *search, const struct hnsw_node *node) {
    return sqrt((double)search->set->graph.dimensions) * (node->inverse_norm + 1.0 / INT16_MAX) / 2;
}

static void consider(struct search *search, const struct hnsw_node *node, float distance) {
    const struct vector_query *query = search->query;
    struct vector_hit hit = {node->owner, vector_score(distance)};
    if (search->set->keeps_floats && hit.score + rounding_error(search, node) >= search->floor)
        hit.score = vector_score(
            float_distance(query->values, hit.member->floats, search->set->graph.dimensions));
    if (hit.score < search->floor ||
        (query->filter && !filter_accepts(query->filter, hit.member->attributes)))
        return;
    buffer_append(search->hits, (struct slice){(const char *)&hit, sizeof hit});
    if (++search->count == search->trim_at)
        sort_and_trim(search);
}

static void scan(struct search *search) {
    const struct hnsw *graph = &search->set->graph;
    start_over(search);
    for (size_t id = 0; id < graph->size; id++) {
        prefetch(graph->nodes[MIN(id + SCANNED_AHEAD, graph->size - 1)]);
        consider(search, graph->nodes[id], hnsw_distance(&search->probe, graph->nodes[id]));
    }
}

// Whether it found enough. A walk misses most towards its far end, so what passes a filter must
// come from the nearer half.
static bool walk(struct search *search, size_t effort) {
    struct hnsw_match *matches = memory_alloc(effort * sizeof *matches);
    // Equal codes may differ in their attributes or their floats.
    bool ties_differ = search->query->filter || search->set->keeps_floats;
    size_t most_ties = ties_differ ? effort : MAX(search->query->limit, effort / 8);
    size_t found = hnsw_search(&search->set->graph, &search->probe, effort, most_ties, matches);
    for (size_t i = 0; i < MIN(found, search->query->limit); i++)
        prefetch((const struct vector_member *)matches[i].node->owner + 1); // its name
    start_over(search);
    for (size_t i = 0; i < found; i++)
        consider(search, matches[i].node, matches[i].distance);
    sort_and_trim(search);
    bool enough = found == effort && (!search->query->filter ||
                                      vector_score(matches[found / 2].distance) <= search->floor);
    memory_free(matches);
    return enough;
}

static bool walk_until_enough(struct search *search) {
    const struct vector_query *query = search->query;
    size_t limit = MIN(search->set->graph.size / COMPARISONS_PER_EFFORT, HNSW_MAX_EFFORT);
    for (size_t effort = MAX(query->effort, query->limit); effort <= limit; effort *= 4)
        if (walk(search, effort) || (query->most_effort && effort >= query->most_effort))
            return true;
    return false;
}

size_t vector_search(const struct vector_set *set, const struct vector_query *query,
                     struct buffer *hits) {
    struct search search = {set, query, .hits = hits};
    probe_init(&search.probe, set->graph.dimensions);
    probe_set_values(&search.probe, query->values, set->graph.dimensions);
    if (query->exact || !walk_until_enough(&search)) {
        scan(&search);
        sort_and_trim(&search);
    }
    probe_free(&search.probe);
    return search.count;
}
