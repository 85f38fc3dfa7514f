// Vector sets. The graph is not copied: the sink builds its own.
#include "api/transfer/copy.h"
#include "base/vector_fault.h"

// Roughly what one component of a vector takes in VEMB's answer.
#define BYTES_PER_DIMENSION 24

struct vector_options {
    struct slice precision, degree;
    int64_t size;
};

static void take_vector(struct copy *copy, struct answer *answer) {
    const struct vector_options *options = copy->state;
    size_t dimensions = reply_read_count(&answer->reply);
    float *values = ARENA_ARRAY(answer->scratch, float, dimensions);
    for (size_t i = 0; i < dimensions; i++)
        values[i] = (float)reply_read_double(&answer->reply);
    struct slice floats = {(const char *)values, dimensions * sizeof *values};
    const char *fault = dimensions ? vector_fault(values, dimensions) : NULL;
    if (fault)
        copy_skip_part(copy, "vector", answer->argv[2], fault);
    else if (dimensions)
        WRITE(copy, "VADD", copy->key, SLICE("FP32"), floats, answer->argv[2], options->precision,
              SLICE("M"), options->degree);
}

static void take_attributes(struct copy *copy, struct answer *answer) {
    struct slice attributes = answer_word(answer);
    if (!attributes.len)
        return;
    const char *rejection =
        copy_try_write(copy, SLICE_LIST(SLICE("VSETATTR"), copy->key, answer->argv[2], attributes));
    if (rejection)
        copy_skip_part(copy, "attributes", answer->argv[2], rejection);
}

static void ask_about(struct copy *copy, struct words names) {
    for (size_t i = 0; i < names.count; i++) {
        ASK(copy, take_vector, "VEMB", copy->key, names.at[i]);
        ASK(copy, take_attributes, "VGETATTR", copy->key, names.at[i]);
    }
}

static void take_all_names(struct copy *copy, struct answer *answer) {
    ask_about(copy, answer_words(answer));
}

// Without VRANGE, the only way to learn the names is to sample them all.
static void ask_all_names(struct copy *copy, struct answer *refusal) {
    const struct vector_options *options = copy->state;
    if (copy_command_is_unknown(copy, refusal))
        ASK(copy, take_all_names, "VRANDMEMBER", copy->key, copy_number(copy, options->size));
}

static copy_callback take_names;

static void ask_names(struct copy *copy, struct slice start) {
    ASK_OR(copy, take_names, ask_all_names, "VRANGE", copy->key, start, SLICE("+"),
           copy_number(copy, (int64_t)copy->page));
}

static void take_names(struct copy *copy, struct answer *answer) {
    struct words names = answer_words(answer);
    ask_about(copy, names);
    if (names.count >= copy->page)
        ask_names(copy,
                  arena_join(answer->scratch, SLICE_LIST(SLICE("("), names.at[names.count - 1])));
}

static void take_options(struct copy *copy, struct answer *answer) {
    struct words info = answer_words(answer);
    struct slice precision = words_find(info, "quant-type");
    if (!info.count)
        return;
    if (slice_is(precision, "bin") || word_integer(words_find(info, "projection-input-dim"))) {
        copy_skip(copy, "structd has no vector sets with BIN or REDUCE");
        return;
    }
    struct vector_options *options = copy->state = ARENA_NEW(copy->arena, struct vector_options);
    *options = (struct vector_options){slice_is(precision, "f32") ? SLICE("NOQUANT") : SLICE("Q8"),
                                       arena_copy(copy->arena, words_find(info, "hnsw-m")),
                                       word_integer(words_find(info, "size"))};
    copy->page = PAGE_MAX_ITEMS;
    copy_resize_page(copy, 1,
                     (size_t)word_integer(words_find(info, "vector-dim")) * BYTES_PER_DIMENSION);
    ask_names(copy, SLICE("-"));
}

static void copy_vector_set(struct copy *copy) {
    ASK(copy, take_options, "VINFO", copy->key);
}
REGISTER_EXPORTER(TYPE_VECTOR, copy_vector_set);
