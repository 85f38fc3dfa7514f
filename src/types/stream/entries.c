// Entries are packed in blocks of up to 4 KiB, or one entry of any size. Every number is a varint,
// and every name and value has its length before it.
//
//     block    header | the first entry's names | entry | entry | ...
//     entry    body length and OWN_NAMES | ms - base.ms | sequence | body
//     body     values                                     if its names are the block's
//              field count | names length | names | values    otherwise
//
// An entry with the same ms as the base stores its sequence as an offset from the base's. No entry
// depends on another, so removing one only closes the gap.
#include "types/stream/entries.h"

#include "base/memory.h"
#include "types/saver.h"

#define BLOCK_MAX_SIZE 4096
#define BLOCK_MIN_SIZE 128
// A block doubles until it holds this many, and is then filled to the end of its allocation.
#define BLOCK_ENOUGH_ENTRIES 100
#define OWN_NAMES 1

struct stream_block {
    struct ordered_node node;
    struct stream_id base, last; // the first entry that it ever held, and the last that it holds
    size_t size;                 // of the allocation
    size_t names_len;
    size_t len; // of the entries
    uint32_t field_count, count;
    char data[];
};

// An entry as it lies in a block.
struct record {
    struct stream_id id;
    bool own_names;
    const char *body;
    size_t end; // the offset of the next
};

static struct stream_block *block_of(const struct ordered_node *node) {
    return ORDERED_ITEM(node, struct stream_block, node);
}

static int compare_last(const void *id, const struct ordered_node *node) {
    return stream_id_compare(*(const struct stream_id *)id, block_of(node)->last);
}

// The first block that has an entry at or after `id`.
static struct stream_block *block_seek(const struct stream_entries *entries, struct stream_id id) {
    struct stream_block *tail = block_of(entries->blocks.last);
    if (!tail || stream_id_less(tail->last, id))
        return NULL;
    if (!stream_id_less(id, tail->base))
        return tail;
    return block_of(ordered_seek(&entries->blocks, &id, compare_last));
}

static size_t block_used(const struct stream_block *block) {
    return sizeof *block + block->names_len + block->len;
}

static void block_link(struct stream_entries *entries, struct stream_block *block) {
    ordered_insert(&entries->blocks, &block->node, &block->last, compare_last);
    entries->allocated += block->size;
}

static void block_unlink(struct stream_entries *entries, struct stream_block *block) {
    ordered_remove(&entries->blocks, &block->node);
    entries->allocated -= block->size;
}

static struct stream_block *block_resize(struct stream_entries *entries, struct stream_block *block,
                                         size_t size) {
    block_unlink(entries, block);
    block = memory_resize(block, size);
    block->size = size;
    block_link(entries, block);
    return block;
}

static inline struct record record_at(const struct stream_block *block, size_t offset) {
    const char *start = block->data + block->names_len;
    uint64_t head, ms, sequence;
    const char *body = varint_read(varint_read(varint_read(start + offset, &head), &ms), &sequence);
    return (struct record){
        .id = {block->base.ms + ms, ms ? sequence : block->base.sequence + sequence},
        .own_names = head & OWN_NAMES,
        .body = body,
        .end = (size_t)(body - start) + (head >> 1),
    };
}

static struct stream_entry record_entry(const struct stream_block *block, struct record record) {
    if (!record.own_names)
        return (struct stream_entry){record.id, block->field_count, block->data, record.body};
    uint64_t field_count, names_len;
    const char *names = varint_read(varint_read(record.body, &field_count), &names_len);
    return (struct stream_entry){record.id, field_count, names, names + names_len};
}

// The offset of the first entry at or after `id`, which the block has.
static size_t offset_of(const struct stream_block *block, struct stream_id id) {
    size_t offset = 0;
    for (struct record record; record = record_at(block, offset), stream_id_less(record.id, id);)
        offset = record.end;
    return offset;
}

// Call before a block loses entries.
static void keep_original(const struct stream_entries *entries, const struct stream_block *block) {
    struct stream_originals *originals = entries->originals;
    if (LIKELY(!originals))
        return;
    struct stream_id first = record_at(block, 0).id;
    const struct stream_block *kept = block_seek(&originals->entries, first);
    if (stream_id_less(block->last, originals->low) || stream_id_less(originals->high, first) ||
        (kept && stream_id_equal(kept->base, block->base)) ||
        !saver_has_room(originals->saver, block_used(block)))
        return;
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    struct stream_block *copy = memcpy(memory_alloc(block_used(block)), block, block_used(block));
    memory_set_use(use);
    copy->size = block_used(block);
    block_link(&originals->entries, copy);
    originals->entries.count += copy->count;
}

struct dropped_block {
    struct stream_entries *entries;
    struct stream_block *block;
};

static void revert_drop(void *payload) {
    const struct dropped_block *dropped = payload;
    block_link(dropped->entries, dropped->block);
    dropped->entries->count += dropped->block->count;
}

static void release_block(void *payload) {
    memory_free(((struct dropped_block *)payload)->block);
}

static void block_drop(struct stream_entries *entries, struct stream_block *block) {
    keep_original(entries, block);
    entries->count -= block->count;
    block_unlink(entries, block);
    if (entries->undo)
        UNDO_PUSH(entries->undo, revert_drop, release_block, struct dropped_block, entries, block);
    else
        memory_free(block);
}

void stream_entries_free(struct stream_entries *entries) {
    while (entries->blocks.last)
        block_drop(entries, block_of(entries->blocks.last));
}

// Appending. These two take every second word: the names, or from `words + 1` the values.

static size_t packed_len(const struct slice *words, size_t field_count) {
    size_t len = 0;
    for (size_t i = 0; i < field_count; i++)
        len += varint_size(words[2 * i].len) + words[2 * i].len;
    return len;
}

static char *pack_words(char *at, const struct slice *words, size_t field_count) {
    for (size_t i = 0; i < field_count; i++)
        at = slice_copy_to(varint_write(at, words[2 * i].len), words[2 * i]);
    return at;
}

static bool has_names(const struct stream_block *block, const struct slice *words,
                      size_t field_count) {
    const char *names = block->data;
    if (block->field_count != field_count)
        return false;
    for (size_t i = 0; i < field_count; i++)
        if (!slice_equal(stream_packed_next(&names), words[2 * i]))
            return false;
    return true;
}

// All of an entry that comes before its names or values.
struct preamble {
    char bytes[5 * VARINT_MAX_SIZE];
    size_t len;
    size_t entry_len;
    bool own_names;
};

// `names_len` is 0 if the entry has the block's names.
static struct preamble preamble_of(struct stream_id base, struct stream_id id, size_t field_count,
                                   size_t names_len, size_t values_len) {
    struct preamble preamble = {.own_names = names_len > 0};
    size_t body_len = values_len;
    if (preamble.own_names)
        body_len += varint_size(field_count) + varint_size(names_len) + names_len;
    char *at = varint_write(preamble.bytes, body_len << 1 | preamble.own_names);
    at = varint_write(at, id.ms - base.ms);
    at = varint_write(at, id.ms == base.ms ? id.sequence - base.sequence : id.sequence);
    if (preamble.own_names)
        at = varint_write(varint_write(at, field_count), names_len);
    preamble.len = (size_t)(at - preamble.bytes);
    preamble.entry_len = preamble.len + names_len + values_len;
    return preamble;
}

static size_t size_to_hold(size_t used) {
    size_t size = BLOCK_MIN_SIZE;
    while (size < used && size < BLOCK_MAX_SIZE)
        size *= 2;
    return MAX(size, used);
}

// The last block, with room for `len` more bytes; or NULL if it is full.
static struct stream_block *make_room(struct stream_entries *entries, struct stream_block *tail,
                                      size_t len) {
    size_t used = block_used(tail);
    if (used + len <= tail->size && tail->count < STREAM_BLOCK_MAX_ENTRIES)
        return tail;
    if (used + len <= BLOCK_MAX_SIZE && tail->count < BLOCK_ENOUGH_ENTRIES)
        return block_resize(entries, tail, size_to_hold(used + len));
    if (used < tail->size - tail->size / 8)
        block_resize(entries, tail, used);
    return NULL;
}

static struct stream_block *block_start(struct stream_entries *entries, struct stream_id id,
                                        const struct slice *words, size_t field_count,
                                        size_t entry_len) {
    const struct stream_block *tail = block_of(entries->blocks.last);
    size_t names_len = packed_len(words, field_count);
    size_t likely = tail && tail->size <= BLOCK_MAX_SIZE ? tail->size : 0;
    size_t size = size_to_hold(MAX(sizeof *tail + names_len + entry_len, likely));
    struct stream_block *block = memory_alloc(size);
    *block = (struct stream_block){
        .base = id, .last = id, .size = size, .field_count = field_count, .names_len = names_len};
    pack_words(block->data, words, field_count);
    block_link(entries, block);
    return block;
}

struct appended {
    struct stream_entries *entries;
    struct stream_id id;
};

static void revert_append(void *payload) {
    const struct appended *appended = payload;
    stream_entries_remove(appended->entries, appended->id);
}

void stream_entries_append(struct stream_entries *entries, struct stream_id id,
                           const struct slice *words, size_t field_count) {
    if (UNLIKELY(entries->undo))
        UNDO_PUSH(entries->undo, revert_append, NULL, struct appended, entries, id);
    size_t values_len = packed_len(words + 1, field_count);
    struct stream_block *block = block_of(entries->blocks.last);
    struct preamble preamble;
    if (block) {
        size_t names_len =
            has_names(block, words, field_count) ? 0 : packed_len(words, field_count);
        preamble = preamble_of(block->base, id, field_count, names_len, values_len);
        block = make_room(entries, block, preamble.entry_len);
    }
    if (!block) {
        preamble = preamble_of(id, id, field_count, 0, values_len);
        block = block_start(entries, id, words, field_count, preamble.entry_len);
    }
    char *at = slice_copy_to(block->data + block->names_len + block->len,
                             (struct slice){preamble.bytes, preamble.len});
    if (preamble.own_names)
        at = pack_words(at, words, field_count);
    pack_words(at, words + 1, field_count);
    block->len += preamble.entry_len;
    block->last = id;
    block->count++;
    entries->count++;
}

// Finding and removing.

bool stream_entries_find(const struct stream_entries *entries, struct stream_id id,
                         struct stream_entry *entry) {
    const struct stream_block *block = block_seek(entries, id);
    if (!block)
        return false;
    *entry = record_entry(block, record_at(block, offset_of(block, id)));
    return stream_id_equal(entry->id, id);
}

struct stream_id stream_entries_first_id(const struct stream_entries *entries) {
    const struct stream_block *head = block_of(ordered_first(&entries->blocks));
    return head ? record_at(head, 0).id : STREAM_ID_ZERO;
}

struct stream_id stream_entries_last_id(const struct stream_entries *entries) {
    return entries->blocks.last ? block_of(entries->blocks.last)->last : STREAM_ID_ZERO;
}

struct cut {
    struct stream_entries *entries;
    struct stream_id last_after, last_before; // of the block, which may move meanwhile
    size_t offset, count;
    struct slice bytes;
};

static void revert_cut(void *payload) {
    const struct cut *cut = payload;
    struct stream_block *block = block_seek(cut->entries, cut->last_after);
    if (block_used(block) + cut->bytes.len > block->size)
        block = block_resize(cut->entries, block, size_to_hold(block_used(block) + cut->bytes.len));
    char *gap = block->data + block->names_len + cut->offset;
    memmove(gap + cut->bytes.len, gap, block->len - cut->offset);
    slice_copy_to(gap, cut->bytes);
    block->len += cut->bytes.len;
    block->count += cut->count;
    block->last = cut->last_before;
    cut->entries->count += cut->count;
}

// Removes the `count` entries between two offsets. At least one remains, and `last` is the highest.
static void block_cut(struct stream_entries *entries, struct stream_block *block, size_t from,
                      size_t to, size_t count, struct stream_id last) {
    char *start = block->data + block->names_len;
    keep_original(entries, block);
    if (UNLIKELY(entries->undo))
        UNDO_PUSH(entries->undo, revert_cut, NULL, struct cut, entries, last, block->last, from,
                  count, undo_copy(entries->undo, (struct slice){start + from, to - from}));
    block->last = last;
    memmove(start + from, start + to, block->len - to);
    block->len -= to - from;
    block->count -= count;
    entries->count -= count;
}

bool stream_entries_remove(struct stream_entries *entries, struct stream_id id) {
    struct stream_block *block = block_seek(entries, id);
    if (!block)
        return false;
    struct stream_id previous = STREAM_ID_ZERO;
    size_t offset = 0;
    struct record record;
    for (; record = record_at(block, offset), stream_id_less(record.id, id); offset = record.end)
        previous = record.id;
    if (!stream_id_equal(record.id, id))
        return false;
    if (block->count == 1) {
        block_drop(entries, block);
        return true;
    }
    block_cut(entries, block, offset, record.end, 1,
              record.end == block->len ? previous : block->last);
    if (block_used(block) <= block->size / 4)
        block_resize(entries, block, size_to_hold(block_used(block)));
    return true;
}

static bool prefix_reaches(struct stream_prefix prefix, size_t count, struct stream_id id) {
    return count <= prefix.count && (!prefix.bounded || stream_id_less(id, prefix.below));
}

size_t stream_entries_count_whole_blocks(const struct stream_entries *entries,
                                         struct stream_prefix prefix) {
    size_t count = 0;
    ORDERED_FOREACH (struct stream_block, block, &entries->blocks, node) {
        if (!prefix_reaches(prefix, count + block->count, block->last))
            break;
        count += block->count;
    }
    return count;
}

size_t stream_entries_remove_prefix(struct stream_entries *entries, struct stream_prefix prefix,
                                    struct stream_id *last) {
    size_t removed = 0;
    struct stream_block *block;
    while ((block = block_of(ordered_first(&entries->blocks))) &&
           prefix_reaches(prefix, removed + block->count, block->last)) {
        removed += block->count;
        *last = block->last;
        block_drop(entries, block);
    }
    if (!block)
        return removed;
    size_t offset = 0, count = 0;
    for (struct record record;
         record = record_at(block, offset), prefix_reaches(prefix, removed + count + 1, record.id);
         offset = record.end, count++)
        *last = record.id;
    if (count)
        block_cut(entries, block, 0, offset, count, block->last);
    return removed + count;
}

// Reading. Entries can only be parsed forwards, so a descending cursor notes where they start.

static void enter_descending(struct stream_cursor *cursor, const struct ordered_node *node) {
    const struct stream_block *block = cursor->block = block_of(node);
    cursor->next = 0;
    for (size_t offset = 0; block && offset < block->len;) {
        struct record record = record_at(block, offset);
        if (stream_id_less(cursor->high, record.id))
            break;
        cursor->offsets[cursor->next++] = (uint16_t)offset;
        offset = record.end;
    }
}

void stream_cursor_start(struct stream_cursor *cursor, const struct stream_entries *entries,
                         struct stream_id low, struct stream_id high, bool descending) {
    const struct stream_block *block = block_seek(entries, descending ? high : low);
    cursor->low = low;
    cursor->high = high;
    cursor->descending = descending;
    if (descending) {
        enter_descending(cursor, block ? &block->node : entries->blocks.last);
    } else {
        cursor->block = block;
        cursor->next = block ? offset_of(block, low) : 0;
    }
}

static bool next_descending(struct stream_cursor *cursor, struct stream_entry *entry) {
    while (cursor->block && !cursor->next)
        enter_descending(cursor, ordered_previous(&cursor->block->node));
    if (!cursor->block)
        return false;
    *entry = record_entry(cursor->block, record_at(cursor->block, cursor->offsets[--cursor->next]));
    return !stream_id_less(entry->id, cursor->low);
}

bool stream_cursor_next(struct stream_cursor *cursor, struct stream_entry *entry) {
    if (cursor->descending)
        return next_descending(cursor, entry);
    if (cursor->block && cursor->next == cursor->block->len) {
        cursor->block = block_of(ordered_next(&cursor->block->node));
        cursor->next = 0;
    }
    if (!cursor->block)
        return false;
    struct record record = record_at(cursor->block, cursor->next);
    cursor->next = record.end;
    *entry = record_entry(cursor->block, record);
    return !stream_id_less(cursor->high, record.id);
}
