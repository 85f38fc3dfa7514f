#include "types/document/pop.h"

struct popped {
    struct journal *journal;
    struct document_node place; // with the element
};

// The names and indexes that lead to a place, in the undo log's memory.
static const struct document_node *copy_path(struct undo_log *undo,
                                             const struct document_node *place) {
    struct document_node *copy = ARENA_NEW(&undo->arena, struct document_node);
    undo->bytes += sizeof *copy;
    if (place->up) {
        const struct document_node *up = copy_path(undo, place->up);
        *copy = place->is_element
                    ? document_element_node(up, place->index, NO_VALUE)
                    : document_member_node(up, undo_copy(undo, place->name), NO_VALUE);
    }
    return copy;
}

static void put_back(void *payload) {
    const struct popped *popped = payload;
    struct value *value = &popped->journal->value;
    // An edit that has overwritten the original checks no limit, so this cannot fail.
    struct document_edit edit = {&(struct document_work){0}, value->document, .changed = true,
                                 .overwrote = true};
    document_insert(&edit, &popped->place, popped->place.value);
    value->document = edit.root;
}

void document_pop(struct document_edit *edit, struct journal *journal,
                  const struct document_node *array, size_t index) {
    struct undo_log *undo = journal_undo(journal);
    // A small array is copied by any change, and a large element is better kept than copied.
    bool is_only_change = edit->is_last && !edit->changed;
    struct document_value element = undo && is_only_change && large_of(array->value)
                                        ? document_element(array->value, index)
                                        : NO_VALUE;
    if (!element.data || large_of(element) || element.len > RUN_MAX_SIZE) {
        document_remove_elements(edit, array, index, 1);
        return;
    }
    element.data = undo_copy(undo, document_string(element)).data;
    struct document_node place = document_element_node(copy_path(undo, array), index, element);
    edit->may_overwrite = true;
    if (document_remove_elements(edit, array, index, 1)) {
        UNDO_PUSH(undo, put_back, NULL, struct popped, journal, place);
        journal->has_records = true;
    }
}
