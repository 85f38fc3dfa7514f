// What a key can hold. Bitmaps and HyperLogLogs are strings, and a geo index is a sorted set.
#pragma once

#include "base/slice.h"

// These numbers are stored in files.
enum value_type {
    TYPE_NONE = 0, // of a key: absent; of a requirement: any type will do
    TYPE_STRING = 1,
    TYPE_HASH = 2,
    TYPE_LIST = 3,
    TYPE_SET = 4,
    TYPE_ZSET = 5,
    TYPE_STREAM = 6,
    TYPE_JSON = 7,
    TYPE_VECTOR = 8,
    TYPE_COUNT
};

// What the rest of the server knows of a type. Each type's class supplies it: see types/value.h.
struct value_type_info {
    enum value_type type;
    const char *name;         // as in a route: "json", "vector"
    const char *redis_name;   // as in the TYPE command: "ReJSON-RL", "vectorset"
    const char *size_command; // the Redis command that counts its items, or NULL
};

// Every type's name, from TYPE_STRING on, and then NULL.
extern const char *value_type_names[TYPE_COUNT];

const struct value_type_info *value_type_info(enum value_type type);
const char *value_type_name(enum value_type type);
const char *value_type_redis_name(enum value_type type);
// From either spelling, in either case. TYPE_NONE if it is neither.
enum value_type value_type_parse(struct slice name);
