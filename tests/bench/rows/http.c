// Over HTTP, against Webdis with its Redis.
#include "tests/bench/row.h"

// clang-format off
#define KEY "key:<r1000000:12>"
#define VALUES {{1000000, "SET key:<i:12> value:<i:10>"}}
#define PLAYERS {{100000, "ZADD board <r1000000> player:<i>"}}
#define TOP_100 {"GET /zset/board?order=desc&limit=100", "\"score\":"}
#define PUT {"PUT /string/" KEY " {\"value\":\"value:<i:10>\"}", "\"ok\":true"}
#define WEBDIS_PUT {"PUT /SET/" KEY " value:<i:10>", "\"OK\""}
#define WEBDIS_GET {"GET /GET/" KEY, "\"value:"}
#define COMMAND "[\"GET\",\"" KEY "\"]"
// clang-format on

static const struct row http[] = {
    {"GET one value of 1M",
     compare_speed,
     1.8,
     VALUES,
     {"GET /string/" KEY, "\"value:"},
     WEBDIS,
     WEBDIS_GET},
    {"PUT one value of 1M", compare_speed, 1.8, VALUES, PUT, WEBDIS, WEBDIS_PUT, .reuses = true},
    {"incr one value of 1M",
     compare_speed,
     1.8,
     {{1000000, "SET key:<i:12> 1"}},
     {"POST /string/" KEY "/incr", "\"value\":"},
     WEBDIS,
     {"GET /INCR/" KEY, "\"INCR\":"}},
    {"PUT, synced before the reply",
     compare_speed,
     1.8,
     {{0}},
     PUT,
     WEBDIS,
     WEBDIS_PUT,
     .durable = true},
    {"top 100 with scores",
     compare_speed,
     7,
     PLAYERS,
     TOP_100,
     WEBDIS,
     {"GET /ZREVRANGE/board/0/99/WITHSCORES", "\"player:"}},
    {"top 100 with scores, against RESP",
     compare_speed,
     1,
     PLAYERS,
     TOP_100,
     REDIS,
     {"ZREVRANGE board 0 99 WITHSCORES", "*200\r\n"}},
    {"100 GETs in one /redis/pipeline",
     compare_speed,
     19,
     VALUES,
     {"POST /redis/pipeline [<*99>" COMMAND ",<*>" COMMAND "]", "\"value:", 100},
     WEBDIS,
     WEBDIS_GET},
};
REGISTER_ROWS(http);
