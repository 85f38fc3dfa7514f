#include "types/vector/vector_set.h"

#include <assert.h>

#include "base/defrag.h"
#include "base/digest.h"
#include "base/memory.h"
#include "base/vector_fault.h"
#include "types/journal.h"

static_assert(BYTE_ORDER == LITTLE_ENDIAN, "floats are saved, and sent as FP32, as they are held");

static struct ranked *item_of(struct vector_member *member) {
    return (struct ranked *)(member + 1);
}

static size_t float_bytes(const struct vector_set *set) {
    return set->graph.dimensions * sizeof(float);
}

struct vector_set *vector_set_new(struct vector_shape shape) {
    struct vector_set *set = memory_alloc_zeroed(sizeof *set);
    hnsw_init(&set->graph, shape.dimensions, shape.degree);
    set->keeps_floats = shape.keeps_floats;
    return set;
}

static void member_link(struct vector_set *set, struct vector_member *member) {
    rank_tree_insert(&set->names, item_of(member));
    set->member_bytes += memory_size(member) + memory_size(member->floats);
}

static void member_unlink(struct vector_set *set, struct vector_member *member) {
    rank_tree_remove(&set->names, item_of(member));
    set->member_bytes -= memory_size(member) + memory_size(member->floats);
}

static void member_free(struct vector_member *member) {
    memory_free(member->attributes);
    memory_free(member->floats);
    memory_free(member);
}

struct member_change {
    struct vector_set *set;
    struct vector_member *member;
    struct attributes *attributes;
};

static void revert_new(void *payload) {
    const struct member_change *change = payload;
    member_unlink(change->set, change->member);
    member_free(change->member);
}

static struct vector_member *member_new(struct vector_set *set, struct slice name) {
    struct vector_member *member = memory_alloc(sizeof *member + ranked_size(name));
    *member =
        (struct vector_member){.floats = set->keeps_floats ? memory_alloc(float_bytes(set)) : NULL};
    ranked_init(item_of(member), 0, name);
    member_link(set, member);
    if (set->graph.undo)
        UNDO_PUSH(set->graph.undo, revert_new, NULL, struct member_change, set, member);
    return member;
}

static void keep_for_saver(const struct vector_set *set, const struct vector_member *member) {
    if (set->graph.before_change)
        set->graph.before_change(set->graph.context, member->node->id, false);
}

void vector_set_free(struct vector_set *set) {
    for (size_t id = 0; id < set->graph.size; id++)
        member_free(set->graph.nodes[id]->owner);
    rank_tree_clear(&set->names, NULL);
    hnsw_free(&set->graph);
    memory_free(set);
}

size_t vector_set_size(const struct vector_set *set) {
    return set ? set->names.size : 0;
}

struct vector_member *vector_set_at(const struct vector_set *set, size_t rank) {
    return (struct vector_member *)rank_tree_at(&set->names, rank) - 1;
}

struct vector_member *vector_set_find(const struct vector_set *set, struct slice name) {
    size_t up_to = set ? rank_tree_count_below(&set->names, 0, name, true) : 0;
    struct vector_member *member = up_to ? vector_set_at(set, up_to - 1) : NULL;
    return member && slice_equal(vector_member_name(member), name) ? member : NULL;
}

static struct slice codes_of(const struct vector_set *set, const int8_t *codes) {
    return (struct slice){(const char *)codes, set->graph.dimensions};
}

static void add_node(struct vector_set *set, struct vector_member *member, struct slice codes) {
    uint64_t hash = digest_stable(vector_member_name(member), 0);
    member->node = hnsw_append(&set->graph, codes, hash, member);
}

struct vector_member *vector_set_put(struct vector_set *set, struct slice name, const float *values,
                                     size_t effort) {
    struct vector_member *member = vector_set_find(set, name);
    if (member) {
        keep_for_saver(set, member);
        undo_save(set->graph.undo, member, sizeof *member);
        if (member->floats)
            undo_save(set->graph.undo, member->floats, float_bytes(set));
    } else {
        member = member_new(set, name);
    }
    if (member->floats)
        memcpy(member->floats, values, float_bytes(set));
    int8_t *codes = memory_alloc(quantised_width(set->graph.dimensions));
    member->peak = quantise(values, set->graph.dimensions, codes);
    if (!member->node || !slice_equal(codes_of(set, codes), codes_of(set, member->node->codes))) {
        if (member->node)
            hnsw_remove(&set->graph, member->node);
        add_node(set, member, codes_of(set, codes));
        hnsw_connect(&set->graph, member->node, effort);
    }
    memory_free(codes);
    return member;
}

static void revert_remove(void *payload) {
    const struct member_change *change = payload;
    member_link(change->set, change->member);
}

static void release_member(void *payload) {
    member_free(((struct member_change *)payload)->member);
}

void vector_set_remove(struct vector_set *set, struct vector_member *member) {
    vector_set_put_attributes(set, member, NULL);
    hnsw_remove(&set->graph, member->node);
    member_unlink(set, member);
    if (set->graph.undo)
        UNDO_PUSH(set->graph.undo, revert_remove, release_member, struct member_change, set,
                  member);
    else
        member_free(member);
}

static void revert_attributes(void *payload) {
    const struct member_change *change = payload;
    vector_set_put_attributes(change->set, change->member, change->attributes);
}

static void release_attributes(void *payload) {
    memory_free(((struct member_change *)payload)->attributes);
}

void vector_set_put_attributes(struct vector_set *set, struct vector_member *member,
                               struct attributes *attributes) {
    keep_for_saver(set, member);
    set->with_attributes += (attributes != NULL) - (member->attributes != NULL);
    set->member_bytes += memory_size(attributes) - memory_size(member->attributes);
    if (set->graph.undo)
        UNDO_PUSH(set->graph.undo, revert_attributes, release_attributes, struct member_change, set,
                  member, member->attributes);
    else
        memory_free(member->attributes);
    member->attributes = attributes;
}

void vector_set_values(const struct vector_set *set, const struct vector_member *member,
                       float *values) {
    for (size_t i = 0; i < set->graph.dimensions; i++)
        values[i] = member->floats
                        ? member->floats[i]
                        : (float)(member->node->codes[i] * member->peak / QUANTISED_PEAK);
}

// Saved as the shape, the members in the order of their nodes, and the links. A member is its name,
// its peak, its codes, its floats if it has them, and the text of its attributes.

void vector_set_save_shape(const struct vector_set *set, struct buffer *out) {
    encode_unsigned(out, set->graph.dimensions);
    encode_unsigned(out, set->graph.degree);
    encode_unsigned(out, set->keeps_floats);
    encode_unsigned(out, set->graph.size);
}

void vector_set_save_member(const struct vector_set *set, const struct vector_member *member,
                            struct buffer *out) {
    encode_bytes(out, vector_member_name(member));
    encode_double(out, member->peak);
    buffer_append(out, codes_of(set, member->node->codes));
    if (member->floats)
        buffer_append(out, (struct slice){(const char *)member->floats, float_bytes(set)});
    encode_bytes(out, member->attributes ? attributes_text(member->attributes) : SLICE(""));
}

static void save(const void *object, struct buffer *out) {
    const struct vector_set *set = object;
    vector_set_save_shape(set, out);
    for (size_t id = 0; id < set->graph.size; id++)
        vector_set_save_member(set, set->graph.nodes[id]->owner, out);
    hnsw_save_links(&set->graph, out);
}

static bool load_member(struct vector_set *set, struct decoder *in) {
    struct slice name = decode_bytes(in);
    double peak = decode_double(in);
    struct slice codes = decode_raw(in, set->graph.dimensions);
    struct slice floats = decode_raw(in, set->keeps_floats ? float_bytes(set) : 0);
    struct slice text = decode_bytes(in);
    if (in->failed || !(peak >= FLT_TRUE_MIN && peak <= FLT_MAX) || vector_set_find(set, name))
        return false;
    struct vector_member *member = member_new(set, name);
    member->peak = peak;
    add_node(set, member, codes);
    // Only quantise()'s codes, from -127 to 127 and reaching one end, give back finite values.
    if (slice_has(codes, INT8_MIN) ||
        (!slice_has(codes, QUANTISED_PEAK) && !slice_has(codes, -QUANTISED_PEAK)))
        return false;
    if (member->floats) {
        slice_copy_to((char *)member->floats, floats);
        if (vector_fault(member->floats, set->graph.dimensions))
            return false;
    }
    if (text.len)
        vector_set_put_attributes(set, member, attributes_parse(text, &(struct json_fault){0}));
    return member->attributes || !text.len;
}

static void *load(struct decoder *in) {
    struct vector_shape shape = {.dimensions = decode_unsigned(in)};
    shape.degree = decode_unsigned(in);
    shape.keeps_floats = decode_unsigned(in);
    if (shape.dimensions == 0 || shape.dimensions > QUANTISED_MAX_DIMENSIONS ||
        shape.degree < HNSW_MIN_DEGREE || shape.degree > HNSW_MAX_DEGREE) {
        decoder_fail(in);
        return NULL;
    }
    struct vector_set *set = vector_set_new(shape);
    for (size_t left = decode_count(in); left && !in->failed; left--) {
        if (!load_member(set, in))
            decoder_fail(in);
        decoder_discard(in);
    }
    hnsw_load_links(&set->graph, in);
    return set;
}

static void free_object(void *set) {
    vector_set_free(set);
}

static size_t object_size(const void *set) {
    return vector_set_size(set);
}

static size_t allocated(const void *object) {
    const struct vector_set *set = object;
    return sizeof *set + set->member_bytes + set->names.allocated + hnsw_allocated(&set->graph);
}

static const char *encoding(const void *set) {
    return "hnsw";
}

static void set_journal(void *object, struct journal *journal) {
    struct hnsw *graph = &((struct vector_set *)object)->graph;
    graph->undo = journal_undo(journal);
    graph->context = journal_saver(journal);
    graph->before_change = graph->context ? vector_set_keep_node : NULL;
}

static struct ranked *move_member(void *graph, struct ranked *item) {
    struct vector_member *member = defrag_block((struct vector_member *)item - 1);
    member->attributes = defrag_block(member->attributes);
    member->floats = defrag_block(member->floats);
    member->node = hnsw_defrag_node(graph, member->node);
    member->node->owner = member;
    return item_of(member);
}

static uint64_t defrag(struct value *value, uint64_t cursor) {
    if (!cursor) {
        value->vectors = defrag_block(value->vectors);
        hnsw_defrag_arrays(&value->vectors->graph);
    }
    return rank_tree_defrag(&value->vectors->names, cursor, move_member, &value->vectors->graph);
}

static const struct value_class vector_class = {
    .info = {TYPE_VECTOR, "vector", "vectorset", "vcard"},
    .free = free_object,
    .size = object_size,
    .allocated = allocated,
    .encoding = encoding,
    .save = save,
    .load = load,
    .start_saver = vector_set_start_saver,
    .set_journal = set_journal,
    .defrag = defrag,
};
REGISTER_VALUE_CLASS(vector_class);
