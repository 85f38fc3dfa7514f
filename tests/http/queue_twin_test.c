// Seeded random queue requests get the same answers from the embedded engine and from its twin. In
// the upstream run the twin is a front end on Redis. Otherwise it is a server that keeps restarting
// from its data folder. QUEUE_ROUNDS asks for a longer run.
#include <inttypes.h>
#include <stdio.h>

#include "base/random.h"
#include "tests/support/differential/grammar.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define REQUESTS_EACH_ROUND 400

// In a request, @ stands for the number of one of the latest entries.
static const struct symbol symbols[] = {
    {"group", "/stream/s/groups/(2:g|h)"},
    {"consumer", "consumer=(a|b|c)"},
    {"ids", "{&ids=@}"},
    {"delay", "delay=(0|0.001|1|2|5)"},
    {NULL},
};

static const char requests[] =
    "(9:POST /stream/s?fields=%7B%22n%22:<1..9>%7D&id=NEXT[&$delay](19:|&max_len=<0..9>)"
    "|9:POST $group/read?$consumer&limit=<1..4>[&claim_after=(0|1|3)](9:|&pending=true)"
    "[&max_deliveries=<1..4>&dead_letter=dead][{&ack=@}][&delete=true]"
    "|5:POST /redis/XCONSUME/s/g/(a/<1..6>[/CONNECTION/<1..2>]|b/<1..6>[/CONNECTION/3])"
    "[/EFFORT/<1..2>][/CLAIM/(0|1000)][/PENDING/@][/WINDOW/<1..3>]"
    "|3:POST $group/ack?delete=(true|false)[&$consumer]$ids"
    "|3:POST $group/extend?$consumer$ids"
    "|4:POST $group/nack?$consumer[&$delay]$ids"
    "|(DELETE /stream/s/entries/@|GET /redis/XLEN/s)"
    "|(PUT $group[?start=(@|%24)]|PUT $group|DELETE /stream/s/groups/h)"
    "|GET (/stream/s/groups|$group/pending|/stream/dead|/stream/s))";

struct pair {
    struct http *embedded, *twin;
    struct process folder;
    struct config twin_config;
    struct random random;
    int last_id;
};

static void pass_time(struct pair *pair, int64_t milliseconds) {
    pair->embedded->clock.now += milliseconds;
    http_pass_time(pair->twin, milliseconds);
}

static void open_twin(struct pair *pair) {
    pair->twin = http_open(pair->twin_config);
    http_pass_time(pair->twin, pair->embedded->clock.now - pair->twin->clock.now);
    while (http_ask(pair->twin, "GET /health")->status != 200)
        continue;
}

static void make_request(struct pair *pair, struct buffer *request) {
    struct buffer text = {0};
    grammar_expand(requests, symbols, &pair->random, &text);
    for (struct slice rest = buffer_slice(&text); rest.len; rest = slice_skip(rest, 1)) {
        if (slice_starts_with(rest, SLICE("NEXT"))) {
            buffer_printf(request, "%d", ++pair->last_id);
            rest = slice_skip(rest, strlen("NEXT") - 1);
        } else if (slice_starts_with(rest, SLICE("/CONNECTION/")) && !http_upstream) {
            rest = slice_skip(rest, strlen("/CONNECTION/")); // a restart ends every connection
        } else if (rest.data[0] == '@') {
            int back = (int)random_below(&pair->random, 8);
            buffer_printf(request, "%d", MAX(pair->last_id - back, 1));
        } else if (rest.data[0] != ' ' || request->len <= strlen("DELETE")) { // { } adds spaces
            buffer_printf(request, "%c", rest.data[0]);
        }
    }
    buffer_free(&text);
}

static void play_round(struct pair *pair, uint64_t seed) {
    struct buffer history = {0}, request = {0};
    pair->random = (struct random){seed};
    pair->last_id = 0;
    for (const char *const *each = ARGUMENTS("DELETE /keys?all=true", "PUT /stream/s/groups/g");
         *each; each++) {
        assert_ok(pair->embedded, *each);
        assert_ok(pair->twin, *each);
    }
    for (int i = 0; i < REQUESTS_EACH_ROUND; i++) {
        if (random_below(&pair->random, 4) == 0)
            pass_time(pair, (int64_t[]){1, 500, 1000}[random_below(&pair->random, 3)]);
        if (!http_upstream && i % 100 == 99) {
            http_close(pair->twin);
            open_twin(pair);
        }
        buffer_reset(&request);
        make_request(pair, &request);
        const struct http_reply *ours = http_ask(pair->embedded, request.data);
        const struct http_reply *theirs = http_ask(pair->twin, request.data);
        buffer_printf(&history, "%" PRId64 " %s\n    %s", pair->twin->clock.now - TEST_CLOCK_START,
                      request.data, ours->body.data);
        if (!slice_equal(ours->body, theirs->body) || ours->status == 400) {
            fputs(history.data, stderr);
            fail_msg("with seed %" PRIu64 ", the twin answered %s", seed, theirs->body.data);
        }
    }
    buffer_free(&history);
    buffer_free(&request);
}

static void the_twin_gives_the_same_answers(void **state) {
    struct pair pair = {.twin_config = http_config()};
    const struct http_upstream *upstream = http_upstream;
    http_upstream = NULL;
    pair.embedded = http_open(http_config());
    http_upstream = upstream;
    process_open(&pair.folder);
    if (!upstream) {
        pair.twin_config.data = pair.folder.folder;
        pair.twin_config.ephemeral = false;
        pair.twin_config.engine.durability.sync_every_second = true;
    }
    open_twin(&pair);
    for (uint64_t seed = 1; seed <= strtoull(getenv("QUEUE_ROUNDS") ?: "6", NULL, 10); seed++)
        play_round(&pair, seed);
    http_close(pair.twin);
    http_close(pair.embedded);
    process_close(&pair.folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_twin_gives_the_same_answers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
