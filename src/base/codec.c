#include "base/codec.h"

void encode_word(struct buffer *out, uint64_t value) {
    value = htole64(value);
    buffer_append(out, (struct slice){(const char *)&value, sizeof value});
}

void encode_double(struct buffer *out, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    encode_word(out, bits);
}

void decoder_fail(struct decoder *in) {
    *in = (struct decoder){SLICE(""), true, in->format};
}

uint64_t decode_unsigned(struct decoder *in) {
    uint64_t value = 0;
    for (size_t i = 0; i < in->rest.len && i < VARINT_MAX_SIZE; i++) {
        uint64_t byte = (uint8_t)in->rest.data[i];
        value |= (byte & 0x7f) << (7 * i);
        if (byte < (i + 1 < VARINT_MAX_SIZE ? 0x80 : 2)) { // the tenth byte holds only bit 63
            in->rest = slice_skip(in->rest, i + 1);
            return value;
        }
    }
    decoder_fail(in);
    return 0;
}

int64_t decode_signed(struct decoder *in) {
    return zigzag_decode(decode_unsigned(in));
}

struct slice decode_raw(struct decoder *in, size_t len) {
    if (len > in->rest.len) {
        decoder_fail(in);
        return SLICE("");
    }
    struct slice bytes = slice_head(in->rest, len);
    in->rest = slice_skip(in->rest, len);
    return bytes;
}

struct slice decode_bytes(struct decoder *in) {
    return decode_raw(in, decode_unsigned(in));
}

void decode_into(struct decoder *in, char *out, size_t len) {
    for (size_t done = 0; done < len; done += DECODER_DISCARD_BYTES) {
        slice_copy_to(out + done, decode_raw(in, MIN(len - done, DECODER_DISCARD_BYTES)));
        decoder_discard(in);
    }
}

uint64_t decode_word(struct decoder *in) {
    uint64_t value = 0;
    slice_copy_to((char *)&value, decode_raw(in, sizeof value));
    return le64toh(value);
}

double decode_double(struct decoder *in) {
    uint64_t bits = decode_word(in);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

size_t decode_count(struct decoder *in) {
    uint64_t count = decode_unsigned(in);
    if (count <= in->rest.len)
        return count;
    decoder_fail(in);
    return 0;
}
