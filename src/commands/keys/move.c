// Deleting, renaming and copying keys of any type, within the one database.
#include "base/memory.h"
#include "commands/arguments.h"

#define ERROR_SAME_OBJECT "ERR source and destination objects are the same"

static void run_del(struct call *call) {
    int64_t deleted = 0;
    for (size_t i = 1; i < call->argc; i++) {
        struct key *key = call_write(call, call->argv[i], TYPE_NONE);
        if (key->exists) {
            key_delete(key);
            deleted++;
        }
        key_close(key);
    }
    reply_integer(call->reply, deleted);
}

static void place(struct key *key, struct value value, int64_t deadline, const char *event) {
    key_replace(key, value);
    key_set_deadline(key, deadline);
    key->event = event;
}

enum { IF_ABSENT, OVERWRITING };

static void run_rename(struct call *call) {
    bool overwrites = call->command->variant == OVERWRITING;
    struct key *from = call_write(call, call->argv[1], TYPE_NONE);
    if (!from->exists) {
        call_fail_as(call, ERROR_NO_KEY, TEXT_NO_SUCH_KEY);
        return;
    }
    struct key *to = call_write(call, call->argv[2], TYPE_NONE);
    bool moves = to != from && (overwrites || !to->exists);
    if (moves) {
        int64_t deadline = from->deadline;
        place(to, key_take(from), deadline, "rename_to");
        from->event = "rename_from";
        key_close(from); // so that its event comes first
    }
    if (overwrites)
        reply_ok(call->reply);
    else
        reply_integer(call->reply, moves);
}

static bool argument_database(struct call *call, size_t index) {
    int64_t database;
    return argument_between(call, index, INT32_MIN, INT32_MAX, NULL, &database) &&
           (database == 0 || call_fail(call, "ERR DB index is out of range"));
}

static bool parse_copy(struct call *call, bool *overwrites) {
    for (size_t i = 3; i < call->argc; i++) {
        if (argument_is(call, i, "replace"))
            *overwrites = true;
        else if (!argument_is(call, i, "db") || i + 1 == call->argc)
            return call_fail(call, ERROR_SYNTAX);
        else if (!argument_database(call, ++i))
            return false;
    }
    return !slice_equal(call->argv[1], call->argv[2]) || call_fail(call, ERROR_SAME_OBJECT);
}

static void run_copy(struct call *call) {
    bool overwrites = false;
    if (!parse_copy(call, &overwrites))
        return;
    const struct key *from = call_read(call, call->argv[1], TYPE_NONE);
    struct key *to = call_write(call, call->argv[2], TYPE_NONE);
    bool copies = from->exists && (overwrites || !to->exists);
    // Some types are copied by way of their saved form.
    size_t size = copies ? value_allocated(&from->value) : 0;
    if (!memory_reserve(MEMORY_KEPT, size) || !memory_reserve(MEMORY_SCRATCH, size))
        return;
    if (copies) {
        struct value copy = value_copy(&from->value, call->scratch);
        if (memory_exhausted()) { // parsing a vector set's attributes may have given up
            value_free(&copy);
            return;
        }
        place(to, copy, from->deadline, "copy_to");
    }
    reply_integer(call->reply, copies);
}

static void run_move(struct call *call) {
    if (argument_database(call, 2))
        call_fail(call, ERROR_SAME_OBJECT);
}

static void run_select(struct call *call) {
    if (argument_database(call, 1))
        reply_ok(call->reply);
}

static const struct command move_commands[] = {
    {"del", run_del, -2, COMMAND_WRITES, KEYS_REST, TYPE_NONE, "O(N) for N keys"},
    {"unlink", run_del, -2, COMMAND_WRITES, KEYS_REST, TYPE_NONE, "O(N) for N keys"},
    {"rename", run_rename, 3, COMMAND_WRITES | COMMAND_ADDS_METADATA, KEYS_TWO, TYPE_NONE, "O(1)",
     .variant = OVERWRITING},
    {"renamenx", run_rename, 3, COMMAND_WRITES | COMMAND_ADDS_METADATA, KEYS_TWO, TYPE_NONE, "O(1)",
     .variant = IF_ABSENT},
    {"copy", run_copy, -3, COMMAND_WRITES | COMMAND_GROWS, KEYS_TWO, TYPE_NONE, "O(N)"},
    {"move", run_move, 3, COMMAND_WRITES, KEYS_ONE, TYPE_NONE, "O(1)"},
    {"select", run_select, 2, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
};
REGISTER_COMMANDS(move_commands);
