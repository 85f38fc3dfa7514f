// A folder that the first release wrote (format-1/make), which every later build must open whole.
#include "tests/support/contents.h"
#include "tests/support/disk_files.h"
#include "tests/support/durable.h"

#define FOLDER "tests/crash/format-1/folder"
// Before any of its deadlines.
#define LONG_AGO 1000

// In a question, %s is "saved" or "logged".
static const char *const answers[][2] = {
    {"GET %s:once", "\"1\""},
    {"GET %s:text", "\"caf\\xc3\\xa9\\x00\\xff\""},
    {"PEXPIRETIME %s:text", "-1"},
    {"PEXPIRETIME %s:expiring", "4102444800000"},
    {"EXISTS %s:deleted", "0"},
    {"GET %s:integer", "\"-42\""},
    {"GET %s:float", "\"1.5\""},
    {"GETRANGE %s:long 999 -1", "\"\\x00end\""},
    {"BITPOS %s:sparse 1", "4000000000"},
    {"PFCOUNT %s:visitors", "3"},
    {"PFADD %s:visitors a b c", "0"},
    {"HMGET %s:hash name born", "[\"Ada\", \"1815\"]"},
    {"HPEXPIRETIME %s:timed-hash FIELDS 2 lasting passing", "[-1, 4102444800000]"},
    {"LRANGE %s:list 0 -1", "[\"2\", \"\", \"c\"]"},
    {"SORT %s:set ALPHA", "[\"green\", \"red\"]"},
    {"SORT %s:integers", "[\"-9223372036854775808\", \"7\", \"4294967296\"]"},
    {"SCARD %s:popped", "1"},
    {"ZRANGE %s:zset 0 -1 WITHSCORES", "[\"low\", -inf, \"middle\", 1.5, \"high\", 1e+300]"},
    {"GEOSEARCH %s:places FROMLONLAT 2.2945 48.8584 BYRADIUS 1 m", "[\"tower\"]"},
    {"XRANGE %s:stream - +",
     "[[\"1-1\", [\"kind\", \"first\"]], [\"2-1\", [\"kind\", \"second\", \"size\", \"2\"]]]"},
    {"XADD %s:stream 3-* kind fourth", "\"3-2\""},
    {"XPENDING %s:stream workers", "[1, \"1-1\", \"1-1\", [[\"ann\", \"1\"]]]"},
    {"XGROUP DESTROY %s:empty-stream idle", "1"},
    {"JSON.GET %s:json", "\"{\\\"text\\\":\\\"\\xc3\\xa9\\\",\\\"list\\\":[1,2.5,null,true,false],"
                         "\\\"nested\\\":{}}\""},
    {"VSIM %s:vectors VALUES 2 0.1 1", "[\"north\", \"east\"]"},
    {"VGETATTR %s:vectors east", "\"{\\\"n\\\":1}\""},
    {"VEMB %s:floats point", "[3, 4]"},
    {"HLEN %s:large-hash", "600"},
    {"HGET %s:large-hash 1199", "\"1200\""},
    {"ZRANK %s:large-zset 600", "299"},
    {"SCARD %s:large-set", "600"},
    {"LINDEX %s:large-list 899", "\"item900\""},
};

#define KEYS_IN_EACH_HALF 25

static size_t hidden_keys(struct session *session) {
    struct buffer contents = {0};
    size_t count = 0;
    contents_describe(session->engine, &contents);
    for (struct slice rest = buffer_slice(&contents); rest.data;)
        count += slice_starts_with(slice_split(&rest, '\n'), SLICE("hidden "));
    buffer_free(&contents);
    return count;
}

static struct disk *copy_folder(void) {
    struct disk *original = disk_open(FOLDER, DISK_READ, &(struct failure){0});
    assert_non_null(original);
    struct disk *copy = simulated_disk_new();
    const char *names[] = {"snapshot-0000000002", "log-0000000002"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct buffer bytes = disk_load(original, names[i]);
        disk_store(copy, names[i], buffer_slice(&bytes));
        buffer_free(&bytes);
    }
    disk_close(original);
    return copy;
}

static void every_type_comes_back_from_its_snapshot_and_from_its_log(void **state) {
    struct disk *disk = copy_folder();
    struct session *session = session_open_at(durable_options(disk), LONG_AGO);
    assert_int_equal(engine_totals(session->engine).keys, 2 * KEYS_IN_EACH_HALF);
    assert_int_equal(hidden_keys(session), 2);
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        assert_slice_is(session_describe(session, session_ask(session, answers[i][0], "saved")),
                        answers[i][1]);
        assert_slice_is(session_describe(session, session_ask(session, answers[i][0], "logged")),
                        answers[i][1]);
    }
    session_close(session);
    simulated_disk_free(disk);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_type_comes_back_from_its_snapshot_and_from_its_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
