// Removes an element for a command that answers with it. Such a command is always prepared for a
// rollback, in case its reply is too large, and an undo record costs less than a new version.
#pragma once

#include "types/document/edit.h"
#include "types/journal.h"

// As document_remove_elements, for one element that exists. `journal` is that of the document's
// key, or NULL.
void document_pop(struct document_edit *edit, struct journal *journal,
                  const struct document_node *array, size_t index);
