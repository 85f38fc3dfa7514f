// Fan-out to event streams, beside Nchan, and what idle subscriptions cost.
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/notice.h"
#include "tests/bench/row.h"

#define SECONDS 3
#define PATIENCE_MS 20000
// In each message once, and nowhere else in what a subscriber gets.
#define MARK '~'
#define MESSAGE "~a message of about the length of a line of chat"
#define IDLE 10000
#define PER_CONNECTION 100
#define TURNS 5
#define TURN_SECONDS 0.4

static void raise_file_limit(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

// Only `process` is set, so close it with process_close.
static void start_nchan(struct server *server) {
    *server = (struct server){0};
    process_open(&server->process);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/nginx.conf", server->process.folder);
    FILE *file = fopen(path, "we");
    if (!file)
        notice_fatal("cannot write %s", path);
    fprintf(file,
            "load_module /usr/lib/nginx/modules/ngx_nchan_module.so;"
            "daemon off; master_process off; pid nginx.pid; events { worker_connections 12000; }"
            "http { access_log off; keepalive_requests 100000000; client_body_temp_path .;"
            "proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;"
            "server { listen %s backlog=4096; location / { nchan_pubsub; nchan_channel_id news;"
            "nchan_subscriber_first_message newest; } } }",
            server->process.ports[0].address);
    fclose(file);
    cores_move_to(SERVER_CORE);
    process_spawn(&server->process, "/usr/sbin/nginx",
                  ARGUMENTS("-e", "stderr", "-p", server->process.folder, "-c", path));
    cores_move_to(LOAD_CORE);
    if (!process_await(&server->process, &server->process.ports[0]))
        notice_fatal("nginx with Nchan did not start");
}

static int connect_to(const struct server *server) {
    int fd = port_connect(server_http_port(server));
    if (fd < 0)
        notice_fatal("cannot open another connection");
    return fd;
}

static int subscribe(const struct server *server, const char *target) {
    int fd = connect_to(server);
    char head[16];
    dprintf(fd, "GET %s HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n", target);
    if (recv(fd, head, sizeof head, MSG_WAITALL) <= 0 || memcmp(head, "HTTP/1.1 200", 12) != 0)
        notice_fatal("GET %.60s was refused", target);
    return fd;
}

static void publish(int fd, const char *target, const char *body) {
    dprintf(fd, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%s", target,
            strlen(body), body);
}

// Each publisher sends its next message when the last is answered. Returns the server's CPU for
// each delivery, in microseconds, once every subscriber has had every message.
static double time_deliveries(const struct server *server, const struct row *row,
                              const char *body) {
    const char *target = row->work.pattern;
    size_t publishers = row->connections, count = publishers + row->items;
    int epoll = epoll_create1(EPOLL_CLOEXEC), *fds = memory_alloc(count * sizeof *fds);
    for (size_t i = count; i--;) {
        fds[i] = i < publishers ? connect_to(server) : subscribe(server, target);
        epoll_ctl(epoll, EPOLL_CTL_ADD, fds[i], &(struct epoll_event){EPOLLIN, {.u64 = i}});
    }
    int64_t cpu_before = server_cpu_ns(server);
    int64_t end = clock_monotonic_ns() + SECONDS * (1000 * NS_PER_MS);
    uint64_t published = 0, answered = 0, delivered = 0;
    for (; published < publishers; published++)
        publish(fds[published], target, body);
    while (answered < published || delivered < published * row->items) {
        static char bytes[256 * KIB];
        struct epoll_event events[64];
        int ready = epoll_wait(epoll, events, COUNT_OF(events), PATIENCE_MS);
        if (ready <= 0)
            notice_fatal("%zu deliveries are missing",
                         (size_t)(published * row->items - delivered));
        for (int i = 0; i < ready; i++) {
            size_t index = events[i].data.u64;
            ssize_t got = recv(fds[index], bytes, sizeof bytes, 0);
            if (got <= 0)
                notice_fatal("the server closed a connection");
            for (char *at = bytes; (at = memchr(at, MARK, (size_t)(bytes + got - at))); at++)
                delivered++;
            if (index >= publishers || !memmem(bytes, (size_t)got, "HTTP/1.1 20", 11))
                continue;
            answered++;
            if (clock_monotonic_ns() < end) {
                publish(fds[index], target, body);
                published++;
            }
        }
    }
    double cost = (double)(server_cpu_ns(server) - cpu_before) / 1e3 / (double)delivered;
    for (size_t i = 0; i < count; i++)
        close(fds[i]);
    close(epoll);
    memory_free(fds);
    return cost;
}

static void measure_fan_out(const struct row *row) {
    struct server server;
    raise_file_limit();
    row_start_server(row, STRUCTD, &server);
    double ours = time_deliveries(&server, row, row->work.expect);
    server_close(&server);
    start_nchan(&server);
    double theirs = time_deliveries(&server, row, MESSAGE);
    process_close(&server.process);
    report(row, &(struct result){"Nchan", "us", ours, theirs, "server CPU for each delivery"});
}

// Opens IDLE subscriptions. In `pattern`, a %zu becomes the number of each.
static void subscribe_to_many(const struct server *server, const char *pattern,
                              size_t per_connection, size_t first, int *fds) {
    for (size_t i = 0; i < IDLE / PER_CONNECTION; i++) {
        struct buffer target = {0};
        buffer_printf(&target, "/events?");
        for (size_t j = 0; j < per_connection; j++) {
            buffer_printf(&target, "&name%zu=", j);
            buffer_printf(&target, pattern, first++);
        }
        fds[i] = subscribe(server, target.data);
        buffer_free(&target);
    }
}

static void close_all(const int *fds) {
    for (size_t i = 0; i < IDLE / PER_CONNECTION; i++)
        close(fds[i]);
}

// The growth for connections with 100 subscriptions, less that for as many with one.
static void measure_idle_memory(const struct row *row) {
    struct server server;
    int fds[3][IDLE / PER_CONNECTION];
    size_t resident[COUNT_OF(fds)];
    row_start_server(row, STRUCTD, &server);
    for (size_t i = 0; i < COUNT_OF(fds); i++) {
        subscribe_to_many(&server, row->work.pattern, i == 2 ? PER_CONNECTION : 1, i * IDLE,
                          fds[i]);
        resident[i] = server_resident_bytes(&server);
    }
    double grown = (double)(resident[2] - resident[1]) - (double)(resident[1] - resident[0]);
    report(row, &(struct result){"budget", "B", grown / (IDLE - (double)IDLE / PER_CONNECTION), KIB,
                                 "resident"});
    server_close(&server);
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        close_all(fds[i]);
}

// The least cost of a few turns on each of two servers, of which one has the subscriptions.
static void measure_writes(const struct row *row) {
    struct server servers[2];
    struct load *loads[COUNT_OF(servers)];
    double costs[] = {1e9, 1e9};
    int fds[IDLE / PER_CONNECTION];
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        row_start_server(row, STRUCTD, &servers[i]);
        loads[i] = load_open(&servers[i], row->work, 64, 1);
    }
    subscribe_to_many(&servers[0], row->peer_work.pattern, PER_CONNECTION, 0, fds);
    for (size_t turn = 0; turn < TURNS * COUNT_OF(servers); turn++) {
        double cost = load_run(loads[turn % 2], TURN_SECONDS, 0).cpu_us;
        costs[turn % 2] = MIN(costs[turn % 2], cost);
    }
    report(row, &(struct result){"no idle", "us", costs[0], costs[1], "server CPU"});
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        load_close(loads[i]);
        server_close(&servers[i]);
    }
    close_all(fds);
}

#define TO_CHANNEL                                                                                 \
    { "/channel/news", "{\"value\":\"" MESSAGE "\"}" }
#define TO_STREAM                                                                                  \
    { "/stream/news", "{\"fields\":{\"text\":\"" MESSAGE "\"}}" }
#define WRITES                                                                                     \
    { "PUT /string/key:<r100000>?value=v" }

// For fan-out, `work` is the target and the body, `connections` publish, and `items` subscribe.
// clang-format off
static const struct row subscriptions[] = {
    {"channel, 16 publishers to 2,000", measure_fan_out, 6, .work = TO_CHANNEL, .connections = 16, .items = 2000},
    {"stream, 16 publishers to 2,000", measure_fan_out, 6, .work = TO_STREAM, .connections = 16, .items = 2000},
    {"channel, one publisher to 5,000", measure_fan_out, 1.5, .work = TO_CHANNEL, .connections = 1, .items = 5000},
    {"stream, one publisher to 5,000", measure_fan_out, 1.5, .work = TO_STREAM, .connections = 1, .items = 5000},
    {"memory of a further live read", measure_idle_memory, 1, .work = {"/hash/user:%zu"}},
    {"memory of a further stream follower", measure_idle_memory, 1, .work = {"/stream/room:%zu"}},
    {"memory of a further channel", measure_idle_memory, 1, .work = {"/channel/room:%zu"}},
    {"memory of a further watcher", measure_idle_memory, 1, .work = {"/watch?match=user:%zu:*"}},
    {"PUT, beside 10,000 watchers", measure_writes, 1 / 1.15, .work = WRITES, .peer_work = {"/watch?match=key:%zu:*"}},
    {"PUT, beside 10,000 live reads", measure_writes, 1 / 1.15, .work = WRITES, .peer_work = {"/hash/user:%zu"}},
};
// clang-format on

REGISTER_ROWS(subscriptions);
