#include "tests/support/session.h"

static void add_compass(struct session *session) {
    assert_reply(session, "VADD v VALUES 2 3 0 east SETATTR {\"sun\":1}", "1");
    assert_reply(session, "VADD v FP32 \"\\x00\\x00\\x00\\x00\\x00\\x00\\x80\\x3f\" north", "1");
    assert_reply(session, "VADD v VALUES 2 -1 0 west SETATTR {\"sun\":0}", "1");
}

static void members_come_back_in_order_of_similarity(void **state) {
    add_compass(*state);
    assert_reply(*state, "VSIM v VALUES 2 5 0 WITHSCORES",
                 "[\"east\", 1, \"north\", 0.5, \"west\", 0]");
    assert_reply(*state, "VSIM v ELE west COUNT 2 TRUTH", "[\"west\", \"north\"]");
    assert_reply(*state, "VSIM v ELE west EPSILON 0.4", "[\"west\"]");
    assert_reply(*state, "VSIM v ELE west FILTER .sun", "[\"east\"]");
    assert_reply(*state, "VSIM v ELE north COUNT 1 WITHSCORES WITHATTRIBS", "[\"north\", 1, nil]");
    assert_reply(*state,
                 "EVAL \"redis.setresp(3) return redis.call('VSIM', KEYS[1], 'ELE', 'west', "
                 "'WITHSCORES', 'WITHATTRIBS').map.north[1].double * 10\" 1 v",
                 "5");
    assert_reply(*state, "VSIM v ELE south", "-ERR element not found in set");
    assert_reply(*state, "VSIM v ELE west FILTER .sun=1",
                 "-ERR syntax error in FILTER expression near: =1");
    assert_reply(*state, "VSIM missing ELE west", "[]");
}

static void a_set_describes_itself_and_pages_through_its_members(void **state) {
    add_compass(*state);
    assert_reply(*state, "TYPE v", "+vectorset");
    assert_reply(*state, "VCARD v", "3");
    assert_reply(*state, "VDIM v", "2");
    assert_reply(*state, "VINFO v",
                 "[+quant-type, +int8, +hnsw-m, 16, +vector-dim, 2, +projection-input-dim, 0, "
                 "+size, 3, +max-level, 0, +attributes-count, 2]");
    assert_reply(*state, "VISMEMBER v north", "1");
    assert_reply(*state, "VISMEMBER v nort", "0");
    assert_reply(*state, "VEMB v east", "[3, 0]");
    assert_reply(*state, "VEMB v east RAW", "[+int8, \"\\x7f\\x00\", 3, 1]");
    assert_reply(*state, "VLINKS v east WITHSCORES", "[[\"north\", 0.5]]");
    assert_reply(*state, "VRANGE v - + 2", "[\"east\", \"north\"]");
    assert_reply(*state, "VRANGE v (north +", "[\"west\"]");
    assert_reply(*state, "VRANGE missing [a +", "[]");
}

static void a_new_vector_keeps_the_attributes_and_the_last_removal_deletes_the_key(void **state) {
    add_compass(*state);
    assert_reply(*state, "VADD v VALUES 2 0 -2 east", "0");
    assert_reply(*state, "VSIM v VALUES 2 0 -1 COUNT 1 FILTER .sun==1 WITHSCORES", "[\"east\", 1]");
    assert_reply(*state, "VSETATTR v east \"\"", "1");
    assert_reply(*state, "VGETATTR v east", "nil");
    assert_reply(*state, "VSETATTR v west {}", "1");
    assert_reply(*state, "VGETATTR v west", "\"{}\"");
    assert_reply(*state, "VSETATTR v south {}", "0");
    assert_reply(*state, "COPY v kept", "1");
    assert_reply(*state, "VREM v east", "1");
    assert_reply(*state, "VREM v east", "0");
    assert_reply(*state, "VREM v north", "1");
    assert_reply(*state, "VRANDMEMBER v -2", "[\"west\", \"west\"]");
    assert_reply(*state, "VREM v west", "1");
    assert_reply(*state, "EXISTS v", "0");
}

static void floats_tell_apart_what_eight_bits_cannot(void **state) {
    assert_reply(*state, "VADD v VALUES 2 1024 1 a NOQUANT M 8", "1");
    assert_reply(*state, "VADD v VALUES 2 1024 3 b", "1");
    assert_reply(*state, "VEMB v a", "[1024, 1]");
    assert_reply(*state, "VSIM v VALUES 2 1024 4", "[\"b\", \"a\"]");
    assert_reply(*state, "VADD v VALUES 2 1 1 c Q8",
                 "-ERR asked quantization mismatch with existing vector set");
}

static void a_bad_vector_is_refused_and_changes_nothing(void **state) {
    add_compass(*state);
    assert_reply(*state, "VADD v VALUES 3 1 2 3 east",
                 "-ERR Vector dimension mismatch - got 3 but set has 2");
    assert_reply(*state, "VADD v VALUES 2 nan 1 east", "-ERR invalid vector specification");
    assert_reply(*state, "VADD v VALUES 9 1 1 east", "-ERR invalid vector specification");
    assert_reply(*state, "VADD v VALUES 2 1e39 1 east",
                 "-ERR every part of a vector must be a number that a 32-bit float holds");
    assert_reply(*state, "VADD new FP32 \"\\x00\\x00\\xc0\\x7f\" a",
                 "-ERR every part of a vector must be a number that a 32-bit float holds");
    assert_reply(*state, "VSIM v VALUES 2 0 1e-99",
                 "-ERR a vector of zeros has no direction, so nothing is similar to it");
    assert_reply(*state, "VADD v VALUES 2 1 1 east SETATTR [1]",
                 "-ERR attributes must be a JSON object: this is another kind of value");
    assert_reply(*state, "VEMB v east", "[3, 0]");
    assert_reply(*state, "EXISTS new", "0");
}

// The teardown compares every link after replay, and after a snapshot.
static void a_restart_keeps_the_graph(void **state) {
    for (int i = 0; i < 600; i++) {
        session_ask(*state, "VADD v VALUES 3 %d %d 1 m%d M 4", i % 17 - 8, i % 13 - 6, i % 400);
        if (i % 3 == 0)
            session_ask(*state, "VREM v m%d", i / 2);
    }
    assert_reply(*state, "VCARD v", "334");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(members_come_back_in_order_of_similarity),
        SESSION_TEST(a_set_describes_itself_and_pages_through_its_members),
        SESSION_TEST(a_new_vector_keeps_the_attributes_and_the_last_removal_deletes_the_key),
        SESSION_TEST(floats_tell_apart_what_eight_bits_cannot),
        SESSION_TEST(a_bad_vector_is_refused_and_changes_nothing),
        SESSION_TEST(a_restart_keeps_the_graph),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
