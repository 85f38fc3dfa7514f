// One thread moves blocks without pause, while others write, roll back, read and take snapshots.
// Under the sanitizers every block moves, so a pointer that is left behind stops the test.
#include <sched.h>

#include "base/thread.h"
#include "engine/state.h"
#include "tests/support/defragment.h"
#include "tests/support/durable.h"
#include "tests/support/examples/examples.h"
#include "tests/support/random_writes.h"

#define ROUNDS 3
#define SNAPSHOTS 3
#define BATCHES 300
#define PACKED_ITEM_BYTES 16000

struct traffic {
    struct session *owner;
    uint64_t seed;
    _Atomic size_t batches;
    _Atomic bool stop;
};

static void *move_blocks(void *argument) {
    struct traffic *traffic = argument;
    struct defrag_walk walk = {0};
    for (; !traffic->stop; sched_yield())
        defragment(&walk, traffic->owner->engine->keyspace, 16);
    defrag_walk_free(&walk);
    return NULL;
}

static void *write_and_roll_back(void *argument) {
    struct traffic *traffic = argument;
    struct session *session = session_join(traffic->owner->engine);
    struct random random = {traffic->seed};
    struct arena arena = {0};
    for (; !traffic->stop; arena_reset(&arena)) {
        struct slice lines[3];
        size_t count = 1 + random_below(&random, COUNT_OF(lines));
        for (size_t i = 0; i < count; i++)
            lines[i] = random_write(&random, &arena);
        traffic->owner->clock.now += random_below(&random, 4) == 0;
        run_as_batch(session, lines, count, random_below(&random, 3) == 0);
        if (++traffic->batches % 64 == 0)
            session_await_commit(session);
    }
    arena_free(&arena);
    session_leave(session);
    return NULL;
}

// A reply is read with no lock held, and shares the large strings in it.
static void *read_examples(void *argument) {
    struct traffic *traffic = argument;
    struct session *session = session_join(traffic->owner->engine);
    struct arena arena = {0};
    for (; !traffic->stop; arena_reset(&arena)) {
        EXAMPLES_FOREACH (example, example_commands) {
            const struct command *command = example_command(example->text, &arena);
            if (command->type == TYPE_NONE || command->flags & COMMAND_WRITES)
                continue;
            struct slice line = example_spell(example->text, "large:", &arena);
            session_describe(session, session_ask(session, "%.*s", SLICE_ARGS(line)));
        }
    }
    arena_free(&arena);
    session_leave(session);
    return NULL;
}

// These have no saver, so a snapshot reads them with their stripe unlocked.
static void add_large_packs(struct session *session) {
    for (int key = 0; key < 8; key++)
        for (int i = 0; i < 6; i++) {
            session_ask(session, "HSET packed:hash%d %d %0*d", key, i, PACKED_ITEM_BYTES, i);
            session_ask(session, "ZADD packed:zset%d %d %0*d", key, i, PACKED_ITEM_BYTES, i);
        }
    assert_reply(session, "OBJECT ENCODING packed:hash0", "\"listpack\"");
}

static void snapshots_and_the_log_agree_while_every_block_moves(void **state) {
    static const struct packing_limits packing = {
        {8, PACKED_ITEM_BYTES}, {8, PACKED_ITEM_BYTES}, {8, PACKED_ITEM_BYTES}};
    static void *(*const jobs[])(void *) = {move_blocks, write_and_roll_back, read_examples};
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        struct session *session =
            session_open_checked((struct engine_options){.packing = &packing});
        random_writes_fill(session, seed % 2 ? 1 : 2000);
        add_large_packs(session);
        struct traffic traffic = {session, seed};
        pthread_t threads[COUNT_OF(jobs)];
        for (size_t i = 0; i < COUNT_OF(jobs); i++)
            threads[i] = thread_start("traffic", jobs[i], &traffic);
        for (size_t taken = 0; taken < SNAPSHOTS || traffic.batches < BATCHES; taken++)
            session_take_snapshot(session);
        traffic.stop = true;
        for (size_t i = 0; i < COUNT_OF(jobs); i++)
            pthread_join(threads[i], NULL);
        session_close(session);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(snapshots_and_the_log_agree_while_every_block_moves),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
