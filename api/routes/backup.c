// Snapshots and backups. Both wait for the engine's own thread, and hold no worker meanwhile.
#include <errno.h>

#include "api/http/exchange.h"
#include "api/state/worker.h"

#define BACKUP_STEP (256 * KIB)

struct pending_snapshot {
    struct exchange *exchange;
    struct snapshot_request snapshot;
    struct task saved;
    uint64_t sent;
};

static struct database *database_of(const struct exchange *exchange) {
    return exchange->request.worker->server->database;
}

static void send_more(struct exchange *exchange) {
    struct pending_snapshot *pending = exchange->state;
    size_t len = MIN(BACKUP_STEP, pending->snapshot.bytes - pending->sent);
    if (!len) {
        exchange_end_stream(exchange);
    } else if (backup_read(pending->snapshot.backup, buffer_reserve(&exchange->output, len), len,
                           pending->sent)) {
        exchange->output.len += len;
        pending->sent += len;
    } else {
        exchange_abandon(exchange);
    }
}

static void answer(struct task *task) {
    struct pending_snapshot *pending = CONTAINER_OF(task, struct pending_snapshot, saved);
    const struct snapshot_request *snapshot = &pending->snapshot;
    struct request *request = &pending->exchange->request;
    if (!snapshot->succeeded) {
        request_fail(request,
                     snapshot->failure.error == ENOSPC ? PROBLEM_DISK_FULL : PROBLEM_INTERNAL,
                     "No snapshot was taken: %s.", snapshot->failure.message);
        exchange_answer(pending->exchange);
    } else if (snapshot->backup) {
        request->content_type = "application/octet-stream";
        request_add_header(request, "Content-Disposition",
                           "attachment; filename=\"structd.backup\"");
        exchange_start_stream(pending->exchange);
    } else {
        exchange_run(pending->exchange);
    }
}

static void post_to_worker(struct snapshot_request *snapshot) {
    struct pending_snapshot *pending = CONTAINER_OF(snapshot, struct pending_snapshot, snapshot);
    loop_post(pending->exchange->request.worker->loop, &pending->saved);
}

static void release_snapshot(struct exchange *exchange) {
    struct pending_snapshot *pending = exchange->state;
    database_cancel_snapshot(database_of(exchange), &pending->snapshot);
    loop_cancel(exchange->request.worker->loop, &pending->saved);
    if (pending->snapshot.backup)
        backup_close(pending->snapshot.backup);
}

static bool can_save(struct request *request, const struct database *database) {
    struct durability_status status = database_durability(database);
    if (!database_is_embedded(database))
        return request_fail(request, PROBLEM_NOT_IMPLEMENTED,
                            "The data is in the upstream. Save it and back it up there.");
    if (!status.persistent)
        return request_fail(request, PROBLEM_CONFLICT,
                            "This server keeps nothing on disk, so it takes no snapshots.");
    return !status.loading ||
           request_fail(request, PROBLEM_LOADING, "Try again when GET /health answers 200.");
}

static void start_saving(struct exchange *exchange, bool wants_backup) {
    static const struct exchange_owner owner = {.drained = send_more, .closed = release_snapshot};
    if (!can_save(&exchange->request, database_of(exchange))) {
        exchange_answer(exchange);
        return;
    }
    struct pending_snapshot *pending = ARENA_NEW(&exchange->arena, struct pending_snapshot);
    *pending = (struct pending_snapshot){exchange, {post_to_worker, wants_backup}, {answer}};
    exchange->owner = &owner;
    exchange->state = pending;
    exchange->takes_long = true;
    database_request_snapshot(database_of(exchange), &pending->snapshot);
}

static void serve_snapshot(struct exchange *exchange) {
    start_saving(exchange, false);
}

static void serve_backup(struct exchange *exchange) {
    start_saving(exchange, true);
}

// clang-format off
static const struct route backup_routes[] = {
    {POST, "/admin/snapshot", TYPE_NONE, ROUTE_NO_BATCH, .role = ROLE_ADMIN, .serve = serve_snapshot},
    {GET, "/admin/backup", TYPE_NONE, ROUTE_NO_BATCH, .role = ROLE_ADMIN, .serve = serve_backup},
};
// clang-format on

REGISTER_ROUTES(backup_routes);
