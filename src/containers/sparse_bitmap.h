// A long run of bytes, up to 512 MiB, that is mostly zeros or mostly ones. It costs memory only for
// the pages that have a bit set, and for those only by the number of runs.
//
// Bits and ranges are those of base/bits.h. Whatever is read or written lies within the length.
#pragma once

#include "base/codec.h"

struct sparse_bitmap;

// Of `len` zero bytes.
struct sparse_bitmap *sparse_bitmap_new(size_t len);
struct sparse_bitmap *sparse_bitmap_copy(const struct sparse_bitmap *bitmap);
void sparse_bitmap_free(struct sparse_bitmap *bitmap);
size_t sparse_bitmap_len(const struct sparse_bitmap *bitmap);
size_t sparse_bitmap_allocated(const struct sparse_bitmap *bitmap);
// Adds zeros, if it is shorter than `len`.
void sparse_bitmap_extend(struct sparse_bitmap *bitmap, size_t len);
// Drops what lies beyond `len`, which is no more than its length.
void sparse_bitmap_truncate(struct sparse_bitmap *bitmap, size_t len);

void sparse_bitmap_read(const struct sparse_bitmap *bitmap, size_t offset, size_t len, char *out);
void sparse_bitmap_write(struct sparse_bitmap *bitmap, size_t offset, struct slice bytes);
uint64_t sparse_bitmap_count(const struct sparse_bitmap *bitmap, uint64_t from, uint64_t to);
uint64_t sparse_bitmap_find(const struct sparse_bitmap *bitmap, bool bit, uint64_t from,
                            uint64_t to);

void sparse_bitmap_save(const struct sparse_bitmap *bitmap, struct buffer *out);
// The same in parts: the head, and then each page that is not blank, after the number of blank ones
// before it. A page has BIT_PAGE_BYTES, and a blank one adds nothing to `out`.
void sparse_bitmap_save_head(const struct sparse_bitmap *bitmap, struct buffer *out);
void sparse_bitmap_save_page(const struct sparse_bitmap *bitmap, size_t number, struct buffer *out);
// NULL, after failing the decoder, on bad input.
struct sparse_bitmap *sparse_bitmap_load(struct decoder *in);
