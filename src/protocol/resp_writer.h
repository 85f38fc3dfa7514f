// Replies in Redis's wire protocol.
#pragma once

#include "protocol/reply.h"

enum resp_version { RESP2 = 2, RESP3 = 3 };

// Appends one item with all its children.
void resp_write(struct buffer *out, struct reply_reader *reader, enum resp_version version);

// Begins a push, such as a published message. `count` items must follow.
void resp_write_push(struct buffer *out, size_t count, enum resp_version version);
void resp_write_array(struct buffer *out, size_t count);
void resp_write_bytes(struct buffer *out, struct slice bytes);
// Writes a bulk string's header and trailer, without its bytes. Returns where in `out` they belong.
size_t resp_write_around_bytes(struct buffer *out, size_t len);
void resp_write_integer(struct buffer *out, int64_t value);
void resp_write_null(struct buffer *out, enum resp_version version);
void resp_write_null_array(struct buffer *out, enum resp_version version);
void resp_write_status(struct buffer *out, struct slice text);
void resp_write_error(struct buffer *out, struct slice text);
