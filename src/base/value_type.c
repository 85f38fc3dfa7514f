#include "base/value_type.h"

static const struct {
    const char *own;
    const char *redis;
} names[TYPE_COUNT] = {
    [TYPE_NONE] = {"none", "none"},
    [TYPE_STRING] = {"string", "string"},
    [TYPE_HASH] = {"hash", "hash"},
    [TYPE_LIST] = {"list", "list"},
    [TYPE_SET] = {"set", "set"},
    [TYPE_ZSET] = {"zset", "zset"},
    [TYPE_STREAM] = {"stream", "stream"},
    [TYPE_JSON] = {"json", "ReJSON-RL"},
    [TYPE_VECTOR] = {"vector", "vectorset"},
};

const char *value_type_name(enum value_type type) {
    return names[type].own;
}

const char *value_type_redis_name(enum value_type type) {
    return names[type].redis;
}

enum value_type value_type_parse(struct slice name) {
    for (enum value_type type = TYPE_STRING; type < TYPE_COUNT; type++)
        if (slice_is(name, names[type].own) || slice_is(name, names[type].redis))
            return type;
    return TYPE_NONE;
}
