#include "types/document/large.h"

#include "types/document/name_index.h"
#include "types/document/run_tree.h"

// An object with up to this many positions is searched run by run.
#define MOST_UNINDEXED 32
// What an item costs beside its bytes: its start, its share of the blocks, and a name's entry.
#define ELEMENT_OVERHEAD 3
#define MEMBER_OVERHEAD 12

static void link_to_self(struct large *large) {
    memcpy(large->link + 1, &large, sizeof large);
}

struct large *large_new(bool is_object) {
    struct large *large =
        (struct large *)block_new(BLOCK_LARGE, sizeof *large - sizeof large->header);
    memset(block_contents(&large->header), 0, large->header.size);
    large->header.children = 2;
    large->bytes = sizeof *large;
    *large->link = (char)(is_object ? PACKED_OBJECT_LINK : PACKED_ARRAY_LINK);
    link_to_self(large);
    return large;
}

struct large *large_own(struct document **slot) {
    struct large *large = (struct large *)block_own(slot);
    link_to_self(large);
    return large;
}

// A hole if there is none.
static struct document_item item_at(const struct large *large, size_t position) {
    struct run_at found = run_tree_seek(large->runs, position);
    size_t index = position - found.start;
    return index < found.run.count ? run_item(&found.run, index) : (struct document_item){0};
}

struct document_value large_get(const struct large *large, size_t position) {
    return position < large->end ? item_at(large, position).value : NO_VALUE;
}

static size_t find_unindexed(const struct large *large, struct slice name,
                             struct document_value *value) {
    for (size_t position = 0; position < large->end;) {
        struct run_at found = run_tree_seek(large->runs, position);
        size_t index = run_find(&found.run, name);
        if (index < found.run.count) {
            *value = run_item(&found.run, index).value;
            return found.start + index;
        }
        position = found.next;
    }
    return NO_POSITION;
}

size_t large_find(const struct large *large, struct slice name, struct document_value *value) {
    *value = NO_VALUE;
    if (large->end <= MOST_UNINDEXED)
        return find_unindexed(large, name, value);
    const struct name_entry *entries = NULL;
    for (size_t i = name_index_find(large->index, name_hash(name), &entries); i-- > 0;) {
        struct document_item item = item_at(large, entries[i].position);
        if (slice_equal(item.name, name)) {
            *value = item.value;
            return entries[i].position;
        }
    }
    return NO_POSITION;
}

static size_t bytes_of(const struct document_item *item) {
    const struct large *child = large_of(item->value);
    size_t size = item_size(item);
    return size + size / 16 + (item->name.data ? MEMBER_OVERHEAD : ELEMENT_OVERHEAD) +
           (child ? child->bytes : 0);
}

// After items have been added: counts them, and indexes the names that need it.
static void extend(struct large *large, size_t count) {
    size_t position = large->end > MOST_UNINDEXED ? large->end : 0;
    large->count += (uint32_t)count;
    large->end += (uint32_t)count;
    if (!large_is_object(large) || large->end <= MOST_UNINDEXED)
        return;
    for (; position < large->end; position++) {
        struct document_item item = item_at(large, position);
        if (item.value.data)
            name_index_add(&large->index,
                           (struct name_entry){name_hash(item.name), (uint32_t)position});
    }
}

void large_append_run(struct large *large, struct document_value bytes, bool has_links) {
    struct run run = run_open(bytes);
    for (size_t i = 0; i < run.count; i++) {
        struct document_item item = run_item(&run, i);
        large->bytes += bytes_of(&item);
    }
    run_tree_append(&large->runs, large->end,
                    block_of_bytes(has_links ? BLOCK_LINKING : BLOCK_PACKED, bytes));
    extend(large, run.count);
}

// Takes items off the container's bytes, as far as the end of their run. Returns how many.
static size_t discount(struct large *large, size_t position, size_t count) {
    struct run_at found = run_tree_seek(large->runs, position);
    size_t first = position - found.start;
    count = MIN(count, found.run.count - first);
    for (size_t i = first; i < first + count; i++) {
        struct document_item item = run_item(&found.run, i);
        large->bytes -= bytes_of(&item);
    }
    return count;
}

static void remove_elements(struct large *large, size_t position, size_t count) {
    large->end = large->count -= (uint32_t)count;
    for (size_t removed; count; count -= removed) {
        removed = discount(large, position, count);
        run_tree_splice(&large->runs, &large->index, (struct splice){position, removed}, false);
    }
}

static void remove_member(struct large *large, size_t position) {
    if (large->end > MOST_UNINDEXED)
        name_index_remove(
            &large->index,
            (struct name_entry){name_hash(item_at(large, position).name), (uint32_t)position});
    discount(large, position, 1);
    run_tree_splice(&large->runs, &large->index,
                    (struct splice){position, 1, &(struct document_item){.value = NO_VALUE}},
                    false);
    if (--large->count)
        return;
    // Splitting a run may have left one that has only holes.
    block_release(large->runs);
    block_release(large->index);
    large->runs = large->index = NULL;
    large->end = 0;
}

// For an object that has used up its positions, by billions of members coming and going.
RARE static void close_holes(struct large *large) {
    struct large *dense = large_new(true);
    for (size_t position = 0; position < large->end;) {
        struct run_at found = run_tree_seek(large->runs, position);
        for (size_t i = 0; i < found.run.count; i++) {
            struct document_item item = run_item(&found.run, i);
            if (item.value.data)
                large_splice(dense, (struct splice){dense->end, 0, &item});
        }
        position = found.next;
    }
    block_release(large->runs);
    block_release(large->index);
    large->runs = block_retain(dense->runs);
    large->index = block_retain(dense->index);
    large->end = dense->end;
    block_release(&dense->header);
}

void large_splice(struct large *large, struct splice splice) {
    if (!splice.added) {
        if (large_is_object(large))
            remove_member(large, splice.at);
        else
            remove_elements(large, splice.at, splice.removed);
        return;
    }
    if (splice.removed) {
        discount(large, splice.at, 1);
    } else if (UNLIKELY(large->end >= LARGE_MAX_ITEMS && large->count < large->end)) {
        close_holes(large);
        splice.at = large->end;
    }
    large->bytes += bytes_of(splice.added);
    run_tree_splice(&large->runs, &large->index, splice, splice.at == large->end);
    if (!splice.removed)
        extend(large, 1);
}

void large_overwrite(struct large *large, size_t position, struct document_value value) {
    struct document_item item = run_tree_own_item(&large->runs, position);
    slice_copy_to((char *)item.value.data, document_string(value));
}

struct large *large_own_child(struct large *large, size_t position) {
    struct document_value link = run_tree_own_item(&large->runs, position).value;
    struct document *child = packed_link(link);
    struct large *owned = large_own(&child);
    memcpy((char *)link.data, owned->link, LINK_SIZE);
    return owned;
}
