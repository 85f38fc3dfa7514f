// Snapshots and backups. Both wait for the engine's own thread, and hold no worker meanwhile.
#include <errno.h>

#include "api/http/exchange.h"
#include "api/state/worker.h"

#define BACKUP_STEP (256 * KIB)

struct saving {
    struct exchange *exchange;
    struct snapshot_request snapshot;
    struct task saved;
    uint64_t sent;
};

static struct database *database_of(const struct exchange *exchange) {
    return exchange->request.worker->server->database;
}

static void send_more(struct exchange *exchange) {
    struct saving *saving = exchange->state;
    size_t len = MIN(BACKUP_STEP, saving->snapshot.bytes - saving->sent);
    if (!len) {
        exchange_end_stream(exchange);
    } else if (backup_read(saving->snapshot.backup, buffer_reserve(&exchange->output, len), len,
                           saving->sent)) {
        exchange->output.len += len;
        saving->sent += len;
    } else {
        exchange_abandon(exchange);
    }
}

static void answer(struct task *task) {
    struct saving *saving = CONTAINER_OF(task, struct saving, saved);
    const struct snapshot_request *snapshot = &saving->snapshot;
    struct request *request = &saving->exchange->request;
    if (!snapshot->succeeded) {
        request_fail(request,
                     snapshot->failure.error == ENOSPC ? PROBLEM_DISK_FULL : PROBLEM_INTERNAL,
                     "No snapshot was taken: %s.", snapshot->failure.message);
        exchange_answer(saving->exchange);
    } else if (snapshot->backup) {
        request->content_type = "application/octet-stream";
        request_add_header(request, "Content-Disposition",
                           "attachment; filename=\"structd.backup\"");
        exchange_start_stream(saving->exchange);
    } else {
        exchange_run(saving->exchange);
    }
}

static void post_to_worker(struct snapshot_request *snapshot) {
    struct saving *saving = CONTAINER_OF(snapshot, struct saving, snapshot);
    loop_post(saving->exchange->request.worker->loop, &saving->saved);
}

static void release_snapshot(struct exchange *exchange) {
    struct saving *saving = exchange->state;
    database_cancel_snapshot(database_of(exchange), &saving->snapshot);
    loop_cancel(exchange->request.worker->loop, &saving->saved);
    if (saving->snapshot.backup)
        backup_close(saving->snapshot.backup);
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
    struct saving *saving = ARENA_NEW(&exchange->arena, struct saving);
    *saving = (struct saving){exchange, {post_to_worker, wants_backup}, {answer}};
    exchange->owner = &owner;
    exchange->state = saving;
    exchange->takes_long = true;
    database_request_snapshot(database_of(exchange), &saving->snapshot);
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
