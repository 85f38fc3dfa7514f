// With --upstream, against Webdis. Each has the same Redis behind it, and that is counted in.
#include "tests/bench/row.h"

// clang-format off
#define KEY "key:<r100000:12>"
#define VALUES {{100000, "SET key:<i:12> value:<i:10>"}}
#define ROW(name, ...) {name, compare_speed, 1, __VA_ARGS__, .seconds = 2, .upstream = true}

static const struct row upstream[] = {
    ROW("GET one value of 100k", VALUES,
        {"GET /string/" KEY, "\"value:"}, WEBDIS, {"GET /GET/" KEY, "\"value:"}),
    ROW("PUT one value of 100k", VALUES,
        {"PUT /string/" KEY " {\"value\":\"value:<i:10>\"}", "\"ok\":true"},
        WEBDIS, {"PUT /SET/" KEY " value:<i:10>", "\"OK\""}),
    ROW("incr one value of 100k", {{100000, "SET key:<i:12> 1"}},
        {"POST /string/" KEY "/incr", "\"value\":"}, WEBDIS, {"GET /INCR/" KEY, "\"INCR\":"}),
    ROW("top 100 with scores", {{100000, "ZADD board <r1000000> player:<i>"}},
        {"GET /zset/board?order=desc&limit=100", "\"score\":"},
        WEBDIS, {"GET /ZREVRANGE/board/0/99/WITHSCORES", "\"player:"}),
};
// clang-format on
REGISTER_ROWS(upstream);
