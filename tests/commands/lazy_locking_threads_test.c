// Scripts and SCAN, which start with fewer locks than they may come to need.
#include <sys/mman.h>
#include <unistd.h>

#include "base/thread.h"
#include "engine/state.h"
#include "script/script.h"
#include "tests/support/durable.h"

#define PATIENCE_SECONDS 60
#define THREADS 4
#define TRANSFERS_EACH 400
#define SERIES_EACH 50
#define SERIES_LENGTH 100
#define ACCOUNTS 12
#define OPENING_BALANCE 100

#define EVAL(script, ...) SLICE_LIST(SLICE("EVAL"), SLICE(script), __VA_ARGS__)
// Its argument is a key that it does not declare.
#define COUNT_BOTH "return {redis.call('incr', KEYS[1]), redis.call('incr', ARGV[1])}"
#define WITH_FAR_KEY(script) EVAL(script, SLICE("1"), SLICE("k"), far_key())

// One that is not in the stripe of "k".
static struct slice far_key(void) {
    static const char letters[] = "abcdefghijlmnopqrstuvwxyz";
    struct slice name = {letters, 1};
    while (stripes_of(name) == stripes_of(SLICE("k")))
        name.data++;
    return name;
}

// Forgets which scripts have needed every stripe.
static int setup(void **state) {
    script_store_clear();
    return session_setup(state);
}
#define LOCKING_TEST(test) cmocka_unit_test_setup_teardown(test, setup, session_teardown)

#define assert_answer(session, command, expected)                                                  \
    assert_slice_is(session_describe(session, session_run(session, command)), expected)

struct request {
    struct session *session;
    const char *line;
};

static void *send_request(void *argument) {
    const struct request *request = argument;
    session_ask(request->session, "%s", request->line);
    return NULL;
}

// Leaves the reply in the session's unit.
static void assert_runs_beside(struct session *session, uint64_t held, const char *line) {
    struct session *holder = session_join(session->engine);
    worker_begin(holder->worker, held);
    pthread_t thread = thread_start("request", send_request, &(struct request){session, line});
    struct timespec deadline = {time(NULL) + PATIENCE_SECONDS};
    bool finished = pthread_timedjoin_np(thread, NULL, &deadline) == 0;
    worker_commit(holder->worker);
    session_leave(holder);
    if (!finished)
        pthread_join(thread, NULL);
    assert_true(finished);
}

static struct slice last_reply(struct session *session) {
    return session_describe(session, reply_reader_at(&session->unit.reply, 0));
}

static void a_script_that_keeps_to_its_keys_locks_no_others(void **state) {
    struct session *session = session_open((struct engine_options){0});
    assert_runs_beside(session, ~stripes_of(SLICE("k")),
                       "EVAL \"return redis.call('incr', KEYS[1])\" 1 k");
    assert_slice_is(last_reply(session), "1");
    session_close(session);
}

static void scan_locks_only_the_stripes_that_it_reaches(void **state) {
    struct session *session = session_open((struct engine_options){0});
    for (int i = 0; i < 100 * STRIPE_COUNT; i++)
        session_ask(session, "SET key:%d 1", i);
    assert_runs_beside(session, ~(UINT64_C(1) << 5), "SCAN 5 COUNT 1");
    assert_true(memmem(last_reply(session).data, last_reply(session).len, "key:", 4));
    session_close(session);
}

static bool is_known_to_reach_further(struct slice text) {
    char name[SCRIPT_NAME_LEN + 1];
    digest_sha1(text, name);
    struct script script;
    assert_true(script_store_find(slice_of(name), &script));
    return script.flags & SCRIPT_NEEDS_ALL_STRIPES;
}

static void a_script_that_reaches_further_runs_once_and_is_remembered(void **state) {
    struct session *session = *state;
    assert_answer(session, EVAL(COUNT_BOTH, SLICE("1"), SLICE("k"), SLICE("k")), "[1, 2]");
    assert_false(is_known_to_reach_further(SLICE(COUNT_BOTH)));
    assert_answer(session, WITH_FAR_KEY(COUNT_BOTH), "[3, 1]");
    assert_true(is_known_to_reach_further(SLICE(COUNT_BOTH)));
    assert_answer(session, WITH_FAR_KEY(COUNT_BOTH), "[4, 2]");
    assert_answer(session, WITH_FAR_KEY("redis.call('del', KEYS[1]) return redis.call('dbsize')"),
                  "1");
}

static void no_script_can_catch_the_restart(void **state) {
    static const char *const ways[] = {
        "return redis.pcall('incr', ARGV[1])",
        "return select(2, pcall(redis.call, 'incr', ARGV[1]))",
        "return select(2, xpcall(function() return redis.call('incr', ARGV[1]) end, tostring))",
        "while true do local ok, n = pcall(redis.call, 'incr', ARGV[1]) if ok then return n end "
        "end",
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        struct reply_reader reply = session_ask(
            *state, "EVAL \"redis.call('incr', 'k') %s\" 1 k %.*s", ways[i], SLICE_ARGS(far_key()));
        assert_int_equal(reply_peek(reply).integer, i + 1);
    }
    assert_reply(*state, "GET k", "\"4\"");
}

static size_t wakes;

static void count_wake(struct waiter *waiter) {
    wakes++;
}

static void ignore_wake(struct subscriber *subscriber) {
}

static size_t drain(struct subscriber *subscriber) {
    size_t count = 0;
    for (; subscriber_peek(subscriber); subscriber_pop(subscriber))
        count++;
    return count;
}

#define NOISY                                                                                      \
    "redis.call('get', KEYS[1]) redis.call('incr', KEYS[1]) redis.call('publish', 'news', 1) "     \
    "redis.log(redis.LOG_WARNING, 'noise') redis.call('get', KEYS[1]) "                            \
    "return redis.call('exists', ARGV[1])"

// The teardown checks the log.
static void nobody_sees_the_first_try(void **state) {
    struct session *session = *state;
    struct subscriber subscriber = {ignore_wake};
    subscriber_start(&subscriber, engine_hub(session->engine));
    subscriber_add(&subscriber, TOPIC_CHANNEL, SLICE("news"));
    subscriber_add(&subscriber, TOPIC_KEYS, SLICE("*"));
    struct waiter waiter = {count_wake};
    engine_watch(session->worker, SLICE("k"), &waiter);
    int output = memfd_create("output", 0), standard_error = dup(STDERR_FILENO);

    dup2(output, STDERR_FILENO);
    session_run(session, WITH_FAR_KEY(NOISY));
    dup2(standard_error, STDERR_FILENO);

    assert_slice_is(last_reply(session), "0");
    assert_true(is_known_to_reach_further(SLICE(NOISY)));
    char printed[256] = "";
    assert_true(pread(output, printed, sizeof printed - 1, 0) > 0);
    assert_string_equal(strstr(printed, "a script says"), "a script says: noise\n");
    assert_int_equal(drain(&subscriber), 2);
    assert_int_equal(wakes, 1);
    struct engine_totals totals = engine_totals(session->engine);
    assert_int_equal(totals.commands, 6);
    assert_int_equal(totals.hits, 1);
    assert_int_equal(engine_command_calls(session->engine, command_find(SLICE("eval"))), 1);
    engine_stop_waiting(session->worker, &waiter);
    subscriber_stop(&subscriber);
    close(output);
    close(standard_error);
}

static void the_second_try_draws_the_same_numbers(void **state) {
    struct session *session = *state;
    int64_t drawn[2];
    for (size_t i = 0; i < COUNT_OF(drawn); i++) { // only the first has to start again
        session->worker->dispatch.scope.random.state = 7;
        drawn[i] = reply_peek(session_run(session, WITH_FAR_KEY("redis.call('exists', ARGV[1]) "
                                                                "return math.random(1e15)")))
                       .integer;
    }
    assert_int_equal(drawn[0], drawn[1]);
}

static void the_steps_around_a_script_run_once(void **state) {
    struct session *session = *state;
    struct unit *unit = &session->unit;
    for (enum unit_mode mode = UNIT_STRICT; mode <= UNIT_PIPELINE; mode++) {
        assert_reply(session, "SCRIPT FLUSH", "+OK");
        assert_reply(session, "FLUSHALL", "+OK");
        unit_reset(unit);
        unit->mode = mode;
        const struct step *before = UNIT_ADD(unit, "INCR", SLICE("k"));
        const struct step *script = unit_add(unit, &unit->steps, WITH_FAR_KEY(COUNT_BOTH));
        const struct step *after = UNIT_ADD(unit, "INCR", SLICE("k"));
        assert_true(engine_run(session->worker, unit, NULL));
        assert_int_equal(unit->applied, 3);
        assert_slice_is(session_describe(session, step_reply(unit, before)), "1");
        assert_slice_is(session_describe(session, step_reply(unit, script)), "[2, 1]");
        assert_slice_is(session_describe(session, step_reply(unit, after)), "3");
    }
}

static void an_idempotency_key_records_the_real_answer(void **state) {
    struct session *session = *state;
    struct unit *unit = &session->unit;
    for (int repeat = 0; repeat < 2; repeat++) {
        unit_reset(unit);
        unit->idempotency = (struct idempotency){SLICE("once"), .ttl_ms = 1000};
        unit_add(unit, &unit->steps, WITH_FAR_KEY(COUNT_BOTH));
        assert_true(engine_run(session->worker, unit, NULL));
        assert_slice_is(last_reply(session), "[1, 1]");
    }
}

struct teller {
    struct session *session;
    struct random random;
    size_t wrong_totals;
};

// The comment makes each text new, so that each script has to find out what it needs.
static void *transfer_and_audit(void *argument) {
    struct teller *teller = argument;
    for (int i = 0; i < TRANSFERS_EACH; i++) {
        struct random *random = &teller->random;
        int from = (int)random_below(random, ACCOUNTS), to = (int)random_below(random, ACCOUNTS);
        int declared = (int)random_below(random, 3), text = (int)random_below(random, 1000);
        session_ask(teller->session,
                    "EVAL \"local function word(i) return KEYS[i] or ARGV[i - #KEYS] end "
                    "redis.call('decr', word(1)) redis.call('rpush', word(1) .. ':paid', 1) "
                    "redis.call('incr', word(2)) --%d\" %d account:%d account:%d",
                    text, declared, from, to);
        session_ask(teller->session,
                    "EVAL \"redis.call('decr', KEYS[1]) redis.call('incr', KEYS[2])\" 2 "
                    "account:%d account:%d",
                    to, (from + 1) % ACCOUNTS);
        struct reply_reader total =
            session_ask(teller->session,
                        "EVAL_RO \"local sum = 0 for i = 0, %d do "
                        "sum = sum + redis.call('get', 'account:' .. i) end return sum --%d\" 1 "
                        "account:0",
                        ACCOUNTS - 1, text);
        teller->wrong_totals += reply_peek(total).integer != (int64_t)ACCOUNTS * OPENING_BALANCE;
        session_ask(teller->session, "SCAN %d", from);
    }
    return NULL;
}

static void run_tellers(struct session *session, void *(*work)(void *)) {
    struct teller tellers[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        tellers[i] = (struct teller){session_join(session->engine), {i + 1}};
        threads[i] = thread_start("teller", work, &tellers[i]);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        session_leave(tellers[i].session);
    }
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(tellers[i].wrong_totals, 0);
}

static void scripts_stay_atomic_whatever_they_declare(void **state) {
    struct session *session = *state;
    for (int i = 0; i < ACCOUNTS; i++)
        session_ask(session, "SET account:%d %d", i, OPENING_BALANCE);
    run_tellers(session, transfer_and_audit);
    int64_t payments = 0;
    for (int i = 0; i < ACCOUNTS; i++)
        payments += reply_peek(session_ask(session, "LLEN account:%d:paid", i)).integer;
    assert_int_equal(payments, THREADS * TRANSFERS_EACH);
}

static void *publish_series(void *argument) {
    struct teller *teller = argument;
    for (int i = 0; i < SERIES_EACH; i++)
        session_ask(teller->session,
                    "EVAL \"for i = 1, %d do redis.call('publish', 'news', i) end\" 0",
                    SERIES_LENGTH);
    return NULL;
}

static void the_messages_of_a_script_arrive_together(void **state) {
    struct session *session = *state;
    struct subscriber subscriber = {ignore_wake};
    subscriber_start(&subscriber, engine_hub(session->engine));
    subscriber_add(&subscriber, TOPIC_CHANNEL, SLICE("news"));
    run_tellers(session, publish_series);
    for (int i = 0; i < THREADS * SERIES_EACH * SERIES_LENGTH; i++, subscriber_pop(&subscriber)) {
        int64_t number;
        assert_true(
            number_parse_integer(blob_slice(subscriber_peek(&subscriber)->payload), &number));
        assert_int_equal(number, i % SERIES_LENGTH + 1);
    }
    subscriber_stop(&subscriber);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_script_that_keeps_to_its_keys_locks_no_others),
        cmocka_unit_test(scan_locks_only_the_stripes_that_it_reaches),
        LOCKING_TEST(a_script_that_reaches_further_runs_once_and_is_remembered),
        LOCKING_TEST(no_script_can_catch_the_restart),
        LOCKING_TEST(nobody_sees_the_first_try),
        LOCKING_TEST(the_second_try_draws_the_same_numbers),
        LOCKING_TEST(the_steps_around_a_script_run_once),
        LOCKING_TEST(an_idempotency_key_records_the_real_answer),
        LOCKING_TEST(scripts_stay_atomic_whatever_they_declare),
        LOCKING_TEST(the_messages_of_a_script_arrive_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
