#include "base/stream_id.h"

#include <ctype.h>

// Redis lets spaces, a plus and zeros come first.
static bool parse_part(struct slice text, uint64_t *value) {
    size_t at = 0;
    while (at < text.len && isspace((unsigned char)text.data[at]))
        at++;
    at += at < text.len && text.data[at] == '+';
    if (at == text.len)
        return false;
    for (*value = 0; at < text.len; at++) {
        unsigned digit = (unsigned)(text.data[at] - '0');
        if (digit > 9 || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return true;
}

bool stream_id_parse(struct slice text, uint64_t missing_sequence, struct stream_id *id) {
    struct slice ms = slice_split(&text, '-');
    *id = (struct stream_id){0, missing_sequence};
    return parse_part(ms, &id->ms) && (!text.data || parse_part(text, &id->sequence));
}

struct slice stream_id_format(struct stream_id id, char text[static STREAM_ID_TEXT_MAX]) {
    size_t len = number_format_unsigned(id.ms, text).len;
    text[len++] = '-';
    return (struct slice){text, len + number_format_unsigned(id.sequence, text + len).len};
}

struct slice stream_id_text(struct stream_id id, struct arena *arena) {
    return stream_id_format(id, arena_alloc(arena, STREAM_ID_TEXT_MAX));
}
