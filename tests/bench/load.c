#include "tests/bench/load.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/notice.h"

#define READ_SIZE (64 * KIB)
#define EVENTS_AT_ONCE 64
#define PATIENCE_MS 60000
#define FILL_DEPTH 200

struct connection {
    struct resp_client client; // only its socket and buffers are used
    size_t awaited;            // replies
    int64_t sent_at;
    size_t scanned, items_left; // how far an incomplete Redis reply has been read
};

struct load {
    const struct server *server;
    struct work work;
    struct requests requests;
    bool http;
    size_t depth;
    int epoll;
    struct buffer latencies;
    size_t count;
    struct connection connections[];
};

struct load *load_open(const struct server *server, struct work work, size_t connections,
                       size_t depth) {
    struct load *load = memory_alloc_zeroed(sizeof *load + connections * sizeof(struct connection));
    *load = (struct load){server,
                          work,
                          {work.pattern},
                          pattern_is_http(work.pattern),
                          depth,
                          epoll_create1(EPOLL_CLOEXEC),
                          .count = connections};
    load->requests.random.state = strlen(work.pattern);
    for (size_t i = 0; i < connections; i++) {
        struct connection *connection = &load->connections[i];
        resp_client_connect(&connection->client,
                            load->http ? server_http_port(server) : server_resp_port(server));
        epoll_ctl(load->epoll, EPOLL_CTL_ADD, connection->client.fd,
                  &(struct epoll_event){EPOLLIN, {.ptr = connection}});
    }
    return load;
}

void load_close(struct load *load) {
    for (size_t i = 0; i < load->count; i++)
        resp_client_close(&load->connections[i].client);
    close(load->epoll);
    requests_free(&load->requests);
    buffer_free(&load->latencies);
    memory_free(load);
}

static _Noreturn void give_up(const struct load *load, struct slice reply) {
    notice_fatal("%s answered \"%.100s\" with: %.*s", server_name(load->server->kind),
                 load->work.pattern, SLICE_ARGS(slice_head(reply, 400)));
}

static const char *find(struct slice text, const char *wanted) {
    return memmem(text.data, text.len, wanted, strlen(wanted));
}

// These two return the length of the first reply, or 0 if it is incomplete.

static size_t measure_http(const struct load *load, struct slice input) {
    const char *blank_line = find(input, "\r\n\r\n");
    if (!blank_line)
        return 0;
    struct slice head = slice_head(input, (size_t)(blank_line - input.data) + strlen("\r\n\r\n"));
    const char *length = find(head, "Content-Length:");
    if (!length ||
        !slice_starts_with(head, load->work.refused ? SLICE("HTTP/1.1 4") : SLICE("HTTP/1.1 2")))
        give_up(load, input);
    size_t total = head.len + strtoull(length + strlen("Content-Length:"), NULL, 10);
    return total <= input.len ? total : 0;
}

static size_t measure_resp(const struct load *load, struct connection *connection,
                           struct slice input) {
    if (!connection->items_left)
        connection->items_left = 1;
    while (connection->items_left) {
        struct slice rest = slice_skip(input, connection->scanned);
        const char *line_end = memchr(rest.data, '\n', rest.len);
        if (!line_end)
            return 0;
        char marker = rest.data[0];
        if (marker == '-')
            give_up(load, rest);
        int64_t number = marker == '$' || marker == '*' ? strtoll(rest.data + 1, NULL, 10) : -1;
        size_t len = (size_t)(line_end + 1 - rest.data);
        if (marker == '$' && number >= 0 && (len += (size_t)number + 2) > rest.len)
            return 0;
        connection->scanned += len;
        connection->items_left += (marker == '*' && number > 0 ? (size_t)number : 0) - 1;
    }
    size_t total = connection->scanned;
    connection->scanned = 0;
    return total;
}

static void check_reply(const struct load *load, struct slice reply) {
    if (load->work.expect
            ? !find(reply, load->work.expect)
            : slice_equal(reply, SLICE("$-1\r\n")) || slice_equal(reply, SLICE("*-1\r\n")) ||
                  slice_equal(reply, SLICE("*0\r\n")))
        give_up(load, reply);
}

// Returns whether the batch is complete.
static bool receive(struct load *load, struct connection *connection) {
    struct buffer *input = &connection->client.input;
    ssize_t got = read(connection->client.fd, buffer_reserve(input, READ_SIZE), READ_SIZE);
    if (got <= 0)
        give_up(load, SLICE("a closed connection"));
    input->len += (size_t)got;
    struct slice rest = buffer_slice(input);
    while (connection->awaited) {
        size_t len = load->http ? measure_http(load, rest) : measure_resp(load, connection, rest);
        if (!len)
            break;
        check_reply(load, slice_head(rest, len));
        rest = slice_skip(rest, len);
        connection->awaited--;
    }
    buffer_consume(input, input->len - rest.len);
    return !connection->awaited;
}

// Returns false if there is no more to send.
static bool send_batch(struct load *load, struct connection *connection, uint64_t last) {
    for (size_t i = 0; i < load->depth && load->requests.made < last; i++)
        connection->awaited += requests_next(&load->requests, &connection->client.output);
    connection->sent_at = clock_monotonic_ns();
    if (!resp_client_flush(&connection->client))
        give_up(load, SLICE("a closed connection"));
    return connection->awaited;
}

static int compare_latencies(const void *a, const void *b) {
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static void note_percentiles(struct buffer *latencies, struct speed *speed) {
    int64_t *sorted = (int64_t *)latencies->data;
    size_t count = latencies->len / sizeof *sorted;
    qsort(sorted, count, sizeof *sorted, compare_latencies);
    size_t p99 = count * 99 / 100, p999 = count * 999 / 1000;
    speed->p99_us = (double)sorted[p99] / 1e3;
    speed->p999_us = (double)sorted[p999] / 1e3;
    speed->longest_us = (double)sorted[count - 1] / 1e3;
    latencies->len = 0;
}

struct speed load_run(struct load *load, double seconds, uint64_t requests) {
    uint64_t first = load->requests.made, last = requests ? first + requests : UINT64_MAX;
    int64_t cpu_before = server_cpu_ns(load->server), start = clock_monotonic_ns(), now = start;
    int64_t deadline = seconds > 0 ? start + (int64_t)(seconds * 1e9) : INT64_MAX;
    size_t active = 0;
    for (size_t i = 0; i < load->count; i++)
        active += send_batch(load, &load->connections[i], last);
    while (active) {
        struct epoll_event events[EVENTS_AT_ONCE];
        int ready = epoll_wait(load->epoll, events, EVENTS_AT_ONCE, PATIENCE_MS);
        if (ready == 0)
            give_up(load, SLICE("silence"));
        for (int i = 0; i < ready; i++) {
            struct connection *connection = events[i].data.ptr;
            if (!receive(load, connection))
                continue;
            now = clock_monotonic_ns();
            int64_t latency = now - connection->sent_at;
            buffer_append(&load->latencies, (struct slice){(const char *)&latency, sizeof latency});
            active -= now >= deadline || !send_batch(load, connection, last);
        }
    }
    double operations = (double)((load->requests.made - first) * MAX(load->work.operations, 1));
    struct speed speed = {(double)(server_cpu_ns(load->server) - cpu_before) / 1e3 / operations,
                          operations * 1e9 / (double)(now - start)};
    note_percentiles(&load->latencies, &speed);
    return speed;
}

void load_fill(const struct server *server, uint64_t count, const char *pattern) {
    struct load *load = load_open(server, (struct work){pattern, .expect = ""}, 1,
                                  pattern_is_http(pattern) ? 1 : FILL_DEPTH);
    load_run(load, 0, count);
    load_close(load);
}
