// Changes to a document. They are made to a new version, which the caller keeps or drops, so values
// and names that were found in the original stay valid. Those found after a change last only until
// the next one.
//
// A change finds its place again by names and indexes, and does nothing if that place has gone.
#pragma once

#include "types/document/work.h"

// Start with `{.work = ..., .root = ...}`.
struct document_edit {
    struct document_work *work;
    struct document *root; // NULL if there is no document
    bool changed;          // and `root` is then a reference of the edit's own
    bool replaced_root;    // so it may share nothing with the original
    bool has_marks;

    // The usual command makes one change, after all its checks, and needs no new version. If both
    // of these are set at the first change, the edit takes over the original's reference instead.
    bool may_overwrite; // nobody will want the original back
    bool is_last;       // nothing that follows the next change can fail, or reads the original
    bool overwrote;
};

// Returns whether there is a changed `root` to keep. After a fault it drops that.
bool document_edit_end(struct document_edit *edit);

// What the place holds now. Finding it counts as work, so there may be a fault afterwards.
struct document_value document_current(const struct document_edit *edit,
                                       const struct document_node *place);
// An equal value for another place, which lasts as long as the work and the original do. No value
// after a fault.
struct document_value document_copy(struct document_work *work, struct document_value value);

// Whether the place may be given the value. Each change checks this itself, until one has
// overwritten the original: whoever makes more after that must have checked them all before.
bool document_check(struct document_edit *edit, const struct document_node *place,
                    struct document_value value);

// Each change returns false after a fault, and accepts the missing value of an earlier one. It
// shares a large container that it is given, so give each to one place only.

// Replaces what the place holds, or fills it if it is vacant.
bool document_put(struct document_edit *edit, const struct document_node *place,
                  struct document_value value);
// The same, except that in an array it moves the later elements up.
bool document_insert(struct document_edit *edit, const struct document_node *place,
                     struct document_value value);
bool document_remove(struct document_edit *edit, const struct document_node *place);
bool document_remove_elements(struct document_edit *edit, const struct document_node *array,
                              size_t at, size_t count);

// Removes a value, but keeps its place until the edit ends: other indexes stay valid, and a member
// that is added again is where it was. Until then, read whole containers only by document_copy.
// Returns false if the place is vacant already.
bool document_mark_removed(struct document_edit *edit, const struct document_node *place);
