#include "commands/multi_pop.h"

#include "commands/arguments.h"

bool multi_pop_parse(struct call *call, const char *side0, const char *side1,
                     struct multi_pop *pop) {
    bool blocks = call->command->flags & COMMAND_BLOCKS;
    size_t at = blocks ? 2 : 1;
    int64_t key_count;
    if (!argument_between(call, at++, 1, INT64_MAX, "ERR numkeys should be greater than 0",
                          &key_count))
        return false;
    *pop = (struct multi_pop){.keys = call->argv + at, .key_count = (size_t)key_count, .count = 1};

    at += pop->key_count;
    pop->side = argument_is(call, at, side1);
    if (!pop->side && !argument_is(call, at, side0))
        return call_fail(call, ERROR_SYNTAX);
    at++;
    if (argument_is(call, at, "count") && at + 1 < call->argc) {
        if (!argument_between(call, at + 1, 1, INT64_MAX, "ERR count should be greater than 0",
                              &pop->count))
            return false;
        at += 2;
    }
    if (at != call->argc)
        return call_fail(call, ERROR_SYNTAX);
    return !blocks || argument_timeout(call, 1, &pop->timeout_ms);
}

struct key *multi_pop_open(struct call *call, const struct multi_pop *pop, enum value_type type) {
    for (size_t i = 0; i < pop->key_count; i++) {
        if (call_ignores_key(call, pop->keys[i], type))
            continue;
        struct key *key = call_write(call, pop->keys[i], type);
        if (!key || key->exists)
            return key;
        key_close(key);
    }
    if (call->command->flags & COMMAND_BLOCKS)
        call_wait(call, (struct wait){pop->keys, pop->key_count, type}, pop->timeout_ms);
    reply_null_array(call->reply);
    return NULL;
}
