// A batch whose items run one after another, each by itself. They do not wait for the disk one by
// one: the batch does, before it answers.
#pragma once

#include "api/http/exchange.h"

struct sequence;

enum source_state {
    SOURCE_READY,   // the item has been read, or has failed
    SOURCE_STARVED, // more of the body has to arrive first
    SOURCE_ENDED,
};

// Where the items come from, and what becomes of their responses.
struct source {
    void (*begin)(struct sequence *sequence);
    enum source_state (*next)(struct sequence *sequence, struct request *item);
    // The item has been shaped or has failed. Returns whether it failed. Failing the batch ends it.
    bool (*report)(struct sequence *sequence, struct request *item);
    void (*end)(struct sequence *sequence);
};

// Allocated by the source, from the exchange's arena and within a struct of its own.
struct sequence {
    const struct source *source;
    struct exchange *exchange;
    const struct load_progress *load; // NULL gives each item an idempotency record of its own
    size_t count, failed;             // of the items that have been reported

    // The rest is sequence.c's.
    enum { SEQUENCE_OPENING, SEQUENCE_BETWEEN, SEQUENCE_ON_ITEM, SEQUENCE_CLOSING } stage;
    struct run run;
    struct request item;
    struct arena arena;
    struct buffer body;
    struct task turn;
    bool busy;
};

// Takes over the exchange, and answers it in the end.
void sequence_start(struct sequence *sequence);
