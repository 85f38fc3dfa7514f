// Lua, over Redis's own protocol. Stock Redis refuses allow-key-locking, so it never gets the flag.
#include "tests/bench/row.h"

// clang-format off
#define RELEASE "if redis.call(\"GET\", KEYS[1]) == ARGV[1] then " \
                "return redis.call(\"DEL\", KEYS[1]) end return 0"
#define RELEASE_NAME "bb69021340f0876bd55888dfc77dd19b7caf5a78"
#define LOAD {{1, "SCRIPT LOAD '" RELEASE "'"}}
#define TAKE "SET lock:<i> owner:<i> NX PX 30000\n"
// clang-format on

static const struct row script[] = {
    {"take a lock, release it by EVALSHA",
     compare_speed,
     2,
     LOAD,
     {TAKE "EVALSHA " RELEASE_NAME " 1 lock:<i> owner:<i>"}},
    {"take a lock, release it by EVAL",
     compare_speed,
     2,
     {{0}},
     {TAKE "EVAL '" RELEASE "' 1 lock:<i> owner:<i>"}},
    {"read a key that is not declared",
     compare_speed,
     1,
     {{1, "SET other value"}},
     {"EVAL 'return redis.call(\"GET\", \"other\")' 0", "value"},
     .seconds = 1},
    {"write a key that is not declared",
     compare_speed,
     1,
     {{0}},
     {"EVAL 'return redis.call(\"INCR\", ARGV[1])' 0 hits:<r1000>"},
     .seconds = 1},
};
REGISTER_ROWS(script);
