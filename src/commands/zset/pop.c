// Taking the lowest or highest members, and waiting for some.
#include "commands/multi_pop.h"
#include "commands/zset/result.h"

enum end { LOWEST, HIGHEST };

// Replies with each member and its score, in an array of their own if `nested`.
static void pop_members(struct call *call, struct key *key, enum end end, size_t count,
                        bool nested) {
    if (count == 0)
        return;
    size_t first = end == HIGHEST ? zset_size(key->value.zset) - count : 0;
    struct zset_reader reader;
    zset_reader_start(&reader, key->value.zset, first, count, end == HIGHEST);
    for (const struct zset_entry *entry; (entry = zset_reader_next(&reader));) {
        if (nested)
            reply_array(call->reply, 2);
        reply_zset_entry(call->reply, *entry, true);
    }
    zset_value_remove_ranks(&key->value, first, count);
    key_changed(key);
}

static void zpop(struct call *call) {
    int64_t wanted = 1;
    bool counted = call->argc == 3;
    if (call->argc > 3) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    struct key *key;
    if ((counted && !argument_count(call, 2, NULL, &wanted)) ||
        !(key = call_write(call, call->argv[1], TYPE_ZSET)))
        return;
    size_t count = MIN((size_t)wanted, zset_size(key->value.zset));
    reply_container(call->reply, counted ? REPLY_PAIRS : REPLY_ARRAY, 2 * count);
    pop_members(call, key, call->command->variant, count, false);
}

static void bzpop(struct call *call) {
    struct multi_pop pop = {.keys = call->argv + 1, .key_count = call->argc - 2};
    struct key *key;
    if (!argument_timeout(call, call->argc - 1, &pop.timeout_ms) ||
        !(key = multi_pop_open(call, &pop, TYPE_ZSET)))
        return;
    reply_array(call->reply, 3);
    reply_bytes(call->reply, key->name);
    pop_members(call, key, call->command->variant, 1, false);
}

static void zmpop(struct call *call) {
    struct multi_pop pop;
    struct key *key;
    if (!multi_pop_parse(call, "min", "max", &pop) ||
        !(key = multi_pop_open(call, &pop, TYPE_ZSET)))
        return;
    size_t count = MIN((size_t)pop.count, zset_size(key->value.zset));
    reply_array(call->reply, 2);
    reply_bytes(call->reply, key->name);
    reply_array(call->reply, count);
    pop_members(call, key, pop.side == 1 ? HIGHEST : LOWEST, count, true);
}

#define POPS (COMMAND_WRITES | COMMAND_RETURNS_DATA)
#define BLOCKING (POPS | COMMAND_BLOCKS)

static const struct command zset_pop_commands[] = {
    {"zpopmin", zpop, -2, POPS, KEYS_ONE, TYPE_ZSET, "O(log N + M)", .variant = LOWEST},
    {"zpopmax", zpop, -2, POPS, KEYS_ONE, TYPE_ZSET, "O(log N + M)", .variant = HIGHEST},
    {"zmpop", zmpop, -4, POPS, KEYS_COUNTED(1), TYPE_ZSET, "O(K + log N + M)"},
    {"bzpopmin", bzpop, -3, BLOCKING, KEYS_RANGE(1, -2, 1), TYPE_ZSET, "O(K + log N)",
     .variant = LOWEST},
    {"bzpopmax", bzpop, -3, BLOCKING, KEYS_RANGE(1, -2, 1), TYPE_ZSET, "O(K + log N)",
     .variant = HIGHEST},
    {"bzmpop", zmpop, -5, BLOCKING, KEYS_COUNTED(2), TYPE_ZSET, "O(K + log N + M)"},
};
REGISTER_COMMANDS(zset_pop_commands);
