// soak PROGRAM SECONDS [level]
//
// Runs a server with too little memory under every kind of traffic, with snapshots and clients
// that hang up at any moment. It fails on a 5xx or a RESP error, on anything left behind, or on an
// unclean exit, which is how a sanitizer reports. In the last third, one more client asks for far
// too much. With `level`, resident memory must level off before that, and the server is killed as
// soon as it passes its stated peak, as it would be in a container of that size.
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/notice.h"
#include "base/thread.h"
#include "tests/bench/request.h"
#include "tests/support/resp_client.h"

#define MAX_MEMORY "16MB"
#define CLIENTS 6
#define GREEDY_CONNECTIONS 40
#define REQUESTS_PER_CONNECTION 100
#define HANGS_UP_ONE_IN 4
#define SAMPLE_US 250000
#define SAMPLES_PER_SNAPSHOT 12
#define CAP_CHECK_US 1000
#define PARTS 4
#define MOST_GROWTH 1.1

// clang-format off
static const char *const http_patterns[] = {
    "PUT /string/s<r200000> {\"value\":\"<*40>text <r1000><*>\"}",
    "PUT /string/t<r200000> {\"value\":\"<r1000000>\",\"ttl\":0.<r9>1}",
    "PUT /string/big<r200> {\"value\":\"<*1000>some text <*>\"}",
    "GET /string/s<r200000>",
    "DELETE /key/s<r200000>",
    "PATCH /hash/h<r20000> {\"fields\":{<*5>\"f<n>\":\"<r1000>\",<*>\"name\":\"x\"}}",
    "PUT /hash/h<r20000>/brief {\"value\":1,\"field_ttl\":0.2}",
    "POST /list/l<r40>/push {\"values\":[<*20>\"<r100000>\",<*>1],\"max_len\":2000}",
    "POST /list/l<r40>/pop {\"count\":5}",
    "POST /list/q<r3>/push {\"value\":1}",
    "POST /list/q<r3>/pop {\"wait\":0.002}",
    "POST /set/e<r100>/add {\"members\":[<*10>\"m<r1000>\",<*>1]}",
    "POST /set/e<r100>/union {\"with\":[\"e<r100>\"],\"store\":\"u<r100>\"}",
    "POST /zset/z<r40>/incr {\"member\":\"m<r500>\",\"by\":<r100>}",
    "GET /zset/z<r40>?order=desc&limit=20",
    "POST /stream/x<r40> {\"fields\":{\"n\":\"<i>\"},\"max_len\":500}",
    "PUT /json/j<r20000> {\"id\":<i>,\"tags\":[\"a\",\"<r100>\"]}",
    "PUT /bitmap/b<r40>/<r100000000> {\"bit\":1}",
    "POST /hll/c<r40>/add {\"members\":[<*10><r1000000>,<*>1]}",
    "PUT /geo/g<r40>/m<r500> {\"lon\":<r90>,\"lat\":<r80>}",
    "PUT /vector/v<r20>/m<r300> {\"vector\":[<*7><r100>,<*>1]}",
    "POST /channel/news {\"value\":\"<i>\"}",
    "POST /batch {\"atomic\":true,\"requests\":[{\"method\":\"POST\",\"path\":\"/string/n<r100>/incr\"},{\"path\":\"/hash/h<r20000>\"}]}",
    "GET /keys?match=s1*&limit=10",
};

static const char *const resp_patterns[] = {
    "SET r<r200000> <*10>text<r1000><*> PX 1<r2000>",
    "MGET <*5>s<r200000> <*>",
    "MULTI\nINCR n<r100>\nSADD i<r40> <*10><r2000> <*>\nEXEC",
    "ZADD z<r40> <*10><r1000> m<r500> <*>",
    "LPUSH q<r3> 1\nBLPOP q<r3> 0.002",
    "WATCH n<r100>",
    "EVAL 'return redis.call(\"incr\",KEYS[1])' 1 n<r100>",
    "SUBSCRIBE news\nUNSUBSCRIBE",
};

// Each of these would take hundreds of megabytes if nothing stopped it.
#define MEGABYTE "<*100000>ten-bytes.<*>"
static const char *const greedy_patterns[] = {
    "JSON.SET greedy:d $ '{\"a\":[<*600>0,<*>0]}'\nJSON.SET greedy:d $.a[*] '\"" MEGABYTE "\"'",
    "HSET greedy:h f " MEGABYTE "\nHGETEX greedy:h FIELDS 3000 <*3000>f <*>",
    "SETBIT greedy:b 4294967295 1\nMGET greedy:b\nGETDEL greedy:b\nBITOP NOT greedy:n greedy:b",
    "HSET greedy:h f " MEGABYTE "\nEVAL 'for i=1,1000 do redis.call(\"copy\",\"greedy:h\",i) end' 0",
    "SET greedy:s " MEGABYTE "\nMULTI\n<*300>COPY greedy:s greedy:<n>\n<*>EXEC",
    "SET greedy:s " MEGABYTE "\n<*100>MGET greedy:s greedy:s\n<*>PING",
    "<*500>SUBSCRIBE <n:4000>\n<*>PING",
    "POST /redis/pipeline [[\"setbit\",\"greedy:b\",4294967295,1],[\"get\",\"greedy:b\"]]",
    "PUT /json/greedy:j [<*1000000>{},<*>0]",
};

// What a client that hangs up asks for last.
static const char *const http_last_words[] = {
    "GET /watch HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n",
    "GET /channel/news HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n",
    "GET /stream/x1 HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n",
    "POST /list/never/pop?wait=60 HTTP/1.1\r\nHost: localhost\r\n\r\n",
    "PUT /string/half HTTP/1.1\r\nHost: localhost\r\nContent-Length: 100\r\n\r\n{",
};

static const char *const resp_last_words[] = {
    "BLPOP never 0\r\n", "PSUBSCRIBE *\r\n", "MULTI\r\nINCR n1\r\n", "*2\r\n$3\r\nGET\r\n$9\r\nha",
};
// clang-format on

#define ANY_OF(array, random) (array)[random_below(random, COUNT_OF(array))]
#define LAST_REQUEST(line) line " HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n"

static struct process server;
static _Atomic bool stopping, finished;
static pthread_mutex_t server_lock = PTHREAD_MUTEX_INITIALIZER; // held to measure or to end it
static _Atomic uint64_t connections, hang_ups;

static void require(bool holds, const char *what) {
    if (holds)
        return;
    int error = errno;
    pthread_mutex_lock(&server_lock);
    int status = server.pid ? process_stop(&server, SIGTERM) : -1;
    struct buffer output = {0};
    process_output(&server, &output);
    process_close(&server);
    fprintf(stderr, "%.*s", SLICE_ARGS(buffer_slice(&output)));
    notice_fatal("%s (last error: %s; the server's exit status: %d)", what, strerror(error),
                 status);
}

// Sends the bytes, and reads until the server hangs up or has been silent for that long.
static void converse(const struct port *port, struct slice bytes, struct timeval patience,
                     struct buffer *replies) {
    int fd = port_connect(port);
    require(fd >= 0, "the server does not accept connections");
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    socket_reset_on_close(fd);
    require(send(fd, bytes.data, bytes.len, MSG_NOSIGNAL) == (ssize_t)bytes.len, "a send failed");
    replies->len = 0;
    ssize_t got;
    while (replies->len < 4 * MIB && (got = recv(fd, buffer_reserve(replies, MIB), MIB, 0)) > 0)
        replies->len += (size_t)got;
    require(!patience.tv_sec || got == 0, "a client was not answered to the end");
    *buffer_reserve(replies, 1) = '\0';
    close(fd);
}

static void *be_a_client(void *seed) {
    struct requests requests = {.random = {*(uint64_t *)seed}};
    struct random *random = &requests.random;
    struct buffer out = {0}, replies = {0};
    for (; !stopping; connections++) {
        bool http = random_below(random, 3), hangs_up = !random_below(random, HANGS_UP_ONE_IN);
        out.len = 0;
        for (size_t left = random_below(random, REQUESTS_PER_CONNECTION); left; left--) {
            requests.pattern = http ? ANY_OF(http_patterns, random) : ANY_OF(resp_patterns, random);
            requests_next(&requests, &out);
        }
        const char *last = http ? LAST_REQUEST("GET /health") : "QUIT\r\n";
        struct timeval patience = {.tv_sec = 60};
        if (hangs_up) {
            last = http ? ANY_OF(http_last_words, random) : ANY_OF(resp_last_words, random);
            patience = (struct timeval){.tv_usec = 1 + (long)random_below(random, 8000)};
            hang_ups++;
        }
        buffer_append(&out, slice_of(last));
        converse(&server.ports[!http], buffer_slice(&out), patience, &replies);
        // A 400 would mean that a pattern does nothing.
        const char *fault =
            http ? strstr(replies.data, "HTTP/1.1 5") ?: strstr(replies.data, "HTTP/1.1 400")
                 : strstr(replies.data, "\r\n-");
        require(!fault, fault);
    }
    requests_free(&requests);
    buffer_free(&out);
    buffer_free(&replies);
    return NULL;
}

// It never reads, and keeps its last connections open.
static void *be_greedy(void *unused) {
    struct requests requests = {0};
    struct buffer out = {0};
    int held[GREEDY_CONNECTIONS];
    size_t count = 0;
    for (; !stopping; count++, out.len = 0) {
        requests.pattern = greedy_patterns[count % COUNT_OF(greedy_patterns)];
        requests_next(&requests, &out);
        int *fd = &held[count % GREEDY_CONNECTIONS];
        if (count >= GREEDY_CONNECTIONS)
            close(*fd);
        *fd = port_connect(&server.ports[!pattern_is_http(requests.pattern)]);
        require(*fd >= 0, "the server does not accept connections");
        socket_reset_on_close(*fd);
        setsockopt(*fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = 1},
                   sizeof(struct timeval));
        send(*fd, out.data, out.len, MSG_NOSIGNAL);
        usleep(SAMPLE_US / 10);
    }
    for (size_t i = 0; i < MIN(count, GREEDY_CONNECTIONS); i++)
        close(held[i]);
    requests_free(&requests);
    buffer_free(&out);
    return NULL;
}

// Valid until the next call.
static const char *ask(const char *request) {
    static struct buffer reply;
    converse(&server.ports[0], slice_of(request), (struct timeval){.tv_sec = 60}, &reply);
    return reply.data;
}

static bool succeeds(const char *request) {
    return slice_starts_with(slice_of(ask(request)), SLICE("HTTP/1.1 200"));
}

// The sum of the series whose lines hold this text.
static double metric(const char *mark) {
    double sum = 0;
    for (struct slice rest = slice_of(ask(LAST_REQUEST("GET /metrics"))); rest.len;) {
        struct slice line = slice_split(&rest, '\n');
        if (line.data[0] != '#' && memmem(line.data, line.len, mark, strlen(mark)))
            sum += strtod(memrchr(line.data, ' ', line.len), NULL);
    }
    return sum;
}

// So that eviction is at work from the start, however slow the build.
static void fill_memory(void) {
    struct requests requests = {"SET filler<i> <*5000>ten-bytes.<*>\nQUIT"};
    struct buffer out = {0}, replies = {0};
    for (; metric("structd_evicted_keys") == 0; out.len = 0) {
        requests_next(&requests, &out);
        converse(&server.ports[1], buffer_slice(&out), (struct timeval){.tv_sec = 60}, &replies);
        require(strcmp(replies.data, "+OK\r\n+OK\r\n") == 0, replies.data);
    }
    requests_free(&requests);
    buffer_free(&out);
    buffer_free(&replies);
}

// Finds the most resident megabytes in each part of the run.
static void watch(int64_t nanoseconds, double peaks[PARTS]) {
    int64_t began = clock_monotonic_ns(), part;
    for (int samples = 1; (part = (clock_monotonic_ns() - began) * PARTS / nanoseconds) < PARTS;
         samples++) {
        double resident = metric("process_resident_memory_bytes") / MIB;
        peaks[part] = MAX(peaks[part], resident);
        if (samples % SAMPLES_PER_SNAPSHOT == 0)
            require(succeeds(LAST_REQUEST("POST /admin/snapshot")), "a snapshot failed");
        usleep(SAMPLE_US);
    }
}

static size_t stated_peak(void) {
    const char *stated = strstr(ask(LAST_REQUEST("GET /info")), "\"peak_memory\":");
    require(stated, "/info states no peak");
    return strtoull(strchr(stated, ':') + 1, NULL, 10);
}

// setrlimit can cap only addresses, of which the allocators reserve many more than they touch.
static void *enforce_cap(void *bytes) {
    size_t cap = *(size_t *)bytes, peak;
    do {
        usleep(CAP_CHECK_US);
        pthread_mutex_lock(&server_lock);
        peak = process_peak_resident(&server);
        if (peak > cap) {
            process_close(&server);
            notice_fatal("the server was killed at %zu bytes; its stated peak is %zu", peak, cap);
        }
        pthread_mutex_unlock(&server_lock);
    } while (!finished);
    printf("  most resident MB beside a greedy client: %zu, under a cap of %zu\n", peak / MIB,
           cap / MIB);
    return NULL;
}

static void require_nothing_left(void) {
    for (int tries = 0; metric("structd_connections ") > 1; tries++) {
        require(tries < 40, "connections outlived their clients");
        usleep(SAMPLE_US);
    }
    require(metric("structd_waiters ") == 0, "waiters outlived their clients");
    require(metric("structd_buffered_bytes ") == 0, "bytes are still counted as buffered");
}

int main(int argc, char **argv) {
    int64_t seconds = argc > 2 ? strtoll(argv[2], NULL, 10) : 0;
    if (seconds < 1)
        notice_fatal("usage: soak PROGRAM SECONDS [level]");
    process_open(&server);
    process_start_structd(&server, argv[1],
                          ARGUMENTS("--resp-listen", server.ports[1].address, "--threads", "2",
                                    "--fsync", "everysec", "--eviction", "lru", "--access-log",
                                    "/dev/null", "--max-memory", MAX_MEMORY, "--max-buffered",
                                    "8MB", "--max-connections", "400"));
    process_await(&server, &server.ports[1]);
    require(succeeds(LAST_REQUEST("GET /health")), "the server is not healthy");

    bool measures_memory = argc > 3;
    size_t cap = stated_peak();
    pthread_t enforcer = measures_memory ? thread_start("cap", enforce_cap, &cap) : 0;
    fill_memory();
    pthread_t clients[CLIENTS];
    uint64_t seeds[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++) {
        seeds[i] = i;
        clients[i] = thread_start("client", be_a_client, &seeds[i]);
    }
    double peaks[PARTS] = {0};
    watch(seconds * 1000 * NS_PER_MS, peaks);
    require(metric("status=\"5xx\"") == 0, "there were 5xx replies");
    pthread_t greedy = thread_start("greedy", be_greedy, NULL);
    watch(seconds * 1000 * NS_PER_MS / 2, (double[PARTS]){0});
    stopping = true;
    pthread_join(greedy, NULL);
    for (size_t i = 0; i < CLIENTS; i++)
        pthread_join(clients[i], NULL);

    printf("%s, %" PRId64 " s: %.0f HTTP requests, %.0f commands, %" PRIu64 " connections (%" PRIu64
           " hung up), %.0f keys expired, %.0f evicted, %.0f snapshots\n"
           "  most resident MB by quarter: %.1f, %.1f, %.1f, %.1f\n",
           argv[1], seconds, metric("structd_requests_total"), metric("structd_commands_total"),
           connections, hang_ups, metric("structd_expired_keys"), metric("structd_evicted_keys"),
           metric("structd_snapshots_total"), peaks[0], peaks[1], peaks[2], peaks[3]);
    finished = true;
    if (measures_memory)
        pthread_join(enforcer, NULL);
    fflush(stdout);
    require_nothing_left();
    require(!measures_memory || peaks[PARTS - 1] <= peaks[PARTS - 2] * MOST_GROWTH,
            "resident memory is still growing");
    require(process_stop(&server, SIGTERM) == 0, "the server did not exit cleanly");
    process_close(&server);
}
