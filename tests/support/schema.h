// The part of JSON Schema that the replies in openapi.yaml use: $ref, oneOf, type, const, enum,
// minimum, maximum, items, required, properties and additionalProperties.
//
// Stricter in one way, so that no member goes undocumented: an object with `properties` is closed
// unless it has `additionalProperties`.
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/notice.h"

bool schema_allows(json_t *schema, json_t *value, struct failure *why);
