#include "protocol/access.h"

#include "base/glob.h"

bool access_may_see(const struct access *access, struct slice name) {
    if (!access || !access->scoped)
        return true;
    for (size_t i = 0; i < access->glob_count; i++)
        if (glob_match(access->globs[i], name))
            return true;
    return false;
}

const char *access_refusal(const struct access *access, const struct command *command,
                           const struct slice *argv, size_t argc) {
    if (!access)
        return NULL;
    if (command->flags & COMMAND_ADMIN && access->role < ROLE_ADMIN)
        return "NOPERM this needs a token with the admin role";
    if (command->flags & COMMAND_WRITES && access->role < ROLE_WRITE)
        return "NOPERM this needs a token with the write role";
    struct key_positions keys = command_keys(command, argv, argc);
    for (size_t i = 0; access->scoped && i < key_positions_total(&keys); i++)
        if (!access_may_see(access, argv[key_positions_at(&keys, i)]))
            return "NOPERM this token's key patterns do not cover one of the keys";
    return NULL;
}
