// Linked into a program of tests/http/, this runs its tests against an upstream: the Redis 8 in
// REDIS8_SERVER, or else Debian's Redis 7.0. The exceptions are in skipped*.txt, with their
// reasons.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "tests/support/http.h"
#include "tests/support/resp_client.h"

#define PASSWORD "open-sesame"

static struct process redis;
static struct resp_client admin;
static _Atomic int64_t *clock_of_redis;

static void set_time(int64_t now) {
    *clock_of_redis = now;
}

static const char *empty(void) {
    static char url[64];
    struct reply_reader reply = resp_client_run(&admin, SLICE_LIST(SLICE("FLUSHALL")));
    assert_int_equal(reply_peek(reply).kind, REPLY_STATUS);
    snprintf(url, sizeof url, "redis://:" PASSWORD "@%s/1", redis.ports[0].address);
    return url;
}

static void start_redis(const char *program) {
    char clock_path[PATH_MAX], shim_path[PATH_MAX];
    process_open(&redis);
    snprintf(clock_path, sizeof clock_path, "%s/clock", redis.folder);
    int file = open(clock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (ftruncate(file, sizeof *clock_of_redis) || !realpath("build/clock_shim.so", shim_path))
        notice_fatal("cannot share the clock: %s", strerror(errno));
    clock_of_redis = mmap(NULL, sizeof *clock_of_redis, PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    set_time(TEST_CLOCK_START);
    setenv("TEST_CLOCK_FILE", clock_path, true);
    setenv("LD_PRELOAD", shim_path, true);
    process_start_redis(&redis, program, ARGUMENTS("--requirepass", PASSWORD));
    unsetenv("LD_PRELOAD");
    resp_client_connect(&admin, &redis.ports[0]);
    resp_client_run(&admin, SLICE_LIST(SLICE("AUTH"), SLICE(PASSWORD)));
}

static bool is_listed(const char *path, const char *test) {
    struct buffer list = {0};
    struct failure failure;
    if (!file_read(path, &list, &failure))
        notice_fatal("%s", failure.message);
    bool found = false;
    for (struct slice rest = buffer_slice(&list); rest.len && !found;) {
        struct slice line = slice_split(&rest, '\n');
        found = slice_is(line, test) || slice_is(line, program_invocation_short_name);
    }
    buffer_free(&list);
    return found;
}

static void skipped(void **state) {
    skip();
}

// NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these their names.
__typeof__(_cmocka_run_group_tests) __real__cmocka_run_group_tests, __wrap__cmocka_run_group_tests;

int __wrap__cmocka_run_group_tests(const char *group, const struct CMUnitTest *const tests,
                                   const size_t count, CMFixtureFunction setup,
                                   CMFixtureFunction teardown) {
    const char *redis8 = getenv("REDIS8_SERVER") ?: "";
    struct CMUnitTest *chosen = calloc(count, sizeof *chosen);
    for (size_t i = 0; i < count; i++) {
        bool is_exception =
            is_listed("tests/upstream/skipped.txt", tests[i].name) ||
            (!*redis8 && is_listed("tests/upstream/skipped_on_redis_7.txt", tests[i].name));
        chosen[i] = is_exception ? (struct CMUnitTest){tests[i].name, skipped} : tests[i];
    }

    signal(SIGPIPE, SIG_IGN);
    start_redis(*redis8 ? redis8 : "redis-server");
    static const struct http_upstream upstream = {empty, set_time};
    http_upstream = &upstream;
    int failed = __real__cmocka_run_group_tests(group, chosen, count, setup, teardown);
    resp_client_close(&admin);
    process_close(&redis);
    free(chosen);
    return failed;
}
// NOLINTEND(bugprone-reserved-identifier)
