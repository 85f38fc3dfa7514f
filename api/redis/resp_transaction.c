// MULTI, EXEC and WATCH. A watched key has a waiter that is woken by any change, and marks the
// transaction; EXEC looks at the mark while it holds the key's lock.
#include "api/redis/connection_command.h"

// What a queued command or a watched key costs beside its bytes, roughly.
#define OVERHEAD 256

struct watched_key {
    struct waiter waiter;
    struct resp_transaction *transaction;
    struct watched_key *next;
};

void resp_transaction_end(struct resp_connection *connection) {
    struct resp_transaction *transaction = &connection->transaction;
    struct backend *backend = connection->worker->backend;
    for (struct watched_key *key = transaction->watched; key; key = key->next)
        backend->unwatch(backend, &key->waiter);
    arena_reset(&transaction->arena);
    *transaction =
        (struct resp_transaction){.arena = transaction->arena, .queued.arena = &transaction->arena};
}

static bool count_queued_bytes(struct resp_connection *connection, size_t bytes) {
    connection->transaction.bytes += bytes + OVERHEAD;
    if (connection->transaction.bytes > RESP_MAX_INPUT)
        resp_hang_up(connection, "the transaction is larger than 1 GB");
    return !connection->closing;
}

void resp_transaction_add(struct resp_connection *connection, const struct command *command,
                          const struct resp_command *words) {
    struct resp_transaction *transaction = &connection->transaction;
    const char *refusal =
        access_refusal(resp_access(connection), command, words->argv, words->argc);
    if (refusal) {
        transaction->aborted = true;
        resp_write_error(&connection->output, slice_of(refusal));
    } else if (count_queued_bytes(connection, words->len + words->argc * sizeof(struct slice))) {
        struct slice *argv = ARENA_ARRAY(&transaction->arena, struct slice, words->argc);
        for (size_t i = 0; i < words->argc; i++)
            argv[i] = arena_copy(&transaction->arena, words->argv[i]);
        unit_add_resolved(&transaction->queued, command, argv, words->argc);
        resp_write_status(&connection->output, SLICE("QUEUED"));
    }
}

static void run_multi(struct connection_call *call) {
    if (call->connection->transaction.open)
        reply_error(call->reply, "ERR MULTI calls can not be nested");
    else
        reply_ok(call->reply);
    call->connection->transaction.open = true;
}

static void finish_exec(struct resp_connection *connection) {
    const struct unit *unit = &connection->job.unit;
    if (unit->outcome == UNIT_DONE) {
        resp_write_array(&connection->output, unit->steps.count);
        if (unit->steps.count)
            resp_take_replies(connection, unit->steps.first->mark, unit->steps.count);
    } else if (unit->outcome == UNIT_GUARD_FAILED) {
        resp_write_null_array(&connection->output, connection->version);
    } else {
        struct slice why = reply_peek(reply_reader_at(&unit->reply, 0)).bytes;
        resp_write_error(&connection->output,
                         arena_printf(&connection->arena,
                                      "EXECABORT Transaction discarded because of: %.*s",
                                      SLICE_ARGS(why)));
    }
    resp_transaction_end(connection);
}

static void run_exec(struct connection_call *call) {
    struct resp_transaction *transaction = &call->connection->transaction;
    struct unit *unit = &call->connection->job.unit;
    if (!transaction->open) {
        reply_error(call->reply, "ERR EXEC without MULTI");
    } else if (transaction->aborted) {
        reply_error(call->reply, "EXECABORT Transaction discarded because of previous errors.");
        resp_transaction_end(call->connection);
    } else {
        unit->mode = UNIT_TRANSACTION;
        unit->guards = transaction->queued.guards;
        unit->steps = transaction->queued.steps;
        unit->disturbed = &transaction->watched_key_changed;
        resp_submit(call->connection, finish_exec);
    }
}

static void run_unwatch(struct connection_call *call) {
    resp_transaction_end(call->connection);
    reply_ok(call->reply);
}

static void run_discard(struct connection_call *call) {
    if (call->connection->transaction.open)
        run_unwatch(call);
    else
        reply_error(call->reply, "ERR DISCARD without MULTI");
}

static void note_change(struct waiter *waiter) {
    CONTAINER_OF(waiter, struct watched_key, waiter)->transaction->watched_key_changed = true;
}

static void watch_key(struct resp_transaction *transaction, struct backend *backend,
                      struct slice name) {
    struct watched_key *key = ARENA_NEW(&transaction->arena, struct watched_key);
    *key = (struct watched_key){{note_change}, transaction, transaction->watched};
    transaction->watched = key;
    // The guard makes EXEC lock the key, and fail if the key has expired but is not deleted yet.
    struct step *guard =
        UNIT_GUARD(&transaction->queued, "EXISTS", arena_copy(&transaction->arena, name));
    guard->test = backend->watch(backend, name, &key->waiter) ? GUARD_ABOVE : GUARD_NONE;
}

static const char *watch_error(const struct connection_call *call) {
    if (call->connection->transaction.open)
        return "ERR WATCH inside MULTI is not allowed";
    if (!call->connection->worker->backend->watch)
        return "ERR WATCH needs the embedded engine; use a script";
    return access_refusal(resp_access(call->connection), command_find(SLICE("exists")), call->argv,
                          call->argc);
}

static void run_watch(struct connection_call *call) {
    struct resp_connection *connection = call->connection;
    const char *refusal = watch_error(call);
    if (refusal) {
        reply_error(call->reply, "%s", refusal);
        return;
    }
    for (size_t i = 1; i < call->argc; i++) {
        if (!count_queued_bytes(connection, 2 * (call->argv[i].len + OVERHEAD)))
            return;
        watch_key(&connection->transaction, connection->worker->backend, call->argv[i]);
    }
    reply_ok(call->reply);
}

static const struct connection_command transaction_commands[] = {
    {"multi", run_multi, 1, ALLOW_IN_MULTI},
    {"exec", run_exec, 1, ALLOW_IN_MULTI},
    {"discard", run_discard, 1, ALLOW_IN_MULTI},
    {"watch", run_watch, -2, ALLOW_IN_MULTI},
    {"unwatch", run_unwatch, 1},
};
REGISTER_CONNECTION_COMMANDS(transaction_commands);
