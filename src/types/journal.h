// Keeps what a value was while it is being changed, for a rollback or for a snapshot under way.
//
// The keyspace sets `value->journal` when it opens such a value to write. Each of a type's value
// mutators (set_value_add, hash_value_put, ...) then looks at what it is about to overwrite, and
// gives that before-image to the undo log and to the saver. A small value is copied whole instead.
#pragma once

#include "base/undo.h"
#include "types/saver.h"

struct journal {
    struct undo_log *undo; // NULL unless the changes may be rolled back
    struct saver *saver;   // NULL unless a snapshot is part-way through the value
    struct value value;    // as of when its key was last closed; undo records are applied to this
    bool has_records;      // in the undo log, or in the saver
    bool detached;         // no key holds the value any more, so the journal owns it
};

// A value that occupies no more than this is cheaper to copy than to record item by item.
#define JOURNAL_COPY_LIMIT (8 * KIB)

static inline struct undo_log *journal_undo(const struct journal *journal) {
    return journal ? journal->undo : NULL;
}

static inline struct saver *journal_saver(const struct journal *journal) {
    return journal ? journal->saver : NULL;
}

// Hands the value over to its journal, and puts `successor`, which has none, in its place.
void journal_detach(struct value *value, struct value successor);
// The same with a copy as the successor, so that the original never changes again.
void journal_detach_copy(struct value *value);
// For a mutator whose value has a journal. Returns whether it must record its change; if not, the
// value has been replaced by a copy, because `is_small` and nothing has been recorded yet.
bool journal_wants_records(struct value *value, bool is_small);
