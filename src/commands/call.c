#include "commands/call.h"

#include "base/counter.h"
#include "commands/dispatch.h"

static bool has_type(struct call *call, const struct key *key, enum value_type type) {
    return type == TYPE_NONE || key->value.type == type ||
           call_fail_as(call, ERROR_WRONG_TYPE, TEXT_WRONG_TYPE);
}

const struct key *call_read(struct call *call, struct slice name, enum value_type type) {
    const struct key *key = key_read(call->scope, SPACE_KEYS, name, type);
    struct dispatch *dispatch = call->dispatch;
    _Atomic uint64_t *lookups = dispatch->within ? dispatch->pending.lookups : dispatch->lookups;
    if (!(call->command->flags & COMMAND_WRITES))
        counter_add(&lookups[key->exists], 1);
    return has_type(call, key, type) ? key : NULL;
}

struct key *call_write(struct call *call, struct slice name, enum value_type type) {
    struct key *key = key_write(call->scope, SPACE_KEYS, name, type);
    return has_type(call, key, type) ? key : NULL;
}

void call_reply_size(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], call->command->type);
    if (key)
        reply_integer(call->reply, (int64_t)value_size(&key->value));
}

void call_change_members(struct call *call, bool (*change)(struct value *, struct slice)) {
    struct key *key = call_write(call, call->argv[1], call->command->type);
    if (!key)
        return;
    int64_t changed = 0;
    for (size_t i = 2; i < call->argc; i++)
        changed += change(&key->value, call->argv[i]);
    if (changed)
        key_changed(key);
    reply_integer(call->reply, changed);
}

bool call_may_see(const struct call *call, struct slice name) {
    return access_may_see(call->dispatch->access, name);
}

void call_effect(struct call *call, const struct slice *argv, size_t argc) {
    call->logs_itself = true;
    if (!call->dispatch->logs)
        return;
    struct buffer *effects = &call->dispatch->effects;
    encode_unsigned(effects, argc);
    for (size_t i = 0; i < argc; i++)
        encode_bytes(effects, argv[i]);
}

void call_wait(struct call *call, struct wait wait, int64_t timeout_ms) {
    struct dispatch *dispatch = call->dispatch;
    // The handler's list may be on its stack.
    buffer_reset(&dispatch->wait_keys);
    buffer_append(&dispatch->wait_keys,
                  (struct slice){(const char *)wait.keys, wait.key_count * sizeof *wait.keys});
    wait.keys = (const struct slice *)dispatch->wait_keys.data;
    dispatch->wants_wait = true;
    dispatch->wait = wait;
    dispatch->wait_ms = timeout_ms;
}

bool call_ignores_key(const struct call *call, struct slice name, enum value_type type) {
    // A pop that was logged had found its key, perhaps after ignoring another.
    if (LIKELY(!call->dispatch->resumed && !call_is_replay(call)))
        return false;
    const struct key *key = key_inspect(call->scope, name);
    return key->exists && key->value.type != type;
}

void call_pin_argument(struct call *call, size_t index, struct slice value) {
    call->argv[index] = arena_copy(call->dispatch->lasting, value);
}
