// What defragmentation must keep beyond a value's saved form, what it must leave in place, and how
// much one step may do.
#include <stdio.h>

#include "base/defrag.h"
#include "engine/state.h"
#include "keyspace/entry.h"
#include "tests/support/defragment.h"
#include "tests/support/durable.h"

static void move_everything(struct session *session) {
    defragment(&(struct defrag_walk){0}, session->engine->keyspace, SIZE_MAX);
}

static void add_jobs(struct session *session, int count) {
    assert_reply(session, "XGROUP CREATE s g 0 MKSTREAM", "+OK");
    for (int i = 1; i <= count; i++)
        session_ask(session, "XADD s %d-0 n %d", i, i);
}

static void a_connection_keeps_the_jobs_that_it_was_sent(void **state) {
    struct session *session = *state;
    add_jobs(session, 4);
    session_ask(session, "XCONSUME s g a 2 CONNECTION 7");
    move_everything(session);
    assert_reply(session, "XCONSUME s g a 2 CONNECTION 7 WINDOW 2", "[[], [], []]");
    session->clock.now += 10;
    assert_reply(session, "XCONSUME s g a 1 CLAIM 10 CONNECTION 7",
                 "[[[\"3-0\", [\"n\", \"3\"], 1]], [], []]");
}

// The first 20 jobs stay pending in `h`, and 5 later ones are released behind the sweep's back.
static void the_sweep_of_finished_jobs_keeps_its_place(void **state) {
    struct session *session = *state;
    add_jobs(session, 60);
    assert_reply(session, "XADDGROUP s h 0", "+OK");
    session_ask(session, "XCONSUME s g a 60");
    session_ask(session, "XREADGROUP GROUP h b STREAMS s >");
    for (int i = 1; i <= 25; i++)
        session_ask(session, "XFINISH s g DELETE %d", i);
    assert_reply(session, "XACK s h 21 22 23 24 25", "5");
    for (int i = 26; i <= 60; i++) {
        move_everything(session);
        session_ask(session, "XFINISH s g %d", i);
    }
    assert_reply(session, "XLEN s", "55");
}

static void a_step_is_short_however_many_large_values_are_neighbours(void **state) {
    struct session *session = *state;
    for (int i = 0, made = 0; made < 20; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        if (stripes_of(slice_of(name)) != 1)
            continue;
        session_ask(session,
                    "EVAL \"for i = 1, 300 do redis.call('rpush', KEYS[1], ('x'):rep(1000)) end\" "
                    "1 %s",
                    name);
        made++;
    }
    struct defrag_walk walk = {0};
    size_t start = defrag_totals().seen;
    for (bool goes_on = true; goes_on;) {
        size_t before = defrag_totals().seen;
        goes_on = defragment(&walk, session->engine->keyspace, 1);
        assert_in_range(defrag_totals().seen - before, 0, 512 * KIB);
    }
    assert_in_range(defrag_totals().seen - start, 20 * 300000, 20 * 400000);
}

static void a_string_stays_while_a_reply_shares_it(void **state) {
    struct session *session = *state;
    session_ask(session, "SET large %0*d", 100000, 7);
    struct slice shared = reply_peek(session_ask(session, "GET large")).bytes;
    move_everything(session);
    assert_int_equal(shared.data[shared.len - 1], '7');
}

static void preserve_nothing(void *context, const struct key *key) {
}

// Starts or ends a snapshot that gets to no key, and returns where the hash is.
static const void *toggle_snapshot(struct session *session) {
    struct keyspace *keyspace = session->engine->keyspace;
    worker_begin(session->worker, ALL_STRIPES);
    keyspace->epoch = !keyspace->epoch;
    keyspace->preserve = keyspace->preserve ? NULL : preserve_nothing;
    uint64_t hash = digest_keyed(SLICE("h"));
    const void *object = entry_object(
        table_find(&keyspace_stripe(keyspace, hash)->tables[SPACE_KEYS], SLICE("h"), hash));
    worker_commit(session->worker);
    return object;
}

// It has no saver, and is read with its stripe unlocked.
static void a_large_pack_stays_until_a_snapshot_has_saved_it(void **state) {
    static const struct packing_limits packing = {{8, 50000}, {8, 50000}, {8, 50000}};
    struct session *session = session_open((struct engine_options){.packing = &packing});
    session_ask(session, "HSET h a %0*d b %0*d", 50000, 0, 50000, 0);
    assert_reply(session, "OBJECT ENCODING h", "\"listpack\"");
    const void *before = toggle_snapshot(session);
    move_everything(session);
    assert_ptr_equal(toggle_snapshot(session), before);
    session_close(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_connection_keeps_the_jobs_that_it_was_sent),
        SESSION_TEST(the_sweep_of_finished_jobs_keeps_its_place),
        SESSION_TEST(a_step_is_short_however_many_large_values_are_neighbours),
        SESSION_TEST(a_string_stays_while_a_reply_shares_it),
        cmocka_unit_test(a_large_pack_stays_until_a_snapshot_has_saved_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
