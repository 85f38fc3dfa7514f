#include "base/glob.h"

#include <stdint.h>

#include "base/macros.h"

#define LONGEST_PATTERN 4096
#define LONGEST_RETRIED_PIECE 256

// `*at` is just past the opening bracket. An unclosed class ends with the pattern.
static bool match_class(struct slice pattern, size_t *at, uint8_t byte) {
    const uint8_t *chars = (const uint8_t *)pattern.data;
    size_t i = *at;
    bool negated = i < pattern.len && chars[i] == '^';
    bool found = false;
    for (i += negated; i < pattern.len && chars[i] != ']'; i++) {
        if (chars[i] == '\\' && i + 1 < pattern.len) {
            found |= chars[++i] == byte;
        } else if (i + 2 < pattern.len && chars[i + 1] == '-') {
            found |= byte >= MIN(chars[i], chars[i + 2]) && byte <= MAX(chars[i], chars[i + 2]);
            i += 2;
        } else {
            found |= chars[i] == byte;
        }
    }
    *at = MIN(i + 1, pattern.len);
    return found != negated;
}

// Matches one byte against the element at `*at`, and steps past the element.
static bool match_element(struct slice pattern, size_t *at, char byte) {
    char element = pattern.data[(*at)++];
    if (element == '?')
        return true;
    if (element == '[')
        return match_class(pattern, at, (uint8_t)byte);
    if (element == '\\' && *at < pattern.len)
        element = pattern.data[(*at)++];
    return element == byte;
}

// The bytes at the start that stand for themselves, up to `limit` of them.
static struct slice literal_head(struct slice pattern, size_t limit) {
    size_t len = 0;
    while (len < MIN(pattern.len, limit) && pattern.data[len] != '*' && pattern.data[len] != '?' &&
           pattern.data[len] != '[' && pattern.data[len] != '\\')
        len++;
    return slice_head(pattern, len);
}

struct slice glob_prefix(struct slice pattern) {
    return literal_head(pattern, SIZE_MAX);
}

bool glob_is_bounded(struct slice pattern) {
    if (pattern.len > LONGEST_PATTERN)
        return false;
    for (size_t at = 0; at < pattern.len; at++) {
        size_t start = at;
        while (at < pattern.len && pattern.data[at] != '*')
            match_element(pattern, &at, 0);
        if (start && at - start > LONGEST_RETRIED_PIECE &&
            literal_head(slice_skip(pattern, start), SIZE_MAX).len < at - start)
            return false;
    }
    return true;
}

bool glob_match(struct slice pattern, struct slice text) {
    // Only the latest star is ever retried: it can absorb whatever an earlier one could.
    size_t at = 0, after_star = 0, star_end = 0;
    for (size_t i = 0; i < text.len;) {
        if (at < pattern.len && pattern.data[at] == '*') {
            after_star = ++at;
            // Plain text after a star is searched for, in time that is linear in both.
            struct slice rest = slice_skip(text, i);
            struct slice plain = literal_head(slice_skip(pattern, at), rest.len + 1);
            if (plain.len > rest.len)
                return false;
            at += plain.len;
            if (at == pattern.len)
                return slice_equal(slice_skip(rest, rest.len - plain.len), plain);
            const char *found = memmem(rest.data, rest.len, plain.data, plain.len);
            if (!found)
                return false;
            star_end = (size_t)(found - text.data);
            i = star_end + plain.len;
        } else if (at < pattern.len && match_element(pattern, &at, text.data[i])) {
            i++;
        } else if (after_star) {
            at = after_star;
            i = ++star_end;
        } else {
            return false;
        }
    }
    while (at < pattern.len && pattern.data[at] == '*')
        at++;
    return at == pattern.len;
}
