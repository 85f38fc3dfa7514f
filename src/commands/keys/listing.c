// Commands on the keyspace as a whole. They name only keys that the caller may see.
#include "base/glob.h"
#include "commands/arguments.h"
#include "commands/dispatch.h"
#include "commands/scan.h"
#include "keyspace/keyspace.h"
#include "keyspace/scan.h"

#define RANDOM_DRAWS 64

static void offer_key(void *context, const struct key *key) {
    struct scan *scan = context;
    if (!call_may_see(scan->call, key->name) || (scan->has_type && key->value.type != scan->type)) {
        scan->seen++;
    } else if (scan_accepts(scan, key->name, 1 + scan->with_type)) {
        reply_bytes(scan->reply, key->name);
        if (scan->with_type)
            reply_text(scan->reply, value_type_redis_name(key->value.type));
    }
}

static uint64_t scan_keys(struct scan *scan, const void *object, uint64_t cursor) {
    return keyspace_scan(scan->call->scope, cursor, offer_key, scan);
}

static void run_scan(struct call *call) {
    scan_keyspace(call, scan_keys);
}

struct listing {
    struct call *call;
    struct slice prefix; // of every key that can match
    size_t count;
    struct slice chosen;
};

static void visit_all(struct listing *listing, key_visitor *visit) {
    for (size_t i = 0; i < STRIPE_COUNT && !reply_too_large(listing->call->reply); i++)
        keyspace_scan_stripe(listing->call->scope, i, listing->prefix, visit, listing);
}

static void list_key(void *context, const struct key *key) {
    struct listing *listing = context;
    struct call *call = listing->call;
    if (glob_match(call->argv[1], key->name) && call_may_see(call, key->name)) {
        reply_bytes(call->reply, key->name);
        listing->count++;
    }
}

static void run_keys(struct call *call) {
    if (!glob_is_bounded(call->argv[1])) {
        call_fail_as(call, ERROR_TOO_LARGE, ERROR_GLOB_TOO_LARGE);
        return;
    }
    struct listing listing = {call, glob_prefix(call->argv[1])};
    size_t opened = reply_open(call->reply, REPLY_ARRAY);
    visit_all(&listing, list_key);
    reply_close(call->reply, opened, listing.count);
}

// Reservoir sampling: the nth visible key replaces the choice with a probability of 1/n.
static void consider_key(void *context, const struct key *key) {
    struct listing *listing = context;
    struct call *call = listing->call;
    if (call_may_see(call, key->name) && random_below(call->random, ++listing->count) == 0)
        listing->chosen = arena_copy(call->scratch, key->name);
}

static void run_randomkey(struct call *call) {
    struct listing listing = {call};
    for (size_t i = 0; i < RANDOM_DRAWS && !listing.count; i++) {
        const struct key *key = keyspace_random_key(call->scope, call->random);
        if (!key)
            break;
        consider_key(&listing, key);
    }
    if (!listing.count) // the caller may see few keys, or none
        visit_all(&listing, consider_key);
    if (listing.count)
        reply_bytes(call->reply, listing.chosen);
    else
        reply_null(call->reply);
}

static void count_key(void *context, const struct key *key) {
    struct listing *listing = context;
    listing->count += call_may_see(listing->call, key->name);
}

static void run_dbsize(struct call *call) {
    struct listing listing = {call};
    if (access_is_scoped(call->dispatch->access))
        visit_all(&listing, count_key);
    else
        listing.count = keyspace_count(call->scope);
    reply_integer(call->reply, (int64_t)listing.count);
}

// With SYNC or ASYNC, the keys are gone at once, and their memory is freed in the background.
static void run_flushall(struct call *call) {
    if (call->argc > 1U + (argument_is(call, 1, "sync") || argument_is(call, 1, "async"))) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    keyspace_delete_all(call->scope);
    reply_ok(call->reply);
}

#define FLUSHES (COMMAND_WRITES | COMMAND_ALL_KEYS | COMMAND_ADMIN)

static const struct command listing_commands[] = {
    {"scan", run_scan, -2, COMMAND_ALL_KEYS | COMMAND_LOCKS_LAZILY, KEYS_NONE, TYPE_NONE,
     "O(1) for each key examined"},
    {"keys", run_keys, 2, COMMAND_ALL_KEYS, KEYS_NONE, TYPE_NONE, "O(N) for N keys in all"},
    {"randomkey", run_randomkey, 1, COMMAND_ALL_KEYS, KEYS_NONE, TYPE_NONE, "O(1)"},
    {"dbsize", run_dbsize, 1, COMMAND_ALL_KEYS, KEYS_NONE, TYPE_NONE, "O(1)"},
    {"flushall", run_flushall, -1, FLUSHES, KEYS_NONE, TYPE_NONE, "O(N) for N keys in all"},
    {"flushdb", run_flushall, -1, FLUSHES, KEYS_NONE, TYPE_NONE, "O(N) for N keys in all"},
};
REGISTER_COMMANDS(listing_commands);
