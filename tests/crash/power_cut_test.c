// The crash simulator. A folder lives through one crash after another, each at a seeded step of
// writing, of a snapshot or of recovery itself. Meanwhile the clock steps back and
// forth. CRASH_POINTS=100000 runs more.
#include <inttypes.h>

#include "base/random.h"
#include "tests/support/durable.h"

#define DEFAULT_CRASH_POINTS 2400
#define CRASHES_PER_FOLDER 12
#define MAX_STEPS 48
#define ACCOUNTS 3
#define LONGEST_PADDING 3000
#define HISTORY 8
#define LEASE_MS 300
#define LONGEST_STEP_MS 1000
// By which the time may be held ahead of the clock.
#define HELD_MS 50

// Each unit adds one to an account's count, and writes the new count to two more keys.
struct account {
    int64_t written;
    int64_t shown;     // to a writer or a reader, before the crash
    int64_t unshown;   // the count in a reply that is being held
    uint64_t position; // for which it is held
};

struct scenario {
    enum sync_behaviour behaviour;
    bool sync_every_second;
    unsigned kills_in_four; // the other crashes are power cuts
};

struct tally {
    size_t crashes, during_snapshots, refusals, losses, partial_units;
};

struct life {
    struct scenario scenario;
    struct random dice;
    struct disk *disk;
    struct account accounts[ACCOUNTS];
    // A key with a TTL, set to one number after another. Here `shown` is the last that was seen to
    // have expired, and must never be seen again.
    struct account lease;
    struct tally *tally;
    struct engine *engine;
    struct session session;
};

static struct slice key(struct life *life, const char *name, size_t account) {
    return arena_printf(&life->session.arena, "%s:%zu", name, account);
}

static int64_t number_in(struct reply_reader reply) {
    struct slice text = reply_read_bytes(&reply);
    int64_t number = 0;
    for (size_t i = 0; i < text.len && text.data[i] != ' '; i++)
        number = number * 10 + (text.data[i] - '0');
    return number;
}

// The order matters: a commit that is seen before the crash is seen happened before it.
static void show_what_is_committed(struct life *life) {
    uint64_t committed = engine_committed(life->engine);
    if (simulated_disk_has_crashed(life->disk))
        return;
    if (life->lease.position <= committed)
        life->lease.shown = life->lease.unshown;
    for (struct account *account = life->accounts; account < life->accounts + ACCOUNTS; account++)
        if (account->position <= committed)
            account->shown = account->unshown;
}

static void hold_reply(struct life *life, struct account *account, int64_t count) {
    account->unshown = count;
    account->position = life->session.unit.position;
}

static void audit(struct life *life, size_t index) {
    struct session *session = &life->session;
    struct account *account = &life->accounts[index];
    int64_t padded = number_in(session_ask(session, "GET padded:%zu", index));
    int64_t last = number_in(session_ask(session, "LINDEX history:%zu 0", index));
    int64_t length = reply_peek(session_ask(session, "LLEN history:%zu", index)).integer;
    int64_t count = number_in(session_ask(session, "GET count:%zu", index));
    life->tally->losses += count < account->shown;
    life->tally->partial_units += padded != count || last != count || length != MIN(count, HISTORY);
    account->written = count;
    account->shown = MIN(account->shown, count);
    hold_reply(life, account, count);
}

static void write_unit(struct life *life, size_t index) {
    struct unit *unit = &life->session.unit;
    unit_reset(unit);
    int64_t count = ++life->accounts[index].written;
    int padding = (int)random_below(&life->dice, LONGEST_PADDING);
    UNIT_ADD(unit, "INCR", key(life, "count", index));
    UNIT_ADD(unit, "SET", key(life, "padded", index),
             arena_printf(unit->arena, "%-*" PRId64, padding, count));
    UNIT_ADD(unit, "LPUSH", key(life, "history", index), arena_integer(unit->arena, count));
    UNIT_ADD(unit, "LTRIM", key(life, "history", index), SLICE("0"),
             arena_integer(unit->arena, HISTORY - 1));
    engine_run(life->session.worker, unit, NULL);
    assert_int_equal(unit->outcome, UNIT_DONE);
    hold_reply(life, &life->accounts[index], count);
}

static void step_clock(struct life *life) {
    life->session.clock.now +=
        (int64_t)random_below(&life->dice, 2 * LONGEST_STEP_MS) - LONGEST_STEP_MS;
}

// Renews the lease if it has expired.
static void check_lease(struct life *life) {
    struct session *session = &life->session;
    struct account *lease = &life->lease;
    int64_t number = number_in(session_ask(session, "GET lease"));
    life->tally->losses += number && number <= lease->shown;
    if (number)
        return;
    hold_reply(life, lease, lease->written);
    if (random_below(&life->dice, 2))
        return;
    session_ask(session, "SET lease %" PRId64 " PX %d", ++lease->written, LEASE_MS);
    int64_t deadline = reply_peek(session_ask(session, "PEXPIRETIME lease")).integer;
    assert_in_range(deadline - session->clock.now, LEASE_MS, LEASE_MS + HELD_MS);
}

static void work_until_crash(struct life *life) {
    struct session *session = &life->session;
    for (size_t index = 0; index < ACCOUNTS; index++)
        audit(life, index);
    life->lease.unshown = life->lease.shown;
    check_lease(life);
    show_what_is_committed(life);
    while (!simulated_disk_has_crashed(life->disk)) {
        size_t index = random_below(&life->dice, ACCOUNTS);
        uint64_t action = random_below(&life->dice, 32);
        if (action == 0)
            session_ask(session, "BGSAVE");
        else if (action < 4)
            hold_reply(life, &life->accounts[index],
                       number_in(session_ask(session, "GET count:%zu", index)));
        else if (action < 8)
            step_clock(life);
        else if (action < 12)
            check_lease(life);
        else
            write_unit(life, index);
        if (random_below(&life->dice, 3) == 0)
            session_await_commit(session);
        show_what_is_committed(life);
    }
    life->tally->during_snapshots += engine_durability(life->engine).saving;
}

// Returns false if the folder could not be opened.
static bool live_once(struct life *life) {
    bool kill = random_below(&life->dice, 4) < life->scenario.kills_in_four;
    simulated_disk_set_sync(life->disk, life->scenario.behaviour);
    simulated_disk_crash_at(life->disk, 1 + random_below(&life->dice, MAX_STEPS),
                            kill ? CRASH_KILL : CRASH_POWER_CUT, random_next(&life->dice));
    struct engine_options options = durable_options(life->disk);
    options.durability.sync_every_second = life->scenario.sync_every_second;
    options.clock = &life->session.clock.clock;
    step_clock(life);
    struct failure failure;
    life->engine = life->session.engine = engine_open(&options, &failure);
    if (life->engine) {
        life->session.worker = engine_worker_new(life->engine);
        work_until_crash(life);
        engine_worker_free(life->session.worker);
        engine_close(life->engine);
    } else if (life->scenario.behaviour == SYNC_HONEST) {
        fail_msg("%s", failure.message);
    }
    struct disk *crashed = simulated_disk_take_crashed(life->disk);
    if (crashed) {
        simulated_disk_free(life->disk);
        life->disk = crashed;
    }
    return life->engine;
}

static struct tally simulate(struct scenario scenario, size_t crash_points) {
    struct tally tally = {0};
    for (uint64_t seed = 1; tally.crashes < crash_points; seed++) {
        struct life life = {scenario, {seed}, simulated_disk_new(), .tally = &tally};
        test_clock_init(&life.session.clock, TEST_CLOCK_START);
        life.session.unit.arena = &life.session.arena;
        // A crash counts once the next life has looked at what it left.
        bool opens = live_once(&life);
        for (size_t i = 0; i < CRASHES_PER_FOLDER && opens; i++, tally.crashes++)
            opens = live_once(&life);
        tally.refusals += !opens;
        simulated_disk_free(life.disk);
        reply_free(&life.session.unit.reply);
        arena_free(&life.session.arena);
    }
    print_message(
        "%zu crashes, %zu during snapshots: %zu losses, %zu partial units, %zu refusals\n",
        tally.crashes, tally.during_snapshots, tally.losses, tally.partial_units, tally.refusals);
    return tally;
}

static size_t crash_points(void) {
    const char *asked = getenv("CRASH_POINTS");
    return asked ? strtoul(asked, NULL, 10) : DEFAULT_CRASH_POINTS;
}

static void no_crash_takes_back_what_was_shown_or_splits_a_unit(void **state) {
    struct tally tally = simulate((struct scenario){.kills_in_four = 1}, crash_points());
    assert_int_equal(tally.losses, 0);
    assert_int_equal(tally.partial_units, 0);
    assert_true(tally.during_snapshots > 0);
}

static void under_everysec_a_kill_loses_nothing(void **state) {
    struct scenario scenario = {.sync_every_second = true, .kills_in_four = 4};
    struct tally tally = simulate(scenario, crash_points() / 16);
    assert_int_equal(tally.losses + tally.partial_units, 0);
}

static void under_everysec_a_power_cut_loses_only_whole_units(void **state) {
    struct tally tally =
        simulate((struct scenario){.sync_every_second = true}, crash_points() / 16);
    assert_true(tally.losses > 0);
    assert_int_equal(tally.partial_units, 0);
}

static void the_simulator_notices_when_files_are_not_synced(void **state) {
    struct tally tally = simulate((struct scenario){SYNC_SKIPS_FILES}, 200);
    assert_true(tally.losses > 0);
}

static void the_simulator_notices_when_the_folder_is_not_synced(void **state) {
    struct tally tally = simulate((struct scenario){SYNC_SKIPS_FOLDER}, 200);
    assert_true(tally.losses > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_crash_takes_back_what_was_shown_or_splits_a_unit),
        cmocka_unit_test(under_everysec_a_kill_loses_nothing),
        cmocka_unit_test(under_everysec_a_power_cut_loses_only_whole_units),
        cmocka_unit_test(the_simulator_notices_when_files_are_not_synced),
        cmocka_unit_test(the_simulator_notices_when_the_folder_is_not_synced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
