// Changes to documents, made in place and reverted if the command fails.
//
// jansson cannot put a member back where it was, so a removed member holds a tombstone until the
// edit ends. Until then, read a document that has had removals only through the functions here.
// Whatever is replaced or removed lives until the end too, so nodes found earlier stay valid.
#pragma once

#include "base/buffer.h"
#include "base/undo.h"
#include "types/document/tree.h"

// Start with `{.work = ..., .root = ...}`.
struct document_edit {
    struct document_work *work;
    json_t **root; // holds NULL if there is no document; may be pointed at another between changes
    struct buffer changes;
    struct undo_log *undo; // if not NULL, changes that are kept can still be reverted from there
};

// Keeps the changes, or reverts them all if the work has a fault. Returns whether any were kept.
bool document_edit_end(struct document_edit *edit);

// NULL if the object has no such member, or is no object.
json_t *document_member(const json_t *object, struct slice name);
// NULL after a fault.
json_t *document_copy(struct document_work *work, json_t *value);

// Each change returns false after a fault. One that is given a value takes its reference, and
// accepts the NULL of an earlier fault.

// Replaces what the place holds, or fills it if it is vacant.
bool document_put(struct document_edit *edit, const struct document_node *place, json_t *value);
// The same, except that in an array it moves the later elements up.
bool document_insert(struct document_edit *edit, const struct document_node *place, json_t *value);
bool document_remove(struct document_edit *edit, const struct document_node *place);
// Replaces `count` elements from `at` with the elements of `values`, an array.
bool document_splice(struct document_edit *edit, const struct document_node *array, size_t at,
                     size_t count, json_t *values);

// As document_remove, but an array element leaves a tombstone too, so that other indexes stay valid
// and the array is compacted once, when the edit ends. No array may be spliced in the same edit.
void document_mark_removed(struct document_edit *edit, const struct document_node *place);
bool document_is_removed(const struct document_node *place);
