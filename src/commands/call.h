// One run of one command: all that a handler sees.
//
// A handler adds exactly one item to the reply. It checks everything before its first change, so a
// command that fails changes nothing. If it changes a key, its arguments are logged with the time,
// and replay runs it again at that time. So its changes may depend only on its arguments, the data
// and `now`; one that uses chance, the order of a hash table, `long double`, libm or a regular
// expression logs an effect instead. A command that fails in replay stops the server from starting.
#pragma once

#include "base/number.h"
#include "base/random.h"
#include "keyspace/key.h"
#include "keyspace/wait.h"
#include "protocol/command.h"
#include "protocol/reply.h"

struct call {
    const struct command *command;
    struct slice *argv; // argv[0] is the name; the arity has been checked
    size_t argc;
    struct reply *reply;
    int64_t now;           // milliseconds since 1970, the same for the whole unit
    struct arena *scratch; // emptied when the command ends
    struct random *random;
    struct lock_scope *scope;
    struct dispatch *dispatch;
    unsigned replayed_format;
    bool logs_itself;
};

#define ERROR_SYNTAX "ERR syntax error"
#define TEXT_WRONG_TYPE "WRONGTYPE Operation against a key holding the wrong kind of value"
#define ERROR_NOT_INTEGER "ERR value is not an integer or out of range"
#define ERROR_NOT_FLOAT "ERR value is not a valid float"
#define ERROR_NOT_POSITIVE "ERR value is out of range, must be positive"
#define TEXT_SUM_OVERFLOWS "ERR increment or decrement would overflow"
#define TEXT_NO_SUCH_KEY "ERR no such key"

// Replies with the error and returns false.
static inline bool call_fail_as(struct call *call, enum error_code code, const char *text) {
    reply_raise(call->reply, (struct error){code, text});
    return false;
}

// The same, for a command that is wrong in itself, whatever the data.
static inline bool call_fail(struct call *call, const char *text) {
    return call_fail_as(call, ERROR_INVALID, text);
}

// An absent key opens as an empty value of `type`; TYPE_NONE accepts any type. A key of another
// type gives NULL, after the error has been replied.
const struct key *call_read(struct call *call, struct slice name, enum value_type type);
struct key *call_write(struct call *call, struct slice name, enum value_type type);

// The handler of LLEN, HLEN and the like: the size of the key, which has the command's type.
void call_reply_size(struct call *call);
// For SADD and the like: applies `change` to the key for each later argument, and replies how many
// made a difference.
void call_change_members(struct call *call, bool (*change)(struct value *, struct slice));

// Whether the caller's token covers this key. The keys in a command's declaration have been checked
// already; a command that reaches other keys must check each.
bool call_may_see(const struct call *call, struct slice name);

// A write that was accepted once must be accepted in replay, whatever the limits are by then.
static inline bool call_is_replay(const struct call *call) {
    return call->replayed_format;
}

// The format (base/format.h) whose meaning the command has: an older one only in replay.
static inline unsigned call_format(const struct call *call) {
    return call->replayed_format ?: DATA_FORMAT;
}

// Logs this command in place of the one that is running. May be called several times.
void call_effect(struct call *call, const struct slice *argv, size_t argc);
#define CALL_EFFECT(call, ...) call_effect(call, SLICE_LIST(__VA_ARGS__))
// The effect that gives a key the value which it has now, and leaves its deadline alone.
void call_effect_value(struct call *call, const struct key *key);

// For a blocking command that found nothing. The handler still gives its timeout reply, which is
// sent if waiting is not allowed; otherwise the command runs again when a key is ready, or for the
// last time after `timeout_ms` (0 for never).
void call_wait(struct call *call, struct wait wait, int64_t timeout_ms);
// Replaces an argument for those later runs, such as the ID that "$" means now.
void call_pin_argument(struct call *call, size_t index, struct slice value);
// For those later runs: whether to treat this key as absent because it took another type during
// the wait. As in Redis, only a key that has the wrong type at the start is an error.
bool call_ignores_key(const struct call *call, struct slice name, enum value_type type);
