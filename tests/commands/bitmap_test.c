#include <inttypes.h>

#include "base/memory.h"
#include "tests/support/session.h"

static void a_thousand_bits_among_four_billion_stay_small_through_every_command(void **state) {
    struct session *session = *state;
    size_t before = memory_used();
    for (uint64_t i = 1; i <= 1000; i++)
        session_ask(session, "SETBIT k %" PRIu64 " 1", i * 4294967);
    assert_reply(session, "OBJECT ENCODING k", "\"sparse\"");
    assert_in_range(reply_peek(session_ask(session, "MEMORY USAGE k")).integer, 1, 50000);
    assert_in_range(reply_peek(session_ask(session, "DUMP k")).bytes.len, 1, 10000);

    assert_reply(session, "STRLEN k", "536870876");
    assert_reply(session, "BITCOUNT k", "1000");
    assert_reply(session, "BITPOS k 1 4294968 -1 BIT", "8589934");
    assert_reply(session, "GETRANGE k -1 -1", "\"\\x80\"");
    assert_reply(session, "SET small \"\\xff\"", "+OK");
    assert_reply(session, "BITOP OR more k small", "536870876");
    assert_reply(session, "BITCOUNT more", "1008");
    assert_reply(session, "BITOP NOT rest k", "536870876");
    assert_reply(session, "BITCOUNT rest", "4294966008");
    assert_reply(session, "BITPOS rest 0", "4294967");
    assert_in_range(memory_used() - before, 1, 2 * MIB);
}

static void a_sparse_bitmap_turns_plain_as_it_fills(void **state) {
    struct session *session = *state;
    assert_reply(session, "SETBIT k 1000000 1", "0");
    assert_reply(session, "OBJECT ENCODING k", "\"sparse\"");
    for (int i = 0; i < 5000; i++)
        session_ask(session, "SETBIT k %d 1", 199 * i);
    assert_reply(session, "OBJECT ENCODING k", "\"raw\"");
    assert_reply(session, "BITCOUNT k", "5001");
}

static void bits_count_from_the_top_of_the_first_byte(void **state) {
    struct session *session = *state;
    assert_reply(session, "SETBIT k 1 1", "0");
    assert_reply(session, "SETBIT k 7 1", "0");
    assert_reply(session, "GET k", "\"A\"");
    assert_reply(session, "SETBIT k 15 0", "0");
    assert_reply(session, "STRLEN k", "2");
    assert_reply(session, "GETBIT k 7", "1");
    assert_reply(session, "GETBIT k 4294967295", "0");
    assert_reply(session, "SETBIT k 4294967296 1",
                 "-ERR bit offset is not an integer or out of range");
    assert_reply(session, "SETBIT k 0 2", "-ERR bit is not an integer or out of range");
    assert_reply(session, "SET number 1", "+OK");
    assert_reply(session, "SETBIT number 6 1", "0");
    assert_reply(session, "INCR number", "4");
}

static void ranges_are_in_bytes_or_in_bits(void **state) {
    struct session *session = *state;
    assert_reply(session, "SET k \"\\xff\\xf0\\x00\"", "+OK");
    assert_reply(session, "BITCOUNT k", "12");
    assert_reply(session, "BITCOUNT k 1 -1", "4");
    assert_reply(session, "BITCOUNT k 5 9 BIT", "5");
    assert_reply(session, "BITCOUNT k 1", "-ERR syntax error");
    assert_reply(session, "BITPOS k 0", "12");
    assert_reply(session, "BITPOS k 1 2", "-1");
    assert_reply(session, "BITPOS k 1 7 15 BIT", "7");
    assert_reply(session, "SET ones \"\\xff\"", "+OK");
    assert_reply(session, "BITPOS ones 0", "8");
    assert_reply(session, "BITPOS ones 0 0 -1", "-1");
    assert_reply(session, "BITPOS absent 0", "0");
}

static void every_operator_pads_short_sources_with_zeros(void **state) {
    struct session *session = *state;
    assert_reply(session, "MSET x \"\\xf0\\xff\" y \"\\xcc\" z \"\\xaa\"", "+OK");
    assert_reply(session, "BITOP AND out x y z", "2");
    assert_reply(session, "GET out", "\"\\x80\\x00\"");
    assert_reply(session, "BITOP OR out x y z", "2");
    assert_reply(session, "GET out", "\"\\xfe\\xff\"");
    assert_reply(session, "BITOP XOR out x y z", "2");
    assert_reply(session, "GET out", "\"\\x96\\xff\"");
    assert_reply(session, "BITOP ONE out x y z", "2");
    assert_reply(session, "GET out", "\"\\x16\\xff\"");
    assert_reply(session, "BITOP DIFF out x y z", "2");
    assert_reply(session, "GET out", "\"\\x10\\xff\"");
    assert_reply(session, "BITOP DIFF1 out x y z", "2");
    assert_reply(session, "GET out", "\"\\x0e\\x00\"");
    assert_reply(session, "BITOP ANDOR out x y z", "2");
    assert_reply(session, "GET out", "\"\\xe0\\x00\"");
    assert_reply(session, "EXPIRE out 100", "1");
    assert_reply(session, "BITOP NOT out out", "2");
    assert_reply(session, "GET out", "\"\\x1f\\xff\"");
    assert_reply(session, "TTL out", "-1");
    assert_reply(session, "BITOP DIFF out x",
                 "-ERR BITOP DIFF must be called with at least two source keys.");
    assert_reply(session, "BITOP OR out absent", "0");
    assert_reply(session, "EXISTS out", "0");
}

static void fields_wrap_or_saturate_or_fail(void **state) {
    struct session *session = *state;
    assert_reply(session, "BITFIELD k SET u8 #1 250 INCRBY u8 8 10", "[0, 4]");
    assert_reply(session, "BITFIELD k OVERFLOW SAT INCRBY i8 8 -200 SET u4 3 -1", "[-128, 0]");
    assert_reply(session, "BITFIELD k OVERFLOW FAIL INCRBY u2 100 4 INCRBY u2 100 3", "[nil, 3]");
    assert_reply(session, "BITFIELD k SET i64 7 9223372036854775807 INCRBY i64 7 1",
                 "[4611686018427387904, -9223372036854775808]");
    assert_reply(session, "BITFIELD_RO k GET u63 0 GET i5 4000", "[1116892707587883008, 0]");
    assert_reply(session, "BITFIELD_RO k SET u8 0 1",
                 "-ERR BITFIELD_RO only supports the GET subcommand");
    assert_reply(session, "BITFIELD k SET u8 4294967295 1",
                 "-ERR bit offset is not an integer or out of range");
}

static void a_few_bits_stay_small_when_they_come_in_order(void **state) {
    for (int offset = 1; offset < 100000000; offset *= 2)
        session_ask(*state, "SETBIT b %d 1", offset);
    assert_reply(*state, "BITCOUNT b", "27");
    assert_in_range(reply_peek(session_ask(*state, "MEMORY USAGE b")).integer, 1, 100000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_few_bits_stay_small_when_they_come_in_order),
        SESSION_TEST(bits_count_from_the_top_of_the_first_byte),
        SESSION_TEST(ranges_are_in_bytes_or_in_bits),
        SESSION_TEST(every_operator_pads_short_sources_with_zeros),
        SESSION_TEST(fields_wrap_or_saturate_or_fail),
        SESSION_TEST(a_thousand_bits_among_four_billion_stay_small_through_every_command),
        SESSION_TEST(a_sparse_bitmap_turns_plain_as_it_fills),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
