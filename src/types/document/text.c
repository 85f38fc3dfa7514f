#include "types/document/text.h"

#include "types/document/builder.h"

json_t *document_parse_tree(struct document_work *work, struct slice text) {
    // A JSON Patch wraps its values in two more levels. The exact depth is checked on storing.
    struct json_limits limits = {.values = DOCUMENT_MAX_VALUES, .depth = DOCUMENT_MAX_DEPTH + 2};
    struct json_fault fault;
    json_t *tree = json_read(text, limits, &fault);
    if (!tree)
        document_fail(work, fault.too_large ? DOCUMENT_TOO_LARGE : DOCUMENT_MALFORMED,
                      "invalid JSON: %s", fault.message);
    return tree;
}

static struct document_value pack(const json_t *tree, struct document_builder *builder);

static struct document_value pack_container(const json_t *tree, struct document_builder *builder) {
    struct document_builder space;
    void *member = json_object_iter((json_t *)tree);
    size_t count = json_object_size(tree) + json_array_size(tree);
    builder_start(builder, json_is_object(tree));
    for (size_t i = 0; i < count; i++) {
        const json_t *child = member ? json_object_iter_value(member) : json_array_get(tree, i);
        builder_take(builder, member ? json_member_name(member) : SLICE(""), pack(child, &space));
        member = json_object_iter_next((json_t *)tree, member);
    }
    return builder_finish(builder);
}

// The result is as from builder_finish, or borrows from the tree.
static struct document_value pack(const json_t *tree, struct document_builder *builder) {
    switch (json_typeof(tree)) {
    case JSON_STRING:
        return pack_string(json_string_slice(tree));
    case JSON_INTEGER:
        return pack_integer(json_integer_value(tree), builder->bytes);
    case JSON_REAL:
        return pack_real(json_real_value(tree), builder->bytes);
    case JSON_TRUE:
        return pack_constant(PACKED_TRUE);
    case JSON_FALSE:
        return pack_constant(PACKED_FALSE);
    case JSON_NULL:
        return pack_constant(PACKED_NULL);
    default:
        return pack_container(tree, builder);
    }
}

struct document_value document_pack(struct document_work *work, const json_t *tree) {
    struct document_builder space;
    return document_keep(work, pack(tree, &space));
}

struct document_value document_parse(struct document_work *work, struct slice text) {
    json_t *tree = document_parse_tree(work, text);
    struct document_value value = tree ? document_pack(work, tree) : NO_VALUE;
    json_decref(tree);
    return value;
}

static void write_container(struct json_writer *writer, struct document_value container);

static inline void write_value(struct json_writer *writer, struct document_value value) {
    switch (document_type(value)) {
    case DOCUMENT_STRING:
        json_write_text(writer, document_string(value));
        break;
    case DOCUMENT_INTEGER:
        json_write_integer(writer, document_integer(value));
        break;
    case DOCUMENT_REAL:
        json_write_real(writer, document_real(value));
        break;
    case DOCUMENT_BOOLEAN:
        json_write_boolean(writer, document_is_true(value));
        break;
    case DOCUMENT_ARRAY:
    case DOCUMENT_OBJECT:
        write_container(writer, value);
        break;
    default:
        json_write_null(writer);
        break;
    }
}

static void write_container(struct json_writer *writer, struct document_value container) {
    bool is_object = document_is(container, DOCUMENT_OBJECT);
    bool may_stop = writer->guarded && large_of(container);
    (is_object ? json_write_object_start : json_write_array_start)(writer);
    DOCUMENT_FOREACH(each, container) {
        if (may_stop && memory_exhausted())
            return;
        if (is_object)
            json_write_text_name(writer, each.item.name);
        write_value(writer, each.item.value);
    }
    (is_object ? json_write_object_end : json_write_array_end)(writer);
}

void document_write(struct json_writer *writer, struct document_value value) {
    write_value(writer, value);
}
