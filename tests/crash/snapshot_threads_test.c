// Snapshots beside live traffic.
#include <unistd.h>

#include "base/random.h"
#include "base/thread.h"
#include "storage/file.h"
#include "tests/support/contents.h"
#include "tests/support/durable.h"
#include "tests/support/process.h"

#define WRITERS 2
#define COUNTERS 3000
#define MEMBERS 3000
#define SNAPSHOTS 6

struct writer {
    struct session session;
    struct random dice;
    const _Atomic bool *stop;
    pthread_t thread;
};

// None of these can be applied twice, or skipped, without it showing.
static void change_something(struct writer *writer) {
    struct session *session = &writer->session;
    int a = (int)random_below(&writer->dice, COUNTERS), b = (int)random_below(&writer->dice, 4);
    switch (random_below(&writer->dice, 8)) {
    case 0:
        session_ask(session, "ZINCRBY large:%d 1 member:%d", b, a);
        break;
    case 1:
        session_ask(session, "APPEND long:%d %d", b, a);
        break;
    case 2:
        session_ask(session, "RENAME counter:%d counter:%d", a, a + 1);
        break;
    case 3:
        session_ask(session, "ZRANK large:%d member:%d", b, a);
        break;
    case 4:
        session_ask(session, "RPUSH list:%d %d", a, b);
        break;
    default:
        session_ask(session, "INCR counter:%d", a);
    }
}

static void *write_until_stopped(void *argument) {
    struct writer *writer = argument;
    for (unsigned done = 0; !*writer->stop; done++) {
        change_something(writer);
        if (done % 64 == 0)
            session_await_commit(&writer->session);
    }
    return NULL;
}

static void write_during_snapshot(struct session *session, uint64_t seed) {
    _Atomic bool stop = false;
    struct writer writers[WRITERS];
    for (struct writer *writer = writers; writer < writers + WRITERS; writer++) {
        *writer = (struct writer){.dice = {seed * WRITERS + (writer - writers)}, .stop = &stop};
        writer->session.engine = session->engine;
        writer->session.worker = engine_worker_new(session->engine);
        writer->session.unit.arena = &writer->session.arena;
        writer->thread = thread_start("writer", write_until_stopped, writer);
    }
    session_take_snapshot(session);
    stop = true;
    for (struct writer *writer = writers; writer < writers + WRITERS; writer++) {
        pthread_join(writer->thread, NULL);
        engine_worker_free(writer->session.worker);
        reply_free(&writer->session.unit.reply);
        arena_free(&writer->session.arena);
    }
}

static void fill(struct session *session) {
    for (int i = 0; i < COUNTERS; i++)
        session_ask(session, "SET counter:%d 1", i);
    for (int i = 0; i < 4 * MEMBERS; i++)
        session_ask(session, "ZADD large:%d %d member:%d", i % 4, i, i / 4);
    for (int i = 0; i < 4; i++)
        session_ask(session, "SET long:%d %0100000d", i, i);
}

// The check replays the log on top of the snapshot that was taken under writes.
static void a_snapshot_under_writes_is_one_exact_cut(void **state) {
    fill(*state);
    for (uint64_t seed = 0; seed < SNAPSHOTS; seed++) {
        write_during_snapshot(*state, seed);
        session_check_recovery(*state);
    }
}

// Runs in the snapshot's first write after the cut, while the test's own thread waits for it.
static struct session *_Atomic to_flush;
static int (*plain_write)(struct disk *, int, struct slice, uint64_t);

static int flush_and_write(struct disk *disk, int handle, struct slice bytes, uint64_t offset) {
    struct session *session = offset == FILE_HEADER_SIZE ? atomic_exchange(&to_flush, NULL) : NULL;
    if (session) {
        session->clock.now += 20;
        session_ask(session, "INCR counter:0");
        session_ask(session, "FLUSHALL");
    }
    return plain_write(disk, handle, bytes, offset);
}

static void keys_that_are_flushed_or_expire_during_a_snapshot_are_still_in_it(void **state) {
    struct disk *disk = simulated_disk_new();
    plain_write = disk->write;
    disk->write = flush_and_write;
    struct engine_options options = durable_options(disk);
    options.durability.replay_limit_ns = INT64_MAX; // so that the test's is the only snapshot
    struct session *session = session_open(options);
    fill(session);
    for (int i = 0; i < COUNTERS; i += 2)
        session_ask(session, "PEXPIRE counter:%d 10", i);
    session_await_commit(session);
    struct buffer before = {0}, after = {0};
    contents_describe(session->engine, &before);
    to_flush = session;
    session_take_snapshot(session);
    assert_reply(session, "DBSIZE", "0");
    session_close(session);

    int log = disk->open(disk, "log-0000000002", DISK_WRITE);
    disk->truncate(disk, log, FILE_HEADER_SIZE);
    disk->close(disk, log);
    session = session_open(durable_options(disk));
    contents_describe(session->engine, &after);
    session_close(session);
    simulated_disk_free(disk);
    assert_same_contents(buffer_slice(&before), buffer_slice(&after), "the snapshot alone");
    buffer_free(&before);
    buffer_free(&after);
}

static void await_snapshots(struct session *session, uint64_t count) {
    for (int waited = 0; engine_durability(session->engine).snapshots < count; waited++) {
        assert_true(waited < 30000);
        usleep(1000);
    }
}

static void the_folder_follows_the_data_and_not_its_history(void **state) {
    struct disk *disk = simulated_disk_new();
    struct engine_options options = durable_options(disk);
    options.durability.snapshot_floor = 256 * KIB;
    struct session *session = session_open(options);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 100; i++)
            session_ask(session, "SET value %010000d", i);
        session_await_commit(session);
        for (int waited = 0; simulated_disk_used(disk) > 400 * KIB; waited++) {
            assert_true(waited < 30000);
            usleep(1000);
        }
    }
    session_close(session);
    simulated_disk_free(disk);
}

// On a real disk, because a simulated one would count as memory.
static void the_folder_shrinks_when_the_data_is_deleted(void **state) {
    struct process place;
    process_open(&place);
    struct session *session = session_open((struct engine_options){
        .durability = {.folder = place.folder, .snapshot_floor = 256 * KIB}});
    for (int i = 0; i < 160; i++) {
        session_ask(session, "SET value:%d %0100000d", i, 0);
        session_await_commit(session);
    }
    session_take_snapshot(session);
    assert_reply(session, "FLUSHALL", "+OK");
    for (int waited = 0; engine_durability(session->engine).snapshot_bytes > KIB; waited++) {
        assert_true(waited < 30000);
        usleep(1000);
    }
    session_close(session);
    process_close(&place);
}

static void save_bgsave_and_lastsave_answer_as_in_redis(void **state) {
    struct session *session = *state;
    assert_reply(session, "LASTSAVE", "1800000000");
    session->clock.now += 5000;
    assert_reply(session, "SAVE", "+OK");
    assert_reply(session, "LASTSAVE", "1800000005");

    simulated_disk_set_sync(session->checked_disk, SYNC_HANGS);
    assert_reply(session, "BGSAVE", "+Background saving started");
    assert_reply(session, "BGSAVE", "-ERR Background save already in progress");
    assert_reply(session, "BGSAVE SCHEDULE", "+Background saving scheduled");
    assert_reply(session, "BGSAVE NOW", "-ERR syntax error");
    simulated_disk_set_sync(session->checked_disk, SYNC_HONEST);
    await_snapshots(session, 2);
}

static void save_is_refused_in_a_transaction_that_holds_keys(void **state) {
    struct session *session = *state;
    UNIT_ADD(&session->unit, "GET", SLICE("k"));
    struct step *save = unit_add(&session->unit, &session->unit.steps, SLICE_LIST(SLICE("SAVE")));
    engine_run(session->worker, &session->unit, NULL);
    assert_slice_is(session_describe(session, step_reply(&session->unit, save)),
                    "-ERR Command not allowed inside a transaction");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_snapshot_under_writes_is_one_exact_cut),
        cmocka_unit_test(keys_that_are_flushed_or_expire_during_a_snapshot_are_still_in_it),
        cmocka_unit_test(the_folder_follows_the_data_and_not_its_history),
        cmocka_unit_test(the_folder_shrinks_when_the_data_is_deleted),
        SESSION_TEST(save_bgsave_and_lastsave_answer_as_in_redis),
        SESSION_TEST(save_is_refused_in_a_transaction_that_holds_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
