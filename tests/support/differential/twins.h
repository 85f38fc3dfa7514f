// Our engine and a real Redis, which are given the same commands at the same moments.
#pragma once

#include "protocol/resp_writer.h"
#include "tests/support/differential/answer.h"
#include "tests/support/resp_client.h"
#include "tests/support/session.h"

struct twins {
    struct process process;
    struct resp_client redis;
    bool redis8; // and not Debian's 7.0
    struct session *session;
    struct resp_client ours; // reads what the engine answered, once it has been rendered
    enum resp_version version;
    int64_t clock_error_ms; // Redis 8 tells exactly when it ran a command, and Redis 7 nearly
    struct arena arena;     // holds the answers until twins_reset
    struct buffer difference;
};

// How the two answers to a command are compared.
enum comparison {
    EXACT,
    UNORDERED,
    UNORDERED_PAIRS,
    TIMED,   // its integers come from the clock
    SAMPLED, // a random choice from the collection, or from the keys
    SCANNED, // the first page of a walk, which is followed to its end
    OUTLINE, // only the kind of reply: the rest differs between servers
};

void twins_open(struct twins *twins);
void twins_close(struct twins *twins);
// Empties both.
void twins_reset(struct twins *twins, enum resp_version version);

// These return false after describing the difference in `difference`.
bool twins_agree(struct twins *twins, enum comparison comparison, const struct slice *argv,
                 size_t argc);
bool twins_hold_same_data(struct twins *twins);
