#include "types/document/places.h"

static void encode_steps(struct buffer *out, const struct document_node *node) {
    if (!node->up)
        return;
    encode_steps(out, node->up);
    if (node->is_element)
        encode_unsigned(out, node->index);
    else
        encode_bytes(out, node->name);
}

struct slice document_places_encode(struct document_work *work, char first,
                                    struct document_matches matches) {
    struct buffer out = {0};
    buffer_append_byte(&out, first);
    buffer_append_byte(&out, '\xff');
    encode_unsigned(&out, matches.count);
    for (size_t i = 0; i < matches.count && !work->fault; i++) {
        size_t before = out.len;
        encode_unsigned(&out, matches.nodes[i]->depth);
        encode_steps(&out, matches.nodes[i]);
        document_spend(work, 2 + (out.len - before) / DOCUMENT_BYTES_PER_STEP);
    }
    struct slice places = arena_copy(work->arena, buffer_slice(&out));
    buffer_free(&out);
    return places;
}

static struct document_node *decode_step(struct arena *arena, struct decoder *in,
                                         const struct document_node *up) {
    struct document_node *node = ARENA_ARRAY(arena, struct document_node, 1);
    if (document_is(up->value, DOCUMENT_ARRAY)) {
        size_t index = decode_unsigned(in);
        *node = document_element_node(up, index, document_element(up->value, index));
    } else {
        *node = document_find_member(up, decode_bytes(in));
    }
    if (!node->value.data)
        decoder_fail(in);
    return node;
}

struct document_matches document_places_select(struct document_work *work, struct slice places,
                                               struct document_value root) {
    struct decoder in = {.rest = slice_skip(places, 2)};
    struct document_node *top = ARENA_NEW(work->arena, struct document_node);
    top->value = root;
    struct document_matches matches = {.count = decode_count(&in)};
    matches.nodes = ARENA_ARRAY(work->arena, struct document_node *, matches.count);
    for (size_t i = 0; i < matches.count; i++) {
        matches.nodes[i] = top;
        for (size_t depth = decode_count(&in); depth > 0 && !in.failed; depth--)
            matches.nodes[i] = decode_step(work->arena, &in, matches.nodes[i]);
    }
    if (!in.failed && root.data)
        return matches;
    document_fail(work, DOCUMENT_MISSING, "the document lacks a place that the log names");
    return (struct document_matches){0};
}
