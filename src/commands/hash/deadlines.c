// The hash commands that name their fields after FIELDS: those about deadlines, and HGETDEL.
#include "commands/hash/field_request.h"
#include "types/hash.h"

// What these commands answer for one field, where they do not answer a time.
enum outcome {
    NO_SUCH_FIELD = -2,
    HAS_NO_DEADLINE = -1,
    CONDITION_FAILED = 0,
    DEADLINE_CHANGED = 1,
    FIELD_DELETED = 2,
};

// A deadline that is not in the future deletes the field.
static enum outcome set_deadline(struct call *call, struct key *key, struct slice name,
                                 int64_t deadline) {
    key_changed(key);
    if (deadline <= call->now) {
        hash_value_remove(&key->value, name);
        return FIELD_DELETED;
    }
    hash_value_set_deadline(&key->value, name, deadline);
    return DEADLINE_CHANGED;
}

static void hexpire(struct call *call) {
    enum expiry_form form = call->command->variant;
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    struct field_request request;
    if (!key || !field_request_parse_expire(call, form, &request))
        return;
    reply_array(call->reply, request.count);
    for (size_t i = 0; i < request.count; i++) {
        struct hash_field field;
        enum outcome outcome = CONDITION_FAILED;
        if (!hash_get(key->value.hash, request.fields[i], &field))
            outcome = NO_SUCH_FIELD;
        else if (expiry_conditions_hold(request.condition, field.deadline, request.deadline))
            outcome = set_deadline(call, key, request.fields[i], request.deadline);
        reply_integer(call->reply, outcome);
    }
}

// Unlike a key's, a field's seconds are rounded up.
static int64_t time_of(int64_t deadline, enum expiry_form form, int64_t now) {
    if (deadline == NO_DEADLINE)
        return HAS_NO_DEADLINE;
    bool in_seconds = form == EXPIRY_EX || form == EXPIRY_EXAT;
    return expiry_from_deadline(form, in_seconds ? deadline + 499 : deadline, now);
}

static void httl(struct call *call) {
    enum expiry_form form = call->command->variant;
    const struct key *key = call_read(call, call->argv[1], TYPE_HASH);
    struct field_request request;
    if (!key || !field_request_parse_plain(call, &request))
        return;
    reply_array(call->reply, request.count);
    for (size_t i = 0; i < request.count; i++) {
        struct hash_field field;
        bool found = hash_get(key->value.hash, request.fields[i], &field);
        reply_integer(call->reply,
                      found ? time_of(field.deadline, form, call->now) : NO_SUCH_FIELD);
    }
}

static void hpersist(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    struct field_request request;
    if (!key || !field_request_parse_plain(call, &request))
        return;
    reply_array(call->reply, request.count);
    for (size_t i = 0; i < request.count; i++) {
        struct hash_field field;
        enum outcome outcome = HAS_NO_DEADLINE;
        if (!hash_get(key->value.hash, request.fields[i], &field))
            outcome = NO_SUCH_FIELD;
        else if (field.deadline != NO_DEADLINE)
            outcome = set_deadline(call, key, request.fields[i], NO_DEADLINE);
        reply_integer(call->reply, outcome);
    }
}

// Replies with each field's value, then gives it the deadline, if the request has one to give.
static void get_and_expire(struct call *call, struct key *key,
                           const struct field_request *request) {
    reply_array(call->reply, request->count);
    for (size_t i = 0; i < request->count; i++) {
        struct hash_field field;
        if (!hash_get(key->value.hash, request->fields[i], &field)) {
            reply_null(call->reply);
            continue;
        }
        reply_bytes(call->reply, field.value);
        bool changes = request->deadline != field.deadline || request->deadline <= call->now;
        if (request->form != EXPIRY_NONE && changes)
            set_deadline(call, key, request->fields[i], request->deadline);
    }
}

static void hgetex(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    struct field_request request;
    if (key && field_request_parse_options(call, false, &request))
        get_and_expire(call, key, &request);
}

static void hgetdel(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    struct field_request request;
    if (!key || !field_request_parse_plain(call, &request))
        return;
    request.form = EXPIRY_PXAT;
    request.deadline = call->now;
    get_and_expire(call, key, &request);
    hash_share_names(&key->value.hash);
}

static bool may_set(const struct hash *hash, const struct field_request *request) {
    if (!request->only_new && !request->only_existing)
        return true;
    struct hash_field field;
    for (size_t i = 0; i < request->count; i++)
        if (hash_get(hash, request->fields[2 * i], &field) != request->only_existing)
            return false;
    return true;
}

static void hsetex(struct call *call) {
    struct field_request request;
    if (!field_request_parse_options(call, true, &request))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_HASH);
    if (!key)
        return;
    bool allowed = may_set(key->value.hash, &request);
    reply_integer(call->reply, allowed);
    if (!allowed)
        return;
    int64_t deadline = request.form == EXPIRY_KEEPTTL ? HASH_KEEP_DEADLINE : request.deadline;
    bool added = false;
    for (const struct slice *pair = request.fields; request.count--; pair += 2) {
        if (request.deadline <= call->now)
            hash_value_remove(&key->value, pair[0]);
        else
            added |= hash_value_put(&key->value, (struct hash_field){pair[0], pair[1], deadline});
    }
    if (added)
        hash_share_names(&key->value.hash);
    key_changed(key);
}

#define SETS_TTL (COMMAND_WRITES | COMMAND_ADDS_METADATA)
#define EACH "O(log N) for each field"

static const struct command hash_deadline_commands[] = {
    {"hexpire", hexpire, -6, SETS_TTL, KEYS_ONE, TYPE_HASH, EACH, .variant = EXPIRY_EX},
    {"hpexpire", hexpire, -6, SETS_TTL, KEYS_ONE, TYPE_HASH, EACH, .variant = EXPIRY_PX},
    {"hexpireat", hexpire, -6, SETS_TTL, KEYS_ONE, TYPE_HASH, EACH, .variant = EXPIRY_EXAT},
    {"hpexpireat", hexpire, -6, SETS_TTL, KEYS_ONE, TYPE_HASH, EACH, .variant = EXPIRY_PXAT},
    {"httl", httl, -5, 0, KEYS_ONE, TYPE_HASH, "O(1) for each field", .variant = EXPIRY_EX},
    {"hpttl", httl, -5, 0, KEYS_ONE, TYPE_HASH, "O(1) for each field", .variant = EXPIRY_PX},
    {"hexpiretime", httl, -5, 0, KEYS_ONE, TYPE_HASH, "O(1) for each field",
     .variant = EXPIRY_EXAT},
    {"hpexpiretime", httl, -5, 0, KEYS_ONE, TYPE_HASH, "O(1) for each field",
     .variant = EXPIRY_PXAT},
    {"hpersist", hpersist, -5, COMMAND_WRITES, KEYS_ONE, TYPE_HASH, EACH},
    {"hgetex", hgetex, -5, COMMAND_WRITES | COMMAND_RETURNS_DATA | COMMAND_ADDS_METADATA, KEYS_ONE,
     TYPE_HASH, EACH},
    {"hgetdel", hgetdel, -5, COMMAND_WRITES | COMMAND_RETURNS_DATA, KEYS_ONE, TYPE_HASH, EACH},
    {"hsetex", hsetex, -6, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_HASH, EACH},
};
REGISTER_COMMANDS(hash_deadline_commands);
