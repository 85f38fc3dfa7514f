// A job queue whose workers die, stall, fail and give jobs back at random, on a server that is
// killed under them. Every job must end acknowledged or dead-lettered, none may start before it is
// due, and none may be acknowledged by a worker that had lost it.
#include <jansson.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/random.h"
#include "base/thread.h"
#include "tests/support/process.h"
#include "tests/support/test.h"

#define JOBS 200
#define WORKERS 6
#define KILLS 3
#define MAX_DELIVERIES 4
#define CLAIM_AFTER_MS 60
#define PATIENCE_NS (120 * INT64_C(1000) * NS_PER_MS)
#define GROUP "/stream/jobs/groups/g"

struct job {
    // By delivery: when it may start at the earliest, and when it did.
    _Atomic int64_t not_before[MAX_DELIVERIES + 2], started[MAX_DELIVERIES + 2];
    _Atomic int starts[MAX_DELIVERIES + 2], acks, acked_delivery;
    int dead_letters;
};

static struct trial {
    struct process server, redis;
    bool has_upstream;
    _Atomic bool is_over;
    _Atomic int requests, lives, deaths, refused_acks;
    struct job jobs[JOBS];
} trial;

static int64_t now_ms(void) {
    return system_clock.now(&system_clock);
}

// Repeats the request, with one Idempotency-Key, until it succeeds. NULL once the trial is over.
PRINTF_LIKE(1) static json_t *ask(const char *format, ...) {
    char request[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request, sizeof request, format, arguments);
    va_end(arguments);
    for (int key = trial.requests++; !trial.is_over; usleep(2000)) {
        int fd = port_connect(&trial.server.ports[0]);
        if (fd < 0)
            continue;
        dprintf(fd, "%s HTTP/1.0\r\nIdempotency-Key: %d\r\n\r\n", request, key);
        FILE *reply = fdopen(fd, "r");
        for (char line[256]; fgets(line, sizeof line, reply) && line[0] != '\r';)
            continue;
        json_t *body = json_loadf(reply, 0, NULL);
        fclose(reply);
        if (body && !json_object_get(body, "status"))
            return body;
        json_decref(body);
    }
    return NULL;
}

// Frees the reply.
static json_int_t count_in(json_t *reply, const char *name) {
    json_int_t count = json_integer_value(json_object_get(reply, name));
    json_decref(reply);
    return count;
}

static struct job *job_of(const json_t *entry) {
    const char *number = json_string_value(json_object_get(json_object_get(entry, "fields"), "n"));
    return &trial.jobs[strtol(number, NULL, 10)];
}

static bool always_fails(const struct job *job) {
    return (job - trial.jobs) % 20 == 0;
}

static void *produce(void *unused) {
    for (int n = 0; n < JOBS; n++) {
        int delay_ms = n % 3 * 40;
        trial.jobs[n].not_before[1] = now_ms() + delay_ms;
        json_decref(ask("POST /stream/jobs?fields=%%7B%%22n%%22:%d%%7D&delay=0.%03d", n, delay_ms));
        usleep(2000);
    }
    return NULL;
}

// Returns false if the worker dies.
static bool run_job(const json_t *entry, int name, struct random *dice) {
    struct job *job = job_of(entry);
    const char *id = json_string_value(json_object_get(entry, "id"));
    int delivery =
        (int)MIN(json_integer_value(json_object_get(entry, "deliveries")), MAX_DELIVERIES + 1);
    job->started[delivery] = now_ms();
    job->starts[delivery]++;
    uint64_t fate = random_below(dice, 10);
    if (fate == 0)
        return false;
    for (int i = 0; fate <= 2 && i < 3; i++) { // a long job, with heartbeats or without
        usleep(CLAIM_AFTER_MS * 1000 / 2);
        if (fate == 2)
            json_decref(ask("POST " GROUP "/extend?consumer=%d&ids=%s", name, id));
    }
    if (fate == 3 || always_fails(job)) {
        int64_t due = now_ms() + 30;
        if (count_in(ask("POST " GROUP "/nack?consumer=%d&ids=%s&delay=0.03", name, id),
                     "released"))
            job->not_before[MIN(delivery + 1, MAX_DELIVERIES + 1)] = due;
    } else if (count_in(ask("POST " GROUP "/ack?consumer=%d&ids=%s&delete=true", name, id),
                        "acked")) {
        job->acked_delivery = delivery;
        job->acks++;
    } else {
        trial.refused_acks++;
    }
    return true;
}

static void *work(void *unused) {
    int name = trial.lives++;
    struct random dice = {(uint64_t)name};
    while (!trial.is_over) {
        json_t *reply = ask("POST " GROUP "/read?consumer=%d&limit=1&wait=0.1&claim_after=0.%03d"
                            "&max_deliveries=%d&dead_letter=dead&delete=true",
                            name, CLAIM_AFTER_MS, MAX_DELIVERIES);
        const json_t *entry = json_array_get(json_object_get(reply, "entries"), 0);
        if (entry && !run_job(entry, name, &dice)) {
            name = trial.lives++;
            trial.deaths++;
        }
        json_decref(reply);
    }
    return NULL;
}

static void start_servers(void) {
    if (trial.has_upstream)
        process_start_redis(&trial.redis, "redis-server",
                            ARGUMENTS("--appendonly", "yes", "--appendfsync", "always"));
    process_start_structd(&trial.server, TEST_STRUCTD,
                          ARGUMENTS("--threads", "3", trial.has_upstream ? "--upstream" : NULL,
                                    trial.redis.ports[0].address));
}

static int count_ended(void) {
    int ended = (int)count_in(ask("GET /stream/dead?limit=1"), "size");
    for (size_t n = 0; n < JOBS; n++)
        ended += trial.jobs[n].acks;
    return ended;
}

static void check_jobs(const json_t *dead_letters) {
    for (size_t i = 0; i < json_array_size(dead_letters); i++)
        job_of(json_array_get(dead_letters, i))->dead_letters++;
    for (const struct job *job = trial.jobs; job < trial.jobs + JOBS; job++) {
        assert_int_equal(job->acks + job->dead_letters, 1);
        assert_int_equal(job->starts[MAX_DELIVERIES + 1], 0);
        for (int delivery = 1; delivery <= MAX_DELIVERIES; delivery++) {
            assert_in_range(job->starts[delivery], 0,
                            !job->acks || delivery <= job->acked_delivery);
            if (job->starts[delivery])
                assert_in_range(job->started[delivery], job->not_before[delivery], INT64_MAX);
        }
    }
    assert_true(trial.deaths > 0 && trial.refused_acks > 0);
}

static void run_trial(bool has_upstream) {
    int64_t deadline = clock_monotonic_ns() + PATIENCE_NS;
    trial = (struct trial){.has_upstream = has_upstream};
    process_open(&trial.server);
    process_open(&trial.redis);
    start_servers();
    json_decref(ask("PUT " GROUP));
    pthread_t threads[WORKERS + 1];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = thread_start("client", i ? work : produce, NULL);
    for (int stage = 1; stage <= KILLS + 1; stage++) {
        while (count_ended() < stage * JOBS / (KILLS + 1) && clock_monotonic_ns() < deadline)
            usleep(5000);
        if (stage > KILLS)
            break;
        process_stop(&trial.server, SIGKILL);
        if (has_upstream)
            process_stop(&trial.redis, SIGKILL);
        start_servers();
    }
    json_t *dead = ask("GET /stream/dead");
    json_int_t left = count_in(ask("GET /stream/jobs"), "size");
    trial.is_over = true;
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(process_stop(&trial.server, SIGTERM), 0);
    process_close(&trial.server);
    process_close(&trial.redis);
    assert_int_equal(left, 0);
    check_jobs(json_object_get(dead, "entries"));
    json_decref(dead);
}

static void every_job_ends_once_on_the_embedded_engine(void **state) {
    run_trial(false);
}

static void every_job_ends_once_on_an_upstream(void **state) {
    run_trial(true);
}

int main(void) {
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_ends_once_on_the_embedded_engine),
        cmocka_unit_test(every_job_ends_once_on_an_upstream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
