// Renders a connection's replies as RESP, and sends them.
#include <errno.h>

#include "api/redis/resp_connection.h"

// A string this long forces a send anyway, so sending it without a copy costs no extra system call.
#define MIN_ZERO_COPY RESP_OUTPUT_HIGH_WATER

void resp_take_replies(struct resp_connection *connection, size_t mark, size_t count) {
    struct reply spare = connection->replies;
    connection->replies = connection->job.unit.reply;
    connection->job.unit.reply = spare;
    connection->unrendered = reply_reader_at(&connection->replies, mark);
    connection->unrendered_count = count;
}

static void release_replies(struct resp_connection *connection) {
    if (!connection->unrendered_count && (!connection->zero_copy.len || connection->sending))
        reply_reset(&connection->replies);
}

static void render_next(struct resp_connection *connection) {
    struct reply_item next = reply_peek(connection->unrendered);
    if (LIKELY(next.kind != REPLY_BYTES || next.bytes.len < MIN_ZERO_COPY)) {
        resp_write(&connection->output, &connection->unrendered, connection->version);
        return;
    }
    connection->zero_copy = reply_read_bytes(&connection->unrendered);
    connection->zero_copy_at =
        resp_write_around_bytes(&connection->output, connection->zero_copy.len);
}

void resp_render_replies(struct resp_connection *connection) {
    do
        render_next(connection);
    while (--connection->unrendered_count && !resp_is_backed_up(connection));
    release_replies(connection);
}

static ssize_t send_with_zero_copy(struct resp_connection *connection) {
    char *output = connection->output.data;
    size_t gap = connection->zero_copy_at;
    struct iovec parts[] = {{output + connection->sent, gap - connection->sent},
                            {(void *)connection->zero_copy.data, connection->zero_copy.len},
                            {output + gap, connection->output.len - gap}};
    if (connection->tls) {
        const struct iovec *first = &parts[!parts[0].iov_len];
        return tls_send(connection->tls, connection->socket.fd,
                        (struct slice){first->iov_base, first->iov_len});
    }
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return sendmsg(connection->socket.fd, &message, MSG_NOSIGNAL);
}

// Skips what was sent of the large string. Returns how many of the sent bytes came from `output`.
static size_t advance_zero_copy(struct resp_connection *connection, size_t sent) {
    size_t before_gap = MIN(sent, connection->zero_copy_at - connection->sent);
    size_t taken = MIN(sent - before_gap, connection->zero_copy.len);
    connection->zero_copy = slice_skip(connection->zero_copy, taken);
    if (connection->sending && !connection->zero_copy.len) {
        message_release(connection->sending, 1);
        connection->sending = NULL;
    }
    release_replies(connection);
    return sent - taken;
}

bool resp_send_output(struct resp_connection *connection) {
    struct buffer *output = &connection->output;
    ssize_t sent = connection->zero_copy.len
                       ? send_with_zero_copy(connection)
                       : tls_send(connection->tls, connection->socket.fd,
                                  slice_skip(buffer_slice(output), connection->sent));
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR;
    connection->usage.progress += (size_t)sent;
    connection->sent +=
        connection->zero_copy.len ? advance_zero_copy(connection, (size_t)sent) : (size_t)sent;
    if (!resp_unsent(connection)) {
        buffer_reset(output);
        connection->sent = 0;
    } else if (!connection->zero_copy.len && connection->sent > resp_unsent(connection)) {
        buffer_consume(output, connection->sent);
        connection->sent = 0;
    }
    return true;
}

void resp_hang_up(struct resp_connection *connection, const char *why) {
    resp_write_error(&connection->output, arena_printf(&connection->arena, "ERR %s", why));
    connection->closing = true;
}

void resp_hold_until_commit(struct resp_connection *connection, uint64_t position) {
    connection->needs_commit = true;
    connection->log_position = MAX(connection->log_position, position);
}
