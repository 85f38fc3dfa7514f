#include "api/backend/upstream/resp_reader.h"

#include "base/number.h"

#define LINE_END_LEN 2
#define MAX_LENGTH (INT64_C(1) << 40)
#define VERBATIM_PREFIX_LEN 4 // "txt:"

// A scalar, or the header of a container.
struct item {
    char marker;
    struct slice text;
    int64_t number; // an integer, or a length that is -1 for a null
    size_t children;
    size_t size; // in the input
};

static enum resp_progress read_item(struct slice input, struct item *item) {
    const char *end = memchr(input.data, '\n', input.len);
    *item = (struct item){0};
    if (!end)
        return RESP_INCOMPLETE;
    item->size = (size_t)(end + 1 - input.data);
    if (item->size <= LINE_END_LEN)
        return RESP_MALFORMED;
    item->marker = *input.data;
    item->text = (struct slice){input.data + 1, item->size - 1 - LINE_END_LEN};
    switch (item->marker) {
    case '+':
    case '-':
    case '_':
    case ',':
    case '#':
    case '(':
        return RESP_COMPLETE;
    case ':':
        return number_parse_integer(item->text, &item->number) ? RESP_COMPLETE : RESP_MALFORMED;
    case '$':
    case '=':
    case '*':
    case '~':
    case '%':
    case '>':
        break;
    default:
        return RESP_MALFORMED;
    }
    if (!number_parse_integer(item->text, &item->number) || item->number < -1 ||
        item->number > MAX_LENGTH)
        return RESP_MALFORMED;
    if (item->number < 0)
        return RESP_COMPLETE;
    if (item->marker == '$' || item->marker == '=') {
        item->text = (struct slice){end + 1, (size_t)item->number};
        item->size += item->text.len + LINE_END_LEN;
    } else {
        item->children = (size_t)item->number * (item->marker == '%' ? 2 : 1);
    }
    return item->size <= input.len ? RESP_COMPLETE : RESP_INCOMPLETE;
}

enum resp_progress resp_scan(struct resp_scan *scan, struct slice input) {
    for (scan->missing += !scan->missing; scan->missing; scan->missing--) {
        struct item item;
        enum resp_progress progress = read_item(slice_skip(input, scan->len), &item);
        scan->wanted = scan->len + item.size;
        if (progress != RESP_COMPLETE)
            return progress;
        scan->len += item.size;
        scan->items++;
        scan->missing += item.children;
        if (scan->missing > MAX_LENGTH)
            return RESP_MALFORMED;
    }
    return RESP_COMPLETE;
}

enum resp_progress resp_skip(struct resp_scan *scan, struct slice *input) {
    size_t arrived = MIN(scan->unskipped, input->len);
    *input = slice_skip(*input, arrived);
    scan->unskipped -= arrived;
    if (scan->unskipped || !scan->missing)
        return scan->unskipped ? RESP_INCOMPLETE : RESP_COMPLETE;
    enum resp_progress progress = resp_scan(scan, *input);
    if (progress == RESP_INCOMPLETE && scan->wanted > input->len) {
        scan->unskipped = scan->wanted - input->len;
        scan->len = input->len;
        scan->missing--;
    }
    *input = slice_skip(*input, scan->len);
    scan->len = scan->wanted = 0;
    return progress;
}

static struct resp_value text_value(enum reply_kind type, struct slice text) {
    return (struct resp_value){type, .str = text.data, .len = text.len};
}

static struct resp_value value_of(const struct item *item) {
    if (item->marker == ':')
        return (struct resp_value){REPLY_INTEGER, .integer = item->number};
    if (item->number < 0 || item->marker == '_')
        return (struct resp_value){item->marker == '*' ? REPLY_NULL_ARRAY : REPLY_NULL};
    switch (item->marker) {
    case '+':
        return text_value(REPLY_STATUS, item->text);
    case '-':
        return text_value(REPLY_ERROR, item->text);
    case ',':
        return text_value(REPLY_DOUBLE, item->text);
    case '#':
        return (struct resp_value){REPLY_BOOLEAN, .integer = slice_is(item->text, "t")};
    case '=':
        return text_value(REPLY_BYTES,
                          slice_skip(item->text, MIN(item->text.len, VERBATIM_PREFIX_LEN)));
    case '%':
        return (struct resp_value){REPLY_MAP};
    case '~':
        return (struct resp_value){REPLY_SET};
    case '*':
    case '>':
        return (struct resp_value){REPLY_ARRAY, item->marker == '>'};
    default:
        return text_value(REPLY_BYTES, item->text);
    }
}

static struct resp_value *build(struct slice *input, struct arena *arena, int depth) {
    struct item item;
    read_item(*input, &item);
    struct resp_value *value = arena_alloc(arena, sizeof *value);
    if (UNLIKELY(item.children && depth == RESP_MAX_DEPTH)) {
        struct resp_scan skipped = {0};
        resp_scan(&skipped, *input);
        *input = slice_skip(*input, skipped.len);
        *value = text_value(REPLY_ERROR, SLICE("ERR the reply is nested too deeply"));
        return value;
    }
    *input = slice_skip(*input, item.size);
    *value = value_of(&item);
    if (item.children)
        value->element = ARENA_ARRAY(arena, struct resp_value *, item.children);
    while (value->elements < item.children)
        value->element[value->elements++] = build(input, arena, depth + 1);
    return value;
}

struct resp_value *resp_build(struct slice input, struct arena *arena) {
    return build(&input, arena, 0);
}

struct resp_value *resp_read_value(struct slice text, struct arena *arena) {
    bool is_complete = text.len && resp_scan(&(struct resp_scan){0}, text) == RESP_COMPLETE;
    return is_complete ? resp_build(text, arena) : NULL;
}

const struct resp_value *resp_field(const struct resp_value *map, const char *name) {
    static const struct resp_value null = {REPLY_NULL};
    for (size_t i = 0; i + 1 < map->elements; i += 2)
        if (slice_is((struct slice){map->element[i]->str, map->element[i]->len}, name))
            return map->element[i + 1];
    return &null;
}
