// Dispatches a connection's commands: into a pipeline, into MULTI's queue, or one at a time.
#include "api/observe/request_stats.h"
#include "api/redis/connection_command.h"
#include "api/redis/select.h"

#define MAX_PIPELINE 128

static const struct resp_limits trusted = {16 * MIB, RESP_LONGEST_ARGUMENT};
static const struct resp_limits untrusted = {10, 16 * KIB};

static void refuse(struct resp_connection *connection, struct slice error) {
    connection->transaction.aborted |= connection->transaction.open;
    resp_write_error(&connection->output, error);
}

static void send_all_replies(struct resp_connection *connection) {
    const struct unit *unit = &connection->job.unit;
    if (unit->outcome != UNIT_REFUSED) {
        resp_take_replies(connection, 0, unit->steps.count);
        return;
    }
    for (size_t i = 0; i < unit->steps.count; i++)
        refuse(connection, reply_peek(reply_reader_at(&unit->reply, 0)).bytes);
}

// A RESP2 subscriber may run few commands, because it cannot tell a reply from a message.
static bool in_subscriber_mode(const struct resp_connection *connection) {
    return connection->subscribed && connection->version == RESP2;
}

static void reply_in_subscriber_mode(struct resp_connection *connection, const char *name,
                                     const struct resp_command *words) {
    if (strcmp(name, "ping") == 0) {
        resp_write_array(&connection->output, 2);
        resp_write_bytes(&connection->output, SLICE("pong"));
        resp_write_bytes(&connection->output, words->argc > 1 ? words->argv[1] : SLICE(""));
        return;
    }
    refuse(connection,
           arena_printf(&connection->arena,
                        "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / "
                        "PING / QUIT / RESET are allowed in this context",
                        name));
}

static const char *state_error(const struct resp_connection *connection, unsigned flags) {
    const struct access *access = resp_access(connection);
    if (!connection->authenticated && !(flags & ALLOW_BEFORE_AUTH))
        return "NOAUTH Authentication required.";
    if (connection->transaction.open && !(flags & ALLOW_IN_MULTI))
        return "ERR Command not allowed inside a transaction";
    return access_role_refusal(access, flags & NEEDS_ADMIN ? ROLE_ADMIN : ROLE_READ);
}

static void run_connection_command(struct resp_connection *connection,
                                   const struct resp_command *words) {
    struct slice error;
    const struct connection_command *command =
        connection_command_resolve(words->argv, words->argc, &connection->arena, &error);
    const char *refusal = command ? state_error(connection, command->flags) : NULL;
    if (!command || refusal) {
        refuse(connection, refusal ? slice_of(refusal) : error);
        return;
    }
    if (in_subscriber_mode(connection) && !(command->flags & ALLOW_SUBSCRIBED)) {
        reply_in_subscriber_mode(connection, command->name, words);
        return;
    }
    struct reply *reply = &connection->replies;
    command->run(&(struct connection_call){command, connection, words->argv, words->argc, reply,
                                           &connection->arena});
    if (reply_mark(reply) && !connection->unrendered_count) {
        connection->unrendered = reply_reader_at(reply, 0);
        connection->unrendered_count = 1;
    }
}

// Handles a command that cannot be part of a pipeline unit.
static void run_single(struct resp_connection *connection, const struct resp_command *words,
                       const struct command *command, struct slice error) {
    struct unit *unit = &connection->job.unit;
    const char *refusal;
    if (!command && !error.data) {
        run_connection_command(connection, words);
    } else if (!connection->authenticated) {
        refuse(connection, slice_of(state_error(connection, 0)));
    } else if (!command) {
        refuse(connection, error);
    } else if (in_subscriber_mode(connection)) {
        reply_in_subscriber_mode(connection, command->name, words);
    } else if ((refusal = select_check(&connection->select_refused, command, words->argv))) {
        refuse(connection, slice_of(refusal));
    } else if (connection->transaction.open) {
        resp_transaction_add(connection, command, words);
    } else {
        unit->mode = UNIT_TRANSACTION;
        unit->may_wait = true;
        unit_add_resolved(unit, command, words->argv, words->argc);
        resp_submit(connection, send_all_replies);
    }
}

static bool end_input(struct resp_connection *connection, enum resp_status status,
                      const char *error) {
    const char *hint =
        connection->authenticated ? "" : "; only short commands may come before AUTH";
    if (status == RESP_MALFORMED)
        resp_hang_up(connection,
                     arena_printf(&connection->arena, "Protocol error: %s%s", error, hint).data);
    connection->closing |= status == RESP_FOREIGN;
    if (connection->parsed == connection->input.len) {
        buffer_reset(&connection->input);
        connection->parsed = 0;
    }
    return false;
}

static void count_commands(const struct worker *worker, size_t count) {
    const struct server *server = worker->server;
    counter_add(&server->worker_stats[worker - server->workers].resp_commands, count);
}

// A command that cannot join the pipeline stays in the input, and the next call parses it again.
bool resp_dispatch(struct resp_connection *connection) {
    struct unit *unit = &connection->job.unit;
    struct arena *arena = &connection->arena;
    const struct resp_limits *limits = connection->authenticated ? &trusted : &untrusted;
    bool may_run = connection->authenticated && !connection->transaction.open &&
                   !in_subscriber_mode(connection) && !connection->select_refused;
    arena_reset(arena);
    while (unit->steps.count < MAX_PIPELINE) {
        struct resp_command words = {0};
        struct slice input = slice_skip(buffer_slice(&connection->input), connection->parsed);
        enum resp_status status = resp_parse(&connection->parser, input, limits, arena, &words);
        if (status != RESP_COMMAND && !unit->steps.count)
            return end_input(connection, status, words.error);
        if (status != RESP_COMMAND)
            break;

        struct slice error = {0};
        const struct command *command = NULL;
        if (words.argc && !is_connection_command(words.argv[0]))
            command = command_resolve(words.argv, words.argc, arena, &error);
        if (may_run && command && !(command->flags & COMMAND_BLOCKS) &&
            !select_is_command(command)) {
            unit_add_resolved(unit, command, words.argv, words.argc);
            connection->parsed += words.len;
            continue;
        }
        if (unit->steps.count)
            break;
        connection->parsed += words.len;
        count_commands(connection->worker, words.argc > 0);
        if (words.argc)
            run_single(connection, &words, command, error);
        return true;
    }
    count_commands(connection->worker, unit->steps.count);
    unit->mode = UNIT_PIPELINE;
    resp_submit(connection, send_all_replies);
    return true;
}
