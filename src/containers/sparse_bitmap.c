// A sorted array of the pages that are not blank, after the Roaring bitmap. CRoaring itself would
// allocate outside the counting allocator, and does not check the bytes that it loads.
#include "containers/sparse_bitmap.h"

#include "base/memory.h"
#include "containers/bit_page.h"

#define MAX_LEN (512 * MIB)

struct sparse_bitmap {
    struct bit_page *pages;
    uint32_t count, capacity;
    size_t len;
    size_t pages_allocated;
};

struct sparse_bitmap *sparse_bitmap_new(size_t len) {
    struct sparse_bitmap *bitmap = memory_alloc(sizeof *bitmap);
    *bitmap = (struct sparse_bitmap){.len = len};
    return bitmap;
}

void sparse_bitmap_free(struct sparse_bitmap *bitmap) {
    for (size_t i = 0; i < bitmap->count; i++)
        bit_page_free(&bitmap->pages[i]);
    memory_free(bitmap->pages);
    memory_free(bitmap);
}

size_t sparse_bitmap_len(const struct sparse_bitmap *bitmap) {
    return bitmap->len;
}

size_t sparse_bitmap_allocated(const struct sparse_bitmap *bitmap) {
    return sizeof *bitmap + bitmap->capacity * sizeof *bitmap->pages + bitmap->pages_allocated;
}

void sparse_bitmap_extend(struct sparse_bitmap *bitmap, size_t len) {
    bitmap->len = MAX(bitmap->len, len);
}

// The index of the first page whose number is not below `number`.
static size_t page_index(const struct sparse_bitmap *bitmap, size_t number) {
    size_t low = 0, left = bitmap->count;
    for (; left > 1; left -= left / 2)
        low += bitmap->pages[low + left / 2].number < number ? left / 2 : 0;
    return low + (left && bitmap->pages[low].number < number);
}

static void insert_page(struct sparse_bitmap *bitmap, size_t index, struct bit_page page) {
    if (bitmap->count == bitmap->capacity) {
        bitmap->capacity += bitmap->capacity / 4 + 1;
        bitmap->pages = memory_resize(bitmap->pages, bitmap->capacity * sizeof page);
    }
    struct bit_page *at = &bitmap->pages[index];
    memmove(at + 1, at, (bitmap->count++ - index) * sizeof page);
    *at = page;
    bitmap->pages_allocated += bit_page_allocated(at);
}

struct sparse_bitmap *sparse_bitmap_copy(const struct sparse_bitmap *bitmap) {
    struct sparse_bitmap *copy = sparse_bitmap_new(bitmap->len);
    for (size_t i = 0; i < bitmap->count; i++)
        insert_page(copy, i, bit_page_copy(&bitmap->pages[i]));
    return copy;
}

// The pages that overlap a range of bits, in order.
struct overlap {
    const struct sparse_bitmap *bitmap;
    uint64_t range_from, range_to;
    size_t next;

    const struct bit_page *page;
    uint64_t start;  // the page's first bit
    size_t from, to; // the part of the page that is in the range
};

static struct overlap overlap_of(const struct sparse_bitmap *bitmap, uint64_t from, uint64_t to) {
    return (struct overlap){bitmap, from, to, page_index(bitmap, from / BIT_PAGE_BITS)};
}

static bool overlap_next(struct overlap *overlap) {
    if (overlap->next == overlap->bitmap->count)
        return false;
    overlap->page = &overlap->bitmap->pages[overlap->next++];
    uint64_t start = overlap->start = overlap->page->number * BIT_PAGE_BITS;
    overlap->from = MAX(overlap->range_from, start) - start;
    overlap->to = MIN(overlap->range_to - start, BIT_PAGE_BITS);
    return start + overlap->from < overlap->range_to;
}

void sparse_bitmap_read(const struct sparse_bitmap *bitmap, size_t offset, size_t len, char *out) {
    memset(out, 0, len);
    for (struct overlap at = overlap_of(bitmap, 8 * offset, 8 * (offset + len)); overlap_next(&at);)
        bit_page_read(at.page, at.from / 8, (at.to - at.from) / 8,
                      out + ((at.start + at.from) / 8 - offset));
}

uint64_t sparse_bitmap_count(const struct sparse_bitmap *bitmap, uint64_t from, uint64_t to) {
    uint64_t count = 0;
    for (struct overlap at = overlap_of(bitmap, from, to); overlap_next(&at);)
        count += bit_page_count(at.page, at.from, at.to);
    return count;
}

uint64_t sparse_bitmap_find(const struct sparse_bitmap *bitmap, bool bit, uint64_t from,
                            uint64_t to) {
    for (struct overlap at = overlap_of(bitmap, from, to); overlap_next(&at);) {
        if (!bit && from < at.start) // in a page that is not held
            return from;
        size_t found = bit_page_find(at.page, bit, at.from, at.to);
        if (found < at.to)
            return at.start + found;
        from = at.start + at.to;
    }
    return bit ? to : from;
}

static void write_page(struct sparse_bitmap *bitmap, size_t number, size_t offset,
                       struct slice bytes) {
    size_t index = page_index(bitmap, number);
    if (index == bitmap->count || bitmap->pages[index].number != number) {
        struct bit_page page = {.number = (uint32_t)number};
        bit_page_write(&page, offset, bytes);
        if (!bit_page_is_blank(&page))
            insert_page(bitmap, index, page);
        return;
    }
    struct bit_page *page = &bitmap->pages[index];
    bitmap->pages_allocated -= bit_page_allocated(page);
    bit_page_write(page, offset, bytes);
    bitmap->pages_allocated += bit_page_allocated(page);
    if (bit_page_is_blank(page))
        memmove(page, page + 1, (--bitmap->count - index) * sizeof *page);
}

void sparse_bitmap_write(struct sparse_bitmap *bitmap, size_t offset, struct slice bytes) {
    while (bytes.len) {
        struct slice piece = slice_head(bytes, BIT_PAGE_BYTES - offset % BIT_PAGE_BYTES);
        write_page(bitmap, offset / BIT_PAGE_BYTES, offset % BIT_PAGE_BYTES, piece);
        bytes = slice_skip(bytes, piece.len);
        offset += piece.len;
    }
}

void sparse_bitmap_truncate(struct sparse_bitmap *bitmap, size_t len) {
    static const char zeros[BIT_PAGE_BYTES];
    size_t part = len % BIT_PAGE_BYTES;
    if (part && len < bitmap->len)
        write_page(bitmap, len / BIT_PAGE_BYTES, part,
                   (struct slice){zeros, MIN(BIT_PAGE_BYTES - part, bitmap->len - len)});
    for (size_t kept = page_index(bitmap, howmany(len, BIT_PAGE_BYTES)); bitmap->count > kept;) {
        struct bit_page *page = &bitmap->pages[--bitmap->count];
        bitmap->pages_allocated -= bit_page_allocated(page);
        bit_page_free(page);
    }
    bitmap->len = len;
}

void sparse_bitmap_save_head(const struct sparse_bitmap *bitmap, struct buffer *out) {
    encode_unsigned(out, bitmap->len);
    encode_unsigned(out, bitmap->count);
}

void sparse_bitmap_save_page(const struct sparse_bitmap *bitmap, size_t number,
                             struct buffer *out) {
    size_t index = page_index(bitmap, number);
    if (index < bitmap->count && bitmap->pages[index].number == number)
        bit_page_save(&bitmap->pages[index], out);
}

void sparse_bitmap_save(const struct sparse_bitmap *bitmap, struct buffer *out) {
    sparse_bitmap_save_head(bitmap, out);
    for (size_t i = 0, next = 0; i < bitmap->count; next = bitmap->pages[i++].number + 1) {
        encode_unsigned(out, bitmap->pages[i].number - next);
        bit_page_save(&bitmap->pages[i], out);
    }
}

struct sparse_bitmap *sparse_bitmap_load(struct decoder *in) {
    struct sparse_bitmap *bitmap = sparse_bitmap_new(decode_unsigned(in));
    if (bitmap->len > MAX_LEN)
        decoder_fail(in);
    size_t next = 0, end = howmany(bitmap->len, BIT_PAGE_BYTES);
    for (size_t left = decode_count(in); left > 0 && !in->failed; left--) {
        uint64_t skipped = decode_unsigned(in);
        struct bit_page page = {.number = (uint32_t)(next + skipped)};
        bit_page_load(&page, in);
        if (skipped >= end - next || bit_page_is_blank(&page))
            decoder_fail(in);
        insert_page(bitmap, bitmap->count, page);
        next = page.number + 1;
        decoder_discard(in);
    }
    if (!in->failed && sparse_bitmap_count(bitmap, 8 * bitmap->len, end * BIT_PAGE_BITS) == 0)
        return bitmap;
    decoder_fail(in);
    sparse_bitmap_free(bitmap);
    return NULL;
}
