// Runs seeded random commands on our engine and on a real Redis, and compares the replies, in RESP2
// and RESP3, and the data that is left. A difference is shrunk to a few lines and printed.
//
// The Redis is $REDIS8_SERVER if that is set. Otherwise it is the redis-server on PATH, taken to be
// 7.0: newer commands and garbled ones are then left out, and errors are compared by their code.
// DIFFERENTIAL_ROUNDS and DIFFERENTIAL_SEED ask for a longer or another run.
#pragma once

#include "tests/support/differential/grammar.h"
#include "tests/support/differential/twins.h"

enum rule_flag {
    REDIS8 = 1 << 0,     // Redis 7.0 lacks it, or behaves otherwise
    INTACT = 1 << 1,     // never garbled, because Redis's answer might then be unspecified
    OFTEN = 1 << 2,      // builds the data that the others work on
    RESP2_ONLY = 1 << 3, // in RESP3 we differ on purpose
};

struct rule {
    const char *text; // in the grammar; NULL ends a table
    enum comparison comparison;
    unsigned flags;
};

void assert_same_as_redis(const struct rule *rules, const struct symbol *symbols);
