// A connection's identity and protocol: AUTH, HELLO, CLIENT, RESET and QUIT.
#include <inttypes.h>

#include "api/redis/connection_command.h"
#include "base/number.h"

#define LONGEST_LABEL 1024

static pthread_mutex_t *lock_of(const struct resp_connection *connection) {
    return &connection->worker->server->resp->lock;
}

static void set_label(struct resp_connection *connection, enum resp_label label,
                      struct slice text) {
    pthread_mutex_lock(lock_of(connection));
    connection->labels[label].len = 0;
    buffer_append(&connection->labels[label], text);
    pthread_mutex_unlock(lock_of(connection));
}

static void set_version(struct resp_connection *connection, enum resp_version version) {
    pthread_mutex_lock(lock_of(connection));
    connection->version = version;
    connection->job.unit.resp3 = version == RESP3;
    pthread_mutex_unlock(lock_of(connection));
}

// A label must not be able to forge a field or a line of CLIENT LIST.
static bool check_label(struct connection_call *call, const char *what, struct slice text) {
    if (text.len > LONGEST_LABEL)
        return reply_error(call->reply, "ERR %s cannot be longer than %d bytes.", what,
                           LONGEST_LABEL);
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] < '!' || text.data[i] > '~')
            return reply_error(
                call->reply, "ERR %s cannot contain spaces, newlines or special characters.", what);
    }
    return true;
}

// The password is a token, and the user name is ignored.
static bool authenticate(struct connection_call *call, struct slice token) {
    struct auth *auth = call->connection->worker->server->auth;
    const struct access *access = auth_find(auth, token);
    if (!access && auth_is_required(auth))
        return reply_error(call->reply,
                           "WRONGPASS invalid username-password pair or user is disabled.");
    if (call->connection->subscribed && access != resp_access(call->connection))
        return reply_error(call->reply, "ERR unsubscribe before changing to another token");
    call->connection->authenticated = true;
    call->connection->job.unit.access = access;
    return true;
}

static void run_auth(struct connection_call *call) {
    if (call->argc > 3)
        reply_error(call->reply, "ERR syntax error");
    else if (authenticate(call, call->argv[call->argc - 1]))
        reply_ok(call->reply);
}

struct hello {
    int64_t version;
    const struct slice *token, *name;
};

static bool parse_hello(struct connection_call *call, struct hello *hello) {
    if (call->argc > 1 && !number_parse_integer(call->argv[1], &hello->version))
        return reply_error(call->reply, "ERR Protocol version is not an integer or out of range");
    if (hello->version != RESP2 && hello->version != RESP3)
        return reply_error(call->reply, "NOPROTO unsupported protocol version");

    for (size_t i = 2; i < call->argc; i++) {
        if (slice_is(call->argv[i], "auth") && i + 2 < call->argc) {
            hello->token = &call->argv[i += 2];
        } else if (slice_is(call->argv[i], "setname") && i + 1 < call->argc) {
            hello->name = &call->argv[++i];
        } else {
            return reply_error(call->reply, "ERR Syntax error in HELLO option '%.*s'",
                               SLICE_ARGS(slice_head(call->argv[i], LONGEST_LABEL)));
        }
    }
    return !hello->name || check_label(call, "Client names", *hello->name);
}

static void reply_named_text(struct reply *reply, const char *name, const char *text) {
    reply_text(reply, name);
    reply_text(reply, text);
}

static void run_hello(struct connection_call *call) {
    struct resp_connection *connection = call->connection;
    struct reply *reply = call->reply;
    struct hello hello = {connection->version};
    if (!parse_hello(call, &hello) || (hello.token && !authenticate(call, *hello.token)))
        return;
    if (!connection->authenticated) {
        reply_error(reply, "NOAUTH HELLO needs a token: HELLO <proto> AUTH default <token>");
        return;
    }
    if (hello.name)
        set_label(connection, LABEL_NAME, *hello.name);
    set_version(connection, (enum resp_version)hello.version);
    reply_container(reply, REPLY_MAP, 14);
    reply_named_text(reply, "server", "structd");
    reply_named_text(reply, "version", REDIS_COMMANDS_VERSION);
    reply_text(reply, "proto");
    reply_integer(reply, hello.version);
    reply_text(reply, "id");
    reply_integer(reply, (int64_t)connection->id);
    reply_named_text(reply, "mode", "standalone");
    reply_named_text(reply, "role", "master");
    reply_text(reply, "modules");
    reply_array(reply, 0);
}

static void run_reset(struct connection_call *call) {
    struct resp_connection *connection = call->connection;
    resp_transaction_end(connection);
    resp_unsubscribe_all(connection);
    set_label(connection, LABEL_NAME, SLICE(""));
    set_version(connection, RESP2);
    connection->select_refused = false;
    connection->authenticated = !auth_is_required(connection->worker->server->auth);
    reply_status(call->reply, SLICE("RESET"));
}

static void run_quit(struct connection_call *call) {
    call->connection->closing = true;
    reply_ok(call->reply);
}

static void run_client_id(struct connection_call *call) {
    reply_integer(call->reply, (int64_t)call->connection->id);
}

static void run_client_getname(struct connection_call *call) {
    struct slice name = buffer_slice(&call->connection->labels[LABEL_NAME]);
    if (name.len)
        reply_bytes(call->reply, name);
    else
        reply_null(call->reply);
}

static void change_label(struct connection_call *call, enum resp_label label, const char *what) {
    if (!check_label(call, what, call->argv[call->argc - 1]))
        return;
    set_label(call->connection, label, call->argv[call->argc - 1]);
    reply_ok(call->reply);
}

static void run_client_setname(struct connection_call *call) {
    change_label(call, LABEL_NAME, "Client names");
}

static void run_client_setinfo(struct connection_call *call) {
    if (slice_is(call->argv[2], "lib-name"))
        change_label(call, LABEL_LIBRARY, "lib-name");
    else if (slice_is(call->argv[2], "lib-ver"))
        change_label(call, LABEL_LIBRARY_VERSION, "lib-ver");
    else
        reply_error(call->reply, "ERR Unrecognized option '%.*s'",
                    SLICE_ARGS(slice_head(call->argv[2], LONGEST_LABEL)));
}

static void describe(const struct resp_connection *connection, struct buffer *out) {
    char address[ADDRESS_TEXT_MAX];
    address_format(&connection->peer, address);
    const struct buffer *labels = connection->labels;
    buffer_printf(out,
                  "id=%" PRIu64 " addr=%s fd=%d name=%.*s age=%" PRId64
                  " db=0 resp=%d lib-name=%.*s lib-ver=%.*s",
                  connection->id, address, connection->socket.fd, SLICE_ARGS(labels[LABEL_NAME]),
                  (clock_monotonic_ns() - connection->connected_ns) / 1000000000,
                  connection->version, SLICE_ARGS(labels[LABEL_LIBRARY]),
                  SLICE_ARGS(labels[LABEL_LIBRARY_VERSION]));
}

static size_t count_topics(const struct resp_connection *connection, enum topic_kind kind) {
    return connection->subscribed ? connection->subscriber.subscriptions[kind].size : 0;
}

// The fields that only the connection's own thread may read. redis-py needs every one of these
// fields.
static void describe_state(const struct connection_call *call, struct buffer *out) {
    const struct resp_connection *connection = call->connection;
    const struct buffer *input = &connection->input, *output = &connection->output;
    size_t argument_bytes = call->argv[0].len + call->argv[1].len;
    buffer_printf(out,
                  " idle=0 sub=%zu psub=%zu multi=-1 qbuf=%zu qbuf-free=%zu argv-mem=%zu obl=%zu"
                  " oll=0 omem=%zu tot-mem=%zu",
                  count_topics(connection, TOPIC_CHANNEL), count_topics(connection, TOPIC_CHANNELS),
                  input->len, input->capacity - input->len, argument_bytes, resp_unsent(connection),
                  output->capacity, sizeof *connection + input->capacity + output->capacity);
}

static void run_client_info(struct connection_call *call) {
    struct buffer text = {0};
    describe(call->connection, &text);
    describe_state(call, &text);
    buffer_append_byte(&text, '\n');
    reply_bytes(call->reply, buffer_slice(&text));
    buffer_free(&text);
}

static void run_client_list(struct connection_call *call) {
    struct resp *resp = call->connection->worker->server->resp;
    struct buffer text = {0};
    const struct resp_connection *connection;
    pthread_mutex_lock(&resp->lock);
    TAILQ_FOREACH (connection, &resp->connections, of_server) {
        describe(connection, &text);
        buffer_append_byte(&text, '\n');
    }
    pthread_mutex_unlock(&resp->lock);
    reply_bytes(call->reply, buffer_slice(&text));
    buffer_free(&text);
}

#define ALWAYS (ALLOW_BEFORE_AUTH | ALLOW_IN_MULTI | ALLOW_SUBSCRIBED)

static const struct connection_command session_commands[] = {
    {"auth", run_auth, -2, ALLOW_BEFORE_AUTH}, {"hello", run_hello, -1, ALLOW_BEFORE_AUTH},
    {"reset", run_reset, 1, ALWAYS},           {"quit", run_quit, -1, ALWAYS},
    {"client|id", run_client_id, 2},           {"client|getname", run_client_getname, 2},
    {"client|setname", run_client_setname, 3}, {"client|setinfo", run_client_setinfo, 4},
    {"client|info", run_client_info, 2},       {"client|list", run_client_list, 2, NEEDS_ADMIN},
};
REGISTER_CONNECTION_COMMANDS(session_commands);
