// Nodes and links as data: their memory and their saved form.
#include "base/memory.h"
#include "containers/hnsw/internal.h"

#define TOP_LEVEL 15

void hnsw_init(struct hnsw *graph, size_t dimensions, size_t degree) {
    *graph = (struct hnsw){.dimensions = dimensions, .degree = degree};
}

static void node_free(struct hnsw_node *node) {
    memory_free(node->sources);
    memory_free(node);
}

void hnsw_free(struct hnsw *graph) {
    for (size_t id = 0; id < graph->size; id++)
        node_free(graph->nodes[id]);
    memory_free(graph->nodes);
    memory_free(graph->visits);
}

size_t hnsw_allocated(const struct hnsw *graph) {
    size_t step = graph->size / 16 + 1, sampled = 0, bytes = 0;
    for (size_t id = 0; id < graph->size; id += step, sampled++)
        bytes += memory_size(graph->nodes[id]) + memory_size(graph->nodes[id]->sources);
    return bytes / MAX(sampled, 1) * graph->size + memory_size(graph->nodes) +
           memory_size(graph->visits);
}

static void set_capacity(struct hnsw *graph, size_t capacity) {
    graph->capacity = capacity;
    graph->nodes = memory_resize(graph->nodes, capacity * sizeof *graph->nodes);
    memory_free(graph->visits);
    graph->visits = memory_alloc_zeroed(sizeof *graph->visits + capacity * sizeof(uint16_t));
}

void visits_reset(const struct hnsw *graph) {
    if (++graph->visits->walk == 0) {
        memset(graph->visits->marks, 0, graph->capacity * sizeof(uint16_t));
        graph->visits->walk = 1;
    }
}

struct hnsw_node *hnsw_append(struct hnsw *graph, struct slice codes, uint64_t hash, void *owner) {
    uint32_t level = 0;
    for (; hash % graph->degree == 0 && level < TOP_LEVEL; hash /= graph->degree)
        level++;
    if (graph->size == graph->capacity)
        set_capacity(graph, 2 * graph->size + 1);
    struct hnsw_node *node = memory_alloc_zeroed(hnsw_node_bytes(graph, level + 1));
    *node = (struct hnsw_node){owner, .id = (uint32_t)graph->size, .level = level};
    slice_copy_to((char *)node->codes, codes);
    node->inverse_norm = quantised_inverse_norm(node->codes, quantised_width(graph->dimensions));
    return graph->nodes[graph->size++] = node;
}

void link_add(struct hnsw *graph, struct hnsw_node *from, size_t level, uint32_t to) {
    struct hnsw_links *links = hnsw_links(graph, from, level);
    links->ids[links->count++] = to;
    struct hnsw_node *target = graph->nodes[to];
    size_t used = target->source_count * sizeof *target->sources;
    if (memory_size(target->sources) < used + sizeof *target->sources)
        target->sources = memory_resize(target->sources, used + used / 4 + 32);
    target->sources[target->source_count++] = from->id;
}

// The last ID takes its place.
static void ids_remove(uint32_t *ids, uint32_t *count, uint32_t id) {
    --*count;
    ids[ids_find(ids, *count, id)] = ids[*count];
}

void link_cut(struct hnsw *graph, struct hnsw_node *from, size_t level, uint32_t to) {
    struct hnsw_links *links = hnsw_links(graph, from, level);
    ids_remove(links->ids, &links->count, to);
    ids_remove(graph->nodes[to]->sources, &graph->nodes[to]->source_count, from->id);
}

static void ids_replace(uint32_t *ids, size_t count, uint32_t old, uint32_t id) {
    for (size_t i = 0; i < count; i++)
        ids[i] = ids[i] == old ? id : ids[i];
}

static void renumber(struct hnsw *graph, struct hnsw_node *node, uint32_t id) {
    for (size_t level = 0; level <= node->level; level++) {
        const struct hnsw_links *links = hnsw_links(graph, node, level);
        for (size_t i = 0; i < links->count; i++) {
            struct hnsw_node *target = graph->nodes[links->ids[i]];
            ids_replace(target->sources, target->source_count, node->id, id);
        }
        for (size_t i = 0; i < node->source_count; i++) {
            const struct hnsw_node *source = graph->nodes[node->sources[i]];
            if (level <= source->level) {
                struct hnsw_links *inward = hnsw_links(graph, source, level);
                ids_replace(inward->ids, inward->count, node->id, id);
            }
        }
    }
    graph->nodes[id] = node;
    node->id = id;
}

void hnsw_drop(struct hnsw *graph, struct hnsw_node *node) {
    renumber(graph, graph->nodes[--graph->size], node->id);
    if (graph->entry == node) {
        graph->entry = NULL;
        for (size_t id = 0; id < graph->size; id++)
            if (!graph->entry || graph->nodes[id]->level > graph->entry->level)
                graph->entry = graph->nodes[id];
    }
    node_free(node);
    if (graph->size < graph->capacity / 4)
        set_capacity(graph, graph->capacity / 2);
}

void hnsw_save_links(const struct hnsw *graph, struct buffer *out) {
    encode_unsigned(out, graph->entry->id);
    for (size_t id = 0; id < graph->size; id++) {
        for (size_t level = 0; level <= graph->nodes[id]->level; level++) {
            const struct hnsw_links *links = hnsw_links(graph, graph->nodes[id], level);
            encode_unsigned(out, links->count);
            for (size_t i = 0; i < links->count; i++)
                encode_unsigned(out, links->ids[i]);
        }
    }
}

static bool load_level(struct hnsw *graph, struct hnsw_node *node, size_t level,
                       struct decoder *in) {
    size_t count = decode_count(in);
    if (count > links_capacity(graph, level))
        return false;
    visits_reset(graph);
    visits_mark(graph, node->id);
    while (count--) {
        uint64_t to = decode_unsigned(in);
        if (to >= graph->size || graph->nodes[to]->level < level || !visits_mark(graph, to))
            return false;
        link_add(graph, node, level, to);
    }
    return true;
}

void hnsw_load_links(struct hnsw *graph, struct decoder *in) {
    uint64_t entry = decode_unsigned(in);
    if (entry >= graph->size) {
        decoder_fail(in);
        return;
    }
    graph->entry = graph->nodes[entry];
    for (size_t id = 0; id < graph->size && !in->failed; id++)
        for (size_t level = 0; level <= graph->nodes[id]->level; level++)
            if (!load_level(graph, graph->nodes[id], level, in))
                decoder_fail(in);
}
