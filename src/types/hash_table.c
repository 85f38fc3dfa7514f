// Each field is one block. One with a deadline begins as a `struct ranked`, for the tree:
//
//     | deadline, if timed | name length | name | 2 * value length + timed | value |
//                          ^ the table points here
//
// Millions of fields may expire in the same millisecond, and freeing them takes a while. So expiry
// only hides them, which needs no more than their count, and they are freed a few at a time.
#include "types/hash_table.h"

#include <sys/param.h>

#include "base/defrag.h"
#include "base/digest.h"
#include "base/memory.h"
#include "containers/rank_tree.h"
#include "containers/table.h"

#define SAMPLED_FIELDS 128

struct hash_table {
    uint8_t label;
    struct table fields;
    struct rank_tree timed; // by deadline
    int64_t earliest;       // in `timed`, or NO_DEADLINE
    int64_t expired_before; // a field with an earlier deadline is hidden
    size_t hidden;          // they are the first in `timed`
};

static struct slice name_of(const void *item) {
    uint64_t len;
    const char *name = varint_read(item, &len);
    return (struct slice){name, len};
}

static struct ranked *ranked_of(const char *item) {
    return CONTAINER_OF(item, struct ranked, name);
}

static struct hash_field field_of(const char *item) {
    struct slice name = name_of(item);
    uint64_t header;
    const char *value = varint_read(name.data + name.len, &header);
    return (struct hash_field){
        name, {value, header / 2}, header % 2 ? (int64_t)ranked_of(item)->score : NO_DEADLINE};
}

static bool is_timed(const char *item) {
    struct slice name = name_of(item);
    return name.data[name.len] & 1;
}

static void *block_of(const char *item) {
    return is_timed(item) ? (void *)ranked_of(item) : (void *)item;
}

static void item_free(void *item) {
    memory_free(block_of(item));
}

static char *item_new(struct hash_field field) {
    bool timed = field.deadline != NO_DEADLINE;
    uint64_t header = 2 * field.value.len + timed;
    size_t size =
        varint_size(field.name.len) + field.name.len + varint_size(header) + field.value.len;
    char *item;
    if (timed) {
        struct ranked *ranked = memory_alloc(sizeof *ranked + size);
        ranked->score = (double)field.deadline;
        item = ranked->name;
    } else {
        item = memory_alloc_tight(size);
    }
    char *end = slice_copy_to(varint_write(item, field.name.len), field.name);
    slice_copy_to(varint_write(end, header), field.value);
    return item;
}

static void find_earliest(struct hash_table *hash) {
    hash->earliest = hash->timed.size ? (int64_t)rank_tree_at(&hash->timed, 0)->score : NO_DEADLINE;
}

static void add_timer(struct hash_table *hash, char *item) {
    int64_t deadline = (int64_t)ranked_of(item)->score;
    rank_tree_insert(&hash->timed, ranked_of(item));
    hash->hidden += deadline < hash->expired_before;
    hash->earliest = MIN(hash->earliest, deadline);
}

static void remove_timer(struct hash_table *hash, const char *item) {
    int64_t deadline = (int64_t)ranked_of(item)->score;
    rank_tree_remove(&hash->timed, ranked_of(item));
    hash->hidden -= deadline < hash->expired_before;
    if (deadline == hash->earliest)
        find_earliest(hash);
}

struct hash_table *hash_table_new(uint8_t label, size_t count) {
    struct hash_table *hash = memory_alloc(sizeof *hash);
    *hash = (struct hash_table){label, .earliest = NO_DEADLINE};
    table_init(&hash->fields, name_of);
    table_reserve(&hash->fields, count);
    return hash;
}

// A few fields at a time, so that the cache misses on their buckets overlap.
struct hash_table *hash_table_copy(const struct hash_table *hash) {
    struct hash_table *copy = hash_table_new(hash->label, hash_table_size(hash));
    struct table_iterator iterator = {&hash->fields};
    char *items[PREFETCH_WINDOW];
    uint64_t hashes[PREFETCH_WINDOW];
    for (size_t count = PREFETCH_WINDOW; count == PREFETCH_WINDOW;) {
        count = 0;
        for (const char *item; count < PREFETCH_WINDOW && (item = table_next(&iterator));) {
            struct hash_field field = field_of(item);
            if (field.deadline < hash->expired_before)
                continue;
            items[count] = item_new(field);
            hashes[count] = digest_keyed(field.name);
            table_prefetch(&copy->fields, hashes[count++]);
        }
        for (size_t i = 0; i < count; i++) {
            table_insert(&copy->fields, items[i], hashes[i]);
            if (is_timed(items[i]))
                add_timer(copy, items[i]);
        }
    }
    return copy;
}

void hash_table_free(struct hash_table *hash) {
    rank_tree_clear(&hash->timed, NULL);
    table_free(&hash->fields, item_free);
    memory_free(hash);
}

size_t hash_table_size(const struct hash_table *hash) {
    return table_size(&hash->fields) - hash->hidden;
}

struct table *hash_table_fields(struct hash_table *hash) {
    return &hash->fields;
}

size_t hash_table_stored(const struct hash_table *hash) {
    return table_size(&hash->fields);
}

size_t hash_table_allocated(const struct hash_table *hash) {
    struct table_iterator iterator = {&hash->fields};
    size_t count = table_size(&hash->fields), sampled = MIN(count, SAMPLED_FIELDS), bytes = 0;
    for (size_t i = 0; i < sampled; i++)
        bytes += memory_size(block_of(table_next(&iterator)));
    return memory_size(hash) + hash->timed.allocated + table_allocated(&hash->fields) +
           (sampled == count ? bytes : bytes / SAMPLED_FIELDS * count);
}

bool hash_table_get_stored(const struct hash_table *hash, struct slice name,
                           struct hash_field *field) {
    const char *item = table_find(&hash->fields, name, digest_keyed(name));
    if (item)
        *field = field_of(item);
    return item;
}

bool hash_table_get(const struct hash_table *hash, struct slice name, struct hash_field *field) {
    return hash_table_get_stored(hash, name, field) && field->deadline >= hash->expired_before;
}

void hash_table_prefetch(const struct hash_table *hash, const struct member_use *uses,
                         size_t count) {
    uint64_t hashes[PREFETCH_WINDOW];
    table_prefetch_members(&hash->fields, uses, count, hashes);
}

bool hash_table_remove(struct hash_table *hash, struct slice name) {
    uint64_t digest = digest_keyed(name);
    char *item = table_find(&hash->fields, name, digest);
    if (!item)
        return false;
    bool existed = field_of(item).deadline >= hash->expired_before;
    if (is_timed(item))
        remove_timer(hash, item);
    table_remove(&hash->fields, item, digest);
    item_free(item);
    return existed;
}

// False if the field does not fit the item exactly.
static bool overwrite(struct hash_table *hash, char *item, struct hash_field field) {
    struct hash_field old = field_of(item);
    if (old.value.len != field.value.len || is_timed(item) != (field.deadline != NO_DEADLINE))
        return false;
    if (old.value.data != field.value.data)
        slice_copy_to((char *)old.value.data, field.value);
    if (old.deadline != field.deadline) {
        remove_timer(hash, item);
        ranked_of(item)->score = (double)field.deadline;
        add_timer(hash, item);
    }
    return true;
}

bool hash_table_put(struct hash_table *hash, struct hash_field field) {
    uint64_t digest = digest_keyed(field.name);
    if (!hash->hidden) // so that a field may have any deadline, even after the clock has gone back
        hash->expired_before = 0;
    char *old = table_find(&hash->fields, field.name, digest);
    int64_t old_deadline = old ? field_of(old).deadline : NO_DEADLINE;
    bool is_new = !old || old_deadline < hash->expired_before;
    if (field.deadline == HASH_KEEP_DEADLINE)
        field.deadline = is_new ? NO_DEADLINE : old_deadline;
    if (old && overwrite(hash, old, field))
        return is_new;

    char *item = item_new(field);
    if (old_deadline != NO_DEADLINE)
        remove_timer(hash, old);
    if (field.deadline != NO_DEADLINE)
        add_timer(hash, item);
    if (!old) {
        table_insert(&hash->fields, item, digest);
        return true;
    }
    table_replace(&hash->fields, old, item, digest);
    item_free(old);
    return is_new;
}

// The tree finds the timed fields that are left, however many are hidden.
static size_t timed_left(const struct hash_table *hash) {
    return hash->timed.size - hash->hidden;
}

struct hash_field hash_table_random(const struct hash_table *hash, struct random *random) {
    if (!hash->hidden)
        return field_of(table_random(&hash->fields, random));
    size_t pick = random_below(random, hash_table_size(hash));
    if (pick < timed_left(hash))
        return field_of(rank_tree_at(&hash->timed, hash->hidden + pick)->name);
    for (;;) {
        const char *item = table_random(&hash->fields, random);
        if (!is_timed(item))
            return field_of(item);
    }
}

struct visit {
    int64_t expired_before;
    hash_visitor *visit;
    void *context;
};

static void visit_item(void *context, void *item) {
    const struct visit *visit = context;
    struct hash_field field = field_of(item);
    if (field.deadline >= visit->expired_before)
        visit->visit(visit->context, &field);
}

void hash_table_each(const struct hash_table *hash, hash_visitor *visit, void *context) {
    struct visit each = {hash->expired_before, visit, context};
    size_t permanent = table_size(&hash->fields) - hash->timed.size;
    bool uses_tree = hash->hidden > hash_table_size(hash);
    for (size_t rank = hash->hidden; uses_tree && rank < hash->timed.size; rank++)
        visit_item(&each, rank_tree_at(&hash->timed, rank)->name);
    struct table_iterator iterator = {&hash->fields};
    for (void *item; (!uses_tree || permanent) && (item = table_next(&iterator));) {
        if (uses_tree && is_timed(item))
            continue;
        visit_item(&each, item);
        permanent -= uses_tree;
    }
}

uint64_t hash_table_scan(const struct hash_table *hash, uint64_t cursor, hash_visitor *visit,
                         void *context) {
    return table_scan(&hash->fields, cursor, visit_item,
                      &(struct visit){hash->expired_before, visit, context});
}

uint64_t hash_table_scan_stored(const struct hash_table *hash, uint64_t cursor, hash_visitor *visit,
                                void *context) {
    return table_scan(&hash->fields, cursor, visit_item, &(struct visit){0, visit, context});
}

bool hash_table_scan_has_passed(const struct hash_table *hash, uint64_t cursor, struct slice name) {
    return table_scan_has_passed(&hash->fields, cursor, digest_keyed(name));
}

int64_t hash_table_next_deadline(const struct hash_table *hash) {
    return hash->earliest;
}

int64_t hash_table_expired_before(const struct hash_table *hash) {
    return hash->expired_before;
}

void hash_table_expire(struct hash_table *hash, int64_t now, size_t limit,
                       hash_visitor *before_freeing, void *context) {
    if (now > hash->expired_before) {
        hash->expired_before = now;
        hash->hidden = rank_tree_count_below(&hash->timed, (double)now, SLICE(""), false);
    }
    struct ranked *batch[64];
    for (size_t count; (count = MIN(MIN(limit, hash->hidden), COUNT_OF(batch))); limit -= count) {
        uint64_t digests[COUNT_OF(batch)];
        rank_tree_read(&hash->timed, 0, count, batch);
        for (size_t i = 0; i < count; i++) {
            struct hash_field field = field_of(batch[i]->name);
            before_freeing(context, &field);
            digests[i] = digest_keyed(field.name);
            table_prefetch(&hash->fields, digests[i]);
        }
        rank_tree_remove_ranks(&hash->timed, 0, count);
        hash->hidden -= count;
        for (size_t i = 0; i < count; i++) {
            table_remove(&hash->fields, batch[i]->name, digests[i]);
            memory_free(batch[i]);
        }
    }
    find_earliest(hash);
}

static void *move_unless_timed(void *unused, void *item) {
    return is_timed(item) ? item : defrag_block(item);
}

static struct ranked *move_timed(void *fields, struct ranked *ranked) {
    const char *old = ranked->name;
    ranked = defrag_block(ranked);
    if (ranked->name != old)
        table_replace(fields, old, ranked->name, digest_keyed(name_of(ranked->name)));
    return ranked;
}

// The table's cursors come first, and then the tree's ranks.
uint64_t hash_table_defrag(struct hash_table *hash, uint64_t cursor) {
    const uint64_t first_rank = UINT64_C(1) << 32;
    if (cursor < first_rank) {
        cursor = table_defrag(&hash->fields, cursor, move_unless_timed, NULL);
        return cursor || !hash->timed.size ? cursor : first_rank;
    }
    size_t rank = rank_tree_defrag(&hash->timed, cursor - first_rank, move_timed, &hash->fields);
    return rank ? first_rank + rank : 0;
}
