// Whatever a server has accepted stays near its limit, and loads again within the same limits.
#include <signal.h>
#include <unistd.h>

#include "tests/support/http.h"
#include "tests/support/process.h"

#define MAX_MEMORY (32 * MIB)

struct test {
    struct process process;
    struct http http;
};

static void start(struct test *test) {
    process_start_structd(&test->process, "build/slabs/structd",
                          ARGUMENTS("--max-memory=32MB", "--max-buffered=16MB",
                                    "--max-connections=100", "--threads=2", "--fsync=everysec"));
    test->http.client = http_client_open(test->process.ports[0].number);
    while (http_ask(&test->http, "GET /health")->status != 200)
        usleep(1000);
}

static size_t figure(struct test *test, const char *name) {
    return (size_t)json_integer_value(
        json_object_get(http_ask(&test->http, "GET /info")->json, name));
}

static int setup(void **state) {
    static struct test test;
    process_open(&test.process);
    start(&test);
    *state = &test;
    return 0;
}

static void stop(struct test *test) {
    assert_in_range(process_peak_resident(&test->process), 0, figure(test, "peak_memory"));
    http_client_close(test->http.client);
    assert_int_equal(process_stop(&test->process, SIGTERM), 0);
}

static int restart_and_compare(void **state) {
    struct test *test = *state;
    size_t before = figure(test, "memory"), keys = figure(test, "keys");
    assert_in_range(before, 0, MAX_MEMORY + 16 * MIB);
    stop(test);
    start(test);
    assert_int_equal(figure(test, "keys"), keys);
    assert_in_range(figure(test, "memory"), 0, before + before / 8 + MIB);
    stop(test);
    process_close(&test->process);
    return 0;
}

static void copies_within_a_document_are_counted(void **state) {
    struct http *http = &((struct test *)*state)->http;
    assert_answer(http_askf(http, "PUT /json/d {'s':'%*s','a':[]}", (int)MIB, ""), 200, NULL);
    int copies = 0;
    while (http_ask(http, "PATCH /json/d [{'op':'copy','from':'/s','path':'/a/-'}]")->status == 200)
        assert_true(++copies < 40);
    assert_ok(http, "POST /redis ['json.clear','d','$.a']");
    assert_ok(http, "POST /redis ['eval','for i=1,600 do "
                    "redis.call([[json.arrappend]],KEYS[1],[[$.a]],0) end',1,'d']");
    assert_answer(http_askf(http, "POST /redis/json.set/d/$.a[*] '%*s'", (int)MIB, ""), 507, NULL);
    assert_http(http, "GET /json/d?pointer=/a/599", "0");
}

static void copies_of_a_string_are_counted(void **state) {
    struct http *http = &((struct test *)*state)->http;
    assert_answer(http_askf(http, "PUT /string/s {'value':'%*s'}", (int)MIB, ""), 200, NULL);
    assert_status(http, "POST /redis ['eval','for i=1,1000 do redis.call([[copy]],[[s]],i) end',0]",
                  507);
    assert_http(http, "POST /redis ['dbsize']", "{'result':1}");
    for (int i = 0; http_askf(http, "POST /redis ['copy','s',%d]", i)->status == 200; i++)
        assert_true(i < 40);
}

static void groups_that_never_acknowledge_are_stopped(void **state) {
    struct http *http = &((struct test *)*state)->http;
    assert_ok(
        http,
        "POST /redis ['eval','for i=1,100000 do redis.call([[xadd]],[[s]],[[*]],1,1) end',0]");
    int group = 0;
    for (int status = 200; status == 200; group++) {
        assert_true(group < 10);
        http_askf(http, "POST /redis ['xgroup','create','s',%d,0]", group);
        status =
            http_askf(http, "POST /redis ['xreadgroup','group',%d,'c','streams','s','>']", group)
                ->status;
    }
    assert_http(http, "POST /redis ['xgroup','destroy','s',0]", "{'result':1}");
}

static void remembered_pops_leave_room_for_the_data(void **state) {
    struct test *test = *state;
    struct http *http = &test->http;
    int jobs = 0;
    for (int status = 200; status == 200; jobs++) {
        assert_true(jobs < 400);
        assert_answer(http_askf(http, "POST /list/q/push {'value':'%*s'}", 10000, ""), 200, NULL);
        status = http_askf(http, "POST /list/q/pop\nIdempotency-Key: %d", jobs)->status;
    }
    assert_http(http, "POST /redis ['llen','q']", "{'result':1}");
    assert_in_range(figure(test, "memory"), 0, MIB);
    stop(test);
    start(test);
    assert_problem(http, "POST /list/q/pop\nIdempotency-Key: new", 507, "idempotency_full", NULL);
    assert_ok(http, "DELETE /admin/idempotency");
    http_client_close(http->client);
    process_stop(&test->process, SIGKILL);
    start(test);
    assert_int_equal(figure(test, "idempotency_memory"), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, restart_and_compare)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(copies_within_a_document_are_counted),
        TEST(copies_of_a_string_are_counted),
        TEST(groups_that_never_acknowledge_are_stopped),
        TEST(remembered_pops_leave_room_for_the_data),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
