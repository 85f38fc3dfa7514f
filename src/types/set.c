#include "base/digest.h"
#include "base/memory.h"
#include "types/set_encoding.h"

static struct slice member_of(const void *item) {
    uint64_t len;
    const char *bytes = varint_read(item, &len);
    return (struct slice){bytes, len};
}

static bool add_to_table(struct table *table, struct slice member) {
    uint64_t hash = digest_keyed(member);
    if (table_find(table, member, hash))
        return false;
    char *item = memory_alloc_tight(varint_size(member.len) + member.len);
    slice_copy_to(varint_write(item, member.len), member);
    table_insert(table, item, hash);
    return true;
}

static bool remove_from_table(struct table *table, struct slice member) {
    uint64_t hash = digest_keyed(member);
    void *item = table_find(table, member, hash);
    if (!item)
        return false;
    table_remove(table, item, hash);
    memory_free(item);
    return true;
}

static void copy_to_table(void *table, struct slice member) {
    add_to_table(table, member);
}

void set_make_table(struct set **set, size_t count) {
    struct set_table *table = memory_alloc(sizeof *table);
    table->label = SET_TABLE;
    table_init(&table->members, member_of);
    table_reserve(&table->members, count);
    set_each(*set, copy_to_table, &table->members);
    set_free(*set);
    *set = (struct set *)table;
}

static void copy_to_pack(void *pack, struct slice member) {
    pack_append(pack, member);
}

static bool can_pack(const struct set *set, struct slice member) {
    return set_size(set) < packing_limits.set.items && member.len <= packing_limits.set.item_len;
}

static bool add_to_integers(struct set **set, struct slice member) {
    struct intset *integers = (struct intset *)*set;
    int64_t value;
    if (number_parse_integer(member, &value)) {
        bool added = intset_add(&integers, value);
        *set = (struct set *)integers;
        return added;
    }
    if (!can_pack(*set, member)) {
        set_make_table(set, set_size(*set) + 1);
        return add_to_table(set_table_of(*set), member);
    }
    struct pack *pack = NULL;
    set_each(*set, copy_to_pack, &pack);
    pack_append(&pack, member);
    intset_free(integers);
    *set = (struct set *)pack;
    return true;
}

static bool add_to_pack(struct set **set, struct slice member) {
    struct pack *pack = (struct pack *)*set;
    if (pack_find(pack, member, 1) != pack_end(pack))
        return false;
    if (!can_pack(*set, member)) {
        set_make_table(set, set_size(*set) + 1);
        return add_to_table(set_table_of(*set), member);
    }
    pack_append(&pack, member);
    *set = (struct set *)pack;
    return true;
}

bool set_add(struct set **set, struct slice member) {
    switch (set_encoding_of(*set)) {
    case SET_INTEGERS:
        return add_to_integers(set, member);
    case SET_PACKED:
        return add_to_pack(set, member);
    default:
        return add_to_table(set_table_of(*set), member);
    }
}

bool set_remove(struct set **set, struct slice member) {
    switch (set_encoding_of(*set)) {
    case SET_INTEGERS: {
        struct intset *integers = (struct intset *)*set;
        int64_t value;
        bool removed = number_parse_integer(member, &value) && intset_remove(&integers, value);
        *set = (struct set *)integers;
        return removed;
    }
    case SET_PACKED: {
        struct pack *pack = (struct pack *)*set;
        size_t at = pack_find(pack, member, 1);
        if (at == pack_end(pack))
            return false;
        pack_remove(&pack, at, 1);
        *set = (struct set *)pack;
        return true;
    }
    default:
        return remove_from_table(set_table_of(*set), member);
    }
}

void set_free(struct set *set) {
    if (set_encoding_of(set) == SET_INTEGERS) {
        intset_free((struct intset *)set);
        return;
    }
    if (set_encoding_of(set) == SET_TABLE)
        table_free(set_table_of(set), memory_free);
    memory_free(set);
}

size_t set_size(const struct set *set) {
    switch (set_encoding_of(set)) {
    case SET_INTEGERS:
        return intset_size((const struct intset *)set);
    case SET_PACKED:
        return pack_count((const struct pack *)set);
    default:
        return table_size(set_table_of(set));
    }
}

bool set_contains(const struct set *set, struct slice member) {
    int64_t value;
    switch (set_encoding_of(set)) {
    case SET_INTEGERS:
        return number_parse_integer(member, &value) &&
               intset_contains((const struct intset *)set, value);
    case SET_PACKED:
        return pack_find((const struct pack *)set, member, 1) != pack_end((const struct pack *)set);
    default:
        return table_find(set_table_of(set), member, digest_keyed(member));
    }
}

struct slice set_random(const struct set *set, struct random *random,
                        char text[static NUMBER_TEXT_MAX]) {
    switch (set_encoding_of(set)) {
    case SET_INTEGERS:
        return number_format_integer(intset_random((const struct intset *)set, random), text);
    case SET_PACKED: {
        const struct pack *pack = (const struct pack *)set;
        size_t at = pack_seek(pack, random_below(random, pack_count(pack)));
        return pack_next(pack, &at);
    }
    default:
        return member_of(table_random(set_table_of(set), random));
    }
}

void set_each_until(const struct set *set, const bool *stop, set_visitor *visit, void *context) {
    if (set_encoding_of(set) == SET_INTEGERS) {
        struct intset_reader reader;
        char text[NUMBER_TEXT_MAX];
        intset_reader_start(&reader, (const struct intset *)set, INT64_MIN);
        for (int64_t value; !*stop && intset_reader_next(&reader, &value);)
            visit(context, number_format_integer(value, text));
    } else if (set_encoding_of(set) == SET_PACKED) {
        const struct pack *pack = (const struct pack *)set;
        for (size_t at = 0; !*stop && at < pack_end(pack);)
            visit(context, pack_next(pack, &at));
    } else {
        struct table_iterator iterator = {set_table_of(set)};
        for (void *item; !*stop && (item = table_next(&iterator));)
            visit(context, member_of(item));
    }
}

void set_each(const struct set *set, set_visitor *visit, void *context) {
    set_each_until(set, &(bool){false}, visit, context);
}

// An intset's scan cursor encodes the next integer. It is above any table cursor, so that a walk
// starts over if the set changes its encoding, and below 2^53, for clients that read it as a
// double. To fit, integers beyond 2^50 share a cursor with their neighbours.
#define EXACT_LIMIT ((int64_t)1 << 50)
#define SHARED_BITS 13
#define CURSOR_OF_ZERO ((int64_t)1 << 52)
#define INTEGERS_PER_STEP 10

static uint64_t cursor_of(int64_t value) {
    int64_t exact = MAX(MIN(value, EXACT_LIMIT), -EXACT_LIMIT);
    return (uint64_t)(CURSOR_OF_ZERO + exact + ((value - exact) >> SHARED_BITS));
}

static int64_t first_integer_of(uint64_t cursor) {
    if (cursor <= cursor_of(INT64_MIN))
        return INT64_MIN;
    int64_t place = (int64_t)MIN(cursor, cursor_of(INT64_MAX)) - CURSOR_OF_ZERO;
    int64_t exact = MAX(MIN(place, EXACT_LIMIT), -EXACT_LIMIT);
    return exact + (place - exact) * (1 << SHARED_BITS);
}

static uint64_t scan_integers(const struct intset *integers, uint64_t cursor, set_visitor *visit,
                              void *context) {
    struct intset_reader reader;
    char text[NUMBER_TEXT_MAX];
    intset_reader_start(&reader, integers, first_integer_of(cursor));
    size_t visited = 0;
    for (int64_t value; intset_reader_next(&reader, &value); visited++) {
        if (visited >= INTEGERS_PER_STEP && cursor_of(value) != cursor)
            return cursor_of(value);
        cursor = cursor_of(value);
        visit(context, number_format_integer(value, text));
    }
    return 0;
}

struct visit {
    set_visitor *visit;
    void *context;
};

static void visit_item(void *context, void *item) {
    const struct visit *visit = context;
    visit->visit(visit->context, member_of(item));
}

uint64_t set_scan(const struct set *set, uint64_t cursor, set_visitor *visit, void *context) {
    if (set_encoding_of(set) == SET_TABLE)
        return table_scan(set_table_of(set), cursor > UINT32_MAX ? 0 : cursor, visit_item,
                          &(struct visit){visit, context});
    if (set_encoding_of(set) == SET_INTEGERS && set_size(set) > INTSET_CHUNK_MAX)
        return scan_integers((const struct intset *)set, cursor, visit, context);
    set_each(set, visit, context);
    return 0;
}
