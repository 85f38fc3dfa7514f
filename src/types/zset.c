#include "types/zset.h"

#include <math.h>
#include <stdlib.h>

#include "base/defrag.h"
#include "base/digest.h"
#include "base/memory.h"
#include "containers/rank_tree.h"
#include "containers/table.h"
#include "types/zset_pack.h"

#define ALLOCATION_STEP 16

// The large encoding. A member is one `struct ranked`, at which both containers point.
struct zset {
    uint32_t packed_count; // 0, or else this is a `struct zset_pack`
    size_t item_bytes;
    struct rank_tree order;
    struct table index;
};

// NULL if it is a tree.
static struct zset_pack *as_pack(const void *zset) {
    return *(const uint32_t *)zset ? (struct zset_pack *)zset : NULL;
}

bool zset_is_packed(const struct zset *zset) {
    return !zset || as_pack(zset);
}

static bool fits_pack(size_t count, struct slice member) {
    return count <= packing_limits.zset.items && member.len <= packing_limits.zset.item_len;
}

static struct slice key_of(const void *item) {
    return ranked_name(item);
}

static struct zset_entry entry_of(const struct ranked *item) {
    return (struct zset_entry){ranked_name(item), item->score};
}

static struct ranked *item_new(struct zset *tree, struct zset_entry entry, uint64_t hash) {
    size_t size = ranked_size(entry.member);
    struct ranked *item = ranked_init(memory_alloc(size), entry.score, entry.member);
    tree->item_bytes += roundup(size, ALLOCATION_STEP);
    table_insert(&tree->index, item, hash);
    return item;
}

static void item_free(struct zset *tree, struct ranked *item, uint64_t hash) {
    table_remove(&tree->index, item, hash);
    tree->item_bytes -= roundup(ranked_size(ranked_name(item)), ALLOCATION_STEP);
    memory_free(item);
}

// Makes a tree from entries that are added in order.
struct tree_builder {
    struct zset *tree;
    struct ranked **items;
    size_t count;
};

static struct tree_builder builder_start(size_t count) {
    struct zset *tree = memory_alloc_zeroed(sizeof *tree);
    table_init(&tree->index, key_of);
    table_reserve(&tree->index, count);
    return (struct tree_builder){tree, memory_alloc(count * sizeof(struct ranked *))};
}

// False if a member is there twice.
static bool builder_add(struct tree_builder *builder, const struct zset_entry *entries,
                        size_t count) {
    struct zset *tree = builder->tree;
    uint64_t hashes[ZSET_BATCH];
    for (size_t at = 0; at < count; at++) {
        size_t place = at % ZSET_BATCH;
        for (size_t i = 0; place == 0 && i < MIN(ZSET_BATCH, count - at); i++) {
            hashes[i] = digest_keyed(entries[at + i].member);
            table_prefetch(&tree->index, hashes[i]);
        }
        if (table_find(&tree->index, entries[at].member, hashes[place]))
            return false;
        builder->items[builder->count++] = item_new(tree, entries[at], hashes[place]);
    }
    return true;
}

// Returns NULL unless `is_valid`.
static struct zset *builder_finish(struct tree_builder *builder, bool is_valid) {
    rank_tree_build(&builder->tree->order, builder->items, builder->count);
    memory_free(builder->items);
    if (is_valid)
        return builder->tree;
    zset_free(builder->tree);
    return NULL;
}

static struct zset *tree_build(const struct zset_entry *entries, size_t count) {
    struct tree_builder builder = builder_start(count);
    return builder_finish(&builder, builder_add(&builder, entries, count));
}

// Of a set in either encoding.
static struct zset *tree_copy(const struct zset *zset) {
    size_t size = zset_size(zset);
    struct zset_entry *entries = memory_alloc(size * sizeof *entries);
    zset_read(zset, 0, size, entries);
    struct zset *tree = tree_build(entries, size);
    memory_free(entries);
    return tree;
}

struct zset *zset_from_sorted(const struct zset_entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!fits_pack(count, entries[i].member))
            return tree_build(entries, count);
    return count ? (struct zset *)zset_pack_build(entries, count) : NULL;
}

void zset_free(struct zset *zset) {
    if (zset && !as_pack(zset)) {
        table_free(&zset->index, NULL);
        rank_tree_clear(&zset->order, memory_free);
    }
    memory_free(zset);
}

size_t zset_size(const struct zset *zset) {
    if (!zset)
        return 0;
    return as_pack(zset) ? as_pack(zset)->count : zset->order.size;
}

// Where a member is, or would go, in either encoding.
struct lookup {
    double score; // NaN if it is absent
    struct zset_pack_place place;
    struct ranked *item;
    uint64_t hash;
};

static struct lookup look_up(const struct zset *zset, struct slice member) {
    struct lookup found = {.score = NAN};
    if (zset && as_pack(zset)) {
        found.score = zset_pack_find(as_pack(zset), member, &found.place);
    } else if (zset) {
        found.hash = digest_keyed(member);
        found.item = table_find(&zset->index, member, found.hash);
        found.score = found.item ? found.item->score : NAN;
    }
    return found;
}

double zset_score(const struct zset *zset, struct slice member) {
    return look_up(zset, member).score;
}

bool zset_rank(const struct zset *zset, struct slice member, size_t *rank, double *score) {
    struct lookup found = look_up(zset, member);
    *rank = found.item ? rank_tree_rank(&zset->order, found.item) : found.place.rank;
    *score = found.score;
    return !isnan(found.score);
}

static struct zset *add(struct zset *zset, struct zset_entry entry, uint64_t hash) {
    if (!zset)
        return zset_from_sorted(&entry, 1);
    struct zset_pack *pack = as_pack(zset);
    if (pack && fits_pack(pack->count + 1, entry.member))
        return (struct zset *)zset_pack_add(pack, entry);
    if (pack) {
        zset = tree_copy(zset);
        memory_free(pack);
        hash = digest_keyed(entry.member);
    }
    rank_tree_insert(&zset->order, item_new(zset, entry, hash));
    return zset;
}

enum zset_outcome zset_put(struct zset **zset, struct slice member, double *score, unsigned flags) {
    struct lookup found = look_up(*zset, member);
    bool exists = *zset && !isnan(found.score);
    if (flags & (exists ? ZSET_ONLY_NEW : ZSET_ONLY_EXISTING))
        return ZSET_SKIPPED;
    *score += exists && (flags & ZSET_INCREMENT) ? found.score : 0.0; // -0 + 0 is 0
    struct zset_entry entry = {member, *score};
    if (!exists) {
        *zset = add(*zset, entry, found.hash);
        return ZSET_ADDED;
    }
    if (isnan(*score))
        return ZSET_NOT_A_NUMBER;
    if (((flags & ZSET_ONLY_GREATER) && *score <= found.score) ||
        ((flags & ZSET_ONLY_LESS) && *score >= found.score))
        return ZSET_SKIPPED;
    if (*score == found.score)
        return ZSET_UNCHANGED;
    if (found.item) {
        rank_tree_remove(&(*zset)->order, found.item);
        found.item->score = *score;
        rank_tree_insert(&(*zset)->order, found.item);
    } else {
        *zset = (struct zset *)zset_pack_move(as_pack(*zset), found.place, entry);
    }
    return ZSET_MOVED;
}

bool zset_remove(struct zset **zset, struct slice member) {
    struct lookup found = look_up(*zset, member);
    if (!*zset || isnan(found.score))
        return false;
    if (zset_size(*zset) == 1) {
        zset_remove_ranks(zset, 0, 1);
    } else if (found.item) {
        rank_tree_remove(&(*zset)->order, found.item);
        item_free(*zset, found.item, found.hash);
    } else {
        *zset = (struct zset *)zset_pack_remove(as_pack(*zset), found.place, 1);
    }
    return true;
}

static void tree_remove_batch(struct zset *tree, size_t first, size_t count) {
    struct ranked *items[ZSET_BATCH];
    uint64_t hashes[ZSET_BATCH];
    rank_tree_read(&tree->order, first, count, items);
    for (size_t i = 0; i < count; i++) {
        hashes[i] = digest_keyed(ranked_name(items[i]));
        table_prefetch(&tree->index, hashes[i]);
    }
    rank_tree_remove_ranks(&tree->order, first, count);
    for (size_t i = 0; i < count; i++)
        item_free(tree, items[i], hashes[i]);
}

void zset_remove_ranks(struct zset **zset, size_t first, size_t count) {
    if (count == zset_size(*zset)) {
        zset_free(*zset);
        *zset = NULL;
    } else if (as_pack(*zset)) {
        struct zset_pack *pack = as_pack(*zset);
        *zset = (struct zset *)zset_pack_remove(pack, zset_pack_place_of(pack, first), count);
    } else {
        for (size_t done = 0; done < count; done += ZSET_BATCH)
            tree_remove_batch(*zset, first, MIN(count - done, ZSET_BATCH));
    }
}

static size_t count_below(const struct zset *zset, struct zset_entry bound, bool or_equal) {
    if (as_pack(zset))
        return zset_pack_seek(as_pack(zset), bound, or_equal).rank;
    return rank_tree_count_below(&zset->order, bound.score, bound.member, or_equal);
}

size_t zset_count_through(const struct zset *zset, struct zset_entry entry) {
    return zset ? count_below(zset, entry, true) : 0;
}

size_t zset_count_below_score(const struct zset *zset, double score, bool or_equal) {
    if (!zset || (or_equal && score == INFINITY))
        return zset_size(zset);
    struct zset_entry bound = {SLICE(""), or_equal ? nextafter(score, INFINITY) : score};
    return count_below(zset, bound, false);
}

size_t zset_count_below_member(const struct zset *zset, struct slice member, bool or_equal) {
    size_t low = 0, high = zset_size(zset);
    if (!zset)
        return 0;
    double score = zset_at(zset, 0).score;
    if (score == zset_at(zset, high - 1).score)
        return count_below(zset, (struct zset_entry){member, score}, or_equal);
    // Members may be in any order. Bisecting ranks gives an answer that no tree's shape affects,
    // so that replay removes the same ones.
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (slice_compare(zset_at(zset, middle).member, member) < or_equal)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void zset_read(const struct zset *zset, size_t first, size_t count, struct zset_entry *entries) {
    if (count && as_pack(zset)) {
        zset_pack_read(as_pack(zset), first, count, entries);
        return;
    }
    for (size_t done = 0; done < count;) {
        struct ranked *items[ZSET_BATCH];
        size_t batch = MIN(count - done, ZSET_BATCH);
        rank_tree_read(&zset->order, first + done, batch, items);
        for (size_t i = 0; i < batch; i++)
            entries[done++] = entry_of(items[i]);
    }
}

struct zset_entry zset_at(const struct zset *zset, size_t rank) {
    struct zset_entry entry;
    zset_read(zset, rank, 1, &entry);
    return entry;
}

void zset_reader_start(struct zset_reader *reader, const struct zset *zset, size_t first,
                       size_t count, bool descending) {
    reader->zset = zset;
    reader->first = first;
    reader->count = count;
    reader->descending = descending;
    reader->taken = reader->filled = 0;
}

bool zset_reader_refill(struct zset_reader *reader) {
    size_t batch = MIN(reader->count, ZSET_BATCH);
    reader->count -= batch;
    zset_read(reader->zset, reader->first + (reader->descending ? reader->count : 0), batch,
              reader->batch);
    reader->first += reader->descending ? 0 : batch;
    reader->taken = 0;
    reader->filled = batch;
    return batch > 0;
}

struct scan_relay {
    zset_visitor *visit;
    void *context;
};

static void relay_item(void *context, void *item) {
    const struct scan_relay *relay = context;
    relay->visit(relay->context, entry_of(item));
}

static void visit_in_order(const struct zset *zset, zset_visitor *visit, void *context) {
    struct zset_reader reader;
    zset_reader_start(&reader, zset, 0, zset_size(zset), false);
    for (const struct zset_entry *entry; (entry = zset_reader_next(&reader));)
        visit(context, *entry);
}

uint64_t zset_scan(const struct zset *zset, uint64_t cursor, zset_visitor *visit, void *context) {
    if (zset && !as_pack(zset))
        return table_scan(&zset->index, cursor, relay_item, &(struct scan_relay){visit, context});
    visit_in_order(zset, visit, context);
    return 0;
}

static bool is_sorted(const struct zset_entry *entries, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (zset_entry_compare(&entries[i - 1], &entries[i]) > 0)
            return false;
    return true;
}

static int compare_entries(const void *a, const void *b) {
    return zset_entry_compare(a, b);
}

void zset_sort(struct zset_entry *entries, size_t count) {
    if (!is_sorted(entries, count))
        qsort(entries, count, sizeof *entries, compare_entries);
}

// Saved as a count, then each member and its score, in order. A score is a varint: twice a whole
// number, or 1 and then the double.

void zset_save_entry(void *out, struct zset_entry entry) {
    encode_bytes(out, entry.member);
    if (fabs(entry.score) <= 0x1p53 && entry.score == (double)(int64_t)entry.score) {
        encode_signed(out, 2 * (int64_t)entry.score);
    } else {
        encode_signed(out, 1);
        encode_double(out, entry.score);
    }
}

static void save(const void *zset, struct buffer *out) {
    encode_unsigned(out, zset_size(zset));
    visit_in_order(zset, zset_save_entry, out);
}

// Fills `read` with up to `most` entries, which borrow from the input. It stops early once that can
// be discarded, and grows with what is really there, whatever a count claims.
static size_t load_entries(struct decoder *in, size_t most, struct buffer *read) {
    size_t count = 0;
    // At least one, because where pages are large a discard may have given nothing back.
    for (read->len = 0; count < most && !in->failed && !(count && decoder_can_discard(in));
         count++) {
        struct zset_entry entry = {.member = decode_bytes(in)};
        int64_t doubled = decode_signed(in);
        entry.score = doubled == 1 ? decode_double(in) + 0.0 : (double)doubled / 2;
        if (isnan(entry.score))
            decoder_fail(in);
        buffer_append(read, (struct slice){(const char *)&entry, sizeof entry});
    }
    if (!count || !is_sorted((const struct zset_entry *)read->data, count))
        decoder_fail(in);
    return count;
}

// `read` has the first `batch` entries.
static struct zset *load_in_batches(struct decoder *in, size_t count, struct buffer *read,
                                    size_t batch) {
    struct tree_builder builder = builder_start(count);
    while (!in->failed && builder_add(&builder, (const struct zset_entry *)read->data, batch) &&
           builder.count < count) {
        struct zset_entry last = entry_of(builder.items[builder.count - 1]);
        decoder_discard(in);
        batch = load_entries(in, count - builder.count, read);
        if (batch && zset_entry_compare(&last, (const struct zset_entry *)read->data) > 0)
            decoder_fail(in);
    }
    return builder_finish(&builder, builder.count == count);
}

static void *load(struct decoder *in) {
    struct buffer read = {0};
    size_t count = decode_count(in), batch = load_entries(in, count, &read);
    struct zset *zset = NULL;
    if (batch && !in->failed)
        zset = batch < count ? load_in_batches(in, count, &read, batch)
                             : zset_from_sorted((const struct zset_entry *)read.data, count);
    if (!zset)
        decoder_fail(in);
    buffer_free(&read);
    return zset;
}

static void *copy(const void *object) {
    const struct zset_pack *pack = as_pack(object);
    if (pack)
        return memcpy(memory_alloc(sizeof *pack + pack->len), pack, sizeof *pack + pack->len);
    return tree_copy(object);
}

static void free_object(void *zset) {
    zset_free(zset);
}

static size_t object_size(const void *zset) {
    return zset_size(zset);
}

static size_t allocated(const void *object) {
    const struct zset *zset = object;
    if (as_pack(object))
        return memory_size(object);
    return sizeof *zset + zset->item_bytes + zset->order.allocated + table_allocated(&zset->index);
}

static const char *encoding(const void *zset) {
    return as_pack(zset) ? "listpack" : "btree";
}

static struct ranked *move_item(void *index, struct ranked *item) {
    struct ranked *moved = defrag_block(item);
    if (moved != item)
        table_replace(index, item, moved, digest_keyed(ranked_name(moved)));
    return moved;
}

static struct table *table_of(void *object) {
    return as_pack(object) ? NULL : &((struct zset *)object)->index;
}

static uint64_t defrag(struct value *value, uint64_t cursor) {
    struct zset *zset = value->zset = cursor ? value->zset : defrag_block(value->zset);
    if (as_pack(zset))
        return 0;
    if (!cursor)
        table_defrag_buckets(&zset->index);
    return rank_tree_defrag(&zset->order, cursor, move_item, &zset->index);
}

// A member that gets a new score leaves one place in the tree and enters another.
static void prefetch_members(const void *object, const struct member_use *uses, size_t count) {
    const struct zset *zset = object;
    if (as_pack(object))
        return;
    uint64_t hashes[PREFETCH_WINDOW];
    table_prefetch_members(&zset->index, uses, count, hashes);
    struct rank_place places[2 * PREFETCH_WINDOW];
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        const struct member_use *use = &uses[i];
        if (use->access == MEMBER_FIND)
            continue;
        const struct ranked *item = table_find(&zset->index, use->name, hashes[i]);
        if (item)
            places[wanted++] = (struct rank_place){item->score, use->name};
        double base = item && use->access == MEMBER_ADD_SCORE ? item->score : 0;
        if (use->access != MEMBER_RANK)
            places[wanted++] = (struct rank_place){base + use->score, use->name, .is_new = true};
    }
    rank_tree_prefetch(&zset->order, places, wanted);
}

static const struct value_class zset_class = {
    .info = {TYPE_ZSET, "zset", "zset", "zcard"},
    .free = free_object,
    .size = object_size,
    .allocated = allocated,
    .encoding = encoding,
    .save = save,
    .load = load,
    .copy = copy,
    .start_saver = zset_start_saver,
    .prefetch = prefetch_members,
    .table = table_of,
    .defrag = defrag,
};
REGISTER_VALUE_CLASS(zset_class);
