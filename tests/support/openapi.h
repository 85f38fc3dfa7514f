// openapi.yaml, against which every reply that a test receives is checked.
#pragma once

#include "tests/support/http_client.h"

// The whole document, read on first use.
json_t *openapi_document(void);
// What a {"$ref"} points at, or else `node` itself.
json_t *openapi_resolve(json_t *node);
// The operation that a request calls, or NULL. The request is spelled as for http_send.
json_t *openapi_operation(struct slice request);
// The `content` of an operation's 200 response.
json_t *openapi_success(const json_t *operation);

// Fails the test unless the reply's status, media type and body are as its operation says.
void openapi_check(const struct http_reply *reply, struct slice media_type);
// Whether it is described as a live read.
bool openapi_is_live(const json_t *operation);
