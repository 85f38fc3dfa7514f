// Fills a server, deletes all but a scattering of the items, and fills it again with larger ones.
// Unless blocks are moved, each round leaves the pages of all the earlier ones resident.
#include <signal.h>
#include <unistd.h>

#include "tests/support/http.h"
#include "tests/support/resp_client.h"

#define MAX_MEMORY (32 * MIB)
#define ITEMS_AT_ONCE 200
#define KEEPS_ONE_IN 20

// Of these scripts, `id` names the item and `value` is its text.
struct shape {
    const char *add, *remove;
    size_t lengths[6];
};

struct test {
    struct process process;
    struct http http;
    struct resp_client client;
};

static void start(struct test *test) {
    struct process *process = &test->process;
    process_start_structd(process, "build/slabs/structd",
                          ARGUMENTS("--resp-listen", process->ports[1].address, "--max-memory=32MB",
                                    "--max-buffered=2MB", "--max-connections=10", "--threads=1",
                                    "--fsync=everysec"));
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

// False if memory is full.
static bool run_on_items(struct test *test, const char *action, size_t first, size_t len) {
    struct arena arena = {0};
    struct slice script = arena_printf(
        &arena, "local value = ('x'):rep(ARGV[2]) for id = ARGV[1], ARGV[1] + %d do %s end",
        ITEMS_AT_ONCE - 1, action);
    struct reply_item reply =
        reply_peek(resp_client_run(&test->client, SLICE_LIST(SLICE("EVAL"), script, SLICE("0"),
                                                             arena_integer(&arena, (int64_t)first),
                                                             arena_integer(&arena, (int64_t)len))));
    arena_free(&arena);
    if (reply.kind == REPLY_ERROR && !slice_starts_with(reply.bytes, SLICE("OOM")))
        fail_msg("%.*s", SLICE_ARGS(reply.bytes));
    return reply.kind != REPLY_ERROR;
}

static void fill_and_thin_out(void **state) {
    const struct shape *shape = *state;
    struct test test = {0};
    char thin_out[200];
    snprintf(thin_out, sizeof thin_out, "if id %% %d > 0 then %s end", KEEPS_ONE_IN, shape->remove);
    process_open(&test.process);
    start(&test);
    size_t empty = figure(&test, "resident_memory"), next = 0;
    for (const size_t *len = shape->lengths; *len; len++) {
        size_t first = next;
        for (; run_on_items(&test, shape->add, next, *len); next += ITEMS_AT_ONCE)
            assert_true(next - first < MAX_MEMORY / *len);
        assert_true(figure(&test, "memory") > MAX_MEMORY / 8 * 7);
        for (; first < next; first += ITEMS_AT_ONCE)
            assert_true(run_on_items(&test, thin_out, first, 0));
    }
    size_t enough = empty + figure(&test, "memory") / 4 * 5 + MAX_MEMORY / 2;
    for (int tries = 0; figure(&test, "resident_memory") > enough; tries++) {
        assert_true(tries < 3000);
        usleep(10000);
    }
    check_peak_and_kill(&test);
    start(&test); // replay makes the same gaps
    check_peak_and_kill(&test);
    process_close(&test.process);
}

#define SHAPE(name, add, remove, ...)                                                              \
    {                                                                                              \
        name, fill_and_thin_out, .initial_state = &(struct shape) {                                \
            "redis.call(" add ")", "redis.call(" remove ")", {                                     \
                __VA_ARGS__                                                                        \
            }                                                                                      \
        }                                                                                          \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        SHAPE("short strings", "'set', id, value", "'del', id", 100, 120, 140, 160, 180),
        SHAPE("long strings", "'set', id, value", "'del', id", 400, 600, 850, 1200, 1700),
        SHAPE("short lists", "'rpush', id, value", "'del', id", 200, 300, 400, 600, 850),
        SHAPE("short streams", "'xadd', id, '*', 'a', value", "'del', id", 10, 100, 300, 700),
        SHAPE("one hash", "'hset', 'h', id, value", "'hdel', 'h', id", 140, 180, 220, 420, 600),
        SHAPE("one sorted set", "'zadd', 'z', id, value .. id", "'zremrangebyscore', 'z', id, id",
              140, 180, 220, 420, 600),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
