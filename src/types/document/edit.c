#include "types/document/edit.h"

#include "base/utf8.h"

// Moving this many elements of an array along counts as a step.
#define SHIFTS_PER_STEP 32
// Up to this many elements go in or out one by one; more, by rebuilding the array's tail.
#define FEW_ELEMENTS 16

// jansson never counts references to, or frees, a value whose count is -1.
static const json_t tombstone = {.type = JSON_NULL, .refcount = (size_t)-1};
#define TOMBSTONE ((json_t *)&tombstone)

// How to revert one change. It holds a reference to `container` and to `before`.
struct change {
    json_t **root;
    json_t *container; // NULL for the root
    struct slice name;
    size_t index;
    bool spliced;   // `before` is an array of the elements that were removed
    size_t added;   // by a splice
    json_t *before; // NULL if the place was vacant
};

json_t *document_member(const json_t *object, struct slice name) {
    json_t *value = json_object_getn(object, name.len ? name.data : "", name.len);
    return value == TOMBSTONE ? NULL : value;
}

json_t *document_copy(struct document_work *work, json_t *value) {
    size_t bytes = json_string_length(value);
    if (!document_spend(work, DOCUMENT_STEPS_TO_KEEP + bytes / DOCUMENT_BYTES_PER_STEP))
        return NULL;
    if (!memory_reserve(MEMORY_KEPT, bytes)) {
        document_fail_too_costly(work);
        return NULL;
    }
    if (!json_is_object(value) && !json_is_array(value))
        return json_copy(value);
    json_t *copy = json_is_object(value) ? json_object() : json_array();
    for (size_t i = 0; i < json_array_size(value) && !work->fault; i++)
        json_array_append_new(copy, document_copy(work, json_array_get(value, i)));
    JSON_MEMBERS_FOREACH (member, value) {
        struct slice name = json_member_name(member);
        json_t *child = json_object_iter_value(member);
        if (!document_spend(work, 1 + name.len / DOCUMENT_BYTES_PER_STEP))
            break;
        if (child != TOMBSTONE)
            json_object_setn_new_nocheck(copy, name.data, name.len, document_copy(work, child));
    }
    if (!work->fault)
        return copy;
    json_decref(copy);
    return NULL;
}

// Whether the value may go inside `depth` containers.
static bool check_depth(struct document_work *work, const json_t *value, unsigned depth) {
    if (!document_spend(work, 1))
        return false;
    if (!json_is_object(value) && !json_is_array(value))
        return true;
    if (depth >= DOCUMENT_MAX_DEPTH)
        return document_fail(work, DOCUMENT_TOO_LARGE,
                             "the document would be nested more than %d deep", DOCUMENT_MAX_DEPTH);
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!check_depth(work, json_array_get(value, i), depth + 1))
            return false;
    }
    JSON_MEMBERS_FOREACH (member, value) {
        if (!check_depth(work, json_object_iter_value(member), depth + 1))
            return false;
    }
    return true;
}

static bool check_name(struct document_work *work, const struct document_node *place) {
    if (place->value || !place->up || !json_is_object(place->up->value))
        return true;
    if (!utf8_valid(place->name) || slice_has(place->name, 0))
        return document_fail(work, DOCUMENT_MALFORMED, "a member's name must be UTF-8 without NUL");
    return document_spend(work,
                          DOCUMENT_STEPS_TO_KEEP / 2 + place->name.len / DOCUMENT_BYTES_PER_STEP);
}

static json_t *held_at(const struct change *at) {
    if (!at->container)
        return *at->root;
    if (json_is_array(at->container))
        return json_array_get(at->container, at->index);
    return json_object_getn(at->container, at->name.data, at->name.len);
}

// Takes the reference. NULL leaves the root or a member vacant.
static void store_at(const struct change *at, json_t *value) {
    if (!at->container) {
        json_decref(*at->root);
        *at->root = value;
    } else if (json_is_array(at->container)) {
        json_array_set_new(at->container, at->index, value);
    } else if (value) {
        json_object_setn_new_nocheck(at->container, at->name.data, at->name.len, value);
    } else {
        json_object_deln(at->container, at->name.data, at->name.len);
    }
}

static struct change change_at(json_t **root, const struct document_node *place) {
    struct change change = {.root = root, .container = place->up ? place->up->value : NULL};
    if (json_is_array(change.container))
        change.index = place->index;
    else
        change.name = place->name;
    return change;
}

static void remember(struct document_edit *edit, const struct change *change) {
    json_incref(change->container);
    buffer_append(&edit->changes, (struct slice){(const char *)change, sizeof *change});
}

static void replace(struct document_edit *edit, const struct document_node *place, json_t *value) {
    struct change change = change_at(edit->root, place);
    // The name may be part of a patch that is freed first.
    if (change.name.len)
        change.name = arena_copy(edit->work->arena, change.name);
    change.before = json_incref(held_at(&change));
    remember(edit, &change);
    store_at(&change, value);
}

static json_t *array_part(const json_t *array, size_t from, size_t to) {
    json_t *part = json_array();
    for (size_t i = from; i < to; i++)
        json_array_append(part, json_array_get(array, i));
    return part;
}

static void array_truncate(json_t *array, size_t size) {
    for (size_t i = json_array_size(array); i > size; i--)
        json_array_remove(array, i - 1);
}

static void array_splice(json_t *array, size_t at, size_t count, json_t *values) {
    if (count + json_array_size(values) <= FEW_ELEMENTS) {
        for (size_t i = 0; i < count; i++)
            json_array_remove(array, at);
        for (size_t i = 0; i < json_array_size(values); i++)
            json_array_insert(array, at + i, json_array_get(values, i));
        return;
    }
    json_t *tail = array_part(array, at + count, json_array_size(array));
    array_truncate(array, at);
    json_array_extend(array, values);
    json_array_extend(array, tail);
    json_decref(tail);
}

bool document_splice(struct document_edit *edit, const struct document_node *array, size_t at,
                     size_t count, json_t *values) {
    size_t added = json_array_size(values), tail = json_array_size(array->value) - at - count;
    size_t moves = count + added <= FEW_ELEMENTS ? tail * (count + added) / SHIFTS_PER_STEP : tail;
    bool allowed = values && document_spend(edit->work, count + moves) &&
                   check_depth(edit->work, values, array->depth);
    if (allowed && count + added) {
        remember(edit, &(struct change){.container = array->value,
                                        .index = at,
                                        .spliced = true,
                                        .added = added,
                                        .before = array_part(array->value, at, at + count)});
        array_splice(array->value, at, count, values);
    }
    json_decref(values);
    return allowed;
}

static bool is_element(const struct document_node *place) {
    return place->up && json_is_array(place->up->value);
}

static bool insert_element(struct document_edit *edit, const struct document_node *place,
                           json_t *value) {
    if (!value)
        return false;
    json_t *values = json_array();
    json_array_append_new(values, value);
    return document_splice(edit, place->up, place->index, 0, values);
}

bool document_put(struct document_edit *edit, const struct document_node *place, json_t *value) {
    if (is_element(place) && !place->value)
        return insert_element(edit, place, value);
    if (!value || !check_name(edit->work, place) || !check_depth(edit->work, value, place->depth)) {
        json_decref(value);
        return false;
    }
    replace(edit, place, value);
    return true;
}

bool document_insert(struct document_edit *edit, const struct document_node *place, json_t *value) {
    return is_element(place) ? insert_element(edit, place, value)
                             : document_put(edit, place, value);
}

void document_mark_removed(struct document_edit *edit, const struct document_node *place) {
    replace(edit, place, place->up ? TOMBSTONE : NULL);
}

bool document_is_removed(const struct document_node *place) {
    struct change at = change_at(NULL, place);
    return at.container && held_at(&at) == TOMBSTONE;
}

bool document_remove(struct document_edit *edit, const struct document_node *place) {
    if (is_element(place))
        return document_splice(edit, place->up, place->index, 1, json_array());
    document_mark_removed(edit, place);
    return true;
}

static void compact(json_t *array) {
    size_t kept = 0;
    for (size_t i = 0; i < json_array_size(array); i++) {
        json_t *element = json_array_get(array, i);
        if (element != TOMBSTONE)
            json_array_set(array, kept++, element);
    }
    array_truncate(array, kept);
}

static void revert(void *payload) {
    const struct change *change = payload;
    if (change->spliced)
        array_splice(change->container, change->index, change->added, change->before);
    else
        store_at(change, json_incref(change->before));
}

static void release(void *payload) {
    const struct change *change = payload;
    json_decref(change->before);
    json_decref(change->container);
}

static void revert_and_release(void *payload) {
    revert(payload);
    release(payload);
}

// The log takes references of its own. A new root is not its business: the key is given that.
static void record(struct undo_log *undo, struct change change) {
    if (!change.container)
        return;
    change.name = undo_copy(undo, change.name);
    json_incref(change.container);
    json_incref(change.before);
    *(struct change *)undo_push(undo, revert_and_release, release, sizeof change) = change;
}

struct removed_member {
    json_t *object;
    struct slice name, next; // the member after it; `data` is NULL if there was none
};

static void release_member(void *payload) {
    json_decref(((struct removed_member *)payload)->object);
}

// jansson adds members only at the end, so those that came after this one are added again too.
static void restore_tombstone(void *payload) {
    const struct removed_member *removed = payload;
    json_t *object = removed->object;
    void *member = removed->next.data ? json_object_iter_at(object, removed->next.data) : NULL;
    json_object_setn_new_nocheck(object, removed->name.data, removed->name.len, TOMBSTONE);
    struct buffer name = {0};
    while (member && !slice_equal(json_member_name(member), removed->name)) {
        json_t *value = json_incref(json_object_iter_value(member));
        name.len = 0;
        buffer_append(&name, json_member_name(member));
        member = json_object_iter_next(object, member);
        json_object_deln(object, name.data, name.len);
        json_object_setn_new_nocheck(object, name.data, name.len, value);
    }
    buffer_free(&name);
    release_member(payload);
}

static void remove_member(struct undo_log *undo, const struct change *change) {
    if (undo) {
        json_t *object = change->container;
        struct slice name = undo_copy(undo, change->name);
        void *next = json_object_iter_next(object, json_object_iter_at(object, name.data));
        UNDO_PUSH(undo, restore_tombstone, release_member, struct removed_member,
                  json_incref(object), name,
                  next ? undo_copy(undo, json_member_name(next)) : (struct slice){0});
    }
    store_at(change, NULL);
}

static void remove_tombstone(struct undo_log *undo, const struct change *change) {
    if (change->spliced || held_at(change) != TOMBSTONE)
        return;
    json_t *array = change->container;
    if (!json_is_array(array)) {
        remove_member(undo, change);
        return;
    }
    json_t *before = undo ? array_part(array, 0, json_array_size(array)) : NULL;
    compact(array);
    if (undo)
        record(undo, (struct change){.container = array,
                                     .spliced = true,
                                     .added = json_array_size(array),
                                     .before = before});
    json_decref(before);
}

bool document_edit_end(struct document_edit *edit) {
    struct change *changes = (struct change *)edit->changes.data;
    size_t count = edit->changes.len / sizeof *changes;
    for (size_t i = 0; edit->undo && !edit->work->fault && i < count; i++)
        record(edit->undo, changes[i]);
    for (size_t i = count; i-- > 0;) {
        if (edit->work->fault)
            revert(&changes[i]);
        else
            remove_tombstone(edit->undo, &changes[i]);
        release(&changes[i]);
    }
    buffer_free(&edit->changes);
    return count && !edit->work->fault;
}
