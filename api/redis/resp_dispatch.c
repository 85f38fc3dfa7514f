// Decides what becomes of each command that a connection has sent.
#include "api/redis/resp_verb.h"

#define LONGEST_RUN 128

static const struct resp_limits trusted = {16 * MIB, RESP_LONGEST_ARGUMENT};
static const struct resp_limits untrusted = {10, 16 * KIB};

static void refuse(struct resp_connection *connection, struct slice error) {
    connection->transaction.spoiled |= connection->transaction.open;
    resp_write_error(&connection->output, error);
}

static void take_all_answers(struct resp_connection *connection) {
    const struct unit *unit = &connection->job.unit;
    if (unit->outcome != UNIT_REFUSED) {
        resp_take_answers(connection, 0, unit->steps.count);
        return;
    }
    for (size_t i = 0; i < unit->steps.count; i++)
        refuse(connection, reply_peek(reply_reader_at(&unit->reply, 0)).bytes);
}

// In RESP2 a reply could not be told from a message.
static bool only_listens(const struct resp_connection *connection) {
    return connection->subscribed && connection->version == RESP2;
}

static void answer_listener(struct resp_connection *connection, const char *name,
                            const struct resp_command *words) {
    if (strcmp(name, "ping") == 0) {
        resp_write_array(&connection->output, 2);
        resp_write_bytes(&connection->output, SLICE("pong"));
        resp_write_bytes(&connection->output, words->argc > 1 ? words->argv[1] : SLICE(""));
        return;
    }
    refuse(connection, arena_printf(&connection->arena,
                                    "ERR Can't execute '%s': only (P)SUBSCRIBE / (P)UNSUBSCRIBE / "
                                    "PING / QUIT / RESET are allowed in this context",
                                    name));
}

static const char *refusal_of_verb(const struct resp_connection *connection, unsigned flags) {
    const struct access *access = resp_access(connection);
    if (!connection->authenticated && !(flags & VERB_BEFORE_AUTH))
        return "NOAUTH Authentication required.";
    if (connection->transaction.open && !(flags & VERB_IN_MULTI))
        return "ERR Command not allowed inside a transaction";
    return access_role_refusal(access, flags & VERB_ADMIN ? ROLE_ADMIN : ROLE_READ);
}

static void run_verb(struct resp_connection *connection, const struct resp_command *words) {
    struct slice error;
    const struct verb *verb = verb_resolve(words->argv, words->argc, &connection->arena, &error);
    const char *refusal = verb ? refusal_of_verb(connection, verb->flags) : NULL;
    if (!verb || refusal) {
        refuse(connection, refusal ? slice_of(refusal) : error);
        return;
    }
    if (only_listens(connection) && !(verb->flags & VERB_SUBSCRIBED)) {
        answer_listener(connection, verb->name, words);
        return;
    }
    struct reply *reply = &connection->answers;
    verb->run(
        &(struct verb_call){verb, connection, words->argv, words->argc, reply, &connection->arena});
    if (reply_mark(reply) && !connection->unrendered_count) {
        connection->unrendered = reply_reader_at(reply, 0);
        connection->unrendered_count = 1;
    }
}

// A command that cannot join a run, when there is no run before it.
static void begin_alone(struct resp_connection *connection, const struct resp_command *words,
                        const struct command *command, struct slice error) {
    struct unit *unit = &connection->job.unit;
    if (!command && !error.data) {
        run_verb(connection, words);
    } else if (!connection->authenticated) {
        refuse(connection, slice_of(refusal_of_verb(connection, 0)));
    } else if (!command) {
        refuse(connection, error);
    } else if (only_listens(connection)) {
        answer_listener(connection, command->name, words);
    } else if (connection->transaction.open) {
        resp_transaction_add(connection, command, words);
    } else {
        unit->mode = UNIT_TRANSACTION;
        unit->may_wait = true;
        unit_add_resolved(unit, command, words->argv, words->argc);
        resp_submit(connection, take_all_answers);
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

// What ends a run is left in the input, and parsed again when its turn has come.
bool resp_dispatch(struct resp_connection *connection) {
    struct unit *unit = &connection->job.unit;
    struct arena *arena = &connection->arena;
    const struct resp_limits *limits = connection->authenticated ? &trusted : &untrusted;
    bool may_run =
        connection->authenticated && !connection->transaction.open && !only_listens(connection);
    arena_reset(arena);
    while (unit->steps.count < LONGEST_RUN) {
        struct resp_command words = {0};
        struct slice input = slice_skip(buffer_slice(&connection->input), connection->parsed);
        enum resp_status status = resp_parse(&connection->parser, input, limits, arena, &words);
        if (status != RESP_COMMAND && !unit->steps.count)
            return end_input(connection, status, words.error);
        if (status != RESP_COMMAND)
            break;

        struct slice error = {0};
        const struct command *command = NULL;
        if (words.argc && !verb_is_named(words.argv[0]))
            command = command_resolve(words.argv, words.argc, arena, &error);
        if (may_run && command && !(command->flags & COMMAND_BLOCKS)) {
            unit_add_resolved(unit, command, words.argv, words.argc);
            connection->parsed += words.len;
            continue;
        }
        if (unit->steps.count)
            break;
        connection->parsed += words.len;
        if (words.argc)
            begin_alone(connection, &words, command, error);
        return true;
    }
    unit->mode = UNIT_PIPELINE;
    resp_submit(connection, take_all_answers);
    return true;
}
