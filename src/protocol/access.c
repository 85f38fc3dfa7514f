#include "protocol/access.h"

#include "base/glob.h"

bool access_may_see(const struct access *access, struct slice name) {
    if (access_is_revoked(access))
        return false;
    if (!access_is_scoped(access))
        return true;
    for (size_t i = 0; i < access->glob_count; i++)
        if (glob_match(access->globs[i], name))
            return true;
    return false;
}

const char *access_role_refusal(const struct access *access, enum role role) {
    if (!access)
        return NULL;
    if (access->revoked)
        return "NOPERM this token has been revoked";
    if (role == ROLE_ADMIN && (access->role < role || access->scoped))
        return "NOPERM this needs a token with the admin role and no key patterns";
    return access->role < role ? "NOPERM this needs a token with the write role" : NULL;
}

const char *access_refusal(const struct access *access, const struct command *command,
                           const struct slice *argv, size_t argc) {
    if (!access)
        return NULL;
    enum role role = command->flags & COMMAND_WRITES ? ROLE_WRITE : ROLE_READ;
    const char *refusal =
        access_role_refusal(access, command->flags & COMMAND_ADMIN ? ROLE_ADMIN : role);
    if (refusal || !access->scoped)
        return refusal;
    struct key_positions keys = command_keys(command, argv, argc);
    for (size_t i = 0; i < key_positions_total(&keys); i++)
        if (!access_may_see(access, argv[key_positions_at(&keys, i)]))
            return "NOPERM this token's key patterns do not cover one of the keys";
    return NULL;
}
