#include "tests/support/durable.h"

#include <semaphore.h>

#include "engine/recovery.h"
#include "engine/state.h"
#include "tests/support/contents.h"

#define SMALL_RESERVE (64 * KIB)

struct engine_options durable_options(struct disk *disk) {
    return (struct engine_options){.durability = {.disk = disk, .log_reserve = SMALL_RESERVE}};
}

struct session *session_open_checked(struct engine_options options) {
    options.durability = durable_options(simulated_disk_new()).durability;
    struct session *session = session_open(options);
    session->checked_disk = options.durability.disk;
    return session;
}

static void post(void *semaphore) {
    sem_post(semaphore);
}

static void await_position(struct session *session, uint64_t position) {
    sem_t committed;
    sem_init(&committed, 0, 0);
    if (engine_notify_at(session->worker, position, post, &committed))
        sem_wait(&committed);
    log_cancel_notify(session->engine->log,
                      &session->worker->watcher); // until sem_post has returned
}

void session_await_commit(struct session *session) {
    await_position(session, session->unit.position);
}

void session_take_snapshot(struct session *session) {
    struct snapshot_request request = {0};
    if (!engine_snapshot(session->engine, &request))
        fail_msg("%s", request.failure.message);
}

static void check_after_power_cut(struct disk *disk, struct slice expected, int64_t now,
                                  const char *how) {
    struct test_clock clock;
    test_clock_init(&clock, now);
    struct engine engine = {.keyspace = keyspace_new(&clock.clock)};
    struct recovery recovery = {engine.keyspace,
                                simulated_disk_crash_now(disk, CRASH_POWER_CUT, (uint64_t)now)};
    struct failure failure;
    struct buffer actual = {0};
    if (!recovery_run(&recovery, &failure))
        fail_msg("%s failed: %s", how, failure.message);
    contents_describe(&engine, &actual);
    keyspace_free(engine.keyspace);
    simulated_disk_free(recovery.disk);
    assert_same_contents(expected, buffer_slice(&actual), how);
    buffer_free(&actual);
}

void session_check_recovery(struct session *session) {
    struct disk *disk = session->engine->options.durability.disk;
    struct buffer expected = {0};
    int64_t now = contents_describe(session->engine, &expected);
    await_position(session, log_appended(session->engine->log));
    check_after_power_cut(disk, buffer_slice(&expected), now, "replay of the log");
    session_take_snapshot(session);
    check_after_power_cut(disk, buffer_slice(&expected), now, "loading a snapshot");
    buffer_free(&expected);
}
