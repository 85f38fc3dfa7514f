// A graph for finding the nearest of many vectors: Malkov and Yashunin's hierarchical navigable
// small world. Every node is on level 0, and each level above holds a fraction of the one below.
//
//     node     header | codes | count, links of level 0 | count, links of level 1 | ...
//
// A node also lists the nodes that link to it, so it can really be removed. The same changes always
// give the same graph, also when it was saved and loaded between them.
#pragma once

#include "base/codec.h"
#include "base/undo.h"
#include "containers/quantised.h"

#define HNSW_MIN_DEGREE 4
#define HNSW_MAX_DEGREE 128
#define HNSW_MAX_EFFORT 2048

struct hnsw_node {
    void *owner;
    uint32_t *sources; // once for each link to this node, on any level, in no order
    uint32_t source_count;
    uint32_t id; // its place in `nodes`, which changes when another is removed
    float inverse_norm;
    uint32_t level;
    int8_t codes[];
};

// Searches write to `visits`, so even they need the graph to themselves.
struct hnsw {
    struct hnsw_node **nodes;
    size_t size, capacity;
    struct hnsw_visits *visits;
    struct hnsw_node *entry; // on the top level
    size_t dimensions;
    size_t degree; // the most links of a node on a level; twice that on level 0

    // If not NULL: where changes are recorded, and what to call before the links of the node with
    // this ID change or, unless `only_links`, before the ID passes to another node.
    struct undo_log *undo;
    void (*before_change)(void *context, uint32_t id, bool only_links);
    void *context;
};

struct hnsw_match {
    struct hnsw_node *node;
    float distance;
};

void hnsw_init(struct hnsw *graph, size_t dimensions, size_t degree);
// The owners are the caller's to free.
void hnsw_free(struct hnsw *graph);
// An estimate.
size_t hnsw_allocated(const struct hnsw *graph);
// For base/defrag.h. The second returns where the node is afterwards.
void hnsw_defrag_arrays(struct hnsw *graph);
struct hnsw_node *hnsw_defrag_node(struct hnsw *graph, struct hnsw_node *node);

// Adds a node that has no links yet. `hash` decides its level, and must be the same in every run.
struct hnsw_node *hnsw_append(struct hnsw *graph, struct slice codes, uint64_t hash, void *owner);
// Links a new node to the best of the `effort` nearest.
void hnsw_connect(struct hnsw *graph, struct hnsw_node *node, size_t effort);
// Frees the node and joins its neighbours to each other.
void hnsw_remove(struct hnsw *graph, struct hnsw_node *node);

// Finds about the `effort` nearest nodes, nearest first, and returns how many. Of those that
// are equally near it keeps `most_ties`.
size_t hnsw_search(const struct hnsw *graph, const struct probe *probe, size_t effort,
                   size_t most_ties, struct hnsw_match *matches);

// The links alone. Before loading them, append the same nodes in the order of their IDs.
void hnsw_save_links(const struct hnsw *graph, struct buffer *out);
// The saved links are the entry's ID, and then this for each node.
void hnsw_save_node_links(const struct hnsw *graph, const struct hnsw_node *node,
                          struct buffer *out);
void hnsw_load_links(struct hnsw *graph, struct decoder *in);

struct hnsw_links {
    uint32_t count;
    uint32_t ids[];
};

// The size of a node with this many levels, which is also the offset of that level's links.
static inline size_t hnsw_node_bytes(const struct hnsw *graph, size_t levels) {
    size_t words = levels ? levels * (1 + graph->degree) + graph->degree : 0;
    return sizeof(struct hnsw_node) + quantised_width(graph->dimensions) + words * sizeof(uint32_t);
}

static inline struct hnsw_links *hnsw_links(const struct hnsw *graph, const struct hnsw_node *node,
                                            size_t level) {
    return (struct hnsw_links *)((char *)node + hnsw_node_bytes(graph, level));
}

static inline float hnsw_distance(const struct probe *probe, const struct hnsw_node *node) {
    return probe_distance(probe, node->codes, node->inverse_norm);
}

static inline void hnsw_aim(struct probe *probe, const struct hnsw_node *node) {
    probe_set_codes(probe, node->codes, node->inverse_norm);
}
