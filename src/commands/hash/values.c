// The hash commands that do not deal with fields' TTLs.
#include "types/hash.h"

#include <math.h>

#include "base/long_double.h"
#include "commands/arguments.h"
#include "commands/sample.h"
#include "commands/scan.h"

static void put_value(struct key *key, struct slice name, struct slice value) {
    if (hash_value_put(&key->value, (struct hash_field){name, value, HASH_KEEP_DEADLINE}))
        hash_share_names(&key->value.hash);
    key_changed(key);
}

// Returns false after replying with an error.
static bool put_pairs(struct call *call, int64_t *added) {
    if (call->argc % 2)
        return argument_fail_arity(call);
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    if (!key)
        return false;
    for (size_t i = 2; i < call->argc; i += 2)
        *added += hash_value_put(
            &key->value, (struct hash_field){call->argv[i], call->argv[i + 1], NO_DEADLINE});
    if (*added)
        hash_share_names(&key->value.hash);
    key_changed(key);
    return true;
}

static void hset(struct call *call) {
    int64_t added = 0;
    if (put_pairs(call, &added))
        reply_integer(call->reply, added);
}

static void hmset(struct call *call) {
    if (put_pairs(call, &(int64_t){0}))
        reply_ok(call->reply);
}

static void hsetnx(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    if (!key)
        return;
    struct hash_field field;
    bool absent = !hash_get(key->value.hash, call->argv[2], &field);
    if (absent)
        put_value(key, call->argv[2], call->argv[3]);
    reply_integer(call->reply, absent);
}

static void hdel(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    if (!key)
        return;
    int64_t removed = 0;
    for (size_t i = 2; i < call->argc; i++)
        removed += hash_value_remove(&key->value, call->argv[i]);
    if (removed) {
        hash_share_names(&key->value.hash);
        key_changed(key);
    }
    reply_integer(call->reply, removed);
}

// An absent field counts as 0.
static struct slice number_in(const struct key *key, struct slice name) {
    struct hash_field field;
    return hash_get(key->value.hash, name, &field) ? field.value : SLICE("0");
}

static void hincrbyfloat(struct call *call) {
    long double increment, value;
    if (!argument_long_double(call, 3, &increment))
        return;
    if (!isfinite(increment)) {
        call_fail(call, "ERR value is NaN or Infinity");
        return;
    }
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    if (!key)
        return;
    struct slice name = call->argv[2];
    if (!long_double_parse(number_in(key, name), &value)) {
        call_fail_as(call, ERROR_FIELD_NOT_NUMBER, "ERR hash value is not a float");
    } else if (!isfinite(value + increment)) {
        call_fail_as(call, ERROR_FLOAT_OVERFLOW, "ERR increment would produce NaN or Infinity");
    } else {
        struct slice sum = long_double_format(value + increment, call->scratch);
        put_value(key, name, sum);
        reply_bytes(call->reply, sum);
        CALL_EFFECT(call, SLICE("HSETEX"), key->name, SLICE("KEEPTTL"), SLICE("FIELDS"), SLICE("1"),
                    name, sum);
    }
}

// HINCRBY; and our own HINCRBYNUMBER, which is HINCRBYFLOAT if the value is not an integer.
static void hincrby(struct call *call) {
    int64_t increment, value;
    struct key *key;
    if (!argument_integer(call, 3, NULL, &increment) ||
        !(key = call_write(call, call->argv[1], TYPE_HASH)))
        return;
    struct slice stored = number_in(key, call->argv[2]);
    bool is_integer = number_parse_integer(stored, &value);
    if (is_integer && !__builtin_add_overflow(value, increment, &value)) {
        char text[NUMBER_TEXT_MAX];
        put_value(key, call->argv[2], number_format_integer(value, text));
        reply_integer(call->reply, value);
    } else if (!is_integer && !(call->command->flags & COMMAND_OWN)) {
        call_fail_as(call, ERROR_FIELD_NOT_NUMBER, "ERR hash value is not an integer");
    } else if (is_integer || number_is_huge_integer(stored)) { // a float would round it
        call_fail_as(call, ERROR_INTEGER_OVERFLOW, TEXT_SUM_OVERFLOWS);
    } else {
        hincrbyfloat(call);
    }
}

static void reply_named(struct reply *reply, const struct hash *hash, struct slice name) {
    struct hash_field field;
    if (hash_get(hash, name, &field))
        reply_bytes(reply, field.value);
    else
        reply_null(reply);
}

static void hget(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_HASH);
    if (key)
        reply_named(call->reply, key->value.hash, call->argv[2]);
}

static void hmget(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_HASH);
    if (!key)
        return;
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++)
        reply_named(call->reply, key->value.hash, call->argv[i]);
}

static void hexists(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_HASH);
    struct hash_field field;
    if (key)
        reply_integer(call->reply, hash_get(key->value.hash, call->argv[2], &field));
}

static void hstrlen(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_HASH);
    if (!key)
        return;
    struct hash_field field;
    bool found = hash_get(key->value.hash, call->argv[2], &field);
    reply_integer(call->reply, found ? (int64_t)field.value.len : 0);
}

static void reply_name(void *reply, const struct hash_field *field) {
    reply_bytes(reply, field->name);
}

static void reply_value(void *reply, const struct hash_field *field) {
    reply_bytes(reply, field->value);
}

static void reply_pair(void *reply, const struct hash_field *field) {
    reply_name(reply, field);
    reply_value(reply, field);
}

static void reply_every(struct call *call, enum reply_kind kind, hash_visitor *reply_field) {
    const struct key *key = call_read(call, call->argv[1], TYPE_HASH);
    if (!key)
        return;
    reply_container(call->reply, kind, hash_size(key->value.hash) * (kind == REPLY_MAP ? 2 : 1));
    hash_each(key->value.hash, reply_field, call->reply);
}

static void hkeys(struct call *call) {
    reply_every(call, REPLY_ARRAY, reply_name);
}

static void hvals(struct call *call) {
    reply_every(call, REPLY_ARRAY, reply_value);
}

static void hgetall(struct call *call) {
    reply_every(call, REPLY_MAP, reply_pair);
}

static struct sample pick_sample(struct call *call, const void *hash) {
    struct hash_field field = hash_random(hash, call->random);
    return (struct sample){field.name, .value = field.value};
}

static void list_field(void *context, const struct hash_field *field) {
    struct sample **next = context;
    *(*next)++ = (struct sample){field->name, .value = field->value};
}

static void list_samples(struct call *call, const void *hash, struct sample *all) {
    hash_each(hash, list_field, &all);
}

static void hrandfield(struct call *call) {
    static const struct sampler sampler = {TYPE_HASH, "withvalues", pick_sample, list_samples};
    sample_command(call, &sampler);
}

static void offer_field(void *context, const struct hash_field *field) {
    struct scan *scan = context;
    if (scan_accepts(scan, field->name, scan->without_values ? 1 : 2))
        (scan->without_values ? reply_name : reply_pair)(scan->reply, field);
}

static uint64_t scan_fields(struct scan *scan, const void *hash, uint64_t cursor) {
    return hash_scan(hash, cursor, offer_field, scan);
}

static void hscan(struct call *call) {
    scan_collection(call, TYPE_HASH, scan_fields);
}

#define GROWS (COMMAND_WRITES | COMMAND_GROWS)

static const struct command hash_commands[] = {
    {"hset", hset, -4, GROWS, KEYS_ONE, TYPE_HASH, "O(1) for each field", .member = MEMBER_FIND},
    {"hmset", hmset, -4, GROWS, KEYS_ONE, TYPE_HASH, "O(1) for each field", .member = MEMBER_FIND},
    {"hsetnx", hsetnx, 4, GROWS, KEYS_ONE, TYPE_HASH, "O(1)", .member = MEMBER_FIND},
    {"hdel", hdel, -3, COMMAND_WRITES, KEYS_ONE, TYPE_HASH, "O(1) for each field",
     .member = MEMBER_FIND},
    {"hincrby", hincrby, 4, GROWS, KEYS_ONE, TYPE_HASH, "O(1)", .member = MEMBER_FIND},
    {"hincrbyfloat", hincrbyfloat, 4, GROWS, KEYS_ONE, TYPE_HASH, "O(1)", .member = MEMBER_FIND},
    {"hincrbynumber", hincrby, 4, GROWS | COMMAND_OWN, KEYS_ONE, TYPE_HASH, "O(1)",
     .member = MEMBER_FIND},
    {"hget", hget, 3, 0, KEYS_ONE, TYPE_HASH, "O(1)", .member = MEMBER_FIND},
    {"hmget", hmget, -3, 0, KEYS_ONE, TYPE_HASH, "O(1) for each field"},
    {"hlen", call_reply_size, 2, 0, KEYS_ONE, TYPE_HASH, "O(1)"},
    {"hexists", hexists, 3, 0, KEYS_ONE, TYPE_HASH, "O(1)", .member = MEMBER_FIND},
    {"hstrlen", hstrlen, 3, 0, KEYS_ONE, TYPE_HASH, "O(1)"},
    {"hkeys", hkeys, 2, 0, KEYS_ONE, TYPE_HASH, "O(N)"},
    {"hvals", hvals, 2, 0, KEYS_ONE, TYPE_HASH, "O(N)"},
    {"hgetall", hgetall, 2, 0, KEYS_ONE, TYPE_HASH, "O(N)"},
    {"hrandfield", hrandfield, -2, 0, KEYS_ONE, TYPE_HASH, "O(count)"},
    {"hscan", hscan, -3, 0, KEYS_ONE, TYPE_HASH, "O(count)"},
};
REGISTER_COMMANDS(hash_commands);
