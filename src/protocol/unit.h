// A unit is plain data that a backend runs atomically: guards, then commands. Every request, from
// any transport, becomes one.
#pragma once

#include "protocol/command.h"
#include "protocol/reply.h"

// What a guard or a step must answer for the unit to go on.
enum guard_test {
    GUARD_NONE,
    GUARD_EQUAL,   // exactly the reply that `expected` points at
    GUARD_PRESENT, // any string or double
    GUARD_BELOW,   // a number below `bound`; a null counts as 0
    GUARD_ABOVE,
    GUARD_WITHIN, // a number from range[0] to range[1]
};

struct step {
    struct step *next;
    const struct command *command;
    struct slice *argv;
    size_t argc, capacity;
    enum value_type expects; // unless TYPE_NONE, each of its keys is of this type or absent
    // For a PEXPIREAT that restores a TTL: the earlier PEXPIRETIME whose answer is its last
    // argument. If the key had no TTL, this step does not run, and answers null.
    const struct step *restores_ttl_of;
    enum guard_test test;
    struct reply_reader expected; // in a reply that outlives the unit
    union {
        double bound;
        const struct slice *range;
    };
    const struct step *before; // if set, this guard runs just before that request's first step
    void *tag;                 // for the submitter: the request or condition that added it
    size_t mark;               // where its answer is in the unit's reply, once it has run
};

struct steps {
    struct step *first, *last;
    size_t count;
};

enum unit_mode {
    UNIT_STRICT,      // a failure stops it and rolls it back: a REST request or an atomic batch
    UNIT_TRANSACTION, // an error is that command's answer, and the rest run: MULTI
    UNIT_PIPELINE,    // the same, and other units may run between its commands
};

// These numbers are stored in files.
enum unit_outcome {
    UNIT_DONE,
    UNIT_STOPPED,              // `failed_step` answered an error
    UNIT_GUARD_FAILED,         // the answer of `failed_step` did not pass its `test`
    UNIT_WRONG_TYPE,           // `failed_step` found `found_key`
    UNIT_REFUSED,              // nothing ran; the reply is one error that says why
    UNIT_CONDITION_FAILED,     // nothing ran; the reply is `failed_condition`, as a string
    UNIT_IDEMPOTENCY_MISMATCH, // nothing ran; the key's record is of another request
    UNIT_CANCELLED,
    UNIT_ALREADY_RAN, // nothing ran; the idempotency record is of a later line, which is the reply
};

// Makes a unit run at most once while its record lasts: a repeat gets the first outcome and reply.
struct idempotency {
    struct slice key; // `data` is NULL for none
    uint64_t fingerprint;
    int64_t ttl_ms;
    // If not 0: its place in a bulk load. The lines share one record, which is of the last one run.
    size_t line;
    bool takes; // like a pop: no record is kept if it changes nothing and its first answer is empty
};

struct unit {
    struct arena *arena; // holds the steps; the arguments are borrowed and must outlive the unit
    struct steps guards, steps;
    enum unit_mode mode;
    bool resp3;     // the client speaks RESP3, in which a few commands answer in another shape
    bool may_wait;  // a blocking command waits, instead of timing out at once
    bool dry_run;   // runs as far as its last guard, whatever they answer, and is rolled back
    bool is_behind; // upstream: an older request waits for the same key to be absent
    bool resumed;   // upstream: the unit has waited, and runs again
    bool rendered_in_parts;      // the reply limit applies to each answer, not to their sum
    bool sends_bare_value;       // a string answer is not rendered as JSON
    bool divisible;              // a cluster may run each step, and each key of UNLINK, apart
    const struct access *access; // NULL may do anything
    const _Atomic bool
        *disturbed; // set when a key under RESP WATCH changes: the first guard then fails
    struct idempotency idempotency;
    // If set, the unit does not run and answers this text, unless it has an idempotency record.
    struct slice failed_condition;

    // The result.
    enum unit_outcome outcome;
    struct reply reply; // one item for each step that ran
    const struct step *failed_step;
    size_t applied;
    struct slice found_key;
    enum value_type found_type;
    struct step *gave_way_at; // see engine_run
    uint64_t position;        // the reply may be shown once the log is committed this far
    int64_t wait_ms;          // while it waits: for how long at most, or 0 for ever
    int64_t recheck_ms; // the same: if not 0, run it again after this long even if it is not woken
};

// Adds a command that has been resolved. `argv` is borrowed, and the backend may change it.
struct step *unit_add_resolved(struct unit *unit, const struct command *command, struct slice *argv,
                               size_t argc);

// Adds a command by name, which must exist. More arguments may follow with step_add.
struct step *unit_add(struct unit *unit, struct steps *steps, const struct slice *argv,
                      size_t argc);
void step_add(struct unit *unit, struct step *step, const struct slice *arguments, size_t count);

#define UNIT_ADD(unit, name, ...)                                                                  \
    unit_add(unit, &(unit)->steps, SLICE_LIST(SLICE(name), __VA_ARGS__))
#define UNIT_GUARD(unit, name, ...)                                                                \
    unit_add(unit, &(unit)->guards, SLICE_LIST(SLICE(name), __VA_ARGS__))
#define STEP_ADD(unit, step, ...) step_add(unit, step, SLICE_LIST(__VA_ARGS__))

// Whether the answer passes the step's `test`.
bool step_passes(const struct step *step, struct reply_reader answer);

// This guard or the first after it that has a `before`, or NULL.
static inline struct step *guard_next_late(struct step *guard) {
    while (guard && !guard->before)
        guard = guard->next;
    return guard;
}

// The step's position in the list, from 1, or 0 if it is not there.
size_t steps_place_of(const struct steps *steps, const struct step *step);

// Whether any of its steps has one of these flags.
bool unit_has_flag(const struct unit *unit, unsigned flags);
// Forgets the steps and the outcome, and keeps the arena, the caller and the reply's memory.
void unit_reset(struct unit *unit);

static inline struct reply_reader step_reply(const struct unit *unit, const struct step *step) {
    return reply_reader_at(&unit->reply, step->mark);
}
