#include "types/vector/vector_set.h"

#include <assert.h>
#include <math.h>

#include "base/digest.h"
#include "base/memory.h"
#include "base/vector_fault.h"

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

static struct vector_member *member_new(struct vector_set *set, struct slice name) {
    struct vector_member *member = memory_alloc(sizeof *member + ranked_size(name));
    *member =
        (struct vector_member){.floats = set->keeps_floats ? memory_alloc(float_bytes(set)) : NULL};
    rank_tree_insert(&set->names, ranked_init(item_of(member), 0, name));
    set->member_bytes += memory_size(member) + memory_size(member->floats);
    return member;
}

static void member_free(struct vector_set *set, struct vector_member *member) {
    vector_set_describe(set, member, NULL);
    set->member_bytes -= memory_size(member) + memory_size(member->floats);
    memory_free(member->floats);
    memory_free(member);
}

void vector_set_free(struct vector_set *set) {
    for (size_t id = 0; id < set->graph.size; id++)
        member_free(set, set->graph.nodes[id]->owner);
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
    if (!member)
        member = member_new(set, name);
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

void vector_set_remove(struct vector_set *set, struct vector_member *member) {
    hnsw_remove(&set->graph, member->node);
    rank_tree_remove(&set->names, item_of(member));
    member_free(set, member);
}

void vector_set_describe(struct vector_set *set, struct vector_member *member,
                         struct attributes *attributes) {
    set->with_attributes += (attributes != NULL) - (member->attributes != NULL);
    set->member_bytes += memory_size(attributes) - memory_size(member->attributes);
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

static void save(const void *object, struct buffer *out) {
    const struct vector_set *set = object;
    encode_unsigned(out, set->graph.dimensions);
    encode_unsigned(out, set->graph.degree);
    encode_unsigned(out, set->keeps_floats);
    encode_unsigned(out, set->graph.size);
    for (size_t id = 0; id < set->graph.size; id++) {
        const struct vector_member *member = set->graph.nodes[id]->owner;
        encode_bytes(out, vector_member_name(member));
        encode_double(out, member->peak);
        buffer_append(out, codes_of(set, member->node->codes));
        if (member->floats)
            buffer_append(out, (struct slice){(const char *)member->floats, float_bytes(set)});
        encode_bytes(out, member->attributes ? attributes_text(member->attributes) : SLICE(""));
    }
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
        vector_set_describe(set, member, attributes_parse(text, &(struct json_fault){0}));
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
    for (size_t left = decode_count(in); left && !in->failed; left--)
        if (!load_member(set, in))
            decoder_fail(in);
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

static const struct value_class vector_class = {
    .info = {TYPE_VECTOR, "vector", "vectorset", "vcard"},
    .free = free_object,
    .size = object_size,
    .allocated = allocated,
    .encoding = encoding,
    .save = save,
    .load = load,
};
REGISTER_VALUE_CLASS(vector_class);
