#include "api/http/outbox.h"

#include <sys/socket.h>

// Shorter runs are copied, so that many small events leave in one write.
#define MIN_SHARED (8 * KIB)
// An idle response keeps no larger buffer.
#define IDLE_CAPACITY 256
#define PARTS 3

void outbox_add_shared(struct outbox *outbox, struct shared_bytes *owner, struct slice bytes) {
    if (bytes.len < MIN_SHARED || outbox->owner) {
        buffer_append(outbox->buffer, bytes);
        return;
    }
    outbox->owner = shared_bytes_retain(owner);
    outbox->shared = bytes;
    outbox->shared_at = outbox->buffer->len;
}

void outbox_release(struct outbox *outbox) {
    shared_bytes_release(outbox->owner);
    outbox->owner = NULL;
    outbox->shared = SLICE("");
}

// The first `len` unsent bytes.
static void list_parts(const struct outbox *outbox, size_t len, struct slice parts[static PARTS]) {
    struct slice all = buffer_slice(outbox->buffer);
    size_t gap = outbox->owner ? outbox->shared_at : all.len;
    parts[0] = slice_skip(slice_head(all, gap), outbox->sent);
    parts[1] = outbox->owner ? outbox->shared : SLICE("");
    parts[2] = slice_skip(all, gap);
    for (size_t i = 0; i < PARTS; i++) {
        parts[i] = slice_head(parts[i], len);
        len -= parts[i].len;
    }
}

static void consume(struct outbox *outbox, const struct slice parts[static PARTS]) {
    outbox->sent += parts[0].len + parts[2].len;
    if (outbox->owner && !(outbox->shared = slice_skip(outbox->shared, parts[1].len)).len)
        outbox_release(outbox);
    if (outbox_unsent(outbox))
        return;
    outbox->buffer->len = outbox->sent = 0;
    if (outbox->buffer->capacity > IDLE_CAPACITY)
        buffer_free(outbox->buffer);
}

size_t outbox_take(struct outbox *outbox, char *block, size_t room) {
    struct slice parts[PARTS];
    list_parts(outbox, room, parts);
    char *end = block;
    for (size_t i = 0; i < PARTS; i++)
        end = slice_copy_to(end, parts[i]);
    consume(outbox, parts);
    return (size_t)(end - block);
}

static struct slice chunk_header(size_t len, char *end) {
    char *start = end - 2;
    slice_copy_to(start, SLICE("\r\n"));
    do
        *--start = "0123456789abcdef"[len % 16];
    while (len /= 16);
    return (struct slice){start, (size_t)(end - start)};
}

void outbox_write_chunk(struct outbox *outbox, int fd) {
    size_t len = outbox->chunk_len ? outbox->chunk_len : outbox_unsent(outbox);
    char header[2 * sizeof len + 2];
    struct slice parts[PARTS + 2] = {chunk_header(len, header + sizeof header)};
    list_parts(outbox, len, parts + 1);
    parts[PARTS + 1] = SLICE("\r\n");

    struct iovec vectors[COUNT_OF(parts)];
    struct msghdr message = {.msg_iov = vectors};
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(parts); total += parts[i++].len) {
        size_t done = MIN(outbox->chunk_sent - MIN(outbox->chunk_sent, total), parts[i].len);
        if (done < parts[i].len)
            vectors[message.msg_iovlen++] =
                (struct iovec){(char *)parts[i].data + done, parts[i].len - done};
    }
    ssize_t sent = sendmsg(fd, &message, MSG_NOSIGNAL);
    if (sent <= 0)
        return;
    outbox->chunk_len = len;
    outbox->chunk_sent += (size_t)sent;
    if (outbox->chunk_sent == total) {
        outbox->chunk_len = outbox->chunk_sent = 0;
        consume(outbox, parts + 1);
    }
}
