// How the engine scales, in process: the network would need cores of its own.
#include <pthread.h>
#include <stdio.h>

#include "base/number.h"
#include "engine/engine.h"
#include "tests/bench/row.h"

#define KEYS_EACH 100000
#define OPERATIONS_EACH 2000000
#define TRIES 3

struct runner {
    struct engine *engine;
    enum core core;
};

// Writes and reads in turn, on keys that no other thread uses.
static void *run_units(void *context) {
    const struct runner *runner = context;
    cores_move_to(runner->core);
    struct engine_worker *worker = engine_worker_new(runner->engine);
    struct arena arena = {0};
    struct unit unit = {.arena = &arena};
    struct random random = {runner->core};
    const struct command *set = command_find(SLICE("set")), *get = command_find(SLICE("get"));
    char digits[NUMBER_TEXT_MAX];
    struct slice key = {0};
    for (size_t i = 0; i < OPERATIONS_EACH; i++) {
        bool writes = i % 2 == 0;
        if (writes)
            key =
                number_format_unsigned(random_below(&random, KEYS_EACH) * 2 + runner->core, digits);
        struct slice argv[] = {writes ? SLICE("set") : SLICE("get"), key, SLICE("a small value")};
        unit_add_resolved(&unit, writes ? set : get, argv, writes ? 3 : 2);
        engine_run(worker, &unit, NULL);
        if (reply_peek(reply_reader_at(&unit.reply, 0)).kind !=
            (writes ? REPLY_STATUS : REPLY_BYTES))
            notice_fatal("the engine gave a wrong reply");
        unit_reset(&unit);
        arena_reset(&arena);
    }
    reply_free(&unit.reply);
    arena_free(&arena);
    engine_worker_free(worker);
    return NULL;
}

static double wall_us_per_operation(size_t thread_count) {
    struct failure failure;
    struct engine *engine = engine_open(&(struct engine_options){0}, &failure);
    if (!engine)
        notice_fatal("%s", failure.message);
    struct runner runners[] = {{engine, SERVER_CORE}, {engine, LOAD_CORE}};
    pthread_t threads[COUNT_OF(runners)];
    int64_t best = INT64_MAX;
    for (size_t try = 0; try < TRIES; try++) {
        int64_t start = clock_monotonic_ns();
        for (size_t i = 0; i < thread_count; i++)
            pthread_create(&threads[i], NULL, run_units, &runners[i]);
        for (size_t i = 0; i < thread_count; i++)
            pthread_join(threads[i], NULL);
        int64_t took = clock_monotonic_ns() - start;
        best = MIN(best, took);
    }
    engine_close(engine);
    return (double)best / 1e3 / (double)(thread_count * OPERATIONS_EACH);
}

static void compare_with_one_thread(const struct row *row) {
    report(row, &(struct result){"itself", "us", wall_us_per_operation(2), wall_us_per_operation(1),
                                 "elapsed time, against one thread"});
}

static const struct row threads[] = {
    {"two engine threads on different keys", compare_with_one_thread, 1.7},
};
REGISTER_ROWS(threads);
