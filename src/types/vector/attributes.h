// The attributes of a vector: a JSON object, kept as it was sent, with its
// top-level fields in a form that a filter reads without parsing.
//
//     field    name | value
//     value    kind | nothing, a double, bytes, or bytes that hold values
#pragma once

#include "base/codec.h"
#include "base/json_reader.h"

enum attribute_kind { ATTRIBUTE_NULL, ATTRIBUTE_NUMBER, ATTRIBUTE_TEXT, ATTRIBUTE_LIST };

// A boolean is 1 or 0.
struct attribute {
    enum attribute_kind kind;
    union {
        double number;
        struct slice bytes; // of a text, or the encoded values of a list
    };
};

// One block, for memory_free.
struct attributes;

// NULL, after filling in the fault, unless the text is a JSON object.
struct attributes *attributes_parse(struct slice text, struct json_fault *fault);
struct slice attributes_text(const struct attributes *attributes);
// False if there is no such field, or if it holds an object.
bool attributes_find(const struct attributes *attributes, struct slice name,
                     struct attribute *value);

void attribute_append(struct buffer *list, struct attribute value);
// Takes the first value off a list that is not empty.
struct attribute attribute_take(struct slice *list);
