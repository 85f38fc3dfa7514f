#include "tests/support/schema.h"

#include "base/json_reader.h"
#include "tests/support/openapi.h"

static const char *const type_names[] = {
    [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
    [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
    [JSON_FALSE] = "boolean",   [JSON_NULL] = "null",
};

static bool has_type(const json_t *type, const json_t *value) {
    for (size_t i = 0; i < json_array_size(type); i++) {
        if (has_type(json_array_get(type, i), value))
            return true;
    }
    struct slice name = json_string_slice(type);
    return slice_is(name, type_names[json_typeof(value)]) ||
           (slice_is(name, "number") && json_is_integer(value));
}

static bool is_among(const json_t *choices, const json_t *value) {
    for (size_t i = 0; i < json_array_size(choices); i++) {
        if (json_equal(json_array_get(choices, i), value))
            return true;
    }
    return false;
}

static bool fits_one(const json_t *choices, json_t *value, struct failure *why) {
    size_t fitting = 0;
    for (size_t i = 0; i < json_array_size(choices); i++)
        fitting += schema_allows(json_array_get(choices, i), value, why);
    return fitting == 1 || failure_set(why, "a value fits %zu choices of a oneOf", fitting);
}

static bool is_in_range(const json_t *schema, double number) {
    json_t *least = json_object_get(schema, "minimum"), *most = json_object_get(schema, "maximum");
    return (!least || number >= json_number_value(least)) &&
           (!most || number <= json_number_value(most));
}

static bool members_fit(const json_t *schema, json_t *object, struct failure *why) {
    json_t *required = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(required); i++) {
        const char *name = json_string_value(json_array_get(required, i));
        if (!json_object_get(object, name))
            return failure_set(why, "\"%s\" is missing", name);
    }
    json_t *properties = json_object_get(schema, "properties");
    JSON_MEMBERS_FOREACH (member, object) {
        const char *name = json_object_iter_key(member);
        json_t *rule =
            json_object_get(properties, name) ?: json_object_get(schema, "additionalProperties");
        if (json_is_false(rule) || (!rule && properties))
            return failure_set(why, "\"%s\" is not documented", name);
        if (!schema_allows(rule, json_object_iter_value(member), why))
            return false;
    }
    return true;
}

bool schema_allows(json_t *schema, json_t *value, struct failure *why) {
    schema = openapi_resolve(schema);
    json_t *rule;
    if ((rule = json_object_get(schema, "oneOf")) && !fits_one(rule, value, why))
        return false;
    if ((rule = json_object_get(schema, "type")) && !has_type(rule, value))
        return failure_set(why, "a value may not be of type %s", type_names[json_typeof(value)]);
    if (((rule = json_object_get(schema, "const")) && !json_equal(rule, value)) ||
        ((rule = json_object_get(schema, "enum")) && !is_among(rule, value)))
        return failure_set(why, "a value is none of those listed");
    if (json_is_number(value) && !is_in_range(schema, json_number_value(value)))
        return failure_set(why, "%g is out of range", json_number_value(value));
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!schema_allows(json_object_get(schema, "items"), json_array_get(value, i), why))
            return false;
    }
    return !json_is_object(value) || members_fit(schema, value, why);
}
