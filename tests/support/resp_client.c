#include "tests/support/resp_client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include "base/notice.h"
#include "protocol/resp_writer.h"

#define READ_SIZE (64 * KIB)
#define PATIENCE_SECONDS 60

void resp_client_connect(struct resp_client *client, const struct port *port) {
    *client = (struct resp_client){.fd = port_connect(port)};
    if (client->fd < 0)
        notice_fatal("cannot connect to %s", port->address);
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(client->fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
}

void resp_client_close(struct resp_client *client) {
    if (client->fd >= 0)
        close(client->fd);
    buffer_free(&client->output);
    buffer_free(&client->input);
    buffer_free(&client->text);
    reply_free(&client->reply);
    *client = (struct resp_client){.fd = -1};
}

void resp_encode(struct buffer *out, const struct slice *argv, size_t argc) {
    resp_write_array(out, argc);
    for (size_t i = 0; i < argc; i++)
        resp_write_bytes(out, argv[i]);
}

bool resp_client_flush(struct resp_client *client) {
    struct slice rest = buffer_slice(&client->output);
    client->output.len = 0;
    while (rest.len) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(client->fd, rest.data, rest.len, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        rest = slice_skip(rest, (size_t)sent);
    }
    return true;
}

static struct slice unread(const struct resp_client *client) {
    return slice_skip(buffer_slice(&client->input), client->consumed);
}

static bool read_more(struct resp_client *client) {
    buffer_consume(&client->input, client->consumed);
    client->consumed = 0;
    char *room = buffer_reserve(&client->input, READ_SIZE);
    errno = 0;
    ssize_t got = TEMP_FAILURE_RETRY(recv(client->fd, room, READ_SIZE, 0));
    client->input.len += got > 0 ? (size_t)got : 0;
    return got > 0;
}

// Takes `len` bytes and the line end that must follow them.
static bool take(struct resp_client *client, size_t len, struct slice *bytes) {
    while (unread(client).len < len + 2)
        if (!read_more(client))
            return false;
    *bytes = slice_head(unread(client), len);
    if (!slice_starts_with(slice_skip(unread(client), len), SLICE("\r\n")))
        notice_fatal("no line end after \"%.*s\"", SLICE_ARGS(slice_head(*bytes, 100)));
    client->consumed += len + 2;
    return true;
}

static bool take_line(struct resp_client *client, struct slice *line) {
    const char *end;
    while (!(end = memchr(unread(client).data, '\r', unread(client).len)))
        if (!read_more(client))
            return false;
    return take(client, (size_t)(end - unread(client).data), line);
}

static bool read_bytes(struct resp_client *client, int64_t len, size_t prefix_len) {
    struct slice bytes;
    if (len < 0)
        reply_null(&client->reply);
    else if (take(client, (size_t)len, &bytes))
        reply_bytes(&client->reply, slice_skip(bytes, prefix_len));
    else
        return false;
    return true;
}

static void open_container(struct reply *reply, enum reply_kind kind, int64_t count, size_t *left) {
    if (count < 0) {
        reply_null_array(reply);
        return;
    }
    reply_container(reply, kind, (size_t)count);
    *left += (size_t)count;
}

// Adds the number of its children to `left`.
static bool read_item(struct resp_client *client, size_t *left) {
    struct reply *reply = &client->reply;
    struct slice line;
    if (!take_line(client, &line))
        return false;
    int64_t number = strtoll(line.data + 1, NULL, 10);
    switch (line.data[0]) {
    case '$':
        return read_bytes(client, number, 0);
    case '=':
        return read_bytes(client, number, strlen("txt:"));
    case '+':
        reply_status(reply, slice_skip(line, 1));
        break;
    case '-':
        reply_error(reply, "%.*s", SLICE_ARGS(slice_skip(line, 1)));
        break;
    case ':':
        reply_integer(reply, number);
        break;
    case ',':
        reply_double(reply, strtod(line.data + 1, NULL));
        break;
    case '#':
        reply_boolean(reply, line.data[1] == 't');
        break;
    case '_':
        reply_null(reply);
        break;
    case '>':
        client->pushed = true;
        // fall through
    case '*':
        open_container(reply, REPLY_ARRAY, number, left);
        break;
    case '~':
        open_container(reply, REPLY_SET, number, left);
        break;
    case '%':
        open_container(reply, REPLY_MAP, 2 * number, left);
        break;
    default:
        notice_fatal("\"%.*s\" is not RESP", SLICE_ARGS(line));
    }
    return true;
}

struct reply_reader resp_client_receive(struct resp_client *client) {
    // A server that has hung up may have said why, so a failure to send is left to the read.
    resp_client_flush(client);
    reply_reset(&client->reply);
    client->pushed = false;
    for (size_t left = 1; left; left--) {
        if (!read_item(client, &left)) {
            reply_rewind(&client->reply, 0);
            reply_error(&client->reply, errno == EAGAIN ? RESP_CLIENT_SILENT : RESP_CLIENT_CLOSED);
            break;
        }
    }
    return reply_reader_at(&client->reply, 0);
}

struct reply_reader resp_client_run(struct resp_client *client, const struct slice *argv,
                                    size_t argc) {
    resp_encode(&client->output, argv, argc);
    return resp_client_receive(client);
}
