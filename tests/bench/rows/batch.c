// Many requests in one call, against Webdis with one each; and a bulk load, against ourselves.
#include <stdio.h>

#include "tests/bench/row.h"

#define LINES 1000000
#define SINGLE_REQUESTS 5000

// clang-format off
#define KEY "key:<r100000:12>"
#define VALUES {{100000, "SET key:<i:12> value:<i:10>"}}
#define GET_ITEM "{\"path\":\"/string/" KEY "\"}"
#define PUT_ITEM "{\"method\":\"PUT\",\"path\":\"/string/" KEY "\",\"body\":{\"value\":\"value:<n:10>\"}}"
#define SET_COMMAND "[\"SET\",\"" KEY "\",\"value:<n:10>\"]"
#define HUNDRED(item) "[<*99>" item ",<*>" item "]"
#define WEBDIS_PUT {"PUT /SET/" KEY " value:<i:10>", "\"OK\""}
// clang-format on

// Both sides sync every write, as by default. The keys exist already, so the data does not grow.
static void compare_bulk_load(const struct row *row) {
    struct server server;
    row_start_server(row, STRUCTD, &server);
    struct load *singly = load_open(&server, row->peer_work, 1, 1);
    struct speed slow = load_run(singly, 0, SINGLE_REQUESTS);
    size_t before = server_resident_bytes(&server);
    struct load *in_bulk = load_open(&server, row->work, 1, 1);
    struct speed fast = load_run(in_bulk, 0, 1);
    struct result result = {"singly", "us", 1e6 / fast.per_second, 1e6 / slow.per_second};
    snprintf(result.remark, sizeof result.remark,
             "elapsed; CPU %.2f, %.2f us; memory grew by %.1f MB", fast.cpu_us, slow.cpu_us,
             ((double)server_resident_bytes(&server) - (double)before) / 1e6);
    report(row, &result);
    load_close(singly);
    load_close(in_bulk);
    server_close(&server);
}

// clang-format off
static const struct row batch[] = {
    {"100 GETs in /batch", compare_speed, 1, VALUES,
     {"POST /batch {\"requests\":" HUNDRED(GET_ITEM) "}", "\"failed\":0", 100},
     WEBDIS, {"GET /GET/" KEY, "\"value:"}, .seconds = 1},
    {"100 PUTs in /batch", compare_speed, 10, VALUES,
     {"POST /batch {\"requests\":" HUNDRED(PUT_ITEM) "}", "\"failed\":0", 100},
     WEBDIS, WEBDIS_PUT, .seconds = 1},
    {"100 PUTs in an atomic /batch", compare_speed, 1, VALUES,
     {"POST /batch {\"atomic\":true,\"requests\":" HUNDRED(PUT_ITEM) "}", "\"failed\":0", 100},
     WEBDIS, WEBDIS_PUT, .seconds = 1},
    {"100 SETs in /redis/multi-exec", compare_speed, 1, VALUES,
     {"POST /redis/multi-exec " HUNDRED(SET_COMMAND), "\"OK\"", 100},
     WEBDIS, WEBDIS_PUT, .seconds = 1},
    {"1M JSON Lines in one call", compare_bulk_load, 10, VALUES,
     {"POST /batch application/x-ndjson <*1000000>" PUT_ITEM "\n<*>", "\"succeeded\":1000000,", LINES},
     .peer_work = {"PUT /string/" KEY " {\"value\":\"value:<i:10>\"}", "true"}, .durable = true},
};
// clang-format on
REGISTER_ROWS(batch);
