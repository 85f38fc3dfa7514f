#include "types/vector/attributes.h"

#include <stdio.h>

#include "base/memory.h"

static const struct json_limits limits = {.values = 100000, .depth = 64};

struct attributes {
    uint32_t fields_len, text_len;
    char bytes[]; // the fields, then the text
};

void attribute_append(struct buffer *list, struct attribute value) {
    buffer_append_byte(list, (char)value.kind);
    if (value.kind == ATTRIBUTE_NUMBER)
        buffer_append(list, (struct slice){(const char *)&value.number, sizeof value.number});
    else if (value.kind != ATTRIBUTE_NULL)
        encode_bytes(list, value.bytes);
}

static struct slice take_bytes(struct slice *rest) {
    uint64_t len;
    const char *data = varint_read(rest->data, &len);
    *rest = slice_skip(*rest, (size_t)(data - rest->data) + len);
    return (struct slice){data, len};
}

struct attribute attribute_take(struct slice *list) {
    struct attribute value = {(uint8_t)list->data[0]};
    *list = slice_skip(*list, 1);
    if (value.kind == ATTRIBUTE_NUMBER) {
        memcpy(&value.number, list->data, sizeof value.number);
        *list = slice_skip(*list, sizeof value.number);
    } else if (value.kind != ATTRIBUTE_NULL) {
        value.bytes = take_bytes(list);
    }
    return value;
}

static bool is_container(const json_t *json) {
    return json_is_array(json) || json_is_object(json);
}

static struct attribute scalar_of(const json_t *json) {
    if (json_is_null(json))
        return (struct attribute){ATTRIBUTE_NULL};
    if (json_is_string(json))
        return (struct attribute){ATTRIBUTE_TEXT, .bytes = json_string_slice(json)};
    return (struct attribute){ATTRIBUTE_NUMBER,
                              .number = json_is_true(json) ? 1 : json_number_value(json)};
}

static void append_field(struct buffer *fields, struct slice name, const json_t *json) {
    struct buffer items = {0};
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!is_container(json_array_get(json, i)))
            attribute_append(&items, scalar_of(json_array_get(json, i)));
    struct attribute list = {ATTRIBUTE_LIST, .bytes = buffer_slice(&items)};
    encode_bytes(fields, name);
    attribute_append(fields, json_is_array(json) ? list : scalar_of(json));
    buffer_free(&items);
}

struct attributes *attributes_parse(struct slice text, struct json_fault *fault) {
    json_t *object = json_read(text, limits, fault);
    if (!json_is_object(object)) {
        if (object)
            snprintf(fault->message, sizeof fault->message, "this is another kind of value");
        json_decref(object);
        return NULL;
    }
    struct buffer fields = {0};
    JSON_MEMBERS_FOREACH (field, object)
        if (!json_is_object(json_object_iter_value(field)))
            append_field(&fields, json_member_name(field), json_object_iter_value(field));
    struct attributes *attributes = memory_alloc(sizeof *attributes + fields.len + text.len);
    *attributes = (struct attributes){(uint32_t)fields.len, (uint32_t)text.len};
    slice_copy_to(slice_copy_to(attributes->bytes, buffer_slice(&fields)), text);
    buffer_free(&fields);
    json_decref(object);
    return attributes;
}

struct slice attributes_text(const struct attributes *attributes) {
    return (struct slice){attributes->bytes + attributes->fields_len, attributes->text_len};
}

bool attributes_find(const struct attributes *attributes, struct slice name,
                     struct attribute *value) {
    for (struct slice fields = {attributes->bytes, attributes->fields_len}; fields.len;) {
        struct slice field = take_bytes(&fields);
        *value = attribute_take(&fields);
        if (slice_equal(field, name))
            return true;
    }
    return false;
}
