// Walks come to an end on the allocator that ships. The defragger rests only after one that moved
// little, and recovery waits for that, so blocks must not go round in circles.
#include "base/defrag.h"
#include "engine/state.h"
#include "tests/support/defragment.h"
#include "tests/support/session.h"

#define MOST_WALKS 10

static void run_script(struct session *session, const char *script) {
    assert_slice_is(session_describe(session, session_ask(session, "EVAL \"%s\" 0", script)),
                    "nil");
}

static void assert_walks_settle(struct session *session) {
    size_t moved = 1;
    for (int walks = 0; moved && walks < MOST_WALKS; walks++) {
        size_t before = defrag_totals().moved;
        defragment(&(struct defrag_walk){0}, session->engine->keyspace, SIZE_MAX);
        moved = defrag_totals().moved - before;
    }
    assert_int_equal(moved, 0);
}

static void strings_of_every_size_settle(void **state) {
    struct session *session = session_open((struct engine_options){0});
    run_script(session, "for len = 10, 15000, 20 do redis.call('set', len, ('x'):rep(len)) end");
    run_script(session, "for len = 10, 15000, 60 do redis.call('del', len) end");
    assert_walks_settle(session);
    session_close(session);
}

// The consumers' names put them in pages of every size, that of a stream's own block too.
static void small_streams_settle(void **state) {
    struct session *session = session_open((struct engine_options){0});
    run_script(session, "for key = 1, 600 do "
                        "redis.call('xgroup', 'create', key, 'g', 0, 'mkstream') "
                        "for i = 1, 20 do redis.call('xadd', key, i, 'a', ('x'):rep(key)) "
                        "redis.call('xreadgroup', 'group', 'g', ('c'):rep(key % 200) .. i, "
                        "'streams', key, '>') end end");
    run_script(session, "for key = 1, 600, 3 do redis.call('del', key) end");
    assert_walks_settle(session);
    session_close(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings_of_every_size_settle),
        cmocka_unit_test(small_streams_settle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
