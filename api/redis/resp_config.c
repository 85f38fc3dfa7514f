// CONFIG GET and CONFIG SET, for the few settings that Redis clients look at.
#include <ctype.h>

#include "api/redis/connection_command.h"
#include "api/redis/info.h"
#include "base/glob.h"

#define NOTIFICATIONS "notify-keyspace-events"
#define LONGEST_PATTERN 128

struct setting {
    const char *name;
    struct slice value;
};

enum { SETTING_COUNT = 10 };

static void list_settings(const struct connection_call *call,
                          struct setting settings[SETTING_COUNT]) {
    const struct server *server = call->connection->worker->server;
    const struct config *config = &server->config;
    const struct setting all[SETTING_COUNT] = {
        {"appendfsync",
         config->engine.durability.sync_every_second ? SLICE("everysec") : SLICE("always")},
        {"appendonly", config->ephemeral ? SLICE("no") : SLICE("yes")},
        {"databases", SLICE("1")},
        {"maxclients", arena_integer(call->arena, (int64_t)server->connections->limit)},
        {"maxmemory", arena_integer(call->arena, (int64_t)config->engine.max_memory)},
        {"maxmemory-policy", slice_of(info_eviction_policy(server))},
        {NOTIFICATIONS, notifications_format(hub_notifications(server_hub(server)),
                                             arena_alloc(call->arena, sizeof NOTIFY_LETTERS))},
        {"proto-max-bulk-len", arena_integer(call->arena, RESP_LONGEST_ARGUMENT)},
        {"save", SLICE("")}, // snapshots follow the log's size, not a schedule
        {"timeout", SLICE("0")},
    };
    memcpy(settings, all, sizeof all);
}

static void run_config_get(struct connection_call *call) {
    struct setting settings[SETTING_COUNT];
    list_settings(call, settings);
    bool wanted[SETTING_COUNT] = {0};
    for (size_t i = 2; i < call->argc; i++) {
        struct slice pattern = arena_copy(call->arena, slice_head(call->argv[i], LONGEST_PATTERN));
        for (char *at = (char *)pattern.data; *at; at++)
            *at = (char)tolower((uint8_t)*at);
        bool known = strpbrk(pattern.data, "*?[");
        for (size_t j = 0; j < SETTING_COUNT; j++)
            if (glob_match(pattern, slice_of(settings[j].name)))
                known = wanted[j] = true;
        if (!known) {
            reply_error(call->reply, "ERR structd has no setting '%s'", pattern.data);
            return;
        }
    }
    size_t opened = reply_open(call->reply, REPLY_MAP), count = 0;
    for (size_t i = 0; i < SETTING_COUNT; i++) {
        if (wanted[i]) {
            reply_text(call->reply, settings[i].name);
            reply_bytes(call->reply, settings[i].value);
            count += 2;
        }
    }
    reply_close(call->reply, opened, count);
}

// A listener turns on what it needs as it starts, so the write role may add flags. Only an admin
// may remove any, since other listeners would then miss their events.
static void set_notifications(struct connection_call *call, struct slice letters) {
    const struct access *access = resp_access(call->connection);
    const struct server *server = call->connection->worker->server;
    const char *refusal = access_role_refusal(access, ROLE_WRITE);
    unsigned flags;
    const char *unknown = notifications_parse(letters, &flags);
    if (refusal) {
        reply_error(call->reply, "%s", refusal);
    } else if (!database_is_embedded(server->database)) {
        reply_error(call->reply, "ERR set " NOTIFICATIONS " on the upstream itself");
    } else if (unknown) {
        reply_error(call->reply,
                    "ERR structd has no event class '%c'; " NOTIFICATIONS
                    " takes g, x and e, with K and E",
                    isgraph((uint8_t)*unknown) ? *unknown : '?');
    } else {
        hub_set_notifications(server_hub(server), flags,
                              access_role_refusal(access, ROLE_ADMIN) ? ~0U : 0);
        reply_ok(call->reply);
    }
}

static void run_config_set(struct connection_call *call) {
    if (call->argc == 4 && slice_is(call->argv[2], NOTIFICATIONS))
        set_notifications(call, call->argv[3]);
    else
        reply_error(call->reply, "ERR only " NOTIFICATIONS
                                 " can be set; structd takes its other settings at start-up");
}

static const struct connection_command config_commands[] = {
    {"config|get", run_config_get, -3},
    {"config|set", run_config_set, -4},
};
REGISTER_CONNECTION_COMMANDS(config_commands);
