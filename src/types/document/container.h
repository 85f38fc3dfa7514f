// Reads arrays and objects, small or large. Any other value, or none, reads as an empty container.
#pragma once

#include "types/document/large.h"

// What a document's root block holds. `root` may be NULL.
static inline struct document_value document_root(const struct document *root) {
    if (!root)
        return NO_VALUE;
    return root->kind == BLOCK_LARGE ? large_value((const struct large *)root) : block_bytes(root);
}

// A reference to a root block that holds the value. It shares a large container.
struct document *document_hold(struct document_value value);

size_t document_child_count(struct document_value value);
// These two give no value if there is no such child.
struct document_value document_element(struct document_value array, size_t index);
struct document_value document_member(struct document_value object, struct slice name);

// A member's position in an object, or where it would be added. It finds a removed one's mark too.
size_t document_locate(struct document_value object, struct slice name,
                       struct document_value *value);

// Goes through a container's children in order.
struct document_cursor {
    struct document_item item;
    struct run run;
    size_t index; // in the run
    const struct large *large;
    size_t next_run;
};

// `first` is an index in an array, and 0 for an object.
struct document_cursor document_cursor(struct document_value container, size_t first);
bool document_cursor_next_run(struct document_cursor *cursor);

// Sets `item`, or returns false after the last.
static inline bool document_next(struct document_cursor *cursor) {
    do {
        if (cursor->index >= cursor->run.count &&
            !(cursor->large && document_cursor_next_run(cursor)))
            return false;
        cursor->item = run_item(&cursor->run, cursor->index++);
    } while (!cursor->item.value.data);
    return true;
}

#define DOCUMENT_FOREACH(cursor, container)                                                        \
    for (struct document_cursor cursor = document_cursor(container, 0); document_next(&(cursor));)
