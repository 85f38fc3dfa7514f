// How the engine scales, in process: the network would need cores of its own.
#include <pthread.h>
#include <stdio.h>

#include "base/number.h"
#include "engine/engine.h"
#include "tests/bench/count_script.h"
#include "tests/bench/row.h"

#define KEYS_EACH 100000
#define TRIES 3

struct commands {
    // Adds the next one, and returns the kind of reply that it must get.
    enum reply_kind (*add)(struct unit *unit, struct slice key, size_t turn);
    size_t count; // for each thread
};

struct runner {
    const struct commands *work;
    struct engine *engine;
    enum core core;
};

static enum reply_kind write_and_read(struct unit *unit, struct slice key, size_t turn) {
    if (turn % 2) {
        UNIT_ADD(unit, "GET", key);
        return REPLY_BYTES;
    }
    UNIT_ADD(unit, "SET", key, SLICE("a small value"));
    return REPLY_STATUS;
}

static enum reply_kind count_by_script(struct unit *unit, struct slice key, size_t turn) {
    if (turn == 0)
        UNIT_ADD(unit, "EVAL", SLICE(COUNT_SCRIPT), SLICE("1"), key, SLICE("600000"));
    else
        UNIT_ADD(unit, "EVALSHA", SLICE(COUNT_SCRIPT_NAME), SLICE("1"), key, SLICE("600000"));
    return REPLY_INTEGER;
}

// Each key is used twice running, and by no other thread.
static void *run_units(void *context) {
    const struct runner *runner = context;
    cores_move_to(runner->core);
    struct engine_worker *worker = engine_worker_new(runner->engine);
    struct arena arena = {0};
    struct unit unit = {.arena = &arena};
    struct random random = {runner->core};
    char digits[NUMBER_TEXT_MAX];
    struct slice key = {0};
    for (size_t i = 0; i < runner->work->count; i++) {
        if (i % 2 == 0)
            key =
                number_format_unsigned(random_below(&random, KEYS_EACH) * 2 + runner->core, digits);
        enum reply_kind expected = runner->work->add(&unit, key, i);
        engine_run(worker, &unit, NULL);
        if (reply_peek(reply_reader_at(&unit.reply, 0)).kind != expected)
            notice_fatal("the engine gave a wrong reply");
        unit_reset(&unit);
        arena_reset(&arena);
    }
    reply_free(&unit.reply);
    arena_free(&arena);
    engine_worker_free(worker);
    return NULL;
}

static double wall_us_per_operation(const struct commands *work, size_t thread_count) {
    struct failure failure;
    struct engine *engine = engine_open(&(struct engine_options){0}, &failure);
    if (!engine)
        notice_fatal("%s", failure.message);
    struct runner runners[] = {{work, engine, SERVER_CORE}, {work, engine, LOAD_CORE}};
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
    return (double)best / 1e3 / (double)(thread_count * work->count);
}

static void compare_with_one_thread(const struct row *row, struct commands work) {
    report(row,
           &(struct result){"itself", "us", wall_us_per_operation(&work, 2),
                            wall_us_per_operation(&work, 1), "elapsed time, against one thread"});
}

static void compare_commands(const struct row *row) {
    compare_with_one_thread(row, (struct commands){write_and_read, 2000000});
}

static void compare_scripts(const struct row *row) {
    compare_with_one_thread(row, (struct commands){count_by_script, 500000});
}

static const struct row threads[] = {
    {"two engine threads on different keys", compare_commands, 1.7},
    {"two engine threads running scripts", compare_scripts, 1.7},
};
REGISTER_ROWS(threads);
