// Vector search at equal recall. Each side gets the least effort with which it finds 95% of the
// true ten nearest, which come from brute force on the original floats.
#include <stdio.h>
#include <sys/socket.h>
#include <time.h>

#include "base/base64.h"
#include "base/clock.h"
#include "base/json_reader.h"
#include "base/notice.h"
#include "base/number.h"
#include "tests/bench/hnswlib_peer.h"
#include "tests/bench/row.h"
#include "tests/support/clusters.h"

#define QUERIES 500
#define PER_CLUSTER 200
#define WANTED_RECALL 0.95
#define MOST_EFFORT 1000
#define TURNS 15
#define PIPELINE_DEPTH 32

struct trial {
    struct clusters data;
    size_t nearest[QUERIES][NEIGHBOURS];
    char digits[NUMBER_TEXT_MAX];
};

struct side {
    // Asks one query, and returns how many of its true neighbours were found. An effort of 0 is the
    // server's default.
    size_t (*ask)(struct trial *trial, struct side *side, size_t query, size_t effort);
    struct server server;
    struct resp_client http;      // only its socket and buffers are used
    struct hnswlib_peer *library; // in place of a server
    size_t effort;
    bool keeps_floats, with_scores, is_pipelined;
    double recall;
    double cpu_us[2]; // one at a time, and pipelined
};

static struct slice bytes_of(const struct trial *trial, size_t index) {
    return (struct slice){(const char *)clusters_vector(&trial->data, index),
                          trial->data.dimensions * sizeof(float)};
}

static struct reply_reader receive(struct side *side) {
    struct reply_reader reply = resp_client_receive(&side->server.admin);
    if (reply_peek(reply).kind == REPLY_ERROR)
        notice_fatal("%s: %.*s", server_name(side->server.kind),
                     SLICE_ARGS(reply_peek(reply).bytes));
    return reply;
}

#define SEND(side, ...) resp_encode(&(side)->server.admin.output, SLICE_LIST(__VA_ARGS__))

static void fill(struct trial *trial, struct side *side) {
    SEND(side, SLICE("DEL"), SLICE("v"));
    receive(side);
    for (size_t i = 0; i < trial->data.count; i++) {
        SEND(side, SLICE("VADD"), SLICE("v"), SLICE("FP32"), bytes_of(trial, i),
             number_format_unsigned(i, trial->digits),
             side->keeps_floats ? SLICE("NOQUANT") : SLICE("Q8"));
        if (i % PIPELINE_DEPTH == PIPELINE_DEPTH - 1 || i + 1 == trial->data.count)
            for (size_t left = 1 + i % PIPELINE_DEPTH; left; left--)
                receive(side);
    }
}

static void find_nearest(struct trial *trial, size_t step) {
    for (size_t i = 0; i < QUERIES; i++)
        clusters_nearest(&trial->data, clusters_vector(&trial->data, trial->data.count + i), step,
                         trial->nearest[i]);
}

// NOTHREAD spares Redis the cost of a thread for each search. Scores come only beside HTTP, which
// always answers them.
static void encode_query(struct trial *trial, struct side *side, size_t query, size_t effort) {
    struct slice argv[] = {SLICE("VSIM"),
                           SLICE("v"),
                           SLICE("FP32"),
                           bytes_of(trial, trial->data.count + query),
                           side->with_scores ? SLICE("WITHSCORES") : SLICE("NOTHREAD"),
                           SLICE("EF"),
                           number_format_unsigned(effort, trial->digits)};
    resp_encode(&side->server.admin.output, argv, COUNT_OF(argv) - (effort ? 0 : 2));
}

static size_t ask_over_resp(struct trial *trial, struct side *side, size_t query, size_t effort) {
    size_t depth = side->is_pipelined ? PIPELINE_DEPTH : 1;
    for (size_t i = query; query % depth == 0 && i < MIN(query + depth, QUERIES); i++)
        encode_query(trial, side, i, effort);
    struct reply_reader reply = receive(side);
    size_t found = 0;
    for (size_t left = reply_read_count(&reply) >> side->with_scores; left; left--) {
        found += neighbours_include(trial->nearest[query], (size_t)reply_read_integer(&reply));
        if (side->with_scores)
            reply_read(&reply);
    }
    return found;
}

// Returns the response's body, to json_decref.
static json_t *post_search(struct resp_client *http, struct slice body) {
    buffer_printf(&http->output,
                  "POST /vector/v/search HTTP/1.1\r\nHost: localhost\r\n"
                  "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%.*s",
                  body.len, SLICE_ARGS(body));
    resp_client_flush(http);
    struct buffer *input = &http->input;
    for (input->len = 0; !memmem(buffer_slice(input).data, input->len, "}\n", 2);) {
        ssize_t len = recv(http->fd, buffer_reserve(input, 4 * KIB), 4 * KIB, 0);
        if (len <= 0)
            notice_fatal("structd did not answer a search over HTTP");
        input->len += (size_t)len;
    }
    const char *start = memchr(input->data, '{', input->len);
    return json_loadb(start, input->len - (size_t)(start - input->data), 0, NULL);
}

static size_t ask_over_http(struct trial *trial, struct side *side, size_t query, size_t effort) {
    struct buffer body = {0};
    buffer_printf(&body, "{\"effort\":%zu,\"vector\":\"", effort);
    base64_append(&body, bytes_of(trial, trial->data.count + query));
    buffer_append(&body, SLICE("\"}"));
    json_t *answer = post_search(&side->http, buffer_slice(&body)), *hit;
    size_t found = 0, place;
    json_array_foreach (json_object_get(answer, "members"), place, hit) {
        int64_t index;
        found += number_parse_integer(json_string_slice(json_object_get(hit, "member")), &index) &&
                 neighbours_include(trial->nearest[query], (size_t)index);
    }
    json_decref(answer);
    buffer_free(&body);
    return found;
}

static size_t ask_hnswlib(struct trial *trial, struct side *side, size_t query, size_t effort) {
    size_t indexes[NEIGHBOURS], found = 0;
    const float *vector = clusters_vector(&trial->data, trial->data.count + query);
    for (size_t left = hnswlib_peer_search(side->library, vector, effort, NEIGHBOURS, indexes);
         left--;)
        found += neighbours_include(trial->nearest[query], indexes[left]);
    return found;
}

// Runs every query, and returns the recall.
static double search(struct trial *trial, struct side *side, size_t effort) {
    size_t found = 0;
    for (size_t query = 0; query < QUERIES; query++)
        found += side->ask(trial, side, query, effort);
    return (double)found / (QUERIES * NEIGHBOURS);
}

static bool tune(struct trial *trial, struct side *side) {
    for (side->effort = NEIGHBOURS; side->effort <= MOST_EFFORT; side->effort += side->effort / 10)
        if ((side->recall = search(trial, side, side->effort)) >= WANTED_RECALL)
            return true;
    return false;
}

// A server whose 8-bit vectors cannot reach the recall gets floats.
static void prepare(struct trial *trial, struct side *side) {
    server_start(&side->server, NULL);
    for (fill(trial, side); !tune(trial, side); fill(trial, side)) {
        if (side->keeps_floats)
            notice_fatal("%s never reaches the recall", server_name(side->server.kind));
        side->keeps_floats = true;
    }
}

static int64_t cpu_ns(const struct side *side) {
    if (!side->library)
        return server_cpu_ns(&side->server);
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000 * NS_PER_MS + used.tv_nsec;
}

// Each side's best turn counts.
static void take_turns(struct trial *trial, struct side *const *sides, size_t count) {
    for (size_t turn = 0; turn < TURNS * count; turn++) {
        struct side *side = sides[turn % count];
        int64_t before = cpu_ns(side);
        if (search(trial, side, side->effort) != side->recall)
            notice_fatal("the same vector searches found other members");
        double cpu_us = (double)(cpu_ns(side) - before) / 1e3 / QUERIES;
        double *best = &side->cpu_us[side->is_pipelined];
        *best = *best > 0 ? MIN(*best, cpu_us) : cpu_us;
    }
}

static void report_sides(const struct row *row, const struct side *ours, const char *peer,
                         const struct side *theirs, const char *more) {
    struct result result = {peer, "us", ours->cpu_us[ours->is_pipelined],
                            theirs->cpu_us[theirs->is_pipelined]};
    snprintf(result.remark, sizeof result.remark, "recall %.3f, %.3f; EF %zu%s, %zu%s%s",
             ours->recall, theirs->recall, ours->effort, ours->keeps_floats ? " f32" : "",
             theirs->effort, theirs->keeps_floats ? " f32" : "", more);
    report(row, &result);
}

static double recall_without_half(struct trial *trial, struct side *side) {
    for (size_t i = 1; i < trial->data.count; i += 2) {
        SEND(side, SLICE("VREM"), SLICE("v"), number_format_unsigned(i, trial->digits));
        receive(side);
    }
    find_nearest(trial, 2);
    return search(trial, side, 0);
}

// structd's figures include the protocol and the kernel, which hnswlib in process does not pay.
// One at a time, a server also sleeps and is woken for each query.
static void compare(const struct row *row, size_t dimensions) {
    struct trial trial = {clusters_new(dimensions, row->items, QUERIES, PER_CLUSTER)};
    struct side ours = {ask_over_resp, {STRUCTD}}, redis = {ask_over_resp, {REDIS}};
    struct side hnswlib = {ask_hnswlib,
                           .library = hnswlib_peer_new(trial.data.values, row->items, dimensions)};
    find_nearest(&trial, 1);
    prepare(&trial, &ours);
    prepare(&trial, &redis);
    if (!tune(&trial, &hnswlib))
        notice_fatal("hnswlib never reaches the recall");
    struct side *sides[] = {&ours, &redis, &hnswlib};
    take_turns(&trial, sides, COUNT_OF(sides));
    report_sides(row, &ours, server_name(REDIS), &redis, "");
    report_sides(&(struct row){"the same, against hnswlib in process", .target = 1}, &ours,
                 "hnswlib", &hnswlib, "");

    ours.is_pipelined = redis.is_pipelined = hnswlib.is_pipelined = true;
    take_turns(&trial, sides, COUNT_OF(sides));
    char more[48];
    double by_default = search(&trial, &ours, 0);
    snprintf(more, sizeof more, "; our default %.3f, half removed %.3f", by_default,
             recall_without_half(&trial, &ours));
    report_sides(&(struct row){"the same, pipelined", .target = row->target}, &ours,
                 server_name(REDIS), &redis, more);
    report_sides(&(struct row){"the same, pipelined, against hnswlib", .target = 1}, &ours,
                 "hnswlib", &hnswlib, "");
    hnswlib_peer_free(hnswlib.library);
    server_close(&ours.server);
    server_close(&redis.server);
    clusters_free(&trial.data);
}

static void compare_protocols(const struct row *row) {
    struct trial trial = {clusters_new(384, row->items, QUERIES, PER_CLUSTER)};
    struct side resp = {ask_over_resp, {STRUCTD}, .with_scores = true};
    find_nearest(&trial, 1);
    prepare(&trial, &resp);
    struct side http = resp;
    http.ask = ask_over_http;
    resp_client_connect(&http.http, server_http_port(&resp.server));
    take_turns(&trial, (struct side *[]){&http, &resp}, 2);
    report_sides(row, &http, "RESP", &resp, "");
    resp_client_close(&http.http);
    server_close(&resp.server);
    clusters_free(&trial.data);
}

static void compare_128(const struct row *row) {
    compare(row, 128);
}

static void compare_768(const struct row *row) {
    compare(row, 768);
}

static const struct row vector[] = {
    {"10 most similar of 50,000 in 128 dimensions", compare_128, 2, .items = 50000},
    {"10 most similar of 20,000 in 768 dimensions", compare_768, 2, .items = 20000},
    {"over HTTP, 384 dimensions in base64", compare_protocols, 1 / 1.4, .items = 20000},
};
REGISTER_ROWS(vector);
