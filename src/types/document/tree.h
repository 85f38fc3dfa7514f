// A JSON document is a tree of jansson values. None is in two places, so a document takes as much
// memory as it will after a restart.
#pragma once

#include "base/arena.h"
#include "base/json_reader.h"
#include "base/memory.h"

// Bounds the recursion of every function that walks a tree.
#define DOCUMENT_MAX_DEPTH 128
// In one text that a client sends.
#define DOCUMENT_MAX_VALUES 2000000

// Work is counted in steps and not in time, so that replay decides as the first run did.
#define DOCUMENT_MAX_STEPS ((size_t)64 << 20)
// What keeping one match or copying one value costs, which bounds the memory of a command.
#define DOCUMENT_STEPS_TO_KEEP 32
#define DOCUMENT_BYTES_PER_STEP 4

enum document_fault {
    DOCUMENT_FINE,
    DOCUMENT_MALFORMED, // the request is wrong, whatever the document holds
    DOCUMENT_MISSING,   // there is no such place
    DOCUMENT_CONFLICT,  // what is there does not allow it
    DOCUMENT_NOT_NUMBER,
    DOCUMENT_OVERFLOW,
    DOCUMENT_TOO_LARGE,
};

// The steps that one command has used, and its first error. Start with `{.arena = ...}`.
struct document_work {
    struct arena *arena;
    size_t steps;
    bool used_regex; // so another version of PCRE2 or of Unicode might give another result
    enum document_fault fault;
    const char *message;
};

// A place in a document, and what it holds.
struct document_node {
    json_t *value;            // NULL if the place is vacant
    struct document_node *up; // NULL for the root
    union {
        struct slice name; // in an object
        size_t index;      // in an array
    };
    unsigned depth; // the containers around it
};

// Returns false.
PRINTF_LIKE(3)
bool document_fail(struct document_work *work, enum document_fault fault, const char *format, ...);
bool document_fail_too_costly(struct document_work *work);

static inline bool document_spend(struct document_work *work, size_t steps) {
    work->steps += steps;
    return LIKELY(work->steps <= DOCUMENT_MAX_STEPS && (steps <= 1 || !memory_exhausted())) ||
           document_fail_too_costly(work);
}

// NULL after a fault.
json_t *document_parse(struct document_work *work, struct slice text);
// As RedisJSON names it: "integer" and "number" differ.
const char *document_type_name(const json_t *value);
// The members or elements of a container; 0 for a scalar.
size_t document_child_count(const json_t *value);
// Numbers compare by value and objects in any order. False too when the budget of steps runs out.
bool document_equal(struct document_work *work, const json_t *a, const json_t *b);
// The same, except that an integer never equals a real.
bool document_identical(struct document_work *work, const json_t *a, const json_t *b);
// Exact, also between an integer and a real.
int document_compare_numbers(const json_t *a, const json_t *b);

enum document_operator { DOCUMENT_ADD, DOCUMENT_MULTIPLY };

// A new number: an integer if both are. Fails, and returns NULL, on overflow or if an integer would
// have to be rounded.
json_t *document_calculate(struct document_work *work, const json_t *a,
                           enum document_operator operation, const json_t *b);
