// Label values are fixed strings, so none needs escaping and their number is bounded.
#include "api/observe/prometheus.h"

#include <inttypes.h>

#include "api/config/version.h"
#include "api/observe/access_log.h"
#include "api/observe/request_stats.h"
#include "api/observe/slow_log.h"
#include "base/machine.h"
#include "base/memory.h"

#define LABELS_MAX 160

static void describe(struct buffer *out, const char *name, const char *type, const char *help) {
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_metric(struct buffer *out, const char *name, uint64_t value, const char *help) {
    describe(out, name, strstr(name, "_total") ? "counter" : "gauge", help);
    buffer_printf(out, "%s %" PRIu64 "\n", name, value);
}

static void write_histogram(struct buffer *out, const char *name, const char *labels,
                            const struct histogram *histogram) {
    uint64_t count = 0;
    for (size_t i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        count += counter_read(&histogram->counts[i]);
        buffer_printf(out, "%s_bucket{%s%sle=\"", name, labels, *labels ? "," : "");
        if (i < HISTOGRAM_BOUNDS)
            buffer_printf(out, "%g", (double)histogram_bounds[i] / 1e9);
        buffer_printf(out, "%s\"} %" PRIu64 "\n", i < HISTOGRAM_BOUNDS ? "" : "+Inf", count);
    }
    buffer_printf(out, "%s_sum{%s} %.9f\n%s_count{%s} %" PRIu64 "\n", name, labels,
                  (double)counter_read(&histogram->total_ns) / 1e9, name, labels, count);
}

struct route_metrics {
    char labels[LABELS_MAX];
    struct route_stats stats;
};

// Sums the workers' counters for each route that has had requests. Returns how many routes.
static size_t gather_routes(const struct server *server, struct route_metrics *routes) {
    size_t count = 0;
    for (size_t i = 0; i <= route_count(); i++) {
        const struct route *route = i < route_count() ? route_at(i) : NULL;
        memset(&routes[count], 0, sizeof *routes);
        stats_sum(&routes[count].stats, server->worker_stats, server->worker_count,
                  route ? i : STATS_NO_ROUTE);
        snprintf(routes[count].labels, LABELS_MAX, "method=\"%s\",route=\"%s\"",
                 route ? method_name(route->method) : "any", route ? route->path : "none");
        count += stats_request_count(&routes[count].stats) > 0;
    }
    return count;
}

static void write_requests(const struct server *server, struct buffer *out) {
    struct route_metrics *routes = memory_alloc((route_count() + 1) * sizeof *routes);
    const struct route_metrics *end = routes + gather_routes(server, routes);

    const char *name = "structd_requests_total";
    describe(out, name, "counter", "HTTP requests.");
    for (const struct route_metrics *route = routes; route < end; route++)
        for (size_t i = 0; i < STATUS_CLASSES; i++)
            buffer_printf(out, "%s{%s,status=\"%zuxx\"} %" PRIu64 "\n", name, route->labels, i + 2,
                          counter_read(&route->stats.statuses[i]));

    name = "structd_request_duration_seconds";
    describe(out, name, "histogram", "From a request's last byte until its answer is ready.");
    for (const struct route_metrics *route = routes; route < end; route++)
        write_histogram(out, name, route->labels, &route->stats.durations);

    name = "structd_request_busy_seconds_total";
    describe(out, name, "counter", "The same time, without waits for a key, the disk or a turn.");
    for (const struct route_metrics *route = routes; route < end; route++)
        buffer_printf(out, "%s{%s} %.9f\n", name, route->labels,
                      (double)counter_read(&route->stats.busy_ns) / 1e9);
    memory_free(routes);
}

static void write_process(const struct server *server, struct buffer *out) {
    describe(out, "structd_build_info", "gauge", "The version.");
    buffer_printf(out, "structd_build_info{version=\"" STRUCTD_VERSION "\"} 1\n");
    write_metric(out, "structd_uptime_seconds", server_uptime(server), "Since start-up.");
    write_metric(out, "process_resident_memory_bytes", machine_resident_memory(),
                 "Memory that the kernel has given the process.");
    write_metric(out, "structd_waiters", server_waiters(server), "Clients that wait for a key.");
    write_metric(out, "structd_connections", server->connections->open, "Open, HTTP and RESP.");
    write_metric(out, "structd_max_connections", server->connections->limit, "Their limit.");
    write_metric(out, "structd_refused_connections_total", server->connections->refused,
                 "Turned away at that limit.");
    write_metric(out, "structd_buffered_bytes", quota_used(server->buffered),
                 "Of large requests and replies on their way.");
    write_metric(out, "structd_max_buffered_bytes", server->buffered->limit, "Their limit.");
    write_metric(out, "structd_slow_calls_total", slow_log_total(server->slow_log),
                 "Entries added to the slow log.");
    if (server->access_log)
        write_metric(out, "structd_access_log_dropped_lines_total",
                     access_log_dropped(server->access_log), "Lines that could not be written.");
}

static void write_data(const struct server *server, struct buffer *out) {
    struct engine_totals totals = database_totals(server->database);
    write_metric(out, "structd_idempotency_bytes", totals.idempotency_bytes,
                 "The records of Idempotency-Keys.");
    write_metric(out, "structd_max_idempotency_bytes",
                 engine_idempotency_memory(&server->config.engine), "Their limit.");
    write_metric(out, "structd_memory_bytes", totals.data_bytes,
                 "Memory that counts towards --max-memory.");
    write_metric(out, "structd_max_memory_bytes", server->config.engine.max_memory, "Its limit.");
    write_metric(out, "structd_keys", totals.keys, "Keys.");
    write_metric(out, "structd_expiring_keys", totals.expiring_keys, "Keys with a time to live.");
    write_metric(out, "structd_keyspace_hits_total", totals.hits, "Keys that reads found.");
    write_metric(out, "structd_keyspace_misses_total", totals.misses, "Keys that reads missed.");
    write_metric(out, "structd_expired_keys_total", totals.expired_keys, "Removed on time.");
    write_metric(out, "structd_evicted_keys_total", totals.evicted_keys, "Removed to make room.");
    write_metric(out, "structd_clock_steps_total", totals.clock_steps,
                 "Jumps of the system's clock.");

    describe(out, "structd_commands_total", "counter", "Commands run, for any route or protocol.");
    for (size_t i = 0; i < command_count(); i++) {
        uint64_t calls = database_command_calls(server->database, command_at(i));
        if (calls)
            buffer_printf(out, "structd_commands_total{command=\"%s\"} %" PRIu64 "\n",
                          command_at(i)->name, calls);
    }
}

static void write_durability(const struct database *database, struct buffer *out) {
    struct durability_status status = database_durability(database);
    if (!status.persistent)
        return;
    write_metric(out, "structd_loading", status.loading, "1 until the data is loaded.");
    write_metric(out, "structd_disk_full", status.disk_full, "1 while that refuses writes.");
    write_metric(out, "structd_disk_stalled", status.disk_stalled,
                 "1 while a write or a sync of the log has taken over 2 s.");
    write_metric(out, "structd_log_bytes", status.log_bytes, "Logged since the last snapshot.");
    write_metric(out, "structd_snapshots_total", status.snapshots, "Snapshots taken.");
    write_metric(out, "structd_snapshot_bytes", status.snapshot_bytes, "The newest one's size.");
    write_metric(out, "structd_snapshot_failed", status.last_save_failed, "1 if the last failed.");
    const struct histogram *syncs = database_sync_times(database);
    describe(out, "structd_fsync_duration_seconds", "histogram", "Syncs of the log.");
    if (syncs)
        write_histogram(out, "structd_fsync_duration_seconds", "", syncs);
}

static void write_upstream(struct upstream_status status, struct buffer *out) {
    write_metric(out, "structd_upstream_unreplicated_shards", status.unreplicated_shards,
                 "Primaries with no healthy replica.");
    write_metric(out, "structd_upstream_unconfirmed_writes_total", status.unconfirmed_writes,
                 "Writes that a primary ran and its replicas did not confirm.");
}

void prometheus_write(const struct server *server, struct buffer *out) {
    write_process(server, out);
    if (database_is_embedded(server->database)) {
        write_data(server, out);
        write_durability(server->database, out);
    } else {
        write_upstream(database_upstream_status(server->database), out);
    }
    write_requests(server, out);
}
