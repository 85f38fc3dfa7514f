// Vector search at equal recall. Each server gets the least effort with which it finds 95% of the
// true ten nearest, which come from brute force on the original floats.
#include <stdio.h>

#include "base/notice.h"
#include "base/number.h"
#include "tests/bench/row.h"
#include "tests/support/clusters.h"

#define QUERIES 500
#define PER_CLUSTER 200
#define WANTED_RECALL 0.95
#define MOST_EFFORT 1000
#define TURNS 5

struct trial {
    struct clusters data;
    size_t nearest[QUERIES][NEIGHBOURS];
    char digits[NUMBER_TEXT_MAX];
};

struct side {
    struct server server;
    size_t effort;
    bool keeps_floats;
    double recall, cpu_us;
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
        receive(side);
    }
}

static void find_nearest(struct trial *trial, size_t step) {
    for (size_t i = 0; i < QUERIES; i++)
        clusters_nearest(&trial->data, clusters_vector(&trial->data, trial->data.count + i), step,
                         trial->nearest[i]);
}

// Runs every query, one at a time, and returns the recall. An effort of 0 is the server's default.
// NOTHREAD spares Redis the cost of a thread for each search.
static double search(struct trial *trial, struct side *side, size_t effort) {
    size_t found = 0;
    for (size_t i = 0; i < QUERIES; i++) {
        struct slice argv[] = {SLICE("VSIM"),
                               SLICE("v"),
                               SLICE("FP32"),
                               bytes_of(trial, trial->data.count + i),
                               SLICE("NOTHREAD"),
                               SLICE("EF"),
                               number_format_unsigned(effort, trial->digits)};
        resp_encode(&side->server.admin.output, argv, COUNT_OF(argv) - (effort ? 0 : 2));
        struct reply_reader reply = receive(side);
        for (size_t left = reply_read_count(&reply); left; left--)
            found += neighbours_include(trial->nearest[i], (size_t)reply_read_integer(&reply));
    }
    return (double)found / (QUERIES * NEIGHBOURS);
}

static bool tune(struct trial *trial, struct side *side) {
    fill(trial, side);
    for (side->effort = NEIGHBOURS; side->effort <= MOST_EFFORT; side->effort += side->effort / 5)
        if ((side->recall = search(trial, side, side->effort)) >= WANTED_RECALL)
            return true;
    return false;
}

// A server whose 8-bit vectors cannot reach the recall gets floats.
static void prepare(struct trial *trial, struct side *side) {
    server_start(&side->server, NULL);
    for (; !tune(trial, side); side->keeps_floats = true)
        if (side->keeps_floats)
            notice_fatal("%s never reaches the recall", server_name(side->server.kind));
}

static void take_turn(struct trial *trial, struct side *side) {
    int64_t before = server_cpu_ns(&side->server);
    search(trial, side, side->effort);
    double cpu_us = (double)(server_cpu_ns(&side->server) - before) / 1e3 / QUERIES;
    side->cpu_us = side->cpu_us > 0 ? MIN(side->cpu_us, cpu_us) : cpu_us;
}

static double recall_without_half(struct trial *trial, struct side *side) {
    for (size_t i = 1; i < trial->data.count; i += 2) {
        SEND(side, SLICE("VREM"), SLICE("v"), number_format_unsigned(i, trial->digits));
        receive(side);
    }
    find_nearest(trial, 2);
    return search(trial, side, 0);
}

static void compare(const struct row *row, size_t dimensions) {
    struct trial trial = {clusters_new(dimensions, row->items, QUERIES, PER_CLUSTER)};
    struct side ours = {{STRUCTD}}, theirs = {{REDIS}};
    find_nearest(&trial, 1);
    prepare(&trial, &ours);
    prepare(&trial, &theirs);
    for (size_t turn = 0; turn < TURNS; turn++) {
        take_turn(&trial, &ours);
        take_turn(&trial, &theirs);
    }
    double by_default = search(&trial, &ours, 0);
    struct result result = {server_name(REDIS), "us", ours.cpu_us, theirs.cpu_us};
    snprintf(result.remark, sizeof result.remark,
             "recall %.3f, %.3f; EF %zu%s, %zu%s; our default %.3f, half removed %.3f", ours.recall,
             theirs.recall, ours.effort, ours.keeps_floats ? " f32" : "", theirs.effort,
             theirs.keeps_floats ? " f32" : "", by_default, recall_without_half(&trial, &ours));
    report(row, &result);
    server_close(&ours.server);
    server_close(&theirs.server);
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
};
REGISTER_ROWS(vector);
