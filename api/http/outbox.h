// What is left to send of a streamed response. That is a buffer, with at most one run of shared
// bytes in the middle, which many responses send without each copying it.
#pragma once

#include "base/buffer.h"
#include "base/shared_bytes.h"

struct outbox {
    struct buffer *buffer;
    size_t sent;                // of the buffer
    struct shared_bytes *owner; // of `shared`, or NULL
    struct slice shared;
    size_t shared_at;             // the offset in the buffer where it belongs
    size_t chunk_len, chunk_sent; // of a chunk that is partly written, the latter with its framing
};

static inline size_t outbox_unsent(const struct outbox *outbox) {
    return outbox->buffer->len - outbox->sent + outbox->shared.len;
}

// Adds `bytes`, which lie in `owner`.
void outbox_add_shared(struct outbox *outbox, struct shared_bytes *owner, struct slice bytes);
// Moves up to `room` bytes to `block`, and returns how many.
size_t outbox_take(struct outbox *outbox, char *block, size_t room);
// Writes it all as one chunk of HTTP/1.1, or as much as the socket takes. While `chunk_len` is not
// 0 afterwards, nothing but another call of this may write to the socket.
void outbox_write_chunk(struct outbox *outbox, int fd);
void outbox_release(struct outbox *outbox);
