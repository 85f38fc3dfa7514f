// Nodes and links as data: their memory, their undo records and their saved form.
#include "base/defrag.h"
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

void hnsw_defrag_arrays(struct hnsw *graph) {
    graph->nodes = defrag_block(graph->nodes);
    graph->visits = defrag_block(graph->visits);
}

struct hnsw_node *hnsw_defrag_node(struct hnsw *graph, struct hnsw_node *node) {
    bool is_entry = node == graph->entry;
    node = defrag_block(node);
    node->sources = defrag_block(node->sources);
    graph->entry = is_entry ? node : graph->entry;
    return graph->nodes[node->id] = node;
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

static void before_change(const struct hnsw *graph, uint32_t id, bool only_links) {
    if (UNLIKELY(graph->before_change))
        graph->before_change(graph->context, id, only_links);
}

static void push_node(struct hnsw *graph, struct hnsw_node *node) {
    if (graph->size == graph->capacity)
        set_capacity(graph, 2 * graph->size + 1);
    graph->nodes[graph->size++] = node;
}

struct node_change {
    struct hnsw *graph;
    struct hnsw_node *node, *entry;
};

static void revert_append(void *payload) {
    const struct node_change *change = payload;
    change->graph->size--;
    node_free(change->node);
}

struct hnsw_node *hnsw_append(struct hnsw *graph, struct slice codes, uint64_t hash, void *owner) {
    uint32_t level = 0;
    for (; hash % graph->degree == 0 && level < TOP_LEVEL; hash /= graph->degree)
        level++;
    struct hnsw_node *node = memory_alloc_zeroed(hnsw_node_bytes(graph, level + 1));
    *node = (struct hnsw_node){owner, .id = (uint32_t)graph->size, .level = level};
    slice_copy_to((char *)node->codes, codes);
    node->inverse_norm = quantised_inverse_norm(node->codes, quantised_width(graph->dimensions));
    push_node(graph, node);
    if (graph->undo)
        UNDO_PUSH(graph->undo, revert_append, NULL, struct node_change, graph, node);
    return node;
}

struct link_change {
    struct hnsw *graph;
    struct hnsw_node *from;
    uint32_t level, to, place;
};

static void revert_link_add(void *payload) {
    const struct link_change *change = payload;
    link_cut(change->graph, change->from, change->level, change->to);
}

// The order of a node's links decides later changes, so the link goes back where it was.
static void revert_link_cut(void *payload) {
    const struct link_change *change = payload;
    link_add(change->graph, change->from, change->level, change->to);
    struct hnsw_links *links = hnsw_links(change->graph, change->from, change->level);
    links->ids[links->count - 1] = links->ids[change->place];
    links->ids[change->place] = change->to;
}

void link_add(struct hnsw *graph, struct hnsw_node *from, size_t level, uint32_t to) {
    before_change(graph, from->id, true);
    if (UNLIKELY(graph->undo))
        UNDO_PUSH(graph->undo, revert_link_add, NULL, struct link_change, graph, from, level, to);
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
    before_change(graph, from->id, true);
    if (UNLIKELY(graph->undo))
        UNDO_PUSH(graph->undo, revert_link_cut, NULL, struct link_change, graph, from, level, to,
                  ids_find(links->ids, links->count, to));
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

static void revert_drop(void *payload) {
    const struct node_change *change = payload;
    struct hnsw *graph = change->graph;
    uint32_t id = change->node->id;
    push_node(graph, change->node);
    if (id + 1 < graph->size)
        renumber(graph, graph->nodes[id], (uint32_t)graph->size - 1);
    graph->nodes[id] = change->node;
    graph->entry = change->entry;
}

static void release_node(void *payload) {
    node_free(((struct node_change *)payload)->node);
}

void hnsw_drop(struct hnsw *graph, struct hnsw_node *node) {
    struct hnsw_node *last = graph->nodes[graph->size - 1];
    before_change(graph, node->id, false);
    before_change(graph, last->id, false);
    for (size_t i = 0; i < last->source_count; i++)
        before_change(graph, last->sources[i], true);
    if (graph->undo)
        UNDO_PUSH(graph->undo, revert_drop, release_node, struct node_change, graph, node,
                  graph->entry);
    graph->size--;
    renumber(graph, last, node->id);
    if (graph->entry == node) {
        graph->entry = NULL;
        for (size_t id = 0; id < graph->size; id++)
            if (!graph->entry || graph->nodes[id]->level > graph->entry->level)
                graph->entry = graph->nodes[id];
    }
    if (!graph->undo)
        node_free(node);
    if (graph->size < graph->capacity / 4)
        set_capacity(graph, graph->capacity / 2);
}

void hnsw_save_node_links(const struct hnsw *graph, const struct hnsw_node *node,
                          struct buffer *out) {
    for (size_t level = 0; level <= node->level; level++) {
        const struct hnsw_links *links = hnsw_links(graph, node, level);
        encode_unsigned(out, links->count);
        for (size_t i = 0; i < links->count; i++)
            encode_unsigned(out, links->ids[i]);
    }
}

void hnsw_save_links(const struct hnsw *graph, struct buffer *out) {
    encode_unsigned(out, graph->entry->id);
    for (size_t id = 0; id < graph->size; id++)
        hnsw_save_node_links(graph, graph->nodes[id], out);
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
