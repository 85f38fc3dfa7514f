// Chooses links when a node is inserted or removed. A node links to near ones that lie in
// different directions: it skips a candidate that one of its neighbours is nearer to.
#include "base/memory.h"
#include "containers/hnsw/internal.h"

#define SAME_VECTOR 1e-6F // a distance that only rounding makes
#define COPIES_LINKED 4   // so that copies of one vector form a chain, and not a closed clique
#define FEW_SOURCES 3     // a node with no more than these keeps them, or it could not be found
#define REPLACEMENTS 2    // new links for each link to a removed node

struct editor {
    struct hnsw *graph;
    size_t level;
    struct probe probe; // any function here may aim it elsewhere
};

struct choice {
    size_t count;
    uint32_t ids[2 * HNSW_MAX_DEGREE];
};

// Whether one of these neighbours already leads towards the candidate.
static bool is_covered(struct editor *editor, uint64_t candidate, const uint32_t *neighbours,
                       size_t count) {
    struct hnsw_node **nodes = editor->graph->nodes;
    float distance = candidate_distance(candidate);
    size_t copies = 0;
    hnsw_aim(&editor->probe, nodes[candidate_id(candidate)]);
    for (size_t i = 0; i < count; i++) {
        float between = hnsw_distance(&editor->probe, nodes[neighbours[i]]);
        if (distance > SAME_VECTOR ? between < distance
                                   : between <= SAME_VECTOR && ++copies == COPIES_LINKED)
            return true;
    }
    return false;
}

static void choose(struct editor *editor, const struct beam *beam, size_t limit,
                   struct choice *choice) {
    choice->count = 0;
    for (size_t i = 0; i < beam->count && choice->count < limit; i++)
        if (!is_covered(editor, beam->candidates[i], choice->ids, choice->count))
            choice->ids[choice->count++] = candidate_id(beam->candidates[i]);
}

// Adds these nodes to the beam, by their distance from where the probe is aimed.
static void measure(const struct editor *editor, const uint32_t *ids, size_t count,
                    struct beam *beam) {
    for (size_t i = 0; i < count; i++) {
        float distance = hnsw_distance(&editor->probe, editor->graph->nodes[ids[i]]);
        beam_offer(beam, HNSW_MAX_EFFORT, candidate_of(distance, ids[i]));
    }
}

static bool is_hard_to_find(const struct hnsw_node *node) {
    return node->source_count <= FEW_SOURCES;
}

// Adds a link; a node that has no room chooses again among all of them.
static void offer_link(struct editor *editor, struct hnsw_node *from, uint32_t to) {
    struct hnsw *graph = editor->graph;
    struct hnsw_links *links = hnsw_links(graph, from, editor->level);
    size_t capacity = links_capacity(graph, editor->level);
    if (links->count < capacity) {
        link_add(graph, from, editor->level, to);
        return;
    }
    struct beam beam;
    beam_start(&beam, HNSW_MAX_EFFORT);
    hnsw_aim(&editor->probe, from);
    measure(editor, links->ids, links->count, &beam);
    measure(editor, &to, 1, &beam);
    size_t reserved = 0;
    for (size_t i = 0; i < beam.count && reserved < capacity / 2; i++)
        reserved += is_hard_to_find(graph->nodes[candidate_id(beam.candidates[i])]);
    struct choice choice;
    choose(editor, &beam, capacity - reserved, &choice);

    bool takes_new = true;
    for (size_t i = 0, room = capacity - choice.count; i < beam.count; i++) {
        uint32_t id = candidate_id(beam.candidates[i]);
        if (ids_find(choice.ids, choice.count, id) < choice.count)
            continue;
        if (room && is_hard_to_find(graph->nodes[id]))
            room--;
        else if (id == to)
            takes_new = false;
        else
            link_cut(graph, from, editor->level, id);
    }
    if (takes_new)
        link_add(graph, from, editor->level, to);
}

void hnsw_connect(struct hnsw *graph, struct hnsw_node *node, size_t effort) {
    undo_save(graph->undo, &graph->entry, sizeof graph->entry);
    if (!graph->entry) {
        graph->entry = node;
        return;
    }
    struct editor editor = {graph, MIN(node->level, graph->entry->level)};
    struct beam beam;
    beam_start(&beam, graph->degree);
    effort = MIN(MAX(effort, graph->degree), HNSW_MAX_EFFORT);
    probe_init(&editor.probe, graph->dimensions);
    hnsw_aim(&editor.probe, node);
    beam_descend(&beam, graph, &editor.probe, editor.level, effort);
    do {
        hnsw_aim(&editor.probe, node);
        beam_walk(&beam, graph, &editor.probe, editor.level, effort);
        struct choice choice;
        choose(&editor, &beam, links_capacity(graph, editor.level), &choice);
        for (size_t i = 0; i < choice.count; i++) {
            link_add(graph, node, editor.level, choice.ids[i]);
            offer_link(&editor, graph->nodes[choice.ids[i]], node->id);
        }
    } while (editor.level--);
    if (node->level > graph->entry->level)
        graph->entry = node;
    probe_free(&editor.probe);
}

static void measure_from(struct editor *editor, const struct hnsw_node *node,
                         const struct choice *others, struct beam *beam) {
    beam_start(beam, HNSW_MAX_EFFORT);
    hnsw_aim(&editor->probe, node);
    measure(editor, others->ids, others->count, beam);
}

// Gives a node that lost a link the nearest of `targets` that its other links do not lead to.
static void replace_outward(struct editor *editor, struct hnsw_node *node,
                            const struct choice *targets) {
    const struct hnsw_links *links = hnsw_links(editor->graph, node, editor->level);
    size_t limit = MIN(links->count + REPLACEMENTS, links_capacity(editor->graph, editor->level));
    struct beam beam;
    measure_from(editor, node, targets, &beam);
    for (size_t i = 0; i < beam.count && links->count < limit; i++) {
        uint32_t id = candidate_id(beam.candidates[i]);
        if (id != node->id && !links_reach(links, id) &&
            !is_covered(editor, beam.candidates[i], links->ids, links->count))
            link_add(editor->graph, node, editor->level, id);
    }
}

// Adds a link to the node from the nearest of `others` that has none.
static void replace_inward(struct editor *editor, const struct hnsw_node *node,
                           const struct choice *others) {
    struct beam beam;
    measure_from(editor, node, others, &beam);
    for (size_t i = 0; i < beam.count; i++) {
        struct hnsw_node *other = editor->graph->nodes[candidate_id(beam.candidates[i])];
        if (other != node &&
            !links_reach(hnsw_links(editor->graph, other, editor->level), node->id)) {
            offer_link(editor, other, node->id);
            return;
        }
    }
}

static void unlink_on_level(struct editor *editor, struct hnsw_node *node, const uint32_t *sources,
                            size_t source_count) {
    struct hnsw *graph = editor->graph;
    const struct hnsw_links *links = hnsw_links(graph, node, editor->level);
    struct choice targets = {links->count};
    memcpy(targets.ids, links->ids, links->count * sizeof *links->ids);
    for (size_t i = 0; i < targets.count; i++)
        link_cut(graph, node, editor->level, targets.ids[i]);
    for (size_t i = 0; i < source_count; i++) {
        struct hnsw_node *source = graph->nodes[sources[i]];
        if (source->level >= editor->level &&
            links_reach(hnsw_links(graph, source, editor->level), node->id)) {
            link_cut(graph, source, editor->level, node->id);
            replace_outward(editor, source, &targets);
        }
    }
    for (size_t i = 0; i < targets.count; i++)
        replace_inward(editor, graph->nodes[targets.ids[i]], &targets);
}

// The order of the sources is not saved. It cannot matter: each changes only its own links.
void hnsw_remove(struct hnsw *graph, struct hnsw_node *node) {
    size_t source_count = node->source_count;
    uint32_t *sources = memory_alloc(source_count * sizeof *sources);
    for (size_t i = 0; i < source_count; i++)
        sources[i] = node->sources[i];
    struct editor editor = {graph};
    probe_init(&editor.probe, graph->dimensions);
    for (; editor.level <= node->level; editor.level++)
        unlink_on_level(&editor, node, sources, source_count);
    probe_free(&editor.probe);
    memory_free(sources);
    hnsw_drop(graph, node);
}
