#include "types/document/container.h"

#include "types/document/run_tree.h"

struct document *document_hold(struct document_value value) {
    return block_retain(packed_link(value)) ?: block_of_bytes(BLOCK_PACKED, value);
}

size_t document_child_count(struct document_value value) {
    if (!document_is_container(value))
        return 0;
    return large_of(value) ? large_of(value)->count : run_open(value).count;
}

struct document_value document_element(struct document_value array, size_t index) {
    if (packed_tag(array) == PACKED_ARRAY_LINK)
        return large_get(large_of(array), index);
    if (packed_tag(array) != PACKED_ARRAY)
        return NO_VALUE;
    struct run run = run_open(array);
    return index < run.count ? run_item(&run, index).value : NO_VALUE;
}

size_t document_locate(struct document_value object, struct slice name,
                       struct document_value *value) {
    const struct large *large = large_of(object);
    if (large) {
        size_t position = large_find(large, name, value);
        return position == NO_POSITION ? large->end : position;
    }
    struct run run = run_open(object);
    size_t index = run_find(&run, name);
    *value = index < run.count ? run_item(&run, index).value : NO_VALUE;
    return index;
}

struct document_value document_member(struct document_value object, struct slice name) {
    struct document_value value = NO_VALUE;
    if (document_is(object, DOCUMENT_OBJECT))
        document_locate(object, name, &value);
    return document_is(value, DOCUMENT_REMOVED) ? NO_VALUE : value;
}

struct document_cursor document_cursor(struct document_value container, size_t first) {
    struct document_cursor cursor = {
        .index = first, .large = large_of(container), .next_run = first};
    if (!cursor.large && document_is_container(container))
        cursor.run = run_open(container);
    return cursor;
}

bool document_cursor_next_run(struct document_cursor *cursor) {
    while (cursor->next_run < cursor->large->end) {
        struct run_at found = run_tree_seek(cursor->large->runs, cursor->next_run);
        cursor->run = found.run;
        cursor->index = cursor->next_run - MIN(cursor->next_run, found.start);
        cursor->next_run = found.next;
        if (cursor->index < found.run.count)
            return true;
    }
    return false;
}
