// openapi.yaml, as the judge of every reply that a test receives.
#pragma once

#include "tests/support/http_client.h"

// The whole document, read on first use.
json_t *openapi_document(void);
// What a {"$ref"} points at, or else `node` itself.
json_t *openapi_resolve(json_t *node);

// Fails the test unless the reply's status, media type and body are as its operation says. Records
// an operation that succeeded in build/exercised/operations.
void openapi_check(const struct http_reply *reply, struct slice media_type);
