// What the files of the graph share.
#pragma once

#include "containers/hnsw/hnsw.h"

// A node has been seen in the current walk if its mark is `walk`.
struct hnsw_visits {
    uint16_t walk;
    uint16_t marks[];
};

// Forgets which nodes have been seen.
void visits_reset(const struct hnsw *graph);

// Marks the node as seen, and returns whether it was unseen.
static inline bool visits_mark(const struct hnsw *graph, uint32_t id) {
    bool first = graph->visits->marks[id] != graph->visits->walk;
    graph->visits->marks[id] = graph->visits->walk;
    return first;
}

static inline size_t links_capacity(const struct hnsw *graph, size_t level) {
    return level ? graph->degree : 2 * graph->degree;
}

// The place of `id` among `count` IDs, or `count`.
static inline size_t ids_find(const uint32_t *ids, size_t count, uint32_t id) {
    size_t at = 0;
    while (at < count && ids[at] != id)
        at++;
    return at;
}

static inline bool links_reach(const struct hnsw_links *links, uint32_t id) {
    return ids_find(links->ids, links->count, id) < links->count;
}

// A link that is added is new and has room; one that is cut exists.
void link_add(struct hnsw *graph, struct hnsw_node *from, size_t level, uint32_t to);
void link_cut(struct hnsw *graph, struct hnsw_node *from, size_t level, uint32_t to);
// Frees a node that has no links either way.
void hnsw_drop(struct hnsw *graph, struct hnsw_node *node);

// A candidate is one integer, which sorts nearest first and then newest first:
//     distance:31 | inverted ID:32 | expanded:1
static inline uint64_t candidate_of(float distance, uint32_t id) {
    uint32_t bits;
    memcpy(&bits, &distance, sizeof bits);
    return (uint64_t)bits << 33 | (uint64_t)~id << 1;
}

static inline uint32_t candidate_id(uint64_t candidate) {
    return ~(uint32_t)(candidate >> 1);
}

static inline float candidate_distance(uint64_t candidate) {
    uint32_t bits = (uint32_t)(candidate >> 33);
    float distance;
    memcpy(&distance, &bits, sizeof distance);
    return distance;
}

// The nearest nodes that are known, in order.
struct beam {
    size_t count;
    size_t most_ties; // kept at one distance, or duplicates of a vector would fill the beam
    uint64_t candidates[HNSW_MAX_EFFORT];
};

static inline void beam_start(struct beam *beam, size_t most_ties) {
    beam->count = 0;
    beam->most_ties = most_ties;
}

// Keeps the candidate if it is among the nearest `width`, and returns its place, or else `width`.
size_t beam_offer(struct beam *beam, size_t width, uint64_t candidate);
// Fills an empty beam from the entry and walks each level above `level`, with a width that follows
// `effort`.
void beam_descend(struct beam *beam, const struct hnsw *graph, const struct probe *probe,
                  size_t level, size_t effort);
// Follows the links of one level until none leads to a node among the nearest `width`.
void beam_walk(struct beam *beam, const struct hnsw *graph, const struct probe *probe, size_t level,
               size_t width);
