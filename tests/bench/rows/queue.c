// A job's whole life, synced: it is appended, taken, and acknowledged and deleted. The peer is
// BullMQ on Redis, which needs Node and `npm ci`. Only the servers' CPU counts.
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/notice.h"
#include "base/thread.h"
#include "tests/bench/row.h"

#define CLIENTS 32 // producers, and as many workers
#define PEER_JOBS 12000
#define JOB "{\"fields\":{\"to\":\"ana@example.com\"}}"

struct job_load {
    struct server server;
    size_t batch, total;
    _Atomic size_t added, acked;
};

// Leaves the response, with a NUL after it, in `text`.
static void post(int fd, const char *path, const char *body, struct buffer *text) {
    buffer_reset(text);
    buffer_printf(text, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%s",
                  path, strlen(body), body);
    if (send(fd, text->data, text->len, MSG_NOSIGNAL) != (ssize_t)text->len)
        notice_fatal("cannot send to %s", path);
    buffer_reset(text);
    do { // a body is one line of JSON
        ssize_t got = recv(fd, buffer_reserve(text, 16 * KIB + 1), 16 * KIB, 0);
        if (got <= 0)
            notice_fatal("no reply from %s", path);
        text->len += (size_t)got;
    } while (text->len < 2 || memcmp(text->data + text->len - 2, "}\n", 2) != 0);
    text->data[text->len] = '\0';
    if (!slice_starts_with(buffer_slice(text), SLICE("HTTP/1.1 200")))
        notice_fatal("%s answered %s", path, text->data);
}

static void *produce(void *argument) {
    struct job_load *jobs = argument;
    int fd = port_connect(server_http_port(&jobs->server));
    struct buffer batch = {0}, text = {0};
    for (size_t i = 0; i < jobs->batch; i++)
        buffer_printf(&batch, "%s{\"method\":\"POST\",\"path\":\"/stream/jobs\",\"body\":" JOB "}",
                      i ? "," : "{\"requests\":[");
    buffer_printf(&batch, "]}");
    while (atomic_fetch_add(&jobs->added, jobs->batch) < jobs->total) {
        if (jobs->batch == 1)
            post(fd, "/stream/jobs", JOB, &text);
        else
            post(fd, "/batch", batch.data, &text);
    }
    buffer_free(&batch);
    buffer_free(&text);
    close(fd);
    return NULL;
}

static void *work(void *argument) {
    static const char id[] = "{\"id\":", acked[] = "\"acked\":";
    struct job_load *jobs = argument;
    int fd = port_connect(server_http_port(&jobs->server));
    struct buffer body = {0}, text = {0};
    while (jobs->acked < jobs->total) {
        buffer_reset(&body);
        buffer_printf(&body,
                      "{\"consumer\":\"w%d\",\"limit\":%zu,\"wait\":0.2,\"claim_after\":30,"
                      "\"delete\":true,\"ack\":[",
                      fd, jobs->batch);
        const char *separator = "";
        for (const char *at = text.data; at && (at = strstr(at, id)); separator = ",") {
            at += strlen(id);
            buffer_printf(&body, "%s%.*s", separator, (int)strcspn(at, ","), at);
        }
        buffer_printf(&body, "]}");
        post(fd, "/stream/jobs/groups/g/read", body.data, &text);
        jobs->acked += strtoull(strstr(text.data, acked) + strlen(acked), NULL, 10);
    }
    buffer_free(&body);
    buffer_free(&text);
    close(fd);
    return NULL;
}

struct cost {
    int64_t cpu_ns, elapsed_ns;
};

static struct cost cost_so_far(const struct server *server) {
    return (struct cost){server_cpu_ns(server), clock_monotonic_ns()};
}

static struct speed speed_since(struct cost start, const struct server *server, size_t jobs) {
    struct cost end = cost_so_far(server);
    return (struct speed){(double)(end.cpu_ns - start.cpu_ns) / 1e3 / (double)jobs,
                          (double)jobs * 1e9 / (double)(end.elapsed_ns - start.elapsed_ns)};
}

static struct speed run_structd(const struct row *row) {
    struct job_load jobs = {.batch = row->work.operations, .total = row->items};
    row_start_server(row, STRUCTD, &jobs.server);
    load_fill(&jobs.server, 1, "PUT /stream/jobs/groups/g");
    struct cost start = cost_so_far(&jobs.server);
    pthread_t threads[2 * CLIENTS];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = thread_start("client", i < CLIENTS ? work : produce, &jobs);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    struct speed speed = speed_since(start, &jobs.server, jobs.total);
    server_close(&jobs.server);
    return speed;
}

static struct speed run_bullmq(const struct row *row) {
    struct server server;
    row_start_server(row, REDIS, &server);
    char command[128], line[64];
    snprintf(command, sizeof command, "node tests/bench/bullmq.js %d %d %d %zu",
             server_resp_port(&server)->number, CLIENTS, PEER_JOBS, row->work.operations);
    FILE *node = popen(command, "re");
    if (!node || !fgets(line, sizeof line, node))
        notice_fatal("BullMQ did not start: it needs Node and `npm ci`");
    struct cost start = cost_so_far(&server);
    if (!fgets(line, sizeof line, node))
        notice_fatal("BullMQ did not finish");
    struct speed speed = speed_since(start, &server, PEER_JOBS);
    pclose(node);
    server_close(&server);
    return speed;
}

static void compare_job_life(const struct row *row) {
    struct speed ours = run_structd(row), theirs = run_bullmq(row);
    struct result result = {"BullMQ", "us", ours.cpu_us, theirs.cpu_us};
    snprintf(result.remark, sizeof result.remark, "%.0f, %.0f jobs/s", ours.per_second,
             theirs.per_second);
    report(row, &result);
}

// clang-format off
#define GROUP "PUT /stream/jobs/groups/g"
#define DELAYED {{1, GROUP}, {10000, "XDELAY jobs 1<r1000000:6>0 * n <i>"}}
#define PENDING {{1, GROUP}, {10000, "XADD jobs * n <i>\nXCONSUME jobs g busy 1"}}
#define FLAT(name, data, pattern) {name, compare_growth, 1 / 2.0, data, {pattern, ""}, .seconds = 1}
#define TAKE "XADD jobs * n <i>\nXCONSUME jobs g w 1 CLAIM 3600000"
#define RESP_GROUP {1, "XGROUP CREATE jobs g 0 MKSTREAM"}
#define HELD {RESP_GROUP, {100000, "XADD jobs 1-<i> n <i>\nXREADGROUP GROUP g w STREAMS jobs >"}}
// Each of the queue's commands, beside what does the same in Redis.
#define BESIDE(name, data, ours, theirs) \
    {name, compare_speed, 1, data, {ours, ""}, REDIS, {theirs, ""}, .connections = 1, .seconds = 1, .redis_only = true}
#define ONE_GROUP {RESP_GROUP}
#define TWO_GROUPS {RESP_GROUP, {1, "XGROUP CREATE jobs h 0"}}
#define ADD "XADD jobs 1-<i> n <i>\n"
#define OUR_LIFE(group) "XCONSUME jobs " group " w 1\nXFINISH jobs " group " CONSUMER w DELETE 1-<i>"
#define THEIR_LIFE(group) "XREADGROUP GROUP " group " w COUNT 1 STREAMS jobs >\nXACKDEL jobs " group " ACKED IDS 1 1-<i>"
#define HUNDRED_IDS "<*100> 1-<r100000><*>"
// The same over HTTP, beside the nearest plain request.
#define OVER_HTTP(name, data, ours, plain) {name, compare_speed, 0.5, data, {ours, ""}, STRUCTD, {plain, ""}, .seconds = 1}
#define TO_GROUP(action, ids) "POST /stream/jobs/groups/g/" action " {\"consumer\":\"w\",\"ids\":[" ids "]}"
#define ID "\"1-<r100000>\""
#define VALUE {{1, "SET n 0"}}

static const struct row queue[] = {
    {"a job's life, one a request", compare_job_life, 2, .work.operations = 1, .durable = true,
     .items = 50000},
    {"a job's life, 100 a request", compare_job_life, 8, .work.operations = 100, .durable = true,
     .items = 500000},
    FLAT("append and take beside 1M delayed", DELAYED, TAKE),
    FLAT("append and take beside 1M pending", PENDING, TAKE),
    FLAT("delay a job beside 1M delayed", DELAYED, "XDELAY jobs 1<r1000000:6>0 * n <i>"),
    BESIDE("XDELAY", ONE_GROUP, "XDELAY jobs 1<r1000000:6>0 * n <i>", "XADD jobs * n <i>\nZADD due <r1000000> <i>"),
    BESIDE("XEXTEND", HELD, "XEXTEND jobs g w 1-<r100000>", "XCLAIM jobs g w 0 1-<r100000> JUSTID"),
    BESIDE("XEXTEND of 100", HELD, "XEXTEND jobs g w" HUNDRED_IDS, "XCLAIM jobs g w 0" HUNDRED_IDS " JUSTID"),
    BESIDE("XRETRY and take again", HELD, "XRETRY jobs g w 0 1-<r100000>\nXCONSUME jobs g w 1",
           "XNACK jobs g FAIL IDS 1 1-<r100000>\nXREADGROUP GROUP g w COUNT 1 CLAIM 3600000 STREAMS jobs >"),
    BESIDE("append, take, finish and delete", ONE_GROUP, ADD OUR_LIFE("g"), ADD THEIR_LIFE("g")),
    BESIDE("the same with two groups", TWO_GROUPS, ADD OUR_LIFE("g") "\n" OUR_LIFE("h"), ADD THEIR_LIFE("g") "\n" THEIR_LIFE("h")),
    OVER_HTTP("POST with a delay, beside none", ONE_GROUP, "POST /stream/jobs {\"fields\":{\"n\":<i>},\"delay\":1<r1000000>}",
              "POST /stream/jobs {\"fields\":{\"n\":<i>}}"),
    OVER_HTTP("extend, beside a GET", HELD, TO_GROUP("extend", ID), "GET /stream/jobs/entries/1-<r100000>"),
};
// clang-format on

REGISTER_ROWS(queue);
