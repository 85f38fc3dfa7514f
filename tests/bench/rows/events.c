// What open event streams cost. These rows have no peer: each compares with a budget, or with the
// same server without the streams.
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/notice.h"
#include "tests/bench/row.h"

#define STREAMS 10000
#define BUDGET_PER_STREAM (20 * KIB)
#define WAKE_UPS 2000
#define FAN_OUTS 7
#define TURNS 5
#define TURN_SECONDS 0.4

// Reads until the text has come. Everything awaited here arrives in one piece.
static void await_text(int fd, const char *text) {
    char bytes[1024];
    for (ssize_t got; (got = recv(fd, bytes, sizeof bytes, 0)) > 0;)
        if (memmem(bytes, (size_t)got, text, strlen(text)))
            return;
    notice_fatal("a connection ended before '%s'", text);
}

static int open_stream(const struct server *server, struct slice target) {
    int fd = port_connect(server_http_port(server));
    if (fd < 0)
        notice_fatal("cannot open another connection");
    dprintf(fd, "GET %.*s HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n",
            SLICE_ARGS(target));
    await_text(fd, ": connected");
    return fd;
}

// A server with many streams open.
struct crowd {
    struct server server;
    int fds[STREAMS];
    size_t count;
    double bytes_each;
};

// `pattern` is the target, in which a %zu becomes the stream's number.
static struct crowd *crowd_open(const struct row *row, size_t count, const char *pattern) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) || files.rlim_max < STREAMS + 1000)
        notice_fatal("this row needs a limit of more than %d open files", STREAMS);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    struct crowd *crowd = memory_alloc(sizeof *crowd);
    row_start_server(row, STRUCTD, &crowd->server);
    size_t before = server_resident_bytes(&crowd->server);
    for (crowd->count = 0; crowd->count < count; crowd->count++) {
        char target[64];
        snprintf(target, sizeof target, pattern, crowd->count);
        crowd->fds[crowd->count] = open_stream(&crowd->server, slice_of(target));
    }
    crowd->bytes_each = (double)(server_resident_bytes(&crowd->server) - before) / STREAMS;
    return crowd;
}

static void crowd_close(struct crowd *crowd) {
    server_close(&crowd->server);
    for (size_t i = 0; i < crowd->count; i++)
        close(crowd->fds[i]);
    memory_free(crowd);
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return values[count / 2];
}

// The median microseconds from sending a write until the last of the streams has its event.
static double time_delivery(const struct server *server, const char *target, const int *fds,
                            size_t count, size_t repeats) {
    double times[WAKE_UPS];
    int writer = port_connect(server_http_port(server));
    for (size_t i = 0; i < repeats; i++) {
        int64_t start = clock_monotonic_ns();
        dprintf(writer, "POST %s HTTP/1.1\r\nHost: localhost\r\n\r\n", target);
        for (size_t reader = 0; reader < count; reader++)
            await_text(fds[reader], "data: {");
        times[i] = (double)(clock_monotonic_ns() - start) / 1e3;
        await_text(writer, "}\n");
    }
    close(writer);
    return median(times, repeats);
}

static void measure_idle_memory(const struct row *row) {
    struct crowd *crowd = crowd_open(row, STREAMS, row->work.pattern);
    report(row, &(struct result){"budget", "B", crowd->bytes_each, BUDGET_PER_STREAM,
                                 "resident, without the kernel's socket"});
    crowd_close(crowd);
}

// The waiter takes the place of one of the idle streams, to be among as many as can be.
static double time_wake_up(const struct row *row, size_t idle) {
    struct crowd *crowd = crowd_open(row, idle, "/stream/idle:%zu");
    if (idle)
        shutdown(crowd->fds[0], SHUT_RDWR);
    usleep(100000);
    int waiter = open_stream(&crowd->server, SLICE("/list/jobs/pop/left?count=all"));
    double time = time_delivery(&crowd->server, "/list/jobs/push?value=j", &waiter, 1, WAKE_UPS);
    close(waiter);
    crowd_close(crowd);
    return time;
}

static void measure_wake_up(const struct row *row) {
    report(row, &(struct result){"no idle", "us", time_wake_up(row, STREAMS), time_wake_up(row, 0),
                                 "median, elapsed"});
}

static void measure_requests(const struct row *row) {
    struct crowd *crowds[] = {crowd_open(row, STREAMS, "/stream/idle:%zu"), crowd_open(row, 0, "")};
    struct load *loads[COUNT_OF(crowds)];
    double costs[COUNT_OF(crowds)][TURNS];
    for (size_t i = 0; i < COUNT_OF(crowds); i++)
        loads[i] = load_open(&crowds[i]->server, row->work, 64, 1);
    for (size_t turn = 0; turn < TURNS; turn++)
        for (size_t i = 0; i < COUNT_OF(crowds); i++)
            costs[i][turn] = load_run(loads[i], TURN_SECONDS, 0).cpu_us;
    report(row, &(struct result){"no idle", "us", median(costs[0], TURNS), median(costs[1], TURNS),
                                 "server CPU"});
    for (size_t i = 0; i < COUNT_OF(crowds); i++) {
        load_close(loads[i]);
        crowd_close(crowds[i]);
    }
}

// Against the same number of deliveries to one stream, each after the last.
static void measure_fan_out(const struct row *row) {
    double times[2];
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        struct crowd *crowd = crowd_open(row, i ? 1 : STREAMS, row->work.pattern);
        times[i] = time_delivery(&crowd->server, row->peer_work.pattern, crowd->fds, crowd->count,
                                 i ? WAKE_UPS : FAN_OUTS);
        crowd_close(crowd);
    }
    report(row, &(struct result){"singly", "ms", times[0] / 1e3, times[1] * STREAMS / 1e3,
                                 "median, until the last has it"});
}

// clang-format off
static const struct row events[] = {
    {"memory of 10,000 idle stream readers", measure_idle_memory, 1, .work = {"/stream/s:%zu"}},
    {"memory of 10,000 idle list waiters", measure_idle_memory, 1,
     .work = {"/list/q:%zu/pop/left"}},
    {"memory of 10,000 idle subscribers", measure_idle_memory, 1, .work = {"/channel/c:%zu"}},
    {"push to event, beside 10,000 idle streams", measure_wake_up, 1 / 4.0},
    {"GET, beside 10,000 idle streams", measure_requests, 1 / 1.1,
     {{1000, "SET key:<i> value:<i>"}}, {"GET /string/key:<r1000>"}},
    {"fan-out of a message to 10,000", measure_fan_out, 1,
     .work = {"/channel/news"}, .peer_work = {"/channel/news?value=hello"}},
    {"fan-out of a stream entry to 10,000", measure_fan_out, 1,
     .work = {"/stream/log"}, .peer_work = {"/redis/xadd/log/*/text/hello"}},
};
// clang-format on

REGISTER_ROWS(events);
