#include "base/base64.h"

#include <nettle/base64.h>

void base64_append(struct buffer *out, struct slice bytes) {
    size_t len = BASE64_ENCODE_RAW_LENGTH(bytes.len);
    if (len)
        base64_encode_raw(buffer_reserve(out, len), bytes.len, (const uint8_t *)bytes.data);
    out->len += len;
}

bool base64_parse(struct slice text, struct arena *arena, struct slice *bytes) {
    struct base64_decode_ctx decoder;
    if (slice_has(text, '-') || slice_has(text, '_'))
        base64url_decode_init(&decoder);
    else
        base64_decode_init(&decoder);
    size_t len = BASE64_DECODE_LENGTH(text.len);
    uint8_t *decoded = arena_alloc(arena, len);
    if (!base64_decode_update(&decoder, &len, decoded, text.len, text.data))
        return false;
    *bytes = (struct slice){(const char *)decoded, len};
    // Supplies the padding that was left out. nettle refuses it after a lone or a stray digit.
    while (!base64_decode_final(&decoder)) {
        uint8_t unused;
        if (base64_decode_single(&decoder, &unused, '=') < 0)
            return false;
    }
    // One digit alone holds no byte, however it is padded.
    return decoder.padding <= 2;
}
