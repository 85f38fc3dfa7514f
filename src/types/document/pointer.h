// JSON Pointer, RFC 6901.
#pragma once

#include "types/document/work.h"

// Whether it is well formed, whatever a document holds.
bool document_pointer_check(struct document_work *work, struct slice pointer);

// The place that it names. The place may be vacant: a new member, the end of an array, or the root
// when there is none. Returns NULL after a fault.
struct document_node *document_pointer_place(struct document_work *work, struct document_value root,
                                             struct slice pointer);
// The same, but a vacant place is a fault.
struct document_node *document_pointer_find(struct document_work *work, struct document_value root,
                                            struct slice pointer);
