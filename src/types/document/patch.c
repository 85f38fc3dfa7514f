#include "types/document/patch.h"

#include "types/document/pointer.h"

struct operation {
    const struct operation_kind *kind;
    struct slice path, from;
    json_t *value;
};

struct operation_kind {
    const char *name;
    bool (*apply)(struct document_edit *edit, const struct operation *operation);
    bool has_value, has_from;
};

static struct document_node *find(struct document_edit *edit, struct slice pointer) {
    return document_pointer_find(edit->work, *edit->root, pointer);
}

// Takes the reference.
static bool insert(struct document_edit *edit, struct slice pointer, json_t *value) {
    struct document_node *place = document_pointer_place(edit->work, *edit->root, pointer);
    if (place)
        return document_insert(edit, place, value);
    json_decref(value);
    return false;
}

static bool apply_add(struct document_edit *edit, const struct operation *operation) {
    return insert(edit, operation->path, json_incref(operation->value));
}

static bool apply_remove(struct document_edit *edit, const struct operation *operation) {
    struct document_node *node = find(edit, operation->path);
    return node && document_remove(edit, node);
}

static bool apply_replace(struct document_edit *edit, const struct operation *operation) {
    struct document_node *node = find(edit, operation->path);
    return node && document_put(edit, node, json_incref(operation->value));
}

static bool apply_move(struct document_edit *edit, const struct operation *operation) {
    struct slice from = operation->from, to = operation->path;
    if (to.len > from.len && slice_starts_with(to, from) && to.data[from.len] == '/')
        return document_fail(edit->work, DOCUMENT_MALFORMED, "a value cannot move into itself");
    struct document_node *node = find(edit, from);
    if (!node || slice_equal(from, to))
        return node;
    return document_remove(edit, node) && insert(edit, to, json_incref(node->value));
}

static json_t *copy_of(struct document_edit *edit, struct slice pointer) {
    struct document_node *node = find(edit, pointer);
    return node ? document_copy(edit->work, node->value) : NULL;
}

static bool apply_copy(struct document_edit *edit, const struct operation *operation) {
    json_t *copy = copy_of(edit, operation->from);
    return copy && insert(edit, operation->path, copy);
}

static bool apply_test(struct document_edit *edit, const struct operation *operation) {
    // A copy leaves out the members that earlier operations removed.
    json_t *copy = copy_of(edit, operation->path);
    bool equal = copy && document_equal(edit->work, copy, operation->value);
    json_decref(copy);
    return equal || document_fail(edit->work, DOCUMENT_CONFLICT, "the test found another value");
}

static const struct operation_kind kinds[] = {
    {"add", apply_add, .has_value = true},         {"remove", apply_remove},
    {"replace", apply_replace, .has_value = true}, {"move", apply_move, .has_from = true},
    {"copy", apply_copy, .has_from = true},        {"test", apply_test, .has_value = true},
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
    if (work->fault == DOCUMENT_MISSING && *edit->root)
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
    return read_operations(&(struct document_edit){.work = work, .root = &(json_t *){NULL}}, patch);
}

bool document_patch(struct document_edit *edit, const json_t *patch) {
    struct document_work *work = edit->work;
    struct operation *operations = read_operations(edit, patch);
    if (!operations)
        return false;
    size_t count = json_array_size(patch);
    bool existed = *edit->root;
    for (size_t i = 0; i < count; i++) {
        if (!operations[i].kind->apply(edit, &operations[i]))
            return fail_operation(edit, i);
    }
    if (existed && !*edit->root)
        return document_fail(work, DOCUMENT_MALFORMED,
                             "a patch cannot remove the whole document; delete its key instead");
    return find(edit, SLICE(""));
}

bool document_merge(struct document_edit *edit, const struct document_node *place, json_t *patch) {
    if (!json_is_object(patch))
        return document_put(edit, place, json_incref(patch));
    struct document_node target = *place;
    if (!json_is_object(target.value)) {
        target.value = json_object();
        if (!document_put(edit, place, target.value))
            return false;
    }
    JSON_MEMBERS_FOREACH (member, patch) {
        struct slice name = json_member_name(member);
        json_t *change = json_object_iter_value(member);
        struct document_node child = {.value = document_member(target.value, name),
                                      .up = &target,
                                      .name = name,
                                      .depth = target.depth + 1};
        if (json_is_null(change) && child.value)
            document_mark_removed(edit, &child);
        else if (!json_is_null(change) && !document_merge(edit, &child, change))
            return false;
    }
    return true;
}
