// Data of other shapes than the headline rows have: never slower.
#include "tests/bench/row.h"

// clang-format off
#define OVER_HTTP(name, data, ours, answer, theirs, their_answer, clients) \
    {name, compare_speed, 1, data, {ours, answer}, WEBDIS, {theirs, their_answer}, \
     .seconds = 1, .connections = (clients)}
#define OVER_RESP(name, data, pattern) {name, compare_speed, 1, data, {pattern}, .seconds = 1, .reuses = true}

#define TEN_MILLION {{100000, "MSET <*100>key:<n> <r100000000:16> <*>"}}
#define LONG_KEYS {{100000, "SET tenant:<i:500> value:<i>"}}
#define PROSE {{1000, "SET text:<i> '<*40>\"Grüße\"\tC:\\tmp <r1000> <*>'"}}
#define MEGABYTES {{16, "SET blob:<i> <r10:1048576>"}}
#define SCORES {{10000, "ZADD board <*100><r1000000>.<r1000000000> player:<n> <*>"}}

static const struct row shapes[] = {
    OVER_HTTP("HTTP GET, keys of 500 bytes", LONG_KEYS, "GET /string/tenant:<r100000:500>", "value:",
              "GET /GET/tenant:<r100000:500>", "value:", 64),
    OVER_HTTP("HTTP GET, 1 KB that needs escaping", PROSE, "GET /string/text:<r1000>", "tmp",
              "GET /GET/text:<r1000>", "tmp", 64),
    OVER_HTTP("HTTP PUT, 1 KB that needs escaping", PROSE,
              "PUT /string/text:<r1000> {\"value\":\"<*40>\\\"Grüße\\\"\\tC:\\\\tmp <r1000> <*>\"}", "true",
              "PUT /SET/text:<r1000> <*40>\"Grüße\"\tC:\\tmp <r1000> <*>", "OK", 64),
    OVER_HTTP("HTTP GET, 1 MB", MEGABYTES, "GET /string/blob:<r16>", "000",
              "GET /GET/blob:<r16>", "000", 4),
    OVER_HTTP("HTTP PUT, 1 MB in JSON", MEGABYTES, "PUT /string/blob:<r16> {\"value\":\"<r10:1048576>\"}",
              "true", "PUT /SET/blob:<r16> <r10:1048576>", "OK", 4),
    OVER_HTTP("HTTP PUT, 1 MB raw", MEGABYTES,
              "PUT /string/blob:<r16> application/octet-stream <r10:1048576>", "true",
              "PUT /SET/blob:<r16> <r10:1048576>", "OK", 4),
    OVER_RESP("RESP GET, keys of 500 bytes", LONG_KEYS, "GET tenant:<r100000:500>"),
    OVER_RESP("RESP GET among 10M keys", TEN_MILLION, "GET key:<r10000000>"),
    OVER_RESP("RESP SET among 10M keys, skewed", TEN_MILLION, "SET key:<z10000000> <i:16>"),
    OVER_RESP("RESP ZINCRBY, skewed and fractional", SCORES, "ZINCRBY board 0.<r1000> player:<z1000000>"),
    {"RESP SET, 1 MB", compare_speed, 1, MEGABYTES, {"SET blob:<r16> <r10:1048576>"},
     .seconds = 1, .depth = 1},
};
// clang-format on
REGISTER_ROWS(shapes);
