// Resident bytes for one item. A target of 2 is half the bytes of the leaner peer.
#include "tests/bench/row.h"

#define MILLION 1000000

static const struct row memory[] = {
    {"1M strings, 16-byte key and value",
     compare_memory,
     1 / 0.73,
     {{MILLION, "SET key:<i:12> value:<i:10>"}}},
    {"the same with a TTL",
     compare_memory,
     1 / 0.60,
     {{MILLION, "SET key:<i:12> value:<i:10> EX 3600"}}},
    {"200,000 six-field user hashes",
     compare_memory,
     1 / 0.50,
     {{200000, "HSET user:<i> name 'User <i>' email user<i>@example.com age <r80> country DE "
               "created 17<r100000000:8> bio <*7>text<r1000000:6><*>"}}},
    {"a sorted set of 1M player:N",
     compare_memory,
     1 / 0.75,
     {{MILLION, "ZADD board <r1000000> player:<i>"}}},
    {"a set of 1M uid:N", compare_memory, 1 / 0.75, {{MILLION, "SADD users uid:<i>"}}},
    {"a hash of 1M fields", compare_memory, 1 / 0.75, {{MILLION, "HSET hash field:<i> value:<i>"}}},
    {"a set of 1M integers below 10M",
     compare_memory,
     1 / 0.20,
     // That many draws give a million different ones.
     {{1053600, "SADD numbers <r10000000>"}},
     .items = MILLION},
    {"a list of 1M 16-byte items", compare_memory, 1, {{MILLION, "RPUSH list value:<i:10>"}}},
    {"a stream of 1M entries",
     compare_memory,
     1,
     {{MILLION, "XADD stream * sensor <r1000> reading value:<r100000>"}}},
    {"strings: half deleted, refilled larger",
     compare_memory,
     1,
     {{MILLION, "SET key:<i:12> value:<i:10>"},
      {MILLION / 10, "DEL <*7>key:<r1000000:12> <*>"},
      {MILLION / 2, "SET new:<i:12> <i:50>"}}},
    {"strings: half deleted, refilled smaller",
     compare_memory,
     1,
     {{MILLION, "SET key:<i:12> <i:100>"},
      {MILLION / 10, "DEL <*7>key:<r1000000:12> <*>"},
      {MILLION / 2, "SET new:<i:12> value:<i:10>"}}},
    {"1,000 bits set among 2^32", compare_memory, 536, {{1000, "SETBIT bits <r4294967296> 1"}}},
};
REGISTER_ROWS(memory);
