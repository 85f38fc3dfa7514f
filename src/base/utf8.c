#include "base/utf8.h"

static bool is_continuation(char byte) {
    return (byte & 0xc0) == 0x80;
}

size_t utf8_character_len(struct slice text) {
    if (text.len == 0)
        return 0;
    uint8_t first = (uint8_t)text.data[0];
    if (first < 0x80)
        return 1;
    size_t len = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    if (first < 0xc2 || first > 0xf4 || text.len < len)
        return 0;
    for (size_t i = 1; i < len; i++) {
        if (!is_continuation(text.data[i]))
            return 0;
    }
    uint8_t second = (uint8_t)text.data[1];
    bool overlong = (first == 0xe0 && second < 0xa0) || (first == 0xf0 && second < 0x90);
    bool surrogate = first == 0xed && second >= 0xa0;
    bool too_high = first == 0xf4 && second >= 0x90;
    return overlong || surrogate || too_high ? 0 : len;
}

static bool starts_with_ascii_word(struct slice text) {
    uint64_t word;
    if (text.len < sizeof word)
        return false;
    memcpy(&word, text.data, sizeof word);
    return !(word & 0x8080808080808080);
}

bool utf8_valid(struct slice text) {
    while (text.len) {
        size_t len = starts_with_ascii_word(text) ? sizeof(uint64_t) : utf8_character_len(text);
        if (!len)
            return false;
        text = slice_skip(text, len);
    }
    return true;
}

size_t utf8_count(struct slice text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += !is_continuation(text.data[i]);
    return count;
}

struct slice utf8_skip_mark(struct slice text) {
    const struct slice mark = SLICE("\xef\xbb\xbf");
    return slice_starts_with(text, mark) ? slice_skip(text, mark.len) : text;
}
