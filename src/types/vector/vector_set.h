// The vector set: named vectors of one dimension, searched by cosine similarity.
//
// The graph always holds 8-bit codes. A set that keeps floats has them as well, to give back and to
// rank what the graph finds. Every vector that goes in is finite and not all zeros. The functions
// that change a set record that in its journal, if it has one.
#pragma once

#include "containers/hnsw/hnsw.h"
#include "containers/rank_tree.h"
#include "types/value.h"
#include "types/vector/attributes.h"

struct vector_shape {
    size_t dimensions;
    size_t degree;
    bool keeps_floats;
};

// Its name follows it, as a `struct ranked`.
struct vector_member {
    struct hnsw_node *node;
    struct attributes *attributes; // or NULL
    float *floats;                 // if the set keeps them
    double peak;                   // the magnitude that code 127 stands for
};

struct vector_set {
    struct hnsw graph;
    struct rank_tree names;
    bool keeps_floats;
    size_t with_attributes;
    size_t member_bytes;
};

struct vector_set *vector_set_new(struct vector_shape shape);
void vector_set_free(struct vector_set *set);

// These two take NULL for the empty set.
size_t vector_set_size(const struct vector_set *set);
struct vector_member *vector_set_find(const struct vector_set *set, struct slice name);
// In order of name.
struct vector_member *vector_set_at(const struct vector_set *set, size_t rank);

// Adds the member or replaces its vector. More `effort` finds it better links.
struct vector_member *vector_set_put(struct vector_set *set, struct slice name, const float *values,
                                     size_t effort);
void vector_set_remove(struct vector_set *set, struct vector_member *member);
// Takes the attributes, which may be NULL, and frees the old ones.
void vector_set_put_attributes(struct vector_set *set, struct vector_member *member,
                               struct attributes *attributes);

static inline struct slice vector_member_name(const struct vector_member *member) {
    return ranked_name((const struct ranked *)(member + 1));
}

// As exactly as the set keeps them.
void vector_set_values(const struct vector_set *set, const struct vector_member *member,
                       float *values);

// Shared by vector_set.c and saver.c.
void vector_set_save_shape(const struct vector_set *set, struct buffer *out);
void vector_set_save_member(const struct vector_set *set, const struct vector_member *member,
                            struct buffer *out);
struct saver *vector_set_start_saver(const struct value *value);
// The graph's `before_change`.
void vector_set_keep_node(void *saver, uint32_t id, bool only_links);
