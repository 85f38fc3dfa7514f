#include "base/base64.h"

#include <nettle/base64.h>

void base64_append(struct buffer *out, struct slice bytes) {
    size_t len = BASE64_ENCODE_RAW_LENGTH(bytes.len);
    if (len)
        base64_encode_raw(buffer_reserve(out, len), bytes.len, (const uint8_t *)bytes.data);
    out->len += len;
}

// nettle makes a call for each digit. This takes groups of four off the text with nettle's table,
// until it meets padding, white space or a fault, and returns the end of their bytes.
static uint8_t *decode_groups(const signed char *table, struct slice *text, uint8_t *out) {
    const uint8_t *digits = (const uint8_t *)text->data;
    size_t left = text->len;
    for (; left >= 4; left -= 4, digits += 4, out += 3) {
        int32_t bits = table[digits[0]] * (1 << 18) | table[digits[1]] * (1 << 12) |
                       table[digits[2]] * (1 << 6) | table[digits[3]];
        if (bits < 0)
            break;
        out[0] = (uint8_t)(bits >> 16);
        out[1] = (uint8_t)(bits >> 8);
        out[2] = (uint8_t)bits;
    }
    *text = (struct slice){(const char *)digits, left};
    return out;
}

bool base64_parse(struct slice text, struct arena *arena, struct slice *bytes) {
    struct base64_decode_ctx decoder;
    if (slice_has(text, '-') || slice_has(text, '_'))
        base64url_decode_init(&decoder);
    else
        base64_decode_init(&decoder);
    size_t len = BASE64_DECODE_LENGTH(text.len);
    uint8_t *decoded = arena_alloc(arena, len);
    uint8_t *end = decode_groups(decoder.table, &text, decoded);
    if (!base64_decode_update(&decoder, &len, end, text.len, text.data))
        return false;
    *bytes = (struct slice){(const char *)decoded, (size_t)(end - decoded) + len};
    // Supplies the padding that was left out. nettle refuses it after a lone or a stray digit.
    while (!base64_decode_final(&decoder)) {
        uint8_t unused;
        if (base64_decode_single(&decoder, &unused, '=') < 0)
            return false;
    }
    // One digit alone holds no byte, however it is padded.
    return decoder.padding <= 2;
}
