#include "api/rest/url.h"

static int hex_value(char digit) {
    char lower = (char)(digit | 0x20);
    if (digit >= '0' && digit <= '9')
        return digit - '0';
    return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : -1;
}

// `plus` is what a + stands for.
static bool decode(struct slice *text, char plus, struct arena *arena) {
    if (!slice_has(*text, '%') && (plus == '+' || !slice_has(*text, '+')))
        return true;
    char *decoded = arena_alloc(arena, text->len), *out = decoded;
    for (size_t i = 0; i < text->len; i++) {
        if (text->data[i] != '%') {
            *out++ = text->data[i] == '+' ? plus : text->data[i];
            continue;
        }
        if (text->len - i < 3)
            return false;
        int high = hex_value(text->data[++i]);
        int low = hex_value(text->data[++i]);
        if (high < 0 || low < 0)
            return false;
        *out++ = (char)(high << 4 | low);
    }
    *text = (struct slice){decoded, (size_t)(out - decoded)};
    return true;
}

static size_t occurrences(struct slice text, char byte) {
    size_t count = 0;
    for (slice_split(&text, byte); text.data; slice_split(&text, byte))
        count++;
    return count;
}

size_t url_split_path(struct slice path, struct arena *arena, struct slice **segments) {
    size_t count = occurrences(path, '/');
    *segments = ARENA_ARRAY(arena, struct slice, count);
    struct slice rest = slice_skip(path, 1);
    bool has_escapes = slice_has(path, '%');
    for (size_t i = 0; i < count; i++) {
        (*segments)[i] = slice_split(&rest, '/');
        if (has_escapes && !decode(&(*segments)[i], '+', arena))
            return 0;
    }
    return count;
}

bool url_split_query(struct slice query, struct arena *arena, struct url_pair **pairs,
                     size_t *count) {
    *pairs = ARENA_ARRAY(arena, struct url_pair, occurrences(query, '&') + 1);
    *count = 0;
    while (query.len) {
        struct url_pair pair = {.value = slice_split(&query, '&')};
        if (!pair.value.len)
            continue;
        pair.name = slice_split(&pair.value, '=');
        if (!decode(&pair.name, ' ', arena) || !decode(&pair.value, ' ', arena))
            return false;
        (*pairs)[(*count)++] = pair;
    }
    return true;
}

const char *url_skip_origin(const char *target) {
    const char *end = target + strcspn(target, "/?");
    if (end == target || end[-1] != ':' || strncmp(end, "//", 2) != 0)
        return target;
    return end + 2 + strcspn(end + 2, "/?");
}

struct slice url_take_pair(struct slice *query, const char *name, struct arena *arena) {
    for (struct slice rest = *query; rest.len;) {
        struct slice before = slice_head(*query, query->len - rest.len);
        struct slice value = slice_split(&rest, '&');
        if (!slice_equal(slice_split(&value, '='), slice_of(name)) || !value.data ||
            !decode(&value, ' ', arena) || slice_starts_with(value, SLICE("/")))
            continue;
        before.len -= before.len && !rest.len; // its last &
        *query = arena_join(arena, SLICE_LIST(before, rest));
        return value;
    }
    return (struct slice){0};
}
