// Producers and consumers on several threads, with consumers that die at random and a server that
// is killed under them. No job may be lost, or be held by two at once.
#include <jansson.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define JOBS 300
#define PRODUCERS 2
#define CONSUMERS 4
#define PATIENCE_NS 120000000000
#define EVENTS "Accept: text/event-stream\r\n"

struct shop {
    struct process server;
    const char *add, *after_job; // the target that adds a job, around its number
    void (*live)(struct shop *shop, size_t consumer, struct random *dice);
    _Atomic bool closed;
    _Atomic int next_job, jobs_done, deaths, clashes;
    _Atomic bool done[JOBS], held[JOBS];
    _Atomic uint64_t deliveries[JOBS]; // a bit for each count that has been seen
};

struct hand {
    struct shop *shop;
    size_t index;
};

// HTTP/1.0, so that a reply ends with its connection. NULL if the server is down.
static FILE *start_request(struct shop *shop, const char *request, const char *headers) {
    int fd = port_connect(&shop->server.ports[0]);
    if (fd < 0) {
        usleep(2000);
        return NULL;
    }
    dprintf(fd, "%s HTTP/1.0\r\n%s\r\n", request, headers);
    return fdopen(fd, "r");
}

// The next JSON body or data event, or NULL.
static json_t *next_json(FILE *reply) {
    char line[2048];
    while (reply && fgets(line, sizeof line, reply))
        if (line[0] == '{' || slice_starts_with(slice_of(line), SLICE("data: {")))
            return json_loads(strchr(line, '{'), 0, NULL);
    return NULL;
}

static void hang_up(FILE *reply, bool reset) {
    if (!reply)
        return;
    if (reset)
        socket_reset_on_close(fileno(reply));
    fclose(reply);
}

// Returns whether it succeeded.
PRINTF_LIKE(3) static bool ask(struct shop *shop, const char *headers, const char *format, ...) {
    char request[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    FILE *reply = start_request(shop, request, headers);
    json_t *body = next_json(reply);
    bool succeeded = body && !json_object_get(body, "status");
    json_decref(body);
    hang_up(reply, false);
    return succeeded;
}

// The key makes a retry safe, so each job is added exactly once.
static void *produce(void *argument) {
    struct shop *shop = argument;
    for (int job; (job = shop->next_job++) < JOBS;) {
        char key[64];
        snprintf(key, sizeof key, "Idempotency-Key: %d\r\n", job);
        while (!shop->closed && !ask(shop, key, "POST %s%d%s", shop->add, job, shop->after_job))
            ;
        usleep(1000);
    }
    return NULL;
}

static void *consume(void *argument) {
    struct hand *hand = argument;
    struct random dice = {hand->index};
    while (!hand->shop->closed)
        hand->shop->live(hand->shop, hand->index, &dice);
    return NULL;
}

static bool dies(struct shop *shop, struct random *dice) {
    usleep(random_below(dice, 500));
    bool dead = random_below(dice, 6) == 0;
    shop->deaths += dead;
    return dead;
}

static int job_of(const json_t *number) {
    return json_is_string(number) ? (int)strtol(json_string_value(number), NULL, 10) : -1;
}

static void finish(struct shop *shop, int job) {
    shop->jobs_done += !atomic_exchange(&shop->done[job], true);
}

// One life of a worker. It begins by returning what its last life left in its own list.
static void live_on_list(struct shop *shop, size_t consumer, struct random *dice) {
    if (!ask(shop, "", "POST /list/doing:%zu/pop?count=9&move_to=jobs", consumer))
        return;
    char request[128];
    bool streams = consumer % 2;
    snprintf(request, sizeof request, "%s?wait=0.05&move_to=doing:%zu",
             streams ? "GET /list/jobs/pop/left" : "POST /list/jobs/pop", consumer);
    FILE *reply = start_request(shop, request, streams ? EVENTS : "");
    json_t *body = dies(shop, dice) ? NULL : next_json(reply);
    int job = job_of(streams ? json_object_get(body, "value")
                             : json_array_get(json_object_get(body, "values"), 0));
    json_decref(body);
    hang_up(reply, random_below(dice, 2));
    if (job < 0)
        return;
    shop->clashes += atomic_exchange(&shop->held[job], true);
    bool dead = dies(shop, dice);
    shop->held[job] = false;
    if (dead)
        return;
    finish(shop, job);
    ask(shop, "", "POST /list/doing:%zu/remove?value=%d", consumer, job);
}

// Two consumers hold an entry without a claim between them only if they see the same count.
static bool work_on_entry(struct shop *shop, const json_t *entry, struct random *dice) {
    int job = job_of(json_object_get(json_object_get(entry, "fields"), "job"));
    if (job < 0)
        return false;
    json_int_t count = json_integer_value(json_object_get(entry, "deliveries"));
    uint64_t bit = count < 64 ? UINT64_C(1) << count : 0;
    shop->clashes += (atomic_fetch_or(&shop->deliveries[job], bit) & bit) != 0;
    if (dies(shop, dice))
        return false;
    finish(shop, job);
    return ask(shop, "", "POST /stream/jobs/groups/g/ack?ids=%s",
               json_string_value(json_object_get(entry, "id")));
}

static void live_in_group(struct shop *shop, size_t consumer, struct random *dice) {
    char request[128];
    bool streams = consumer % 2;
    snprintf(request, sizeof request,
             "GET /stream/jobs?group=g&consumer=c%zu&limit=3&wait=0.05&claim_after=0.1", consumer);
    FILE *reply = start_request(shop, request, streams ? EVENTS : "");
    bool alive = !dies(shop, dice);
    for (json_t *body; alive && (body = next_json(reply)); json_decref(body)) {
        const json_t *entries = json_object_get(body, "entries");
        for (size_t i = 0; alive && i < (streams ? 1 : json_array_size(entries)); i++)
            alive = work_on_entry(shop, streams ? body : json_array_get(entries, i), dice);
    }
    hang_up(reply, random_below(dice, 2));
}

static void start_server(struct shop *shop) {
    process_start_structd(&shop->server, TEST_STRUCTD, ARGUMENTS("--threads", "3"));
}

static void await_jobs(struct shop *shop, int count, int64_t deadline) {
    while (shop->jobs_done < count && clock_monotonic_ns() < deadline)
        usleep(500);
}

static void run_shop(struct shop *shop, int server_kills) {
    int64_t deadline = clock_monotonic_ns() + PATIENCE_NS;
    process_open(&shop->server);
    start_server(shop);
    while (shop->live == live_in_group && !ask(shop, "", "PUT /stream/jobs/groups/g"))
        assert_true(clock_monotonic_ns() < deadline);
    pthread_t threads[CONSUMERS + PRODUCERS];
    struct hand hands[CONSUMERS];
    for (size_t i = 0; i < CONSUMERS; i++) {
        hands[i] = (struct hand){shop, i};
        threads[i] = thread_start("consumer", consume, &hands[i]);
    }
    for (size_t i = 0; i < PRODUCERS; i++)
        threads[CONSUMERS + i] = thread_start("producer", produce, shop);
    for (int kill = 1; kill <= server_kills; kill++) {
        await_jobs(shop, kill * JOBS / (server_kills + 1), deadline);
        process_stop(&shop->server, SIGKILL);
        start_server(shop);
    }
    await_jobs(shop, JOBS, deadline);
    shop->closed = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(process_stop(&shop->server, SIGTERM), 0);
    process_close(&shop->server);
    assert_int_equal(shop->jobs_done, JOBS);
    assert_int_equal(shop->clashes, 0);
    assert_true(shop->deaths > JOBS / 10);
}

static void a_queue_with_move_to_loses_and_shares_nothing(void **state) {
    for (int kills = 0; kills <= 4; kills += 4)
        run_shop(
            &(struct shop){.add = "/list/jobs/push?value=", .after_job = "", .live = live_on_list},
            kills);
}

static void a_group_loses_and_shares_nothing(void **state) {
    for (int kills = 0; kills <= 4; kills += 4)
        run_shop(&(struct shop){.add = "/stream/jobs?fields=%7B%22job%22:",
                                .after_job = "%7D",
                                .live = live_in_group},
                 kills);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_with_move_to_loses_and_shares_nothing),
        cmocka_unit_test(a_group_loses_and_shares_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
