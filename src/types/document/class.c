// What the keyspace needs from a document: its size, and its saved form.
#include <math.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "types/document/tree.h"
#include "types/value.h"

// These numbers are stored in files. Each value is its tag, then a number, bytes, or a count and
// that many children, each after its name if it has one.
enum tag {
    TAG_NULL = 0,
    TAG_FALSE = 1,
    TAG_TRUE = 2,
    TAG_INTEGER = 3,
    TAG_REAL = 4,
    TAG_STRING = 5,
    TAG_ARRAY = 6,
    TAG_OBJECT = 7,
};

static void free_document(void *root) {
    json_decref(root);
}

static size_t document_size(const void *root) {
    return document_child_count(root);
}

static const char *document_encoding(const void *root) {
    return "tree";
}

// What jansson allocates for a member beside its name, which its interface does not tell.
#define MEMBER_OVERHEAD 80
#define SAMPLED_VALUES 4096

// Looks at about `samples` values, and takes them as typical of their siblings.
static size_t estimate(const json_t *value, size_t samples) {
    if (json_is_null(value) || json_is_boolean(value))
        return 0;
    size_t own = memory_size(value);
    if (json_is_string(value))
        return own + memory_size(json_string_value(value));
    if (json_is_number(value))
        return own;
    size_t count = document_child_count(value), seen = MIN(count, MAX(samples, 1)), bytes = 0;
    // A container starts with eight slots, of one pointer in an array and two in an object.
    own += MAX(count, 8) * sizeof(void *) * (json_is_object(value) ? 2 : 1);
    void *member = json_object_iter((json_t *)value);
    for (size_t i = 0; i < seen; i++) {
        const json_t *child = json_array_get(value, i * count / seen);
        if (member) {
            bytes += MEMBER_OVERHEAD + json_member_name(member).len;
            child = json_object_iter_value(member);
            member = json_object_iter_next((json_t *)value, member);
        }
        bytes += child ? estimate(child, samples / seen) : 0;
    }
    return own + (seen ? bytes * count / seen : 0);
}

static size_t document_allocated(const void *root) {
    return estimate(root, SAMPLED_VALUES);
}

static void save_value(const void *object, struct buffer *out) {
    static const enum tag tags[] = {
        [JSON_NULL] = TAG_NULL,       [JSON_FALSE] = TAG_FALSE,   [JSON_TRUE] = TAG_TRUE,
        [JSON_INTEGER] = TAG_INTEGER, [JSON_REAL] = TAG_REAL,     [JSON_STRING] = TAG_STRING,
        [JSON_ARRAY] = TAG_ARRAY,     [JSON_OBJECT] = TAG_OBJECT,
    };
    const json_t *value = object;
    encode_unsigned(out, tags[json_typeof(value)]);
    switch (json_typeof(value)) {
    case JSON_INTEGER:
        encode_signed(out, json_integer_value(value));
        break;
    case JSON_REAL:
        encode_double(out, json_real_value(value));
        break;
    case JSON_STRING:
        encode_bytes(out, json_string_slice(value));
        break;
    case JSON_ARRAY:
        encode_unsigned(out, json_array_size(value));
        for (size_t i = 0; i < json_array_size(value); i++)
            save_value(json_array_get(value, i), out);
        break;
    case JSON_OBJECT:
        encode_unsigned(out, json_object_size(value));
        JSON_MEMBERS_FOREACH (member, value) {
            encode_bytes(out, json_member_name(member));
            save_value(json_object_iter_value(member), out);
        }
        break;
    default:
        break;
    }
}

static json_t *load_value(struct decoder *in, unsigned depth);

static struct slice load_text(struct decoder *in) {
    struct slice text = decode_bytes(in);
    if (!utf8_valid(text))
        decoder_fail(in);
    return text.len ? text : SLICE("");
}

static json_t *load_children(struct decoder *in, json_t *container, unsigned depth) {
    size_t count = decode_count(in);
    if (depth > DOCUMENT_MAX_DEPTH)
        decoder_fail(in);
    for (size_t i = 0; i < count && !in->failed; i++) {
        if (json_is_array(container)) {
            json_array_append_new(container, load_value(in, depth));
            continue;
        }
        struct slice name = load_text(in);
        json_object_setn_new_nocheck(container, name.data, name.len, load_value(in, depth));
        if (slice_has(name, 0))
            decoder_fail(in);
    }
    if (document_child_count(container) != count)
        decoder_fail(in);
    return container;
}

static json_t *load_value(struct decoder *in, unsigned depth) {
    switch (decode_unsigned(in)) {
    case TAG_NULL:
        return json_null();
    case TAG_FALSE:
        return json_false();
    case TAG_TRUE:
        return json_true();
    case TAG_INTEGER:
        return json_integer(decode_signed(in));
    case TAG_REAL: {
        double number = decode_double(in);
        if (isfinite(number))
            return json_real(number);
        break;
    }
    case TAG_STRING: {
        struct slice text = load_text(in);
        return json_stringn_nocheck(text.data, text.len);
    }
    case TAG_ARRAY:
        return load_children(in, json_array(), depth + 1);
    case TAG_OBJECT:
        return load_children(in, json_object(), depth + 1);
    default:
        break;
    }
    decoder_fail(in);
    return json_null();
}

static void *load_document(struct decoder *in) {
    return load_value(in, 0);
}

static const struct value_class document_class = {
    .info = {TYPE_JSON, "json", "ReJSON-RL", NULL},
    .outlives_items = true,
    .free = free_document,
    .size = document_size,
    .allocated = document_allocated,
    .encoding = document_encoding,
    .save = save_value,
    .load = load_document,
};
REGISTER_VALUE_CLASS(document_class);
