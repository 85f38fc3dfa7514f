// The stripes that one thread has locked, and what it has read and changed while it holds them.
#pragma once

#include "base/random.h"
#include "keyspace/rollback.h"

enum change_kind { CHANGE_CREATED, CHANGE_UPDATED, CHANGE_DELETED, CHANGE_EXPIRED, CHANGE_EVICTED };

struct change {
    uint64_t hash;
    enum change_kind kind;
    enum value_type type : 8;
    bool undoable;
    const char *event; // as in `struct key`
    struct slice name; // `data` is NULL unless names are kept and the key is visible
};

// Set `keyspace` and `scratch`, and zero the rest. It can be begun and ended many times.
struct lock_scope {
    struct keyspace *keyspace;
    struct arena *scratch; // holds open keys, so it may be emptied only when none is open
    bool keeps_changes, keeps_names;
    // Set between commands that arrived together. The clock is then read again only once the
    // system's coarse clock has ticked, which it does every few milliseconds.
    bool continues_batch;
    struct random random;

    uint64_t stripes;
    int64_t now;
    int64_t began_ns;       // by clock_coarse_ns
    bool clock_went_back;   // so far that `now` cannot just wait for it to catch up
    int64_t latest_expired; // the latest deadline that it has found to have passed
    struct key *open;
    size_t writes;     // changes that must be logged; expiry is not one
    uint64_t position; // in the log, of the newest write that it has seen
    bool cleared;      // every key was deleted; that is not among the changes
    struct buffer changes;
    struct arena names;
    struct rollback rollback;
};

void lock_scope_free(struct lock_scope *scope);

// Locks the stripes, then reads the clock. `now` is never before an earlier scope's.
void lock_scope_begin(struct lock_scope *scope, uint64_t stripes);
// Locks one more stripe, above all that it holds. `now` may advance, so it must not have written.
void lock_scope_extend(struct lock_scope *scope, size_t stripe);
void lock_scope_close_keys(struct lock_scope *scope);
// Marks the changed keys as written at this position of the log. Needs `keeps_changes`.
void lock_scope_stamp(struct lock_scope *scope, uint64_t position);
void lock_scope_end(struct lock_scope *scope);

// The result is valid until the next lock_scope_begin.
static inline const struct change *lock_scope_changes(const struct lock_scope *scope,
                                                      size_t *count) {
    *count = scope->changes.len / sizeof(struct change);
    return (const struct change *)scope->changes.data;
}
