#include "base/value_type.h"

#include "base/registry.h"

REGISTRY_DECLARE(value_classes);

static const struct value_type_info none = {TYPE_NONE, "none", "none"};
static const struct value_type_info *types[TYPE_COUNT] = {&none};
const char *value_type_names[TYPE_COUNT];

__attribute__((constructor)) static void index_types(void) {
    REGISTRY_FOREACH (registered, value_classes) {
        const struct value_type_info *info = *registered;
        types[info->type] = info;
        value_type_names[info->type - TYPE_STRING] = info->name;
    }
}

const struct value_type_info *value_type_info(enum value_type type) {
    return types[type];
}

const char *value_type_name(enum value_type type) {
    return types[type]->name;
}

const char *value_type_redis_name(enum value_type type) {
    return types[type]->redis_name;
}

enum value_type value_type_parse(struct slice name) {
    for (enum value_type type = TYPE_STRING; type < TYPE_COUNT; type++)
        if (slice_is(name, types[type]->name) || slice_is(name, types[type]->redis_name))
            return type;
    return TYPE_NONE;
}
