#include "types/hash_packed.h"

#include <assert.h>

#include "base/memory.h"
#include "types/hash_names.h"

#define DEADLINE_SIZE 6
// Hashes with more fields than this are maps, which seldom have the same names.
#define SHARED_MAX_FIELDS 64

static enum hash_encoding layout_of(const struct pack *pack) {
    return pack ? pack->label : HASH_PAIRS;
}

static size_t items_per_field(const struct pack *pack) {
    return layout_of(pack) == HASH_PAIRS ? 2 : layout_of(pack) == HASH_TIMED ? 3 : 1;
}

// The item that precedes the fields of a shared or a timed pack is one word.
static size_t first_field(const struct pack *pack) {
    return layout_of(pack) == HASH_PAIRS ? 0 : pack_item_size(sizeof(uint64_t));
}

static char *head_word(const struct pack *pack) {
    assert(pack);
    return (char *)pack_next(pack, &(size_t){0}).data;
}

static_assert(sizeof(struct hash_names *) == sizeof(uint64_t), "the head is a pointer or a time");

static struct hash_names *names_of(const struct pack *pack) {
    struct hash_names *names;
    memcpy(&names, head_word(pack), sizeof names);
    return names;
}

struct pack *hash_packed_copy(const struct pack *pack) {
    if (layout_of(pack) == HASH_SHARED)
        hash_names_retain(names_of(pack));
    return pack_copy(pack);
}

int64_t hash_packed_next_deadline(const struct pack *pack) {
    int64_t earliest = NO_DEADLINE;
    if (layout_of(pack) == HASH_TIMED)
        memcpy(&earliest, head_word(pack), sizeof earliest);
    return earliest;
}

static void set_earliest(struct pack *pack, int64_t earliest) {
    memcpy(head_word(pack), &earliest, sizeof earliest);
}

static struct slice deadline_item(int64_t deadline, uint64_t *word) {
    *word = htole64((uint64_t)deadline);
    return (struct slice){(const char *)word, deadline == NO_DEADLINE ? 0 : DEADLINE_SIZE};
}

static int64_t deadline_from(struct slice item) {
    uint64_t word = 0;
    if (!item.len)
        return NO_DEADLINE;
    memcpy(&word, item.data, DEADLINE_SIZE);
    return (int64_t)le64toh(word);
}

struct walk {
    const struct pack *pack;
    const struct pack *names; // if they are shared
    size_t at, name_at;
    size_t field_at, value_at; // of the field that was read last
};

static struct walk walk_start(const struct pack *pack) {
    const struct pack *names = layout_of(pack) == HASH_SHARED ? names_of(pack)->list : NULL;
    return (struct walk){pack, names, first_field(pack)};
}

static inline bool walk_next(struct walk *walk, struct hash_field *field) {
    const struct pack *pack = walk->pack;
    if (!pack || walk->at == pack_end(pack))
        return false;
    walk->field_at = walk->at;
    field->name = walk->names ? pack_next(walk->names, &walk->name_at) : pack_next(pack, &walk->at);
    walk->value_at = walk->at;
    field->value = pack_next(pack, &walk->at);
    field->deadline =
        layout_of(pack) == HASH_TIMED ? deadline_from(pack_next(pack, &walk->at)) : NO_DEADLINE;
    return true;
}

static bool find(const struct pack *pack, struct slice name, struct walk *found,
                 struct hash_field *field) {
    struct walk walk = walk_start(pack);
    if (layout_of(pack) == HASH_PAIRS)
        walk.at = pack_find(pack, name, 2);
    bool matches = false;
    while (!matches && walk_next(&walk, field))
        matches = slice_equal(field->name, name);
    *found = walk;
    return matches;
}

// Rewrites the pack as pairs or, if `timed`, with room for deadlines.
static void rewrite_with_names(struct pack **pack, bool timed) {
    size_t stride = timed ? 3 : 2, count = 0;
    struct slice *items = memory_alloc((hash_packed_size(*pack) * stride + 1) * sizeof *items);
    int64_t earliest = NO_DEADLINE;
    if (timed)
        items[count++] = (struct slice){(const char *)&earliest, sizeof earliest};
    struct hash_field field;
    for (struct walk walk = walk_start(*pack); walk_next(&walk, &field);) {
        items[count++] = field.name;
        items[count++] = field.value;
        if (timed)
            items[count++] = SLICE("");
    }
    struct pack *result = NULL;
    pack_splice(&result, 0, 0, items, count);
    result->label = timed ? HASH_TIMED : HASH_PAIRS;
    memory_free(items);
    hash_packed_free(*pack);
    *pack = result;
}

static bool may_share(size_t fields) {
    return fields >= 2 && fields <= SHARED_MAX_FIELDS;
}

// Points a shared pack at the list of names with one name added or removed. If no other hash has
// that list, it rewrites the pack as pairs instead, and returns false.
static bool change_names(struct pack **pack, size_t at, size_t removed, const struct slice *name) {
    struct hash_names *old = names_of(*pack);
    struct pack *list = pack_copy(old->list);
    pack_splice(&list, at, removed, name, name != NULL);
    struct hash_names *names = may_share(pack_count(list)) ? hash_names_acquire(list) : NULL;
    memory_free(list);
    if (!names) {
        rewrite_with_names(pack, false);
        return false;
    }
    memcpy(head_word(*pack), &names, sizeof names);
    hash_names_release(old);
    return true;
}

void hash_packed_share_names(struct pack **pack) {
    size_t size = hash_packed_size(*pack);
    if (layout_of(*pack) != HASH_PAIRS || !may_share(size))
        return;
    struct hash_names *names = NULL;
    struct slice name_items[SHARED_MAX_FIELDS], items[1 + SHARED_MAX_FIELDS];
    for (size_t i = 0, at = 0; i < size; i++) {
        name_items[i] = pack_next(*pack, &at);
        items[1 + i] = pack_next(*pack, &at);
    }
    struct pack *list = NULL, *result = NULL;
    pack_splice(&list, 0, 0, name_items, size);
    names = hash_names_acquire(list);
    memory_free(list);
    if (!names)
        return;
    items[0] = (struct slice){(const char *)&names, sizeof names};
    pack_splice(&result, 0, 0, items, 1 + size);
    result->label = HASH_SHARED;
    memory_free(*pack);
    *pack = result;
}

void hash_packed_free(struct pack *pack) {
    if (layout_of(pack) == HASH_SHARED)
        hash_names_release(names_of(pack));
    memory_free(pack);
}

size_t hash_packed_size(const struct pack *pack) {
    size_t count = pack_count(pack);
    return layout_of(pack) == HASH_PAIRS ? count / 2 : (count - 1) / items_per_field(pack);
}

bool hash_packed_get(const struct pack *pack, struct slice name, struct hash_field *field) {
    struct walk walk;
    return find(pack, name, &walk, field);
}

bool hash_packed_remove(struct pack **pack, struct slice name) {
    struct walk walk;
    struct hash_field field;
    if (!find(*pack, name, &walk, &field))
        return false;
    if (walk.names && !change_names(pack, walk.name_at - pack_item_size(name.len), 1, NULL))
        find(*pack, name, &walk, &field);
    pack_remove(pack, walk.field_at, items_per_field(*pack));
    return true;
}

// Converts the pack to HASH_TIMED if this deadline needs it, and updates its earliest deadline.
static void prepare_for_deadline(struct pack **pack, int64_t deadline) {
    if (deadline == HASH_KEEP_DEADLINE || deadline >= hash_packed_next_deadline(*pack))
        return;
    if (layout_of(*pack) != HASH_TIMED)
        rewrite_with_names(pack, true);
    set_earliest(*pack, deadline);
}

bool hash_packed_put(struct pack **pack, struct hash_field field) {
    prepare_for_deadline(pack, field.deadline);
    struct walk walk;
    struct hash_field old;
    bool found = find(*pack, field.name, &walk, &old);
    if (field.deadline == HASH_KEEP_DEADLINE)
        field.deadline = found ? old.deadline : NO_DEADLINE;
    uint64_t word;
    struct slice items[] = {field.name, field.value, deadline_item(field.deadline, &word)};
    size_t after_name = layout_of(*pack) == HASH_TIMED ? 2 : 1;
    if (found) {
        pack_splice(pack, walk.value_at, after_name, items + 1, after_name);
        return false;
    }
    if (walk.names && change_names(pack, pack_end(walk.names), 0, &field.name))
        pack_append(pack, field.value);
    else
        pack_splice(pack, pack_end(*pack), 0, items, 1 + after_name);
    return true;
}

void hash_packed_set_deadline(struct pack **pack, struct slice name, int64_t deadline) {
    prepare_for_deadline(pack, deadline);
    struct walk walk;
    struct hash_field field;
    uint64_t word;
    if (layout_of(*pack) == HASH_TIMED && find(*pack, name, &walk, &field))
        pack_replace(pack, walk.value_at + pack_item_size(field.value.len),
                     deadline_item(deadline, &word));
}

struct hash_field hash_packed_at(const struct pack *pack, size_t index) {
    struct walk walk = walk_start(pack);
    struct hash_field field = {0};
    for (size_t i = 0; i <= index; i++)
        walk_next(&walk, &field);
    return field;
}

void hash_packed_each(const struct pack *pack, hash_visitor *visit, void *context) {
    struct hash_field field;
    for (struct walk walk = walk_start(pack); walk_next(&walk, &field);)
        visit(context, &field);
}

void hash_packed_expire(struct pack **pack, int64_t now) {
    if (layout_of(*pack) != HASH_TIMED)
        return;
    int64_t earliest = NO_DEADLINE;
    struct hash_field field;
    for (struct walk walk = walk_start(*pack); walk_next(&walk, &field);) {
        if (field.deadline >= now) {
            earliest = MIN(earliest, field.deadline);
            continue;
        }
        pack_remove(pack, walk.field_at, items_per_field(*pack));
        walk = (struct walk){*pack, .at = walk.field_at};
    }
    set_earliest(*pack, earliest);
}
