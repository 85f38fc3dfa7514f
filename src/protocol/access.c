#include "protocol/access.h"

#include "base/glob.h"

static bool any_matches(struct globs globs, struct slice name) {
    for (size_t i = 0; i < globs.count; i++)
        if (glob_match(globs.items[i], name))
            return true;
    return false;
}

// Whether the name is in the ticket's `write` or in `others`, and its token may use it.
static bool ticket_covers(const struct ticket *ticket, struct globs others, struct slice name) {
    return (any_matches(others, name) || any_matches(ticket->write, name)) &&
           access_may_see(ticket->token, name);
}

bool access_may_see(const struct access *access, struct slice name) {
    if (!access_is_scoped(access))
        return !access_is_revoked(access);
    if (access->ticket)
        return ticket_covers(access->ticket, access->ticket->read, name);
    return !access->revoked && any_matches(access->globs, name);
}

bool access_may_publish(const struct access *access, struct slice channel) {
    return access && access->ticket ? ticket_covers(access->ticket, access->ticket->append, channel)
                                    : access_may_see(access, channel);
}

// An entry's ID must come straight after the key, or its delay, and be left to the server: anything
// else there trims the stream, or could take an ID so high that nobody could add another entry.
static bool only_appends(const struct command *command, const struct slice *argv) {
    struct slice name = slice_of(command->name);
    return slice_is(name, "lpush") || slice_is(name, "rpush") ||
           (slice_is(name, "xadd") && slice_is(argv[2], "*")) ||
           (slice_is(name, "xdelay") && slice_is(argv[3], "*"));
}

// Whether it writes a copy of stored data, whose size the request does not show. These are the
// commands that routes use, since a ticket can send no other. JSON.PATCH checks its own operations.
static bool copies_data(const struct command *command, const struct key_positions *keys) {
    struct slice name = slice_of(command->name);
    bool has_dead_letter = slice_is(name, "xconsume") && keys->extra;
    return has_dead_letter || slice_is(name, "copy") || slice_is(name, "bitop") ||
           strstr(command->name, "store");
}

static const char *ticket_refusal(const struct ticket *ticket, const struct command *command,
                                  const struct slice *argv, struct slice key) {
    if (!(command->flags & COMMAND_WRITES))
        return ticket_covers(ticket, ticket->read, key)
                   ? NULL
                   : "NOPERM this ticket may not read one of the keys";
    if (ticket_covers(ticket, only_appends(command, argv) ? ticket->append : (struct globs){0},
                      key))
        return NULL;
    return ticket_covers(ticket, ticket->append, key)
               ? "NOPERM this ticket may only append to the key, with no ttl, max_len or id"
               : "NOPERM this ticket may not write one of the keys";
}

const char *access_role_refusal(const struct access *access, enum role role) {
    if (!access)
        return NULL;
    if (access_is_revoked(access))
        return "NOPERM this token has been revoked";
    if (role == ROLE_ADMIN && (access->role < role || access->scoped))
        return "NOPERM this needs a token with the admin role and no key patterns";
    if (access->role >= role)
        return NULL;
    return access->ticket ? "NOPERM this ticket may only read"
                          : "NOPERM this needs a token with the write role";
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
    for (size_t i = 0; !refusal && i < key_positions_total(&keys); i++) {
        struct slice key = argv[key_positions_at(&keys, i)];
        if (access->ticket)
            refusal = ticket_refusal(access->ticket, command, argv, key);
        else if (!access_may_see(access, key))
            refusal = "NOPERM this token's key patterns do not cover one of the keys";
    }
    return !refusal && access->ticket && copies_data(command, &keys) ? ERROR_COPY_DENIED : refusal;
}
