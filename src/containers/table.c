// Open addressing over buckets of one cache line:
//
//     | 9 tags | overflow | 9 links of 6 bytes |
//
// A hash gives a tag, which spares a lookup from reading the wrong items, and a 32-bit position.
// Each bucket is the home of one range of positions, in order, whatever the number of buckets. So
// the table can grow by less than double, a scan's cursor is just a position, and during a resize
// one comparison tells which of the two arrays holds a key.
//
// An item whose home is full goes a stride further, as often as it takes, and a removal pulls such
// items back: every bucket that an item has passed is full.
//
// A scan returns items in order of position, and work done in that order must not overload a few
// homes. Inserting them into another table is safe because each table salts its positions. Deleting
// them leaves only neighbouring positions behind, which is safe because the stride is long and a
// table with far items does not shrink.
#include "containers/table.h"

#include <assert.h>
#include <endian.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "base/defrag.h"
#include "base/digest.h"
#include "base/memory.h"

#define SLOTS 9
#define LINK_SIZE 6
#define LINK_BITS (8 * LINK_SIZE)
// A link is an item's address. Its low bits count strides from home, and stop counting at FAR.
#define FAR 3u
#define HOMES_PER_STEP 8
#define SAMPLED_ITEMS 128
#define SCANNED_AHEAD 3 // buckets whose items a scan prefetches

struct table_bucket {
    uint8_t tags[SLOTS]; // 0 in a free slot
    uint8_t overflow;    // a filter of the tags that have passed this bucket
    uint8_t links[SLOTS][LINK_SIZE];
};

static_assert(sizeof(struct table_bucket) == 64, "a bucket is one cache line");

// One step of the probe sequence that starts at an item's home bucket.
struct probe {
    const struct table_array *array;
    size_t index;
    size_t distance;
};

static unsigned tag_of(uint64_t hash) {
    return (uint8_t)hash ? (uint8_t)hash : 1;
}

static uint8_t overflow_bit(uint8_t tag) {
    return (uint8_t)(1u << (tag & 7));
}

static uint64_t new_salt(void) {
    static _Thread_local struct random salts;
    if (!salts.state)
        random_from_system(&salts, sizeof salts);
    return random_next(&salts) | 1;
}

static size_t home_of(const struct table_array *array, uint32_t position) {
    return (uint64_t)position * array->count >> 32;
}

static uint64_t first_position(const struct table_array *array, size_t home) {
    return (((uint64_t)home << 32) + array->count - 1) / array->count;
}

static size_t capacity_of(size_t buckets) {
    return buckets * SLOTS * 7 / 8;
}

// One bit for each slot with this tag.
static unsigned slots_tagged(const struct table_bucket *bucket, unsigned tag) {
#ifdef __SSE2__
    __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)bucket),
                                   _mm_set1_epi32((int)(tag * 0x01010101)));
    return (unsigned)_mm_movemask_epi8(equal) & ((1u << SLOTS) - 1);
#else
    unsigned slots = 0;
    for (unsigned slot = 0; slot < SLOTS; slot++)
        slots |= (unsigned)(bucket->tags[slot] == tag) << slot;
    return slots;
#endif
}

static unsigned slots_used(const struct table_bucket *bucket) {
    return slots_tagged(bucket, 0) ^ ((1u << SLOTS) - 1);
}

#define FOREACH_SLOT(slot, slots)                                                                  \
    for (unsigned rest_ = (slots), (slot); rest_ && ((slot) = __builtin_ctz(rest_), true);         \
         rest_ &= rest_ - 1)

// Loads the word that ends with the link, which never leaves the bucket.
static uint64_t link_at(const struct table_bucket *bucket, unsigned slot) {
    uint64_t word;
    size_t end = offsetof(struct table_bucket, links) + (size_t)(slot + 1) * LINK_SIZE;
    memcpy(&word, (const char *)bucket + end - sizeof word, sizeof word);
    return le64toh(word) >> (64 - LINK_BITS);
}

static void *item_at(const struct table_bucket *bucket, unsigned slot) {
    return (void *)(uintptr_t)(link_at(bucket, slot) & ~(uint64_t)FAR);
}

static void prefetch_items(const struct table_bucket *bucket, unsigned slots) {
    FOREACH_SLOT(slot, slots) {
        prefetch(item_at(bucket, slot));
    }
}

static struct table_bucket *bucket_of(struct probe probe) {
    return &probe.array->buckets[probe.index];
}

static struct probe probe_start(const struct table *table, uint32_t position) {
    const struct table_array *array = position < table->moved ? &table->next : &table->current;
    return (struct probe){array, home_of(array, position)};
}

static void probe_advance(struct probe *probe) {
    probe->index += probe->array->stride;
    if (probe->index >= probe->array->count)
        probe->index -= probe->array->count;
    probe->distance++;
}

static void fill_slot(struct probe probe, unsigned slot, uint8_t tag, const void *item) {
    assert((uintptr_t)item >> LINK_BITS == 0 && ((uintptr_t)item & FAR) == 0);
    uint64_t link = htole64((uintptr_t)item | MIN(probe.distance, FAR));
    bucket_of(probe)->tags[slot] = tag;
    memcpy(bucket_of(probe)->links[slot], &link, LINK_SIZE);
}

static uint64_t hash_of(const struct table *table, const void *item) {
    return digest_keyed(table->key_of(item));
}

// In strides from its home.
static size_t distance_of(const struct table *table, struct probe at, unsigned slot) {
    size_t recorded = link_at(bucket_of(at), slot) & FAR;
    if (LIKELY(recorded < FAR))
        return recorded;
    uint64_t hash = hash_of(table, item_at(bucket_of(at), slot));
    struct probe way = {at.array, home_of(at.array, table_position(table, hash))};
    while (way.index != at.index)
        probe_advance(&way);
    return way.distance;
}

// The slots of the items whose home is where the probe started.
static unsigned slots_from_home(const struct table *table, struct probe probe, size_t home) {
    const struct table_bucket *bucket = bucket_of(probe);
    unsigned slots = 0;
    FOREACH_SLOT(slot, slots_used(bucket)) {
        slots |= (unsigned)((link_at(bucket, slot) & FAR) == MIN(probe.distance, FAR)) << slot;
    }
    if (LIKELY(probe.distance < FAR))
        return slots;
    FOREACH_SLOT(slot, slots) {
        if (home_of(probe.array, table_position(table, hash_of(table, item_at(bucket, slot)))) !=
            home)
            slots &= ~(1u << slot);
    }
    return slots;
}

static void place(struct table *table, struct probe probe, const void *item, uint8_t tag) {
    unsigned free_slots;
    for (; !(free_slots = slots_tagged(bucket_of(probe), 0)); probe_advance(&probe))
        bucket_of(probe)->overflow |= overflow_bit(tag);
    fill_slot(probe, __builtin_ctz(free_slots), tag, item);
    table->far += probe.distance >= FAR;
}

// Empties a slot, and refills it with an item that had passed its bucket, and so on.
static void erase_slot(struct table *table, struct probe hole, unsigned hole_slot) {
    table->far -= hole.distance >= FAR;
    bucket_of(hole)->tags[hole_slot] = 0;
    struct probe probe = {hole.array, hole.index};
    while (bucket_of(probe)->overflow) {
        probe_advance(&probe);
        struct table_bucket *bucket = bucket_of(probe);
        FOREACH_SLOT(slot, slots_used(bucket)) {
            size_t distance = distance_of(table, probe, slot);
            if (distance < probe.distance)
                continue;
            hole.distance = distance - probe.distance;
            table->far -= distance >= FAR && hole.distance < FAR;
            fill_slot(hole, hole_slot, bucket->tags[slot], item_at(bucket, slot));
            bucket->tags[slot] = 0;
            probe.distance = 0;
            hole = probe;
            hole_slot = slot;
            break;
        }
    }
    bucket_of(hole)->overflow = 0;
}

// Leaves the probe on the item's bucket.
static unsigned locate(struct probe *probe, const void *item, uint8_t tag) {
    for (;; probe_advance(probe)) {
        FOREACH_SLOT(slot, slots_tagged(bucket_of(*probe), tag)) {
            if (item_at(bucket_of(*probe), slot) == item)
                return slot;
        }
        assert(bucket_of(*probe)->overflow);
    }
}

// The sizes are 1, 2, 3, 4, 6, 8, 12 and so on, which allocators serve without waste.
static size_t size_after(size_t buckets) {
    return buckets < 2 ? buckets + 1 : buckets + ((size_t)1 << (62 - __builtin_clzll(buckets)));
}

static void start_resize(struct table *table, size_t buckets) {
    // Near the golden section, and a multiple of neither 2 nor 3, so that it reaches every bucket.
    size_t stride = (size_t)((double)buckets * 0.618) / 6 * 6 + 1;
    struct table_array *array = table->current.count ? &table->next : &table->current;
    if (!table->salt)
        table->salt = new_salt();
    *array = (struct table_array){memory_alloc_zeroed(buckets * sizeof(struct table_bucket)),
                                  (uint32_t)buckets, (uint32_t)stride};
}

static void move_home(struct table *table, size_t home) {
    for (struct probe probe = {&table->current, home};; probe_advance(&probe)) {
        struct table_bucket *bucket = bucket_of(probe);
        // Vacating a slot may bring another item of this home into it.
        for (unsigned slots; (slots = slots_from_home(table, probe, home));) {
            FOREACH_SLOT(slot, slots) {
                void *item = item_at(bucket, slot);
                uint64_t hash = hash_of(table, item);
                struct probe target = {&table->next,
                                       home_of(&table->next, table_position(table, hash))};
                place(table, target, item, tag_of(hash));
                erase_slot(table, probe, slot);
            }
        }
        if (!bucket->overflow)
            return;
    }
}

static void end_resize(struct table *table) {
    memory_discard(table->current.buckets);
    table->current = table->next;
    table->next = (struct table_array){0};
    table->moved = 0;
}

static void resize_step(struct table *table) {
    struct table_array *old = &table->current;
    size_t first = home_of(old, table->moved), end = MIN(first + HOMES_PER_STEP, old->count);
    for (size_t home = first; home < end; home++)
        prefetch_items(&old->buckets[home], slots_used(&old->buckets[home]));
    for (size_t home = first; home < end; home++)
        move_home(table, home);
    if (end < old->count)
        table->moved = (uint32_t)first_position(old, end);
    else
        end_resize(table);
}

void table_init(struct table *table, table_key_fn *key_of) {
    *table = (struct table){.key_of = key_of};
}

void table_free(struct table *table, void (*free_item)(void *item)) {
    struct table_iterator iterator = {table};
    for (void *item; free_item && (item = table_next(&iterator));)
        free_item(item);
    memory_free(table->current.buckets);
    memory_free(table->next.buckets);
    table_init(table, table->key_of);
}

static size_t bucket_count(const struct table *table) {
    return (size_t)table->current.count + table->next.count;
}

// Numbers the buckets of both arrays as one.
static const struct table_bucket *bucket_numbered(const struct table *table, size_t number) {
    return number < table->current.count ? &table->current.buckets[number]
                                         : &table->next.buckets[number - table->current.count];
}

size_t table_allocated(const struct table *table) {
    return bucket_count(table) * sizeof(struct table_bucket);
}

size_t table_items_allocated(const struct table *table) {
    struct table_iterator iterator = {table};
    size_t sampled = MIN(table->size, SAMPLED_ITEMS), bytes = 0;
    for (size_t i = 0; i < sampled; i++)
        bytes += memory_size(table_next(&iterator));
    return sampled == table->size ? bytes : bytes / SAMPLED_ITEMS * table->size;
}

void *table_find(const struct table *table, struct slice key, uint64_t hash) {
    if (!table->size)
        return NULL;
    unsigned tag = tag_of(hash);
    for (struct probe probe = probe_start(table, table_position(table, hash));;
         probe_advance(&probe)) {
        const struct table_bucket *bucket = bucket_of(probe);
        FOREACH_SLOT(slot, slots_tagged(bucket, tag)) {
            void *item = item_at(bucket, slot);
            if (LIKELY(slice_equal(table->key_of(item), key)))
                return item;
        }
        if (!(bucket->overflow & overflow_bit(tag)))
            return NULL;
    }
}

void table_insert(struct table *table, void *item, uint64_t hash) {
    if (UNLIKELY(!table->next.count && table->size >= capacity_of(table->current.count)))
        start_resize(table, size_after(table->current.count));
    if (UNLIKELY(table->next.count))
        resize_step(table);
    place(table, probe_start(table, table_position(table, hash)), item, tag_of(hash));
    table->size++;
}

void table_replace(struct table *table, const void *old, void *item, uint64_t hash) {
    struct probe probe = probe_start(table, table_position(table, hash));
    unsigned slot = locate(&probe, old, tag_of(hash));
    fill_slot(probe, slot, tag_of(hash), item);
}

void table_remove(struct table *table, const void *item, uint64_t hash) {
    struct probe probe = probe_start(table, table_position(table, hash));
    unsigned slot = locate(&probe, item, tag_of(hash));
    erase_slot(table, probe, slot);
    if (--table->size) {
        table_rehash(table, 1);
        return;
    }
    uint64_t salt = table->salt; // a walk's cursor must keep its meaning
    table_free(table, NULL);
    table->salt = salt;
}

void table_reserve(struct table *table, size_t count) {
    while (table->next.count)
        resize_step(table);
    size_t buckets = table->current.count;
    while (capacity_of(buckets) < count)
        buckets = size_after(buckets);
    if (buckets > table->current.count)
        start_resize(table, buckets);
    while (table->next.count)
        resize_step(table);
}

uint32_t table_buckets(const struct table *table) {
    return table->next.count ?: table->current.count;
}

// Takes back the items that have moved so far.
static void cancel_resize(struct table *table) {
    struct table_array abandoned = table->next;
    size_t homes = table->moved ? home_of(&abandoned, table->moved - 1) + 1 : 0;
    table->next = table->current;
    table->current = abandoned;
    for (size_t home = 0; home < homes; home++)
        move_home(table, home);
    end_resize(table);
}

void table_undo_growth(struct table *table, uint32_t buckets) {
    if (table_buckets(table) <= buckets || table->size > capacity_of(buckets))
        return;
    if (table->current.count == buckets) {
        cancel_resize(table);
        return;
    }
    while (table->next.count)
        resize_step(table);
    start_resize(table, buckets);
    while (table->next.count)
        resize_step(table);
}

static bool needs_rehash(const struct table *table) {
    size_t buckets = table->current.count;
    bool sparse = buckets > 3 && table->size < capacity_of(buckets) / 3;
    return table->next.count || (sparse && !table->far);
}

bool table_rehash(struct table *table, size_t steps) {
    for (; steps && needs_rehash(table); steps--) {
        if (!table->next.count)
            start_resize(table, table->current.count / 2);
        resize_step(table);
    }
    return needs_rehash(table);
}

void table_prefetch(const struct table *table, uint64_t hash) {
    if (table->size)
        prefetch(bucket_of(probe_start(table, table_position(table, hash))));
}

void table_prefetch_item(const struct table *table, uint64_t hash) {
    if (!table->size)
        return;
    struct probe probe = probe_start(table, table_position(table, hash));
    unsigned slots = slots_tagged(bucket_of(probe), tag_of(hash));
    FOREACH_SLOT(slot, slots) {
        prefetch_two_lines(item_at(bucket_of(probe), slot));
    }
    if (!slots && bucket_of(probe)->overflow) {
        probe_advance(&probe);
        prefetch(bucket_of(probe));
    }
}

void table_prefetch_members(const struct table *table, const struct member_use *uses, size_t count,
                            uint64_t *hashes) {
    for (size_t i = 0; i < count; i++) {
        hashes[i] = digest_keyed(uses[i].name);
        table_prefetch(table, hashes[i]);
    }
    for (size_t i = 0; i < count; i++)
        table_prefetch_item(table, hashes[i]);
}

uint64_t table_scan(const struct table *table, uint64_t cursor, table_visitor *visit,
                    void *context) {
    if (!table->size || cursor > UINT32_MAX)
        return 0;
    struct probe probe = probe_start(table, (uint32_t)cursor);
    size_t home = probe.index;
    if (home + 2 * SCANNED_AHEAD < probe.array->count) {
        const struct table_bucket *later = bucket_of(probe) + SCANNED_AHEAD;
        prefetch_items(later, slots_used(later));
        prefetch(bucket_of(probe) + 2 * SCANNED_AHEAD);
    }
    // After a resize, the cursor may be in the middle of a home.
    bool starts_home = home_of(probe.array, (uint32_t)cursor - 1) != home;
    for (;; probe_advance(&probe)) {
        unsigned slots = slots_from_home(table, probe, home);
        prefetch_items(bucket_of(probe), slots);
        FOREACH_SLOT(slot, slots) {
            void *item = item_at(bucket_of(probe), slot);
            if (LIKELY(starts_home) || !table_scan_has_passed(table, cursor, hash_of(table, item)))
                visit(context, item);
        }
        if (!bucket_of(probe)->overflow)
            break;
    }
    uint64_t end = first_position(probe.array, home + 1);
    return (uint32_t)(cursor < table->moved ? MIN(end, table->moved) : end);
}

bool table_scan_has_passed(const struct table *table, uint64_t cursor, uint64_t hash) {
    return table_position(table, hash) < cursor;
}

void *table_random(const struct table *table, struct random *random) {
    while (table->size) {
        uint64_t pick = random_below(random, bucket_count(table) * SLOTS);
        const struct table_bucket *bucket = bucket_numbered(table, pick / SLOTS);
        if (bucket->tags[pick % SLOTS])
            return item_at(bucket, pick % SLOTS);
    }
    return NULL;
}

void *table_next(struct table_iterator *iterator) {
    const struct table *table = iterator->table;
    while (iterator->bucket < bucket_count(table)) {
        const struct table_bucket *bucket = bucket_numbered(table, iterator->bucket);
        unsigned ahead = slots_used(bucket) >> iterator->slot;
        if (ahead) {
            iterator->slot += __builtin_ctz(ahead) + 1;
            return item_at(bucket, iterator->slot - 1);
        }
        iterator->slot = 0;
        if (++iterator->bucket + SCANNED_AHEAD < bucket_count(table)) {
            const struct table_bucket *later =
                bucket_numbered(table, iterator->bucket + SCANNED_AHEAD);
            prefetch_items(later, slots_used(later));
        }
    }
    return NULL;
}

struct mover {
    struct table *table;
    table_mover *move;
    void *context;
};

static void move_item(void *context, void *item) {
    const struct mover *mover = context;
    void *moved = mover->move ? mover->move(mover->context, item) : defrag_block(item);
    if (moved != item)
        table_replace(mover->table, item, moved, hash_of(mover->table, moved));
}

void table_defrag_buckets(struct table *table) {
    table->current.buckets = defrag_block(table->current.buckets);
    table->next.buckets = defrag_block(table->next.buckets);
}

uint64_t table_defrag(struct table *table, uint64_t cursor, table_mover *move, void *context) {
    if (!cursor)
        table_defrag_buckets(table);
    size_t homes = 0;
    do
        cursor = table_scan(table, cursor, move_item, &(struct mover){table, move, context});
    while (cursor && ++homes < DEFRAG_STEP_BLOCKS / 2 / SLOTS);
    return cursor;
}
