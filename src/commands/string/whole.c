// Reading, replacing and deleting whole strings, with or without conditions.
#include <inttypes.h>

#include "base/digest.h"
#include "commands/arguments.h"
#include "commands/expiry.h"
#include "commands/string/access.h"

#define DIGEST_LEN 16

enum presence { PRESENCE_ANY, PRESENCE_ABSENT, PRESENCE_EXISTING };

// IFEQ, IFNE, IFDEQ or IFDNE: a test of the key's current value.
static const struct comparison {
    const char *name;
    bool by_digest, negated;
} comparisons[] = {
    {"ifeq", false, false}, {"ifne", false, true}, {"ifdeq", true, false}, {"ifdne", true, true}};

struct set_options {
    enum presence presence;
    const struct comparison *comparison;
    struct slice compared;
    bool get;
    struct expiry_option expiry;
    int64_t deadline;
};

static struct slice digest_of(struct call *call, const struct string *string) {
    uint64_t digest = digest_stable(string_bytes(string, call->scratch), 0);
    return arena_printf(call->scratch, "%016" PRIx64, digest);
}

static const struct comparison *comparison_named(struct slice word) {
    for (size_t i = 0; i < COUNT_OF(comparisons); i++)
        if (slice_is(word, comparisons[i].name))
            return &comparisons[i];
    return NULL;
}

// False, after replying, if the comparison cannot be made.
static bool compare(struct call *call, const struct key *key, const struct comparison *comparison,
                    struct slice expected, bool *holds) {
    const struct string *string = &key->value.string;
    bool equal = false;
    if (key->exists && comparison->by_digest) {
        if (expected.len != DIGEST_LEN)
            return call_fail(call, "ERR must be exactly 16 hexadecimal characters");
        if (!string_reserve_bytes(string))
            return false;
        equal = slice_is(expected, digest_of(call, string).data);
    } else if (key->exists && string_len(string) == expected.len) {
        equal = slice_equal(string_bytes(string, call->scratch), expected);
    }
    *holds = equal != comparison->negated;
    return true;
}

static bool presence_holds(enum presence presence, const struct key *key) {
    return presence != (key->exists ? PRESENCE_ABSENT : PRESENCE_EXISTING);
}

// Takes one of the options that SET and MSETEX share.
static bool take_shared_option(struct call *call, size_t *index, struct set_options *options) {
    if (argument_is(call, *index, "nx") && options->presence != PRESENCE_EXISTING)
        options->presence = PRESENCE_ABSENT;
    else if (argument_is(call, *index, "xx") && options->presence != PRESENCE_ABSENT)
        options->presence = PRESENCE_EXISTING;
    else
        return expiry_option_take(&options->expiry, call, index, EXPIRY_KEEPTTL);
    return true;
}

static bool take_comparison(struct call *call, size_t *index, struct set_options *options) {
    const struct comparison *comparison = comparison_named(call->argv[*index]);
    if (!comparison || *index + 1 == call->argc || options->presence != PRESENCE_ANY ||
        (options->comparison && options->comparison != comparison))
        return false;
    options->comparison = comparison;
    options->compared = call->argv[++*index];
    return true;
}

static void store(struct key *key, struct slice value, const struct set_options *options) {
    store_string(key, string_from_bytes(value));
    if (options->expiry.form != EXPIRY_KEEPTTL && key->deadline != options->deadline)
        key_set_deadline(key, options->deadline);
}

static void set_one(struct call *call, struct slice value, struct set_options *options) {
    if (!expiry_option_deadline(options->expiry, call, &options->deadline))
        return;
    bool reads = options->get || options->comparison, holds = true;
    struct key *key = call_write(call, call->argv[1], reads ? TYPE_STRING : TYPE_NONE);
    if (!key)
        return;
    if (options->comparison && !compare(call, key, options->comparison, options->compared, &holds))
        return;
    holds = holds && presence_holds(options->presence, key);
    if (options->get)
        reply_string_of(call, key);
    else if (holds)
        reply_ok(call->reply);
    else
        reply_null(call->reply);
    if (holds)
        store(key, value, options);
}

static void run_set(struct call *call) {
    struct set_options options = {0};
    for (size_t i = 3; i < call->argc; i++) {
        if (argument_is(call, i, "get")) {
            options.get = true;
        } else if (!take_shared_option(call, &i, &options) &&
                   !take_comparison(call, &i, &options)) {
            call_fail(call, ERROR_SYNTAX);
            return;
        }
    }
    set_one(call, call->argv[2], &options);
}

static void run_setex(struct call *call) {
    set_one(call, call->argv[3], &(struct set_options){.expiry = {call->command->variant, 2}});
}

static void run_getset(struct call *call) {
    set_one(call, call->argv[2], &(struct set_options){.get = true});
}

// Sets the pairs from argument `first` up to `end`: all, or none if one fails the condition.
static bool set_pairs(struct call *call, size_t first, size_t end,
                      const struct set_options *options) {
    for (size_t i = first; i < end && options->presence != PRESENCE_ANY; i += 2)
        if (!presence_holds(options->presence, key_inspect(call->scope, call->argv[i])))
            return false;
    for (size_t i = first; i < end; i += 2) {
        struct key *key = call_write(call, call->argv[i], TYPE_NONE);
        store(key, call->argv[i + 1], options);
        key_close(key);
    }
    return true;
}

static bool has_pairs(struct call *call) {
    return call->argc % 2 == 1 || argument_fail_arity(call);
}

static void run_mset(struct call *call) {
    if (!has_pairs(call))
        return;
    set_pairs(call, 1, call->argc, &(struct set_options){.deadline = NO_DEADLINE});
    reply_ok(call->reply);
}

static void run_msetnx(struct call *call) {
    struct set_options options = {.presence = PRESENCE_ABSENT, .deadline = NO_DEADLINE};
    if (has_pairs(call))
        reply_integer(call->reply, set_pairs(call, 1, call->argc, &options));
}

static struct key_positions find_msetex_keys(const struct slice *argv, size_t argc) {
    int64_t count;
    bool valid =
        number_parse_integer(argv[1], &count) && count > 0 && (size_t)count <= (argc - 2) / 2;
    return (struct key_positions){.first = 2, .count = valid ? (size_t)count : 0, .step = 2};
}

static bool parse_msetex(struct call *call, size_t *end, struct set_options *options) {
    int64_t count;
    if (!argument_between(call, 1, 1, INT32_MAX, "ERR invalid numkeys value", &count))
        return false;
    *end = 2 + 2 * (size_t)count;
    if (*end > call->argc)
        return call_fail(call, "ERR wrong number of key-value pairs");
    for (size_t i = *end; i < call->argc; i++)
        if (!take_shared_option(call, &i, options))
            return call_fail(call, ERROR_SYNTAX);
    return expiry_option_deadline(options->expiry, call, &options->deadline);
}

static void run_msetex(struct call *call) {
    struct set_options options = {0};
    size_t end;
    if (parse_msetex(call, &end, &options))
        reply_integer(call->reply, set_pairs(call, 2, end, &options));
}

static void run_get(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_STRING);
    if (key)
        reply_string_of(call, key);
}

static void run_mget(struct call *call) {
    reply_array(call->reply, call->argc - 1);
    for (size_t i = 1; i < call->argc && !reply_too_large(call->reply); i++)
        reply_string_of(call, call_read(call, call->argv[i], TYPE_NONE));
}

static void run_getdel(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    if (!key)
        return;
    reply_string_of(call, key);
    if (key->exists)
        key_delete(key);
}

static void run_getex(struct call *call) {
    struct expiry_option expiry = {0};
    for (size_t i = 2; i < call->argc; i++) {
        if (!expiry_option_take(&expiry, call, &i, EXPIRY_PERSIST)) {
            call_fail(call, ERROR_SYNTAX);
            return;
        }
    }
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    int64_t deadline = NO_DEADLINE;
    if (!key || (key->exists && !expiry_option_deadline(expiry, call, &deadline)))
        return;
    reply_string_of(call, key);
    if (key->exists && expiry.form != EXPIRY_NONE && deadline != key->deadline)
        key_set_deadline(key, deadline);
}

static void run_digest(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_STRING);
    if (key && !key->exists)
        reply_null(call->reply);
    else if (key && string_reserve_bytes(&key->value.string))
        reply_bytes(call->reply, digest_of(call, &key->value.string));
}

static bool judge_delex(struct call *call, const struct key *key, bool *deletes) {
    *deletes = key->exists;
    if (call->argc != 2 && call->argc != 4)
        return argument_fail_arity(call);
    if (!key->exists || call->argc == 2)
        return true;
    if (key->value.type != TYPE_STRING)
        return call_fail(call, "ERR Key should be of string type if conditions are specified");
    const struct comparison *comparison = comparison_named(call->argv[2]);
    if (!comparison)
        return call_fail(call, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    return compare(call, key, comparison, call->argv[3], deletes);
}

static void run_delex(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_NONE);
    bool deletes;
    if (!judge_delex(call, key, &deletes))
        return;
    if (deletes)
        key_delete(key);
    reply_integer(call->reply, deletes);
}

#define STORES (COMMAND_WRITES | COMMAND_GROWS)

static const struct command whole_string_commands[] = {
    {"get", run_get, 2, 0, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"mget", run_mget, -2, 0, KEYS_REST, TYPE_STRING, "O(N) for N keys"},
    {"getex", run_getex, -2, COMMAND_WRITES | COMMAND_RETURNS_DATA, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"getdel", run_getdel, 2, COMMAND_WRITES | COMMAND_RETURNS_DATA, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"digest", run_digest, 2, 0, KEYS_ONE, TYPE_STRING, "O(N) for N bytes"},
    {"delex", run_delex, -2, COMMAND_WRITES, KEYS_ONE, TYPE_STRING, "O(N) for N bytes compared"},
    {"set", run_set, -3, STORES | COMMAND_GET_OPTION, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"setnx", run_msetnx, 3, STORES, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"setex", run_setex, 4, STORES, KEYS_ONE, TYPE_STRING, "O(1)", .variant = EXPIRY_EX},
    {"psetex", run_setex, 4, STORES, KEYS_ONE, TYPE_STRING, "O(1)", .variant = EXPIRY_PX},
    {"getset", run_getset, 3, STORES | COMMAND_RETURNS_DATA, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"mset", run_mset, -3, STORES, KEYS_RANGE(1, -1, 2), TYPE_STRING, "O(N) for N keys"},
    {"msetnx", run_msetnx, -3, STORES, KEYS_RANGE(1, -1, 2), TYPE_STRING, "O(N) for N keys"},
    {"msetex", run_msetex, -4, STORES, KEYS_FOUND_BY(find_msetex_keys), TYPE_STRING,
     "O(N) for N keys"},
};
REGISTER_COMMANDS(whole_string_commands);
