#include "api/redis/info.h"

#include <inttypes.h>
#include <unistd.h>

#include "api/config/version.h"
#include "api/redis/connection_command.h"
#include "base/machine.h"

const char *info_eviction_policy(const struct server *server) {
    static const char *const names[EVICTION_POLICY_COUNT] = {"noeviction", "allkeys-lru",
                                                             "allkeys-lfu", "volatile-ttl"};

    return names[server->config.engine.eviction];
}

static void write_server(const struct server *server, struct buffer *out) {
    buffer_printf(out,
                  "redis_version:" REDIS_COMMANDS_VERSION "\r\nserver_name:structd\r\n"
                  "structd_version:" STRUCTD_VERSION "\r\nredis_mode:standalone\r\n"
                  "process_id:%d\r\ntcp_port:%d\r\nuptime_in_seconds:%" PRIu64 "\r\n",
                  getpid(), address_port(&server->resp_address), server_uptime(server));
}

static void write_clients(const struct server *server, struct buffer *out) {
    pthread_mutex_lock(&server->resp->lock);
    buffer_printf(out, "connected_clients:%zu\r\n", server->resp->count);
    pthread_mutex_unlock(&server->resp->lock);
    buffer_printf(out, "blocked_clients:%zu\r\n", server_waiters(server));
}

static void write_memory(const struct server *server, struct buffer *out) {
    size_t used = database_totals(server->database).data_bytes;
    buffer_printf(out, "used_memory:%zu\r\nused_memory_human:%.2fM\r\n", used, (double)used / MIB);
    buffer_printf(out, "used_memory_rss:%zu\r\nmaxmemory:%zu\r\nmaxmemory_policy:%s\r\n",
                  machine_resident_memory(), server->config.engine.max_memory,
                  info_eviction_policy(server));
}

static void write_persistence(const struct server *server, struct buffer *out) {
    struct durability_status status = database_durability(server->database);
    buffer_printf(out,
                  "loading:%d\r\naof_enabled:%d\r\nrdb_bgsave_in_progress:%d\r\n"
                  "rdb_last_bgsave_status:%s\r\nrdb_last_save_time:%" PRId64 "\r\n",
                  status.loading, status.persistent, status.saving,
                  status.last_save_failed ? "err" : "ok", status.saved_at / 1000);
}

static void write_stats(const struct server *server, struct buffer *out) {
    struct engine_totals totals = database_totals(server->database);
    pthread_mutex_lock(&server->resp->lock);
    buffer_printf(out, "total_connections_received:%" PRIu64 "\r\n", server->resp->accepted);
    pthread_mutex_unlock(&server->resp->lock);
    buffer_printf(out, "total_commands_processed:%" PRIu64 "\r\nexpired_keys:%" PRIu64 "\r\n",
                  totals.commands, totals.expired_keys);
    buffer_printf(out, "keyspace_hits:%" PRIu64 "\r\nkeyspace_misses:%" PRIu64 "\r\n", totals.hits,
                  totals.misses);
    buffer_printf(out, "evicted_keys:%" PRIu64 "\r\nrejected_connections:%" PRIu64 "\r\n",
                  totals.evicted_keys, server->connections->refused);
}

static void write_replication(const struct server *server, struct buffer *out) {
    buffer_append(out, SLICE("role:master\r\nconnected_slaves:0\r\n"));
}

static void write_cluster(const struct server *server, struct buffer *out) {
    buffer_append(out, SLICE("cluster_enabled:0\r\n"));
}

static void write_keyspace(const struct server *server, struct buffer *out) {
    struct engine_totals totals = database_totals(server->database);
    if (totals.keys)
        buffer_printf(out, "db0:keys=%zu,expires=%zu\r\n", totals.keys, totals.expiring_keys);
}

static const struct section {
    const char *name;
    void (*write)(const struct server *server, struct buffer *out);
    bool is_server_wide; // so it is hidden from a token with key patterns
    bool needs_engine;
} sections[] = {
    {"Server", write_server},
    {"Clients", write_clients, true},
    {"Memory", write_memory, true, true},
    {"Persistence", write_persistence, false, true},
    {"Stats", write_stats, true, true},
    {"Replication", write_replication},
    {"Cluster", write_cluster},
    {"Keyspace", write_keyspace, true, true},
};

static bool asks_for(const struct slice *argv, size_t argc, const char *section) {
    for (const struct slice *word = argv + 1; word < argv + argc; word++)
        if (slice_is(*word, section) || slice_is(*word, "all") || slice_is(*word, "everything") ||
            slice_is(*word, "default"))
            return true;
    return argc == 1;
}

struct slice info_text(const struct server *server, const struct access *access,
                       const struct slice *argv, size_t argc, struct arena *arena) {
    struct buffer text = {0};
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        if (asks_for(argv, argc, section->name) &&
            (database_is_embedded(server->database) || !section->needs_engine) &&
            !(section->is_server_wide && access_is_scoped(access))) {
            buffer_printf(&text, "%s# %s\r\n", text.len ? "\r\n" : "", section->name);
            section->write(server, &text);
        }
    }
    return arena_take(arena, &text);
}

static void run_info(struct connection_call *call) {
    reply_bytes(call->reply,
                info_text(call->connection->worker->server, resp_access(call->connection),
                          call->argv, call->argc, call->arena));
}

static void run_role(struct connection_call *call) {
    reply_array(call->reply, 3);
    reply_text(call->reply, "master");
    reply_integer(call->reply, 0);
    reply_array(call->reply, 0);
}

static const struct connection_command info_commands[] = {
    {"info", run_info, -1},
    {"role", run_role, 1},
};
REGISTER_CONNECTION_COMMANDS(info_commands);
