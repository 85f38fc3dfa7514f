#include "api/backend/upstream/policy.h"

#include <pthread.h>

#include "api/backend/upstream/hidden_key.h"
#include "api/backend/upstream/key_events.h"
#include "protocol/access.h"

// A command's name also covers its subcommands.
static const char *const names[] = {
    [POLICY_PLAIN] = "ping echo time",
    [POLICY_ANY_TYPE] = "setnx setex psetex mget mset msetnx msetex",
    [POLICY_SET] = "set",
    [POLICY_EMULATED] = "describe xbounds xconsume xdelay xcancel xfinish xextend xretry "
                        "xaddgroup xdelgroup awaitabsent awaitchange xgroups bitopcount",
    [POLICY_NUMBER] = "incrbynumber hincrbynumber",
    [POLICY_USER_SCRIPT] = "eval eval_ro evalsha evalsha_ro",
    [POLICY_PUBLISH] = "publish",
    [POLICY_LOCAL] = "pubsub select",
    [POLICY_SCAN] = "scan",
    [POLICY_KEYS] = "keys",
    [POLICY_RANDOM_KEY] = "randomkey",
    [POLICY_COUNT] = "dbsize",
    [POLICY_FLUSH] = "flushall flushdb",
    [POLICY_SCRIPT_STORE] = "script",
};

static uint8_t policies[COMMAND_MAX];

static enum policy find_policy(const struct command *command) {
    struct slice name = command_first_word(command->name);
    for (size_t policy = 0; policy < COUNT_OF(names); policy++)
        for (struct slice rest = slice_of(names[policy] ?: ""); rest.len;)
            if (slice_equal(slice_split(&rest, ' '), name))
                return (enum policy)policy;
    if (strstr(command->name, "|help"))
        return POLICY_LOCAL;
    // Any other command that names no keys could get past the access checks, or change a shared
    // connection.
    bool is_plain = command_takes_keys(command) &&
                    !(command->flags & (COMMAND_OWN | COMMAND_ADMIN | COMMAND_ALL_KEYS));
    return is_plain ? POLICY_PLAIN : POLICY_UNSUPPORTED;
}

static void find_policies(void) {
    for (size_t i = 0; i < command_count(); i++)
        policies[i] = (uint8_t)find_policy(command_at(i));
}

enum policy policy_of(const struct command *command) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_policies);
    return policies[command_index(command)];
}

bool policy_may_list(const struct access *access, struct slice key) {
    return !key_is_hidden(key) && access_may_see(access, key);
}

static bool names_a_database(const struct step *step) {
    if (strcmp(step->command->name, "move") == 0)
        return true;
    for (size_t i = 3; i < step->argc && strcmp(step->command->name, "copy") == 0; i++)
        if (slice_is(step->argv[i], "db"))
            return true;
    return false;
}

static const char *refusal_of_keys(const struct access *access, const struct step *step) {
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    size_t total = key_positions_total(&keys);
    for (size_t i = 0; i < total; i++)
        if (key_is_hidden(step->argv[key_positions_at(&keys, i)]))
            return "NOPERM keys that begin with " HIDDEN_PREFIX " are structd's own";
    if (!access_is_scoped(access))
        return NULL;
    if (keys.undeclared)
        return "NOPERM an upstream cannot keep this command within the token's key patterns";
    // The upstream may find keys in a form of the command that we do not know.
    if (!total && command_takes_keys(step->command))
        return "ERR syntax error";
    return NULL;
}

const char *policy_refusal(const struct access *access, const struct step *step) {
    const char *refusal = access_refusal(access, step->command, step->argv, step->argc);
    if (refusal)
        return refusal;
    switch (policy_of(step->command)) {
    case POLICY_UNSUPPORTED:
        if (step->command->type == TYPE_JSON)
            return "UNSUPPORTED JSON Pointer, JSON Patch and standard JSONPath need the embedded "
                   "engine: no Redis command does them.";
        return "UNSUPPORTED This command needs the embedded engine. The upstream is administered "
               "through its own port.";
    case POLICY_USER_SCRIPT:
        if (access_role_refusal(access, ROLE_ADMIN))
            return "NOPERM an upstream does not check a script's commands against the token, so "
                   "scripts need the admin role and no key patterns";
        break;
    case POLICY_PUBLISH:
        if (slice_starts_with(step->argv[1], SLICE(KEYSPACE_CHANNEL_PREFIX)))
            return "NOPERM channels that begin with " KEYSPACE_CHANNEL_PREFIX
                   " are for the upstream's notifications";
        return access_may_publish(access, step->argv[1]) ? NULL : ERROR_CHANNEL_DENIED;
    case POLICY_SCAN:
    case POLICY_KEYS:
    case POLICY_COUNT:
        return NULL;
    default:
        if (names_a_database(step))
            return "UNSUPPORTED Only the database in the upstream's URL is served, so no key can "
                   "go to another.";
    }
    return refusal_of_keys(access, step);
}
