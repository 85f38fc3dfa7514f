#include "types/document/patch.h"

#include "types/document/compare.h"
#include "types/document/pointer.h"
#include "types/document/text.h"

struct operation {
    const struct operation_kind *kind;
    struct slice path, from;
    const json_t *value;
    bool precedes_addition; // so a member that it removes may be added again, and keeps its place
};

struct operation_kind {
    const char *name;
    bool (*apply)(struct document_edit *edit, const struct operation *operation);
    bool has_value, has_from, adds;
};

static struct document_node *find(struct document_edit *edit, struct slice pointer) {
    return document_pointer_find(edit->work, document_root(edit->root), pointer);
}

static bool insert(struct document_edit *edit, struct slice pointer, struct document_value value) {
    struct document_node *place =
        document_pointer_place(edit->work, document_root(edit->root), pointer);
    return place && document_insert(edit, place, value);
}

static bool remove_node(struct document_edit *edit, const struct operation *operation,
                        const struct document_node *node) {
    return operation->precedes_addition && !node->is_element ? document_mark_removed(edit, node)
                                                             : document_remove(edit, node);
}

static bool apply_add(struct document_edit *edit, const struct operation *operation) {
    return insert(edit, operation->path, document_pack(edit->work, operation->value));
}

static bool apply_remove(struct document_edit *edit, const struct operation *operation) {
    struct document_node *node = find(edit, operation->path);
    return node && remove_node(edit, operation, node);
}

static bool apply_replace(struct document_edit *edit, const struct operation *operation) {
    struct document_node *node = find(edit, operation->path);
    return node && document_put(edit, node, document_pack(edit->work, operation->value));
}

static bool apply_move(struct document_edit *edit, const struct operation *operation) {
    struct slice from = operation->from, to = operation->path;
    if (to.len > from.len && slice_starts_with(to, from) && to.data[from.len] == '/')
        return document_fail(edit->work, DOCUMENT_MALFORMED, "a value cannot move into itself");
    struct document_node *node = find(edit, from);
    if (!node || slice_equal(from, to))
        return node;
    if (!document_spend(edit->work, node->value.len / DOCUMENT_BYTES_PER_STEP))
        return false;
    struct document *moved = document_hold(node->value);
    edit->is_last = false;
    bool done = remove_node(edit, operation, node) && insert(edit, to, document_root(moved));
    block_release(moved);
    return done;
}

static bool apply_copy(struct document_edit *edit, const struct operation *operation) {
    struct document_node *node = find(edit, operation->from);
    struct document_value copy = node ? document_copy(edit->work, node->value) : NO_VALUE;
    if (!copy.data)
        return false;
    struct document *held = document_hold(copy); // the change may free the original
    bool done = insert(edit, operation->path, document_root(held));
    block_release(held);
    return done;
}

static bool apply_test(struct document_edit *edit, const struct operation *operation) {
    struct document_work *work = edit->work;
    struct document_node *node = find(edit, operation->path);
    if (!node)
        return false;
    struct document_value found = edit->has_marks ? document_copy(work, node->value) : node->value;
    return (found.data && document_equal(work, found, document_pack(work, operation->value))) ||
           document_fail(work, DOCUMENT_CONFLICT, "the test found another value");
}

static const struct operation_kind kinds[] = {
    {"add", apply_add, .has_value = true, .adds = true},
    {"remove", apply_remove},
    {"replace", apply_replace, .has_value = true},
    {"move", apply_move, .has_from = true, .adds = true},
    {"copy", apply_copy, .has_from = true, .adds = true},
    {"test", apply_test, .has_value = true},
};

static bool read_pointer(struct document_work *work, const json_t *source, const char *name,
                         struct slice *pointer) {
    const json_t *text = json_object_get(source, name);
    if (!json_is_string(text))
        return document_fail(work, DOCUMENT_MALFORMED, "it needs \"%s\", a string", name);
    *pointer = json_string_slice(text);
    return document_pointer_check(work, *pointer);
}

static bool read_operation(struct document_work *work, const json_t *source,
                           struct operation *operation) {
    struct slice name = json_string_slice(json_object_get(source, "op"));
    *operation = (struct operation){.value = json_object_get(source, "value")};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (slice_equal(name, slice_of(kinds[i].name)))
            operation->kind = &kinds[i];
    }
    if (!operation->kind) {
        document_fail(work, DOCUMENT_MALFORMED,
                      "it must be an object whose \"op\" is add, remove, replace, move, copy or "
                      "test");
        return false;
    }
    if (operation->kind->has_value && !operation->value)
        return document_fail(work, DOCUMENT_MALFORMED, "it needs \"value\"");
    return read_pointer(work, source, "path", &operation->path) &&
           (!operation->kind->has_from || read_pointer(work, source, "from", &operation->from));
}

static bool fail_operation(struct document_edit *edit, size_t index) {
    struct document_work *work = edit->work;
    // A missing location in a document that exists is a conflict (409), not a missing key (404).
    if (work->fault == DOCUMENT_MISSING && edit->root)
        work->fault = DOCUMENT_CONFLICT;
    work->message = arena_printf(work->arena, "operation %zu: %s", index, work->message).data;
    return false;
}

// NULL after a fault.
static struct operation *read_operations(struct document_edit *edit, const json_t *patch) {
    struct document_work *work = edit->work;
    if (!json_is_array(patch)) {
        document_fail(work, DOCUMENT_MALFORMED, "a JSON Patch is an array of operations");
        return NULL;
    }
    struct operation *operations =
        ARENA_ARRAY(work->arena, struct operation, json_array_size(patch) + 1);
    for (size_t i = 0; i < json_array_size(patch); i++) {
        if (!read_operation(work, json_array_get(patch, i), &operations[i])) {
            fail_operation(edit, i);
            return NULL;
        }
    }
    return operations;
}

bool document_patch_check(struct document_work *work, const json_t *patch) {
    return read_operations(&(struct document_edit){.work = work}, patch);
}

bool document_patch_copies(const json_t *patch) {
    for (size_t i = 0; i < json_array_size(patch); i++) {
        const json_t *name = json_object_get(json_array_get(patch, i), "op");
        if (slice_equal(json_string_slice(name), SLICE("copy")))
            return true;
    }
    return false;
}

bool document_patch(struct document_edit *edit, const json_t *patch) {
    struct document_work *work = edit->work;
    struct operation *operations = read_operations(edit, patch);
    if (!operations)
        return false;
    size_t count = json_array_size(patch);
    for (size_t i = count; i-- > 1;)
        operations[i - 1].precedes_addition =
            operations[i].kind->adds || operations[i].precedes_addition;
    bool existed = edit->root, is_last = edit->is_last;
    for (size_t i = 0; i < count; i++) {
        edit->is_last = is_last && i + 1 == count;
        if (!operations[i].kind->apply(edit, &operations[i]))
            return fail_operation(edit, i);
    }
    if (existed && !edit->root)
        return document_fail(work, DOCUMENT_MALFORMED,
                             "a patch cannot remove the whole document; delete its key instead");
    return edit->root || find(edit, SLICE(""));
}

static bool merge(struct document_edit *edit, const struct document_node *place,
                  struct document_value patch, bool keeps_places) {
    if (!document_is(patch, DOCUMENT_OBJECT))
        return document_put(edit, place, patch);
    if (!document_is(document_current(edit, place), DOCUMENT_OBJECT) &&
        !document_put(edit, place, pack_constant(PACKED_OBJECT)))
        return false;
    DOCUMENT_FOREACH(change, patch) {
        struct slice name = change.item.name;
        struct document_node child =
            document_member_node(place, name, document_member(document_current(edit, place), name));
        if (!document_is(change.item.value, DOCUMENT_NULL))
            merge(edit, &child, change.item.value, keeps_places);
        else if (child.value.data)
            (keeps_places ? document_mark_removed : document_remove)(edit, &child);
        if (edit->work->fault)
            return false;
    }
    return true;
}

bool document_merge(struct document_edit *edit, const struct document_node *place,
                    struct document_value patch, bool keeps_places) {
    // A small patch that fits the place as a whole cannot fail half way.
    edit->is_last &= !large_of(patch);
    return document_check(edit, place, patch) && merge(edit, place, patch, keeps_places);
}
