// HyperLogLog sketches, with Redis's hash and byte layout, so that one can move between the two:
//
//     "HYLL"  encoding:1  unused:3  cached count:8  registers
//
// There are 16,384 registers, for a standard error of 0.81%. A dense sketch has 6 bits for each; a
// sparse one has runs of equal registers. A sketch is a string that anyone may have written, so
// nothing here trusts it.
#pragma once

#include <stdint.h>

#include "base/buffer.h"

#define HLL_REGISTERS 16384
#define HLL_HEADER_LEN 16
#define HLL_DENSE_LEN (HLL_HEADER_LEN + HLL_REGISTERS * 6 / 8)
// A sparse sketch that spends two bytes on every register.
#define HLL_MAX_LEN (HLL_HEADER_LEN + HLL_REGISTERS * 2)

// What a member does to a sketch: it raises one register to at least `rank`.
struct hll_update {
    uint16_t index;
    uint8_t rank;
};

struct hll_update hll_update_of(struct slice member);

// Whether a string of `len` bytes that begins so claims to be a sketch. Everything below needs one
// that does, and returns false if it turns out to be corrupt.
bool hll_has_header(const char header[static HLL_HEADER_LEN], size_t len);
bool hll_is_dense(struct slice sketch);
// A sketch of no members.
struct slice hll_empty(void);
bool hll_count(struct slice sketch, int64_t *count);

bool hll_dense_has(struct slice sketch, struct hll_update update);
// For an update that the sketch does not have.
void hll_dense_add(char *sketch, struct hll_update update);
// Adds to a sparse sketch. If it changes, the new sketch, which may be dense, is left in `out`;
// otherwise `out` stays empty.
bool hll_sparse_add(struct slice sketch, const struct hll_update *updates, size_t count,
                    struct buffer *out);

// The union of some sketches. Zeroed, it is empty.
struct hll_union {
    uint8_t registers[HLL_REGISTERS];
    bool dense; // at least one of the sketches was dense
};

bool hll_union_add(struct hll_union *all, struct slice sketch);
int64_t hll_union_count(const struct hll_union *all);
// `out` must be empty.
void hll_union_save(const struct hll_union *all, struct buffer *out);
