// One page of a sparse bitmap. While its bits come in few runs it is held as its edges: the sorted
// positions of the bits that differ from the one before. Otherwise it is held as plain bytes.
//
// Bits and ranges are those of base/bits.h, counted from the start of the page.
#pragma once

#include "base/codec.h"

#define BIT_PAGE_BYTES (8 * KIB)
#define BIT_PAGE_BITS (8 * BIT_PAGE_BYTES)

// A zeroed page is clear.
struct bit_page {
    uint32_t number; // its place in the bitmap
    uint32_t edge_count;
    union {
        uint16_t few_edges[4];
        uint16_t *edges;
        char *bytes;
    };
};

struct bit_page bit_page_copy(const struct bit_page *page);
// Leaves it clear.
void bit_page_free(struct bit_page *page);
// What it holds outside the struct, before the allocator rounds up.
size_t bit_page_allocated(const struct bit_page *page);

static inline bool bit_page_is_blank(const struct bit_page *page) {
    return page->edge_count == 0;
}

// Sets in `out`, which must be zeroed, the bits of `len` bytes from `offset`.
void bit_page_read(const struct bit_page *page, size_t offset, size_t len, char *out);
void bit_page_write(struct bit_page *page, size_t offset, struct slice bytes);
size_t bit_page_count(const struct bit_page *page, size_t from, size_t to);
size_t bit_page_find(const struct bit_page *page, bool bit, size_t from, size_t to);

// These leave out the number. Loading needs a clear page.
void bit_page_save(const struct bit_page *page, struct buffer *out);
void bit_page_load(struct bit_page *page, struct decoder *in);
