// Pushing to and popping from the ends of lists, with or without waiting.
#include "commands/arguments.h"
#include "commands/list/access.h"
#include "commands/multi_pop.h"

static void push(struct call *call, enum deque_end end, bool creates) {
    struct key *key = call_write(call, call->argv[1], TYPE_LIST);
    if (!key || !list_has_room(call, key, call->argc - 2))
        return;
    if (key->exists || creates) {
        for (size_t i = 2; i < call->argc; i++)
            list_value_push(&key->value, end, call->argv[i]);
        key_changed(key);
    }
    reply_integer(call->reply, (int64_t)deque_size(key->value.list));
}

static void run_push(struct call *call) {
    push(call, call->command->variant, true);
}

static void run_pushx(struct call *call) {
    push(call, call->command->variant, false);
}

// These two reply with what they take from a list that exists.
static void take_one(struct call *call, struct key *key, enum deque_end end) {
    reply_bytes(call->reply, deque_at(key->value.list, end, 0));
    list_value_drop(&key->value, end, 1);
    key_changed(key);
}

static void take_many(struct call *call, struct key *key, enum deque_end end, int64_t wanted) {
    size_t count = MIN((size_t)wanted, deque_size(key->value.list));
    reply_list_items(call->reply, key->value.list, end, 0, count);
    if (count == 0)
        return;
    list_value_drop(&key->value, end, count);
    key_changed(key);
}

static void run_pop(struct call *call) {
    enum deque_end end = call->command->variant;
    bool counted = call->argc == 3;
    int64_t count = 0;
    if (call->argc > 3) {
        argument_fail_arity(call);
        return;
    }
    if (counted && !argument_count(call, 2, NULL, &count))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_LIST);
    if (!key)
        return;
    if (!key->exists)
        (counted ? reply_null_array : reply_null)(call->reply);
    else if (counted)
        take_many(call, key, end, count);
    else
        take_one(call, key, end);
}

// As multi_pop_open, and starts a reply of the list's name and one more item.
static struct key *begin_keyed_pop(struct call *call, const struct multi_pop *pop) {
    struct key *key = multi_pop_open(call, pop, TYPE_LIST);
    if (key) {
        reply_array(call->reply, 2);
        reply_bytes(call->reply, key->name);
    }
    return key;
}

static void run_blocking_pop(struct call *call) {
    enum deque_end end = call->command->variant;
    struct multi_pop pop = {.keys = call->argv + 1, .key_count = call->argc - 2};
    if (!argument_timeout(call, call->argc - 1, &pop.timeout_ms))
        return;
    struct key *key = begin_keyed_pop(call, &pop);
    if (key)
        take_one(call, key, end);
}

static void run_lmpop(struct call *call) {
    struct multi_pop pop;
    if (!multi_pop_parse(call, "left", "right", &pop))
        return;
    struct key *key = begin_keyed_pop(call, &pop);
    if (key)
        take_many(call, key, pop.side == 0 ? DEQUE_FRONT : DEQUE_BACK, pop.count);
}

static void move(struct call *call, enum deque_end from, enum deque_end to) {
    bool blocks = call->command->flags & COMMAND_BLOCKS;
    int64_t timeout_ms = 0;
    if (blocks && !argument_timeout(call, call->argc - 1, &timeout_ms))
        return;
    bool ignored = call_ignores_key(call, call->argv[1], TYPE_LIST);
    struct key *source = call_write(call, call->argv[1], ignored ? TYPE_NONE : TYPE_LIST);
    if (!source)
        return;
    if (ignored || !source->exists) {
        reply_null(call->reply);
        if (blocks)
            call_wait(call, (struct wait){call->argv + 1, 1, TYPE_LIST}, timeout_ms);
        return;
    }
    struct key *target = call_write(call, call->argv[2], TYPE_LIST);
    if (!target || !list_has_room(call, target, 1))
        return;
    struct slice item = deque_at(source->value.list, from, 0);
    if (target == source)
        item = arena_copy(call->scratch, item);
    reply_bytes(call->reply, item);
    if (target != source || from != to) {
        list_value_push(&target->value, to, item);
        list_value_drop(&source->value, from, 1);
    }
    key_changed(target);
    key_changed(source);
}

static bool argument_side(struct call *call, size_t index, enum deque_end *end) {
    *end = argument_is(call, index, "left") ? DEQUE_FRONT : DEQUE_BACK;
    return *end == DEQUE_FRONT || argument_is(call, index, "right") ||
           call_fail(call, ERROR_SYNTAX);
}

static void run_lmove(struct call *call) {
    enum deque_end from, to;
    if (argument_side(call, 3, &from) && argument_side(call, 4, &to))
        move(call, from, to);
}

static void run_rpoplpush(struct call *call) {
    move(call, DEQUE_BACK, DEQUE_FRONT);
}

#define EACH "O(1) for each item"
#define PUSHES (COMMAND_WRITES | COMMAND_GROWS)
#define POPS (COMMAND_WRITES | COMMAND_RETURNS_DATA)
#define WAITS (POPS | COMMAND_BLOCKS)

static const struct command list_end_commands[] = {
    {"lpush", run_push, -3, PUSHES, KEYS_ONE, TYPE_LIST, EACH, .variant = DEQUE_FRONT},
    {"rpush", run_push, -3, PUSHES, KEYS_ONE, TYPE_LIST, EACH, .variant = DEQUE_BACK},
    {"lpushx", run_pushx, -3, PUSHES, KEYS_ONE, TYPE_LIST, EACH, .variant = DEQUE_FRONT},
    {"rpushx", run_pushx, -3, PUSHES, KEYS_ONE, TYPE_LIST, EACH, .variant = DEQUE_BACK},
    {"lpop", run_pop, -2, POPS, KEYS_ONE, TYPE_LIST, EACH, .variant = DEQUE_FRONT},
    {"rpop", run_pop, -2, POPS, KEYS_ONE, TYPE_LIST, EACH, .variant = DEQUE_BACK},
    {"blpop", run_blocking_pop, -3, WAITS, KEYS_RANGE(1, -2, 1), TYPE_LIST, "O(N) for N keys",
     .variant = DEQUE_FRONT},
    {"brpop", run_blocking_pop, -3, WAITS, KEYS_RANGE(1, -2, 1), TYPE_LIST, "O(N) for N keys",
     .variant = DEQUE_BACK},
    {"lmpop", run_lmpop, -4, POPS, KEYS_COUNTED(1), TYPE_LIST, "O(N+M) for N keys and M items"},
    {"blmpop", run_lmpop, -5, WAITS, KEYS_COUNTED(2), TYPE_LIST, "O(N+M) for N keys and M items"},
    {"lmove", run_lmove, 5, POPS | COMMAND_GROWS, KEYS_TWO, TYPE_LIST, "O(1)"},
    {"blmove", run_lmove, 6, WAITS | COMMAND_GROWS, KEYS_TWO, TYPE_LIST, "O(1)"},
    {"rpoplpush", run_rpoplpush, 3, POPS | COMMAND_GROWS, KEYS_TWO, TYPE_LIST, "O(1)"},
    {"brpoplpush", run_rpoplpush, 4, WAITS | COMMAND_GROWS, KEYS_TWO, TYPE_LIST, "O(1)"},
};
REGISTER_COMMANDS(list_end_commands);
