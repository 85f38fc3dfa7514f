// A pipeline prefetches for its commands and reads the clock less often. Neither may show.
#include "tests/support/session.h"

#include "base/random.h"

static void add_line(struct unit *unit, struct slice line) {
    struct slice *words, error;
    size_t count = words_split(line, unit->arena, &words);
    const struct command *command = command_resolve(words, count, unit->arena, &error);
    assert_non_null(command);
    unit_add_resolved(unit, command, words, count);
}

static struct slice random_line(struct random *random, struct arena *arena) {
    static const char *const keys[] = {"board", "board", "fields", "members", "text", "absent"};
    static const char *const scores[] = {"1", "1", "-2", "0.5", "inf", "-inf", "nan", "word", "XX"};
    static const char *const scored[] = {"ZADD", "ZINCRBY"};
    static const char *const named[] = {"ZRANK", "ZSCORE",    "ZREM", "HGET",
                                        "HDEL",  "SISMEMBER", "SREM"};
    const char *key = keys[random_below(random, COUNT_OF(keys))];
    int member = (int)random_below(random, 4000);
    if (random_below(random, 2))
        return arena_printf(arena, "%s %s %s m%d", scored[random_below(random, COUNT_OF(scored))],
                            key, scores[random_below(random, COUNT_OF(scores))], member);
    return arena_printf(arena, "%s %s m%d", named[random_below(random, COUNT_OF(named))], key,
                        member);
}

static struct session *open_with_large_values(void) {
    struct session *session = session_open((struct engine_options){0});
    session_ask(session, "SET text value");
    for (int i = 0; i < 3000; i++) {
        session_ask(session, "ZADD board %d m%d", i % 3, i);
        session_ask(session, "HSET fields m%d %d", i, i);
        session_ask(session, "SADD members m%d", i);
    }
    return session;
}

static void it_answers_as_its_commands_do_one_at_a_time(void **state) {
    struct session *together = open_with_large_values(), *apart = open_with_large_values();
    struct random random = {1};
    for (size_t round = 0; round < 100; round++) {
        struct arena arena = {0};
        struct unit unit = {&arena, .mode = round % 2 ? UNIT_PIPELINE : UNIT_TRANSACTION};
        for (size_t i = 0; i <= round; i++)
            add_line(&unit, random_line(&random, &arena));
        assert_true(engine_run(together->worker, &unit, NULL));
        for (const struct step *step = unit.steps.first; step; step = step->next)
            assert_true(
                reply_equal(step_reply(&unit, step), session_run(apart, step->argv, step->argc)));
        reply_free(&unit.reply);
        arena_free(&arena);
    }
    session_close(together);
    session_close(apart);
}

static void time_passes_during_a_slow_command(void **state) {
    struct engine *engine = engine_open(&(struct engine_options){0}, &(struct failure){0});
    struct engine_worker *worker = engine_worker_new(engine);
    struct arena arena = {0};
    struct unit unit = {&arena, .mode = UNIT_PIPELINE};
    add_line(&unit, SLICE("SET lock 1 PX 1"));
    add_line(&unit, SLICE("EVAL \"for i = 1, 3e7 do end\" 1 lock"));
    add_line(&unit, SLICE("EXISTS lock"));
    assert_true(engine_run(worker, &unit, NULL));
    struct reply_item exists = reply_peek(step_reply(&unit, unit.steps.last));
    assert_true(exists.kind == REPLY_INTEGER && exists.integer == 0);
    reply_free(&unit.reply);
    arena_free(&arena);
    engine_worker_free(worker);
    engine_close(engine);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_answers_as_its_commands_do_one_at_a_time),
        cmocka_unit_test(time_passes_during_a_slow_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
