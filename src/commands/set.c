// The set commands.
#include "types/set.h"
#include "base/memory.h"
#include "commands/arguments.h"
#include "commands/sample.h"
#include "commands/scan.h"

static void sadd(struct call *call) {
    call_change_members(call, set_value_add);
}

static void srem(struct call *call) {
    call_change_members(call, set_value_remove);
}

static void sismember(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_SET);
    if (key)
        reply_integer(call->reply, set_contains(key->value.set, call->argv[2]));
}

static void smismember(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_SET);
    if (!key)
        return;
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++)
        reply_integer(call->reply, set_contains(key->value.set, call->argv[i]));
}

static void smove(struct call *call) {
    struct key *source = call_write(call, call->argv[1], TYPE_SET);
    if (!source)
        return;
    struct key *target = source->exists ? call_write(call, call->argv[2], TYPE_SET) : source;
    if (!target)
        return;
    struct slice member = call->argv[3];
    bool found = set_contains(source->value.set, member);
    if (found && source != target) {
        set_value_remove(&source->value, member);
        key_changed(source);
        if (set_value_add(&target->value, member))
            key_changed(target);
    }
    reply_integer(call->reply, found);
}

static void reply_member(void *reply, struct slice member) {
    reply_bytes(reply, member);
}

// The members are chosen at random, so the log records which ones were removed.
static void pop_members(struct call *call, struct key *key, size_t count) {
    if (count == set_size(key->value.set)) {
        set_each(key->value.set, reply_member, call->reply);
        key_delete(key);
        CALL_EFFECT(call, SLICE("DEL"), key->name);
        return;
    }
    if (!memory_reserve(MEMORY_SCRATCH, count * (sizeof(struct slice) + NUMBER_TEXT_MAX)))
        return;
    struct slice *effect = ARENA_ARRAY(call->scratch, struct slice, count + 2);
    effect[0] = SLICE("SREM");
    effect[1] = key->name;
    for (struct slice *member = effect + 2; member < effect + 2 + count; member++) {
        char text[NUMBER_TEXT_MAX];
        *member = arena_copy(call->scratch, set_random(key->value.set, call->random, text));
        set_value_remove(&key->value, *member);
        reply_bytes(call->reply, *member);
    }
    key_changed(key);
    call_effect(call, effect, count + 2);
}

static void spop(struct call *call) {
    int64_t wanted = 1;
    if (call->argc > 3) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    if (call->argc == 3 && !argument_count(call, 2, NULL, &wanted))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_SET);
    if (!key)
        return;
    size_t count = MIN((size_t)wanted, set_size(key->value.set));
    if (call->argc == 3)
        reply_container(call->reply, REPLY_SET, count);
    else if (!count)
        reply_null(call->reply);
    if (count)
        pop_members(call, key, count);
}

static struct sample pick_sample(struct call *call, const void *set) {
    char *text = arena_alloc(call->scratch, NUMBER_TEXT_MAX);
    return (struct sample){set_random(set, call->random, text)};
}

struct listing {
    struct arena *scratch;
    struct sample *next;
};

static void list_member(void *context, struct slice member) {
    struct listing *listing = context;
    // A member this short may be an integer formatted into a temporary buffer, so it is copied.
    bool may_be_temporary = member.len < NUMBER_TEXT_MAX;
    *listing->next++ =
        (struct sample){may_be_temporary ? arena_copy(listing->scratch, member) : member};
}

static void list_samples(struct call *call, const void *set, struct sample *all) {
    set_each(set, list_member, &(struct listing){call->scratch, all});
}

static void srandmember(struct call *call) {
    static const struct sampler sampler = {TYPE_SET, NULL, pick_sample, list_samples};
    sample_command(call, &sampler);
}

static void offer_member(void *context, struct slice member) {
    struct scan *scan = context;
    if (scan_accepts(scan, member, 1))
        reply_bytes(scan->reply, member);
}

static uint64_t scan_members(struct scan *scan, const void *set, uint64_t cursor) {
    return set_scan(set, cursor, offer_member, scan);
}

static void sscan(struct call *call) {
    scan_collection(call, TYPE_SET, scan_members);
}

// NULL, after replying, if a key is of another type.
static const struct set **read_sets(struct call *call, size_t first, size_t count) {
    const struct set **sets = ARENA_ARRAY(call->scratch, const struct set *, count);
    for (size_t i = 0; i < count; i++) {
        const struct key *key = call_read(call, call->argv[first + i], TYPE_SET);
        if (!key)
            return NULL;
        sets[i] = key->value.set;
    }
    return sets;
}

static void reply_merged(struct call *call) {
    enum merge_rule rule = call->command->variant;
    size_t count = call->argc - 1;
    const struct set **sets = read_sets(call, 1, count);
    if (!sets)
        return;
    size_t opened = reply_open(call->reply, REPLY_SET);
    size_t size = set_merge_each(sets, count, rule, SIZE_MAX, reply_member, call->reply);
    reply_close(call->reply, opened, size);
}

static void store_merged(struct call *call) {
    enum merge_rule rule = call->command->variant;
    size_t count = call->argc - 2;
    const struct set **sets = read_sets(call, 2, count);
    if (!sets)
        return;
    struct value result = {TYPE_SET, .set = set_merge(sets, count, rule)};
    if (memory_exhausted()) {
        value_free(&result);
        return;
    }
    reply_integer(call->reply, (int64_t)value_size(&result));
    struct key *target = call_write(call, call->argv[1], TYPE_NONE);
    key_delete(target);
    key_replace(target, result);
}

static bool parse_intercard(struct call *call, int64_t *count, int64_t *limit) {
    if (!argument_between(call, 1, 1, INT64_MAX, "ERR numkeys should be greater than 0", count))
        return false;
    if ((size_t)*count > call->argc - 2)
        return call_fail(call, "ERR Number of keys can't be greater than number of args");
    for (size_t i = 2 + (size_t)*count; i < call->argc; i += 2) {
        if (!argument_is(call, i, "limit") || i + 1 == call->argc)
            return call_fail(call, ERROR_SYNTAX);
        if (!argument_count(call, i + 1, "ERR LIMIT can't be negative", limit))
            return false;
    }
    return true;
}

static void sintercard(struct call *call) {
    int64_t count, limit = 0;
    if (!parse_intercard(call, &count, &limit))
        return;
    const struct set **sets = read_sets(call, 2, (size_t)count);
    if (!sets)
        return;
    size_t enough = limit ? (size_t)limit : SIZE_MAX;
    size_t size = set_merge_each(sets, (size_t)count, MERGE_INTERSECTION, enough, NULL, NULL);
    reply_integer(call->reply, (int64_t)MIN(size, enough));
}

#define GROWS (COMMAND_WRITES | COMMAND_GROWS)

static const struct command set_commands[] = {
    {"sadd", sadd, -3, GROWS, KEYS_ONE, TYPE_SET, "O(1) for each member", .member = MEMBER_FIND},
    {"srem", srem, -3, COMMAND_WRITES, KEYS_ONE, TYPE_SET, "O(1) for each member",
     .member = MEMBER_FIND},
    {"scard", call_reply_size, 2, 0, KEYS_ONE, TYPE_SET, "O(1)"},
    {"sismember", sismember, 3, 0, KEYS_ONE, TYPE_SET, "O(1)", .member = MEMBER_FIND},
    {"smismember", smismember, -3, 0, KEYS_ONE, TYPE_SET, "O(1) for each member"},
    {"smembers", reply_merged, 2, 0, KEYS_ONE, TYPE_SET, "O(N)", .variant = MERGE_UNION},
    {"smove", smove, 4, COMMAND_WRITES, KEYS_TWO, TYPE_SET, "O(1)"},
    {"spop", spop, -2, COMMAND_WRITES | COMMAND_RETURNS_DATA, KEYS_ONE, TYPE_SET, "O(count)"},
    {"srandmember", srandmember, -2, 0, KEYS_ONE, TYPE_SET, "O(count)"},
    {"sscan", sscan, -3, 0, KEYS_ONE, TYPE_SET, "O(count)"},
    {"sinter", reply_merged, -2, 0, KEYS_REST, TYPE_SET, "O(smallest set * sets)",
     .variant = MERGE_INTERSECTION},
    {"sinterstore", store_merged, -3, GROWS, KEYS_REST, TYPE_SET, "O(smallest set * sets)",
     .variant = MERGE_INTERSECTION},
    {"sintercard", sintercard, -3, 0, KEYS_COUNTED(1), TYPE_SET, "O(smallest set * sets)"},
    {"sunion", reply_merged, -2, 0, KEYS_REST, TYPE_SET, "O(all members)", .variant = MERGE_UNION},
    {"sunionstore", store_merged, -3, GROWS, KEYS_REST, TYPE_SET, "O(all members)",
     .variant = MERGE_UNION},
    {"sdiff", reply_merged, -2, 0, KEYS_REST, TYPE_SET, "O(all members)",
     .variant = MERGE_DIFFERENCE},
    {"sdiffstore", store_merged, -3, GROWS, KEYS_REST, TYPE_SET, "O(all members)",
     .variant = MERGE_DIFFERENCE},
};
REGISTER_COMMANDS(set_commands);
