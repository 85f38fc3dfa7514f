// The engine, over Redis's own protocol.
#include "tests/bench/row.h"

// clang-format off
#define KEY "key:<r1000000:12>"
#define VALUES {{1000000, "SET key:<i:12> value:<i:10>"}}
#define PLAYERS {{1000000, "ZADD board <r1000000> player:<i>"}}
#define ONE_AT_A_TIME .connections = 1, .depth = 1, .seconds = 1
// clang-format on

static const struct row resp[] = {
    {"GET among 1M keys, pipelined", compare_speed, 1.7, VALUES, {"GET " KEY, "value:"}},
    {"SET among 1M keys, pipelined",
     compare_speed,
     1.7,
     VALUES,
     {"SET " KEY " value:<i:10>"},
     .reuses = true},
    {"GET among 1M keys, not pipelined",
     compare_speed,
     1,
     VALUES,
     {"GET " KEY, "value:"},
     .connections = 64,
     .depth = 1,
     .reuses = true},
    {"ZINCRBY among 1M members, pipelined",
     compare_speed,
     2,
     PLAYERS,
     {"ZINCRBY board <r1000> player:<r1000000>"}},
    {"ZRANK among 1M members, pipelined",
     compare_speed,
     2,
     PLAYERS,
     {"ZRANK board player:<r1000000>"},
     .reuses = true},
    {"SINTERSTORE of two sets of 200,000 integers",
     compare_speed,
     10,
     // That many draws from a million give 200,000 different ones.
     {{2232, "SADD a <*100><r1000000> <*>\nSADD b <*100><r1000000> <*>"}},
     {"SINTERSTORE both a b"},
     ONE_AT_A_TIME},
    {"the 10 nearest of 200,000 points",
     compare_speed,
     10,
     {{200000, "GEOADD places 1<r3>.<r100000:5> 4<r3>.<r100000:5> place:<i>"}},
     {"GEOSEARCH places FROMLONLAT 11.<r1000:3> 41.<r1000:3> BYRADIUS 100 km ASC COUNT 10",
      "*10\r\n"},
     ONE_AT_A_TIME},
    {"BITOP AND of two 16 MB bitmaps",
     compare_speed,
     2,
     {{256, "APPEND a <*8192><r100000000:8><*>\nAPPEND b <*8192><r100000000:8><*>"}},
     {"BITOP AND both a b", ":16777216"},
     ONE_AT_A_TIME},
};
REGISTER_ROWS(resp);
