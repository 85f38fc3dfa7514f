// Large values are saved in slices while commands change them and their blocks are moved.
// SAVER_ROUNDS and SNAPSHOT_ROUNDS ask for longer runs.
#include <stdlib.h>
#include <unistd.h>

#include "base/defrag.h"
#include "base/memory.h"
#include "engine/snapshot_format.h"
#include "engine/state.h"
#include "keyspace/load.h"
#include "keyspace/reclaimer.h"
#include "keyspace/store.h"
#include "storage/file.h"
#include "tests/support/contents.h"
#include "tests/support/defragment.h"
#include "tests/support/durable.h"
#include "tests/support/examples/examples.h"
#include "tests/support/random_writes.h"

#define MOST_KEYS 64

static struct defrag_walk walk;

// Single commands, and batches of which half are rolled back.
static void write_at_random(struct session *session, struct random *random, size_t batches) {
    struct arena arena = {0};
    for (; batches--; arena_reset(&arena)) {
        struct slice lines[4];
        size_t count = random_below(random, 3) ? 1 : 1 + random_below(random, COUNT_OF(lines));
        for (size_t i = 0; i < count; i++)
            lines[i] = random_write(random, &arena);
        session->clock.now += random_below(random, 4) == 0;
        bool rolls_back = count > 1 && random_below(random, 2);
        if (random_below(random, rolls_back ? 4 : 1000) == 0) // or there would be little to save
            lines[random_below(random, count)] = SLICE("FLUSHALL");
        run_as_batch(session, lines, count, rolls_back);
        defragment(&walk, session->engine->keyspace, 4);
    }
    arena_free(&arena);
}

// The test plays the snapshot's part, so that it can make slices tiny and choose when they happen.
struct saving {
    struct keyspace *keyspace;
    struct lock_scope scope;
    struct buffer saved[MOST_KEYS];
    size_t unfinished;
};

static void preserve_nothing(void *context, const struct key *key) {
}

static void start_saving(struct saving *saving) {
    struct buffer *saved = saving->saved;
    lock_scope_begin(&saving->scope, ALL_STRIPES);
    saving->keyspace->preserve = preserve_nothing;
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &saving->keyspace->stripes[i];
        struct table_iterator entries = {&stripe->tables[SPACE_KEYS]};
        for (void *entry; (entry = table_next(&entries)); saved++) {
            struct key key = store_view(&saving->scope, SPACE_KEYS, entry);
            struct saver *saver = saver_start(&key.value, SLICE(""));
            snapshot_encode_key_head(&key, saved);
            if (!saver) {
                value_save(&key.value, saved);
                continue;
            }
            saver->entry = entry;
            saver->number = (uint64_t)(saved - saving->saved);
            LIST_INSERT_HEAD(&stripe->savers, saver, siblings);
            saving->unfinished++;
        }
    }
    lock_scope_end(&saving->scope);
}

static void end_saver(struct saving *saving, struct saver *saver) {
    LIST_REMOVE(saver, siblings);
    if (saver->owns_value)
        reclaim_value(saving->keyspace->reclaimer, &saver->value);
    saver_free(saver);
    saving->unfinished--;
}

// Padding makes the slice full after `bytes`.
static void save_a_little(struct saving *saving, struct saver *saver, size_t bytes) {
    struct buffer *saved = &saving->saved[saver->number];
    buffer_append(saved, buffer_slice(&saver->out));
    saver->out.len = 0;
    buffer_extend(&saver->out, SAVER_SLICE_BYTES - bytes);
    bool more = saver_advance(saver);
    buffer_append(saved, slice_skip(buffer_slice(&saver->out), SAVER_SLICE_BYTES - bytes));
    saver->out.len = 0;
    if (!more)
        end_saver(saving, saver);
}

static void advance_all(struct saving *saving, struct random *random) {
    lock_scope_begin(&saving->scope, ALL_STRIPES);
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        if (!LIST_EMPTY(&saving->keyspace->stripes[i].savers))
            save_a_little(saving, LIST_FIRST(&saving->keyspace->stripes[i].savers),
                          1 + random_below(random, 100));
    if (!saving->unfinished)
        saving->keyspace->preserve = NULL;
    lock_scope_end(&saving->scope);
}

static void describe_saved(struct saving *saving, int64_t time, struct buffer *out) {
    struct test_clock clock;
    test_clock_init(&clock, time);
    struct engine engine = {.keyspace = keyspace_new(&clock.clock)};
    struct loader loader = {engine.keyspace, time};
    for (struct buffer *saved = saving->saved; saved->len; saved++) {
        struct decoder in = {.rest = buffer_slice(saved)};
        struct key key = snapshot_decode_key(&in);
        assert_false(in.failed || in.rest.len);
        loader_add(&loader, &key);
        buffer_free(saved);
    }
    loader_flush(&loader);
    loader_free(&loader);
    contents_describe(&engine, out);
    keyspace_free(engine.keyspace);
}

// Calls `write` between tiny slices, and checks that the result is the data as it was before.
static void save_beside(struct session *session, struct random *random,
                        void (*write)(struct session *, struct random *)) {
    struct saving saving = {session->engine->keyspace, {session->engine->keyspace}};
    struct buffer before = {0}, after = {0};
    int64_t time = contents_describe(session->engine, &before);
    start_saving(&saving);
    while (saving.unfinished) {
        write(session, random);
        advance_all(&saving, random);
    }
    describe_saved(&saving, time, &after);
    assert_same_contents(buffer_slice(&before), buffer_slice(&after), "saving in slices");
    buffer_free(&before);
    buffer_free(&after);
}

static void write_anything(struct session *session, struct random *random) {
    write_at_random(session, random, random_below(random, 12));
}

static void a_saver_gives_the_value_as_it_was_at_the_start(void **state) {
    long rounds = strtol(getenv("SAVER_ROUNDS") ?: "25", NULL, 10);
    for (long round = 0; round < rounds; round++) {
        struct session *session =
            session_open((struct engine_options){.packing = &random_writes_packing});
        struct random random = {(uint64_t)round};
        random_writes_fill(session, 1);
        write_at_random(session, &random, 20);
        save_beside(session, &random, write_anything);
        session_close(session);
    }
}

// The items count up to 1,000 and start again, so that one LREM has matches far apart.
static void fill_list(struct session *session, int size) {
    session_ask(session, "EVAL \"for i = 1, %d do redis.call('rpush', 'list', i %% 1000) end\" 0",
                size);
}

static void change_list(struct session *session, struct random *random) {
    struct arena *arena = &(struct arena){0};
    int item = (int)random_below(random, 1000), index = (int)random_below(random, 4000);
    struct slice lines[] = {
        arena_printf(arena, "LINSERT list AFTER %d %d", item, item),
        arena_printf(arena, "LREM list %d %d", index % 7 - 3, item),
        arena_printf(arena, "LSET list %d %d", index, item),
        arena_printf(arena, "LPOP list %d", index % 3),
        arena_printf(arena, "RPOP list %d", index % 3),
        arena_printf(arena, "LPUSH list %d", item),
    };
    size_t first = random_below(random, COUNT_OF(lines));
    run_as_batch(session, lines + first, 1 + random_below(random, COUNT_OF(lines) - first),
                 random_below(random, 3) == 0);
    arena_free(arena);
}

static void a_list_is_saved_as_it_was_despite_changes_in_its_middle(void **state) {
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct session *session = session_open((struct engine_options){0});
        fill_list(session, 5000);
        save_beside(session, &(struct random){seed}, change_list);
        session_close(session);
    }
}

static void fill_receipts(struct session *session, int producers) {
    session_ask(session, "XADD stream * a 1");
    session_ask(session, "XCFGSET stream IDMP-DURATION 1 IDMP-MAXSIZE 2");
    for (int i = 0; i < 2 * producers; i++) {
        session->clock.now += i < 900;
        session_ask(session, "XADD stream MAXLEN 5 IDMP p%d m%d * a 1", i % producers, i);
    }
}

static void change_receipts(struct session *session, struct random *random) {
    struct arena arena = {0};
    session->clock.now += (int64_t)random_below(random, 20);
    struct slice line =
        arena_printf(&arena, "XADD stream IDMP p%d m%d * a 1", (int)random_below(random, 400),
                     (int)random_below(random, 800));
    run_as_batch(session, &line, 1, random_below(random, 3) == 0);
    arena_free(&arena);
}

static void receipts_are_saved_as_they_were_while_they_are_replaced(void **state) {
    for (uint64_t seed = 0; seed < 10; seed++) {
        struct session *session = session_open((struct engine_options){0});
        fill_receipts(session, 400);
        save_beside(session, &(struct random){seed}, change_receipts);
        session_close(session);
    }
}

static void a_change_copies_neither_half_a_list_nor_all_receipts(void **state) {
    struct session *session = session_open((struct engine_options){0});
    struct saving saving = {session->engine->keyspace, {session->engine->keyspace}};
    fill_list(session, 200000);
    assert_reply(session, "LSET list 100000 middle", "+OK");
    fill_receipts(session, 10000);
    size_t scratch = memory_scratch();
    start_saving(&saving);
    assert_reply(session, "LINSERT list BEFORE middle new", "200001");
    assert_reply(session, "LREM list 0 500", "200");
    session_ask(session, "XADD stream IDMP p5000 new * a 1");
    assert_true(memory_scratch() < scratch + 128 * KIB);
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        for (struct saver *saver; (saver = LIST_FIRST(&saving.keyspace->stripes[i].savers));)
            save_a_little(&saving, saver, SAVER_SLICE_BYTES);
    buffer_free(&saving.saved[0]);
    buffer_free(&saving.saved[1]);
    session_close(session);
}

static void moving_every_block_changes_no_value(void **state) {
    struct session *session =
        session_open_checked((struct engine_options){.packing = &random_writes_packing});
    struct keyspace *keyspace = session->engine->keyspace;
    struct random random = {1};
    for (int round = 0; round < 10; round++) {
        struct buffer before = {0}, after = {0};
        random_writes_fill(session, 1);
        write_at_random(session, &random, 100);
        example_run_lines(session,
                          "EVAL \"for i = 1, 3000 do redis.call('zadd', 'tall', i, i) "
                          "redis.call('hsetex', 'timed', 'ex', i, 'fields', 1, i, i) end\" 0",
                          "");
        contents_describe(session->engine, &before);
        defragment(&walk, keyspace, SIZE_MAX);
        size_t moved = defrag_totals().moved;
        defragment(&walk, keyspace, SIZE_MAX);
        assert_true(defrag_totals().moved > moved + 100 * KIB);
        contents_describe(session->engine, &after);
        assert_same_contents(buffer_slice(&before), buffer_slice(&after), "moving");
        buffer_free(&before);
        buffer_free(&after);
    }
    session_close(session);
}

static void a_value_that_only_a_saver_holds_causes_no_eviction(void **state) {
    struct session *session = session_open(
        (struct engine_options){.max_memory = memory_kept() + 4 * MIB, .eviction = EVICTION_LRU});
    struct saving saving = {session->engine->keyspace, {session->engine->keyspace}};
    session_ask(session, "SET large %0*d", 3 << 20, 0);
    start_saving(&saving);
    assert_reply(session, "DEL large", "1");
    for (int i = 0; i < 2000; i++)
        session_ask(session, "SET %d %01000d", i, 0);
    assert_reply(session, "DBSIZE", "2000");

    size_t scratch = memory_scratch();
    struct saver *saver = NULL;
    for (size_t i = 0; !saver; i++)
        saver = LIST_FIRST(&saving.keyspace->stripes[i].savers);
    while (saving.unfinished)
        save_a_little(&saving, saver, SAVER_SLICE_BYTES);
    buffer_free(saving.saved);
    assert_in_range(scratch - memory_scratch(), 3 * MIB - 64 * KIB, 4 * MIB);
    session_close(session);
}

static void a_saver_that_gives_up_leaves_its_value_whole(void **state) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct session *session =
            session_open_checked((struct engine_options){.packing = &random_writes_packing});
        struct saving saving = {session->engine->keyspace, {session->engine->keyspace}};
        struct random random = {seed};
        struct saver *saver;
        random_writes_fill(session, 300);
        start_saving(&saving);
        write_at_random(session, &random, seed * 5);
        lock_scope_begin(&saving.scope, ALL_STRIPES);
        for (size_t i = 0; i < STRIPE_COUNT; i++)
            LIST_FOREACH (saver, &saving.keyspace->stripes[i].savers, siblings)
                saver->scratch_limit = 0;
        lock_scope_end(&saving.scope);
        write_at_random(session, &random, 300);

        size_t gave_up = 0;
        lock_scope_begin(&saving.scope, ALL_STRIPES);
        for (size_t i = 0; i < STRIPE_COUNT; i++)
            while ((saver = LIST_FIRST(&saving.keyspace->stripes[i].savers))) {
                gave_up += saver->gave_up;
                end_saver(&saving, saver);
            }
        saving.keyspace->preserve = NULL;
        lock_scope_end(&saving.scope);
        for (size_t i = 0; i < MOST_KEYS; i++)
            buffer_free(&saving.saved[i]);
        assert_true(gave_up > 0);
        session_close(session);
    }
}

static bool has_savers(struct keyspace *keyspace) {
    struct lock_scope scope = {keyspace};
    bool found = false;
    lock_scope_begin(&scope, ALL_STRIPES);
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        found |= !LIST_EMPTY(&keyspace->stripes[i].savers);
    lock_scope_end(&scope);
    return found;
}

// The test's thread writes from the snapshot's cut to its end. Before each block, the snapshot
// waits for some more of those writes, so that they meet its savers however the threads are
// scheduled.
static struct {
    struct snapshot_request request;
    struct keyspace *_Atomic keyspace;
    _Atomic bool is_cut, is_done;
    _Atomic size_t batches, blocks_with_savers;
    int (*plain_write)(struct disk *, int, struct slice, uint64_t);
} race;

static int write_after_batches(struct disk *disk, int handle, struct slice bytes, uint64_t offset) {
    char thread[16];
    pthread_getname_np(pthread_self(), thread, sizeof thread);
    if (race.keyspace && strcmp(thread, "persistence") == 0 && race.keyspace->preserve) {
        race.is_cut = true;
        race.blocks_with_savers += has_savers(race.keyspace);
        for (size_t enough = race.batches + 30; race.batches < enough;)
            usleep(100);
    }
    return race.plain_write(disk, handle, bytes, offset);
}

static void end_race(struct snapshot_request *request) {
    race.is_done = true;
}

static void write_during_snapshot(struct session *session, struct random *random) {
    race.is_cut = race.is_done = false;
    race.keyspace = session->engine->keyspace;
    race.request = (struct snapshot_request){.done = end_race};
    engine_request_snapshot(session->engine, &race.request);
    while (!race.is_cut && !race.is_done)
        usleep(100);
    for (; !race.is_done; race.batches++)
        write_at_random(session, random, 1);
    race.keyspace = NULL;
    engine_cancel_snapshot(session->engine, &race.request);
    assert_true(race.request.succeeded);
}

static void a_snapshot_has_nothing_of_the_writes_and_rollbacks_beside_it(void **state) {
    long rounds = strtol(getenv("SNAPSHOT_ROUNDS") ?: "3", NULL, 10);
    for (long round = 0; round < rounds; round++) {
        struct disk *disk = simulated_disk_new();
        race.plain_write = disk->write;
        disk->write = write_after_batches;
        struct engine_options options = durable_options(disk);
        options.packing = &random_writes_packing;
        options.durability.replay_limit_ns = INT64_MAX; // so that the test's is the only snapshot
        struct session *session = session_open(options);
        random_writes_fill(session, 8000);
        struct buffer before = {0}, after = {0};
        contents_describe(session->engine, &before);

        write_during_snapshot(session, &(struct random){(uint64_t)round});
        session_await_commit(session);
        struct disk *copy = simulated_disk_crash_now(disk, CRASH_KILL, 0);
        session_check_recovery(session);
        session_close(session);
        simulated_disk_free(disk);

        int log = copy->open(copy, "log-0000000002", DISK_WRITE);
        assert_true(log >= 0);
        copy->truncate(copy, log, FILE_HEADER_SIZE);
        copy->close(copy, log);
        session = session_open(durable_options(copy));
        contents_describe(session->engine, &after);
        assert_same_contents(buffer_slice(&before), buffer_slice(&after), "the snapshot alone");
        session_close(session);
        simulated_disk_free(copy);
        buffer_free(&before);
        buffer_free(&after);
    }
    assert_true(race.blocks_with_savers >= 3 * (size_t)rounds);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saver_gives_the_value_as_it_was_at_the_start),
        cmocka_unit_test(a_list_is_saved_as_it_was_despite_changes_in_its_middle),
        cmocka_unit_test(receipts_are_saved_as_they_were_while_they_are_replaced),
        cmocka_unit_test(a_change_copies_neither_half_a_list_nor_all_receipts),
        cmocka_unit_test(moving_every_block_changes_no_value),
        cmocka_unit_test(a_value_that_only_a_saver_holds_causes_no_eviction),
        cmocka_unit_test(a_saver_that_gives_up_leaves_its_value_whole),
        cmocka_unit_test(a_snapshot_has_nothing_of_the_writes_and_rollbacks_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
