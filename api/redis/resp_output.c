// From answers to the socket.
#include <errno.h>

#include "api/redis/resp_connection.h"

// Such a string fills the output by itself, so sending it from where it is costs no further call.
#define SMALLEST_LENT RESP_OUTPUT_HIGH_WATER

void resp_take_answers(struct resp_connection *connection, size_t mark, size_t count) {
    struct reply spare = connection->answers;
    connection->answers = connection->job.unit.reply;
    connection->job.unit.reply = spare;
    connection->unrendered = reply_reader_at(&connection->answers, mark);
    connection->unrendered_count = count;
}

static void release_answers(struct resp_connection *connection) {
    if (!connection->unrendered_count && !connection->lent.len)
        reply_reset(&connection->answers);
}

static void render_next(struct resp_connection *connection) {
    struct reply_item next = reply_peek(connection->unrendered);
    if (LIKELY(next.kind != REPLY_BYTES || next.bytes.len < SMALLEST_LENT)) {
        resp_write(&connection->output, &connection->unrendered, connection->version);
        return;
    }
    connection->lent = reply_read_bytes(&connection->unrendered);
    connection->lent_at = resp_write_around_bytes(&connection->output, connection->lent.len);
}

void resp_render_answers(struct resp_connection *connection) {
    do
        render_next(connection);
    while (--connection->unrendered_count && !resp_is_backed_up(connection));
    release_answers(connection);
}

static ssize_t send_with_lent(struct resp_connection *connection) {
    char *output = connection->output.data;
    size_t gap = connection->lent_at;
    struct iovec parts[] = {{output + connection->sent, gap - connection->sent},
                            {(void *)connection->lent.data, connection->lent.len},
                            {output + gap, connection->output.len - gap}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
    return sendmsg(connection->socket.fd, &message, MSG_NOSIGNAL);
}

// Returns how many of the bytes that were sent are the output's own.
static size_t take_back_lent(struct resp_connection *connection, size_t sent) {
    size_t before_gap = MIN(sent, connection->lent_at - connection->sent);
    size_t taken = MIN(sent - before_gap, connection->lent.len);
    connection->lent = slice_skip(connection->lent, taken);
    release_answers(connection);
    return sent - taken;
}

bool resp_send_output(struct resp_connection *connection) {
    struct buffer *output = &connection->output;
    ssize_t sent = connection->lent.len
                       ? send_with_lent(connection)
                       : send(connection->socket.fd, output->data + connection->sent,
                              resp_unsent(connection), MSG_NOSIGNAL);
    if (sent < 0)
        return errno == EAGAIN || errno == EINTR;
    connection->pace.progress += (size_t)sent;
    connection->sent +=
        connection->lent.len ? take_back_lent(connection, (size_t)sent) : (size_t)sent;
    if (!resp_unsent(connection)) {
        buffer_reset(output);
        connection->sent = 0;
    } else if (!connection->lent.len && connection->sent > resp_unsent(connection)) {
        buffer_consume(output, connection->sent);
        connection->sent = 0;
    }
    return true;
}
