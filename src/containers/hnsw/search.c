// Walking the graph towards a query.
#include "containers/hnsw/internal.h"

#define EXPANDED 1
#define CACHE_LINE 64
#define FETCHED_AHEAD 1024 // bytes of a node; the processor follows on by itself

static bool are_tied(uint64_t a, uint64_t b) {
    return candidate_distance(a) == candidate_distance(b);
}

size_t beam_offer(struct beam *beam, size_t width, uint64_t candidate) {
    uint64_t *candidates = beam->candidates;
    if (beam->count == width && candidate > candidates[width - 1])
        return width;
    size_t at = 0;
    for (size_t left = beam->count + 1; left > 1; left -= left / 2)
        at = candidates[at + left / 2 - 1] < candidate ? at + left / 2 : at;
    size_t first_tie = at;
    while (first_tie > 0 && are_tied(candidates[first_tie - 1], candidate))
        first_tie--;
    size_t leaving = first_tie + beam->most_ties - 1;
    if (leaving >= beam->count || !are_tied(candidates[leaving], candidate))
        leaving = beam->count < width ? beam->count++ : width - 1;
    if (leaving < at)
        return width;
    memmove(candidates + at + 1, candidates + at, (leaving - at) * sizeof candidate);
    candidates[at] = candidate;
    return at;
}

static const struct hnsw_links *links_of(const struct hnsw *graph, uint64_t candidate,
                                         size_t level) {
    return hnsw_links(graph, graph->nodes[candidate_id(candidate)], level);
}

// Offers the neighbours that are new, and returns the first place in the beam that changed.
static size_t expand(struct beam *beam, const struct hnsw *graph, const struct probe *probe,
                     const struct hnsw_links *links, size_t level, size_t width) {
    uint32_t fresh[2 * HNSW_MAX_DEGREE];
    size_t count = 0, changed = width;
    for (size_t i = 0; i < links->count; i++) {
        fresh[count] = links->ids[i];
        count += visits_mark(graph, links->ids[i]);
    }
    size_t fetched =
        MIN(hnsw_node_bytes(graph, 0), FETCHED_AHEAD) + CACHE_LINE / 2; // nodes straddle
    for (size_t i = 0; i < count; i++)
        for (size_t offset = 0; offset < fetched; offset += CACHE_LINE)
            prefetch((const char *)graph->nodes[fresh[i]] + offset);
    // All distances first, and with no branch, so that a misprediction does not hold up the loads.
    uint64_t farthest = beam->count == width ? beam->candidates[width - 1] : UINT64_MAX;
    uint64_t nearer[2 * HNSW_MAX_DEGREE];
    size_t nearer_count = 0;
    for (size_t i = 0; i < count; i++) {
        nearer[nearer_count] = candidate_of(hnsw_distance(probe, graph->nodes[fresh[i]]), fresh[i]);
        nearer_count += nearer[nearer_count] <= farthest;
    }
    for (size_t i = 0; i < nearer_count; i++) {
        const char *next = (const char *)links_of(graph, nearer[i], level);
        prefetch(next);
        prefetch(next + CACHE_LINE);
        size_t at = beam_offer(beam, width, nearer[i]);
        changed = MIN(changed, at);
    }
    return changed;
}

void beam_walk(struct beam *beam, const struct hnsw *graph, const struct probe *probe, size_t level,
               size_t width) {
    uint64_t *candidates = beam->candidates;
    beam->count = MIN(beam->count, width);
    visits_reset(graph);
    for (size_t i = 0; i < beam->count; i++) {
        candidates[i] &= ~(uint64_t)EXPANDED;
        visits_mark(graph, candidate_id(candidates[i]));
    }
    for (size_t at = 0; at < beam->count;) {
        const struct hnsw_links *links = links_of(graph, candidates[at], level);
        candidates[at] |= EXPANDED;
        while (at < beam->count && (candidates[at] & EXPANDED))
            at++;
        if (at < beam->count) // likely the next to be expanded
            prefetch(links_of(graph, candidates[at], level));
        size_t changed = expand(beam, graph, probe, links, level, width);
        at = MIN(at, changed);
    }
}

// A single path through the upper levels often ends in the wrong cluster, which level 0 then cannot
// leave. So they get a narrow beam of their own.
void beam_descend(struct beam *beam, const struct hnsw *graph, const struct probe *probe,
                  size_t level, size_t effort) {
    beam_offer(beam, 1, candidate_of(hnsw_distance(probe, graph->entry), graph->entry->id));
    for (size_t above = graph->entry->level; above > level; above--)
        beam_walk(beam, graph, probe, above, 1 + effort / 4);
}

size_t hnsw_search(const struct hnsw *graph, const struct probe *probe, size_t effort,
                   size_t most_ties, struct hnsw_match *matches) {
    struct beam beam;
    beam_start(&beam, most_ties);
    beam_descend(&beam, graph, probe, 0, effort);
    beam_walk(&beam, graph, probe, 0, effort);
    for (size_t i = 0; i < beam.count; i++)
        matches[i] = (struct hnsw_match){graph->nodes[candidate_id(beam.candidates[i])],
                                         candidate_distance(beam.candidates[i])};
    return beam.count;
}
