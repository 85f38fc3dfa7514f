// JSON Pointer, RFC 6901.
#pragma once

#include "types/document/tree.h"

// Whether it is well formed, whatever a document holds.
bool document_pointer_check(struct document_work *work, struct slice pointer);

// The place that it names. The place may be vacant: a new member, the end of an array, or the root
// when `root` is NULL. Returns NULL after a fault.
struct document_node *document_pointer_place(struct document_work *work, json_t *root,
                                             struct slice pointer);
// The same, but a vacant place is a fault.
struct document_node *document_pointer_find(struct document_work *work, json_t *root,
                                            struct slice pointer);
