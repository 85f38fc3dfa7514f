#include "containers/pack.h"

#include <assert.h>

#include "base/memory.h"

// The second length is the first with its bytes reversed, so that it reads backwards.
static char *write_item(char *at, struct slice item) {
    char *bytes = varint_write(at, item.len);
    char *end = slice_copy_to(bytes, item);
    while (bytes > at)
        *end++ = *--bytes;
    return end;
}

struct slice pack_previous(const struct pack *pack, size_t *at) {
    const char *trailer = pack->data + *at;
    size_t len = 0;
    for (unsigned shift = 0; !shift || *trailer & 0x80; shift += 7)
        len |= (size_t)(*--trailer & 0x7f) << shift;
    *at -= pack_item_size(len);
    return (struct slice){trailer - len, len};
}

size_t pack_seek(const struct pack *pack, size_t index) {
    size_t count = pack_count(pack), at = 0;
    if (index <= count / 2) {
        while (index--)
            pack_next(pack, &at);
        return at;
    }
    for (at = pack_end(pack); index < count; index++)
        pack_previous(pack, &at);
    return at;
}

size_t pack_find(const struct pack *pack, struct slice item, size_t stride) {
    size_t end = pack_end(pack);
    for (size_t at = 0; at < end;) {
        size_t start = at;
        struct slice other = pack_next(pack, &at);
        // Names tend to differ at the end, so that byte saves most calls to memcmp.
        if (other.len == item.len &&
            (!item.len || other.data[item.len - 1] == item.data[item.len - 1]) &&
            slice_equal(other, item))
            return start;
        for (size_t skipped = 1; skipped < stride; skipped++)
            pack_next(pack, &at);
    }
    return end;
}

struct pack *pack_copy(const struct pack *pack) {
    size_t size = sizeof *pack + pack_end(pack);
    return pack ? memcpy(memory_alloc(size), pack, size) : NULL;
}

void pack_splice(struct pack **pack, size_t at, size_t removed, const struct slice *items,
                 size_t added) {
    struct pack *block = *pack;
    struct pack header = block ? *block : (struct pack){0};
    assert(removed <= header.count && header.count - removed + added <= PACK_MAX_COUNT);
    size_t old_tail = at, new_tail = at;
    for (size_t i = 0; i < removed; i++)
        pack_next(block, &old_tail);
    for (size_t i = 0; i < added; i++)
        new_tail += pack_item_size(items[i].len);
    size_t tail_len = header.len - old_tail, size = sizeof header + new_tail + tail_len;
    assert(size <= UINT32_MAX);

    if (!block || (new_tail > old_tail && size > memory_size(block)))
        block = memory_resize(block, size);
    if (new_tail != old_tail)
        memmove(block->data + new_tail, block->data + old_tail, tail_len);
    char *next = block->data + at;
    for (size_t i = 0; i < added; i++)
        next = write_item(next, items[i]);
    header.count += added - removed;
    header.len = (uint32_t)(new_tail + tail_len);
    *block = header;
    if (new_tail < old_tail && size < memory_size(block) / 3 * 2)
        block = memory_resize(block, size);
    *pack = block;
}
