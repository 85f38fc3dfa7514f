// One key fills the server. Saving it while it changes, and loading it, must not need it twice.
#include <signal.h>
#include <unistd.h>

#include "tests/support/http.h"
#include "tests/support/resp_client.h"

#define MAX_MEMORY (128 * MIB)
#define ITEMS_AT_ONCE 100

// Lua, in which `id` numbers the item and `value` is 2 KB of text.
struct shape {
    const char *add, *replace, *remove_most, *describe;
};

struct test {
    struct process process;
    struct http http;
    struct resp_client client;
    struct arena arena;
};

static void start(struct test *test) {
    struct process *process = &test->process;
    process_start_structd(process, "build/slabs/structd",
                          ARGUMENTS("--resp-listen", process->ports[1].address,
                                    "--max-memory=128MB", "--max-buffered=2MB",
                                    "--max-connections=10", "--threads=1", "--fsync=everysec"));
    test->http.client = http_client_open(process->ports[0].number);
    while (http_ask(&test->http, "GET /health")->status != 200)
        usleep(1000);
    process_await(process, &process->ports[1]);
    resp_client_connect(&test->client, &process->ports[1]);
}

static size_t figure(struct test *test, const char *name) {
    return (size_t)json_integer_value(
        json_object_get(http_ask(&test->http, "GET /info")->json, name));
}

static void check_peak_and_kill(struct test *test) {
    assert_in_range(process_peak_resident(&test->process), 1, figure(test, "peak_memory"));
    http_client_close(test->http.client);
    resp_client_close(&test->client);
    process_stop(&test->process, SIGKILL);
}

// The only error that it returns is for a full memory.
static struct reply_item run(struct test *test, struct slice script) {
    struct reply_item reply =
        reply_peek(resp_client_run(&test->client, SLICE_LIST(SLICE("EVAL"), script, SLICE("0"))));
    if (reply.kind == REPLY_ERROR && !slice_starts_with(reply.bytes, SLICE("OOM")))
        fail_msg("%.*s", SLICE_ARGS(reply.bytes));
    return reply;
}

static bool run_on_items(struct test *test, const char *call, size_t first, char letter) {
    struct slice script =
        arena_printf(&test->arena,
                     "for id = %zu, %zu do local value = id .. ('%c'):rep(2000) redis.call(%s) end",
                     first, first + ITEMS_AT_ONCE - 1, letter, call);
    return run(test, script).kind != REPLY_ERROR;
}

static struct slice describe(struct test *test, const struct shape *shape) {
    struct slice script =
        arena_printf(&test->arena, "return cjson.encode(redis.call(%s))", shape->describe);
    return arena_copy(&test->arena, run(test, script).bytes);
}

static void begin_snapshot(struct test *test) {
    resp_client_run(&test->client, SLICE_LIST(SLICE("BGSAVE")));
}

static void restart_from_snapshot(struct test *test, const struct shape *shape) {
    struct slice before = describe(test, shape);
    assert_ok(&test->http, "POST /admin/snapshot");
    check_peak_and_kill(test);
    start(test);
    assert_true(slice_equal(describe(test, shape), before));
}

static void save_change_and_load(void **state) {
    const struct shape *shape = *state;
    struct test test = {0};
    process_open(&test.process);
    start(&test);
    size_t count = 0;
    while (figure(&test, "memory") < MAX_MEMORY / 16 * 15 &&
           run_on_items(&test, shape->add, count, 'a'))
        count += ITEMS_AT_ONCE;
    assert_true(figure(&test, "memory") > MAX_MEMORY / 2); // a string is copied to grow
    for (size_t left = count; shape->replace && left; left -= ITEMS_AT_ONCE) {
        begin_snapshot(&test);
        assert_true(run_on_items(&test, shape->replace, left - ITEMS_AT_ONCE, 'b'));
    }
    restart_from_snapshot(&test, shape);

    begin_snapshot(&test);
    usleep(5000); // for its cut. Too short or too long a sleep only makes the next step easier
    struct slice *words;
    size_t len = words_split(slice_of(shape->remove_most), &test.arena, &words);
    assert_false(reply_peek(resp_client_run(&test.client, words, len)).error);
    assert_ok(&test.http, "POST /admin/snapshot");
    check_peak_and_kill(&test);
    process_close(&test.process);
    arena_free(&test.arena);
}

// They are kept both as text and parsed.
#define ATTRIBUTES "cjson.encode({a = value:sub(1, 800)})"
#define SHAPE(name, ...)                                                                           \
    {                                                                                              \
        name, save_change_and_load, .initial_state = &(struct shape) {                             \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        SHAPE("string", "'append', 'k', value", "'setrange', 'k', id * 2000, value", "DEL k",
              "'getrange', 'k', 60000000, 60009000"),
        SHAPE("hash", "'hset', 'k', id, value", "'hset', 'k', id, value", "FLUSHALL",
              "'hmget', 'k', 0, 777, 30000"),
        SHAPE("list", "'rpush', 'k', value", "'lset', 'k', id, value", "LTRIM k 0 1000",
              "'lrange', 'k', 30000, 30005"),
        SHAPE("set", "'sadd', 'k', value", NULL, "DEL k", "'scard', 'k'"),
        SHAPE("sorted set", "'zadd', 'k', id, id .. ('a'):rep(2000)",
              "'zadd', 'k', -id, id .. ('a'):rep(2000)", "ZREMRANGEBYRANK k 1000 -1",
              "'zrange', 'k', 30000, 30005, 'withscores'"),
        SHAPE("stream", "'xadd', 'k', id + 1, 'field', value", NULL, "XTRIM k MAXLEN 1000",
              "'xrange', 'k', 30000, 30005"),
        SHAPE("vector set",
              "'vadd', 'k', 'values', 2, 1, id, id, 'm', 4, 'ef', 8, 'setattr', " ATTRIBUTES,
              "'vsetattr', 'k', id, " ATTRIBUTES, "DEL k", "'vgetattr', 'k', 30000"),
        SHAPE("document",
              "unpack(id == 0 and {'json.set', 'k', '$', '{\"all\":[0]}'} or "
              "{'json.arrappend', 'k', '$.all', cjson.encode({a = value})})",
              NULL, "JSON.ARRTRIM k $.all 0 1000", "'json.get', 'k', '$.all[30000]'"),
        SHAPE("many strings", "'set', id, value", "'set', id, value", "FLUSHALL", "'get', 30000"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
