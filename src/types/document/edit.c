#include "types/document/edit.h"

#include <assert.h>

#include "base/utf8.h"
#include "types/document/builder.h"
#include "types/document/run_tree.h"

// Each change finds its place from the root, and so goes over every name on the way again.
#define NAME_BYTES_PER_STEP 256

static size_t steps_for_name(const struct document_node *place) {
    return place->is_element ? 0 : place->name.len / NAME_BYTES_PER_STEP;
}

// Copies

static struct document_value copy(struct document_work *work, struct document_value value,
                                  struct document_builder *builder) {
    size_t bytes = document_is(value, DOCUMENT_STRING) ? value.len : 0;
    if (!document_spend(work, DOCUMENT_STEPS_TO_KEEP + bytes / DOCUMENT_BYTES_PER_STEP))
        return pack_constant(PACKED_NULL);
    if (!document_is_container(value))
        return value;
    struct document_builder space;
    builder_start(builder, document_is(value, DOCUMENT_OBJECT));
    DOCUMENT_FOREACH(each, value) {
        struct document_item item = each.item;
        if (item.name.data)
            work->steps += 1 + item.name.len / DOCUMENT_BYTES_PER_STEP;
        if (document_is(item.value, DOCUMENT_REMOVED))
            continue;
        if (work->fault || !document_reserve(work, item_size(&item)))
            break;
        builder_take(builder, item.name, copy(work, item.value, &space));
    }
    return builder_finish(builder);
}

struct document_value document_copy(struct document_work *work, struct document_value value) {
    struct document_builder space;
    struct document_value made = copy(work, value, &space);
    // A change copies a small value anyway, so unless marks were left out the original will do.
    if (large_of(value) || made.len != value.len)
        value = document_keep(work, made);
    return work->fault ? NO_VALUE : value;
}

// Checks

// Whether the value may go inside `depth` containers.
static bool check_depth(struct document_work *work, struct document_value value, unsigned depth) {
    if (!document_spend(work, 1))
        return false;
    if (!document_is_container(value))
        return true;
    if (depth >= DOCUMENT_MAX_DEPTH)
        return document_fail(work, DOCUMENT_TOO_LARGE,
                             "the document would be nested more than %d deep", DOCUMENT_MAX_DEPTH);
    DOCUMENT_FOREACH(each, value) {
        if (!check_depth(work, each.item.value, depth + 1))
            return false;
    }
    return true;
}

static bool check_name(struct document_work *work, const struct document_node *place) {
    if (place->value.data || !place->up || place->is_element)
        return true;
    if (!utf8_valid(place->name) || slice_has(place->name, 0))
        return document_fail(work, DOCUMENT_MALFORMED, "a member's name must be UTF-8 without NUL");
    return document_spend(work,
                          DOCUMENT_STEPS_TO_KEEP / 2 + place->name.len / DOCUMENT_BYTES_PER_STEP);
}

bool document_check(struct document_edit *edit, const struct document_node *place,
                    struct document_value value) {
    struct document_work *work = edit->work;
    if (edit->overwrote)
        return true;
    return value.data && check_name(work, place) && check_depth(work, value, place->depth) &&
           document_spend(work, place->depth) && document_reserve(work, value.len);
}

// Changes

// Gives a place `value`, or removes it if that is no value. In an array, it first removes this many
// `elements`: none for an insertion.
struct change {
    struct document_value value;
    size_t elements;
    bool is_first; // of its edit, so the values and positions in `path` are up to date
    unsigned depth;
    const struct document_node *path[DOCUMENT_MAX_DEPTH + 1];
    // A small container is written to one while its changed child is read from the other.
    char spaces[2][RUN_MAX_SIZE];
};

// The position of a step in its container, or where it would be added; and what is there.
static size_t locate(const struct change *change, struct document_value container,
                     const struct document_node *step, struct document_value *child) {
    *child = step->value;
    if (!step->is_element)
        return change->is_first && step->is_located ? step->position
                                                    : document_locate(container, step->name, child);
    if (!change->is_first || !child->data)
        *child = document_element(container, step->index);
    return step->index;
}

// `old` is what the splice replaces, if it replaces one value with another.
static struct document_value splice_container(struct document_value container, struct splice splice,
                                              struct document_value old, char *space) {
    struct large *large = large_of(container);
    // Most changes leave a value's length as it was.
    if (large && splice.removed && splice.added && splice.added->value.len == old.len &&
        !large_of(old) && !large_of(splice.added->value)) {
        large_overwrite(large, splice.at, splice.added->value);
        return container;
    }
    if (!large) {
        struct run run = run_open(container);
        bool fits;
        size_t size = run_spliced_size(&run, splice, &fits);
        if (fits && !(splice.added && large_of(splice.added->value))) {
            run_splice(&run, splice, space);
            return (struct document_value){space, size};
        }
        large = large_new(run.named);
        if (run.count)
            large_append_run(large, container, false);
    }
    large_splice(large, splice);
    return large_value(large);
}

// Returns the changed container, or no value if the place has gone. A large container must not be
// shared, and changes in place. A small one may become large, and is then the caller's to release.
static struct document_value apply(struct change *change, struct document_value container,
                                   unsigned level) {
    const struct document_node *step = change->path[level];
    if (!document_is(container, step->is_element ? DOCUMENT_ARRAY : DOCUMENT_OBJECT))
        return NO_VALUE;
    struct document_value child;
    struct document_item item = {.value = change->value};
    struct splice splice = {locate(change, container, step, &child), 1, &item};
    char *space = change->spaces[level % 2];
    if (!step->is_element)
        item.name = step->name.len ? step->name : SLICE("");

    if (level + 1 == change->depth) {
        bool adds = item.value.data && (step->is_element ? !change->elements : !step->value.data);
        if (!child.data && !adds)
            return NO_VALUE;
        splice.removed = step->is_element ? change->elements : child.data != NULL;
        splice.added = item.value.data ? &item : NULL;
        return splice_container(container, splice, child, space);
    }
    if (large_of(child)) {
        struct large *parent = large_of(container), *owned = large_own_child(parent, splice.at);
        size_t bytes = owned->bytes;
        bool found = apply(change, large_value(owned), level + 1).data;
        parent->bytes += owned->bytes - bytes;
        return found ? container : NO_VALUE;
    }
    item.value = apply(change, child, level + 1);
    if (!item.value.data)
        return NO_VALUE;
    container = splice_container(container, splice, child, space);
    block_release(packed_link(item.value));
    return container;
}

static void set_root(struct document_edit *edit, struct document *root) {
    if (edit->changed)
        block_release(edit->root);
    edit->root = root;
    edit->changed = true;
}

static void change_place(struct document_edit *edit, const struct document_node *place,
                         struct document_value value, size_t elements) {
    if (!place->up) {
        set_root(edit, value.data ? document_hold(value) : NULL);
        edit->replaced_root = true;
        return;
    }
    if (!edit->root)
        return;
    struct change change;
    change.value = value;
    change.elements = elements;
    change.is_first = !edit->changed;
    change.depth = place->depth;
    for (; place->up; place = place->up) {
        change.path[place->depth - 1] = place;
        edit->work->steps += steps_for_name(place); // the next change checks the total
    }

    if (!edit->changed) {
        edit->changed = true;
        edit->overwrote = edit->may_overwrite && edit->is_last;
        if (!edit->overwrote)
            block_retain(edit->root);
    }
    if (edit->root->kind == BLOCK_LARGE) {
        apply(&change, large_value(large_own(&edit->root)), 0);
        return;
    }
    value = apply(&change, block_bytes(edit->root), 0);
    if (value.data)
        set_root(edit, packed_link(value) ?: document_hold(value));
}

struct document_value document_current(const struct document_edit *edit,
                                       const struct document_node *place) {
    if (!edit->changed)
        return place->value;
    if (!place->up)
        return document_root(edit->root);
    if (!edit->overwrote)
        document_spend(edit->work, 1 + steps_for_name(place));
    struct document_value container = document_current(edit, place->up);
    return place->is_element ? document_element(container, place->index)
                             : document_member(container, place->name);
}

bool document_put(struct document_edit *edit, const struct document_node *place,
                  struct document_value value) {
    if (place->is_element && !place->value.data)
        return document_insert(edit, place, value);
    if (!document_check(edit, place, value))
        return false;
    change_place(edit, place, value, 1);
    return true;
}

bool document_insert(struct document_edit *edit, const struct document_node *place,
                     struct document_value value) {
    if (place->is_element &&
        document_child_count(document_current(edit, place->up)) >= LARGE_MAX_ITEMS)
        return document_fail(edit->work, DOCUMENT_TOO_LARGE, "the array is full");
    if (!document_check(edit, place, value))
        return false;
    change_place(edit, place, value, 0);
    return true;
}

bool document_remove(struct document_edit *edit, const struct document_node *place) {
    if (!edit->overwrote && !document_spend(edit->work, place->depth))
        return false;
    change_place(edit, place, NO_VALUE, 1);
    return true;
}

bool document_remove_elements(struct document_edit *edit, const struct document_node *array,
                              size_t at, size_t count) {
    if (count == 0)
        return true;
    if (!document_spend(edit->work, count + array->depth))
        return false;
    struct document_node first = document_element_node(array, at, NO_VALUE);
    change_place(edit, &first, NO_VALUE, count);
    return true;
}

// Marks

bool document_mark_removed(struct document_edit *edit, const struct document_node *place) {
    struct document_value now = document_current(edit, place);
    if (!now.data || document_is(now, DOCUMENT_REMOVED) ||
        !document_spend(edit->work, place->depth))
        return false;
    edit->has_marks = true;
    change_place(edit, place, place->up ? pack_constant(PACKED_REMOVED) : NO_VALUE, 1);
    return true;
}

struct mark_search {
    struct arena *arena;
    struct buffer *marks; // pointers to their nodes
    const struct document_node *container;
};

static void find_marks(struct mark_search *search, struct document_value container);

static void find_marks_in_run(void *context, const struct run *run, size_t start) {
    const struct mark_search *search = context;
    for (size_t i = 0; i < run->count; i++) {
        struct document_item item = run_item(run, i);
        bool is_mark = document_is(item.value, DOCUMENT_REMOVED);
        if (!is_mark && !document_is_container(item.value))
            continue;
        struct document_node *node = ARENA_ARRAY(search->arena, struct document_node, 1);
        *node = run->named ? document_member_node(search->container,
                                                  arena_copy(search->arena, item.name), NO_VALUE)
                           : document_element_node(search->container, start + i, NO_VALUE);
        if (is_mark)
            buffer_append(search->marks, (struct slice){(const char *)&node, sizeof node});
        else
            find_marks(&(struct mark_search){search->arena, search->marks, node}, item.value);
    }
}

// Marks have moved with their containers, but can only be in blocks that this edit has made.
static void find_marks(struct mark_search *search, struct document_value container) {
    if (!document_is_container(container))
        return;
    const struct large *large = large_of(container);
    if (!large) {
        struct run run = run_open(container);
        find_marks_in_run(search, &run, 0);
    } else if (!block_is_shared(&large->header)) {
        run_tree_visit_unshared(large->runs, 0, find_marks_in_run, search);
    }
}

static void remove_marks(struct document_edit *edit) {
    struct buffer marks = {0};
    struct document_node root = {0};
    find_marks(&(struct mark_search){edit->work->arena, &marks, &root}, document_root(edit->root));
    struct document_node **nodes = (struct document_node **)marks.data;
    // Backwards, so that no removal moves a place that is still to come.
    for (size_t i = marks.len / sizeof *nodes; i-- > 0;)
        change_place(edit, nodes[i], NO_VALUE, 1);
    buffer_free(&marks);
}

bool document_edit_end(struct document_edit *edit) {
    if (edit->changed && edit->work->fault) {
        assert(!edit->overwrote);
        set_root(edit, NULL);
        return false;
    }
    if (edit->has_marks && edit->root)
        remove_marks(edit);
    return edit->changed;
}
