#include "engine/fairness.h"

// The types of waiter that a write could take something from. Any write can take a lock. Producers
// and acknowledgements take nothing else, and so are never held up by consumers.
static unsigned rivals_of(const struct command *command) {
    unsigned types = 1u << TYPE_NONE;
    bool is_script = command->flags & COMMAND_SCRIPTING;
    bool only_adds = command->flags & COMMAND_GROWS && command->keys.last == 1;
    if (is_script || !only_adds)
        types |= 1u << TYPE_LIST | 1u << TYPE_ZSET;
    if (is_script || command->flags & COMMAND_BLOCKS)
        types |= 1u << TYPE_STREAM;
    return types;
}

bool fairness_forbids_step(const struct lock_scope *scope, const struct step *step) {
    bool is_one_stripe = scope->stripes && !(scope->stripes & (scope->stripes - 1));
    if (is_one_stripe &&
        !table_size(&scope->keyspace->stripes[__builtin_ctzll(scope->stripes)].waits))
        return false;
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    for (size_t i = 0; i < key_positions_total(&keys); i++)
        if (wait_is_owed(scope, step->argv[key_positions_at(&keys, i)], rivals_of(step->command)))
            return true;
    return false;
}
