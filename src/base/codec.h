// The primitives of everything that is stored: LEB128 integers, little-endian words and
// length-prefixed bytes. Changing one changes the file format.
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/format.h"
#include "base/memory.h"

#define VARINT_MAX_SIZE 10
#define DECODER_DISCARD_BYTES (64 * KIB)

// Returns the end of what it wrote.
static inline char *varint_write(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at++ = (char)value;
    return at;
}

// For bytes that this process wrote; a decoder reads all others. Returns the end of what it read.
static inline const char *varint_read(const char *at, uint64_t *value) {
    uint64_t byte = (uint8_t)*at++;
    *value = byte & 0x7f;
    for (unsigned shift = 7; UNLIKELY(byte & 0x80); shift += 7) {
        byte = (uint8_t)*at++;
        *value |= (byte & 0x7f) << shift;
    }
    return at;
}

static inline size_t varint_size(uint64_t value) {
    return (size_t)(70 - __builtin_clzll(value | 1)) / 7;
}

// Maps integers near zero, of either sign, to small unsigned ones.
static inline uint64_t zigzag_encode(int64_t value) {
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)((value >> 1) ^ -(value & 1));
}

static inline void encode_unsigned(struct buffer *out, uint64_t value) {
    char *end = varint_write(buffer_reserve(out, VARINT_MAX_SIZE), value);
    out->len = (size_t)(end - out->data);
}

static inline void encode_signed(struct buffer *out, int64_t value) {
    encode_unsigned(out, zigzag_encode(value));
}

static inline void encode_bytes(struct buffer *out, struct slice bytes) {
    encode_unsigned(out, bytes.len);
    buffer_append(out, bytes);
}

void encode_word(struct buffer *out, uint64_t value);
void encode_double(struct buffer *out, double value);

// Reads bytes that may be damaged or hostile. After the first error `failed` stays set and every
// read gives zero or nothing, so a caller checks once, at the end.
struct decoder {
    struct slice rest;
    bool failed;
    uint8_t format; // that the bytes were written in; 0 stands for DATA_FORMAT
    // A value that fills memory must not be there twice, so its saved form can be given back to the
    // system as it is read.
    bool is_disposable;
    const char *kept_from; // see decoder_discard; NULL while something borrows from the input
};

static inline unsigned decoder_format(const struct decoder *in) {
    return in->format ?: DATA_FORMAT;
}

static inline bool decoder_can_discard(const struct decoder *in) {
    return in->kept_from && (size_t)(in->rest.data - in->kept_from) >= DECODER_DISCARD_BYTES;
}

// Call between the items of a value, when none of what has been read is still borrowed.
static inline void decoder_discard(struct decoder *in) {
    if (UNLIKELY(decoder_can_discard(in)))
        in->kept_from = memory_discard_pages(in->kept_from, in->rest.data);
}

uint64_t decode_unsigned(struct decoder *in);
int64_t decode_signed(struct decoder *in);
uint64_t decode_word(struct decoder *in);
double decode_double(struct decoder *in);
// These borrow from the input.
struct slice decode_bytes(struct decoder *in);
struct slice decode_raw(struct decoder *in, size_t len);
// Copies `len` bytes, and discards them as it goes.
void decode_into(struct decoder *in, char *out, size_t len);
// A number of items of at least one byte each: safe to allocate for and to loop over.
size_t decode_count(struct decoder *in);
// For a caller that finds the decoded values invalid.
void decoder_fail(struct decoder *in);
