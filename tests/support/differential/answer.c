#include "tests/support/differential/answer.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "tests/support/session.h"

// Redis 7 prints coordinates to a fixed number of places.
#define DECIMAL_TOLERANCE 1e-14

static bool is_string(const struct answer *answer) {
    return answer->item.kind >= REPLY_BYTES && answer->item.kind <= REPLY_ERROR;
}

size_t answer_count(const struct answer *answer) {
    return reply_is_container(answer->item) ? answer->item.count : 0;
}

struct answer answer_read(struct reply_reader *reader, struct arena *arena) {
    struct answer answer = {reply_read(reader)};
    if (is_string(&answer))
        answer.item.bytes = arena_copy(arena, answer.item.bytes);
    answer.children = ARENA_ARRAY(arena, struct answer, answer_count(&answer));
    for (size_t i = 0; i < answer_count(&answer); i++)
        answer.children[i] = answer_read(reader, arena);
    return answer;
}

struct answer answer_array(struct answer *children, size_t count) {
    return (struct answer){{.kind = REPLY_ARRAY, .count = count}, children};
}

// Only counts them if `leaves` is NULL.
static size_t gather_leaves(const struct answer *answer, struct answer *leaves) {
    if (!reply_is_container(answer->item)) {
        if (leaves)
            *leaves = *answer;
        return 1;
    }
    size_t count = 0;
    for (size_t i = 0; i < answer_count(answer); i++)
        count += gather_leaves(&answer->children[i], leaves ? leaves + count : NULL);
    return count;
}

struct answer answer_flatten(const struct answer *answer, struct arena *arena) {
    struct answer *leaves = ARENA_ARRAY(arena, struct answer, gather_leaves(answer, NULL));
    return answer_array(leaves, gather_leaves(answer, leaves));
}

static struct slice sort_key(const struct answer *answer) {
    if (answer_count(answer))
        return sort_key(answer->children);
    return is_string(answer) ? answer->item.bytes : SLICE("");
}

static int compare_answers(const void *a, const void *b) {
    return slice_compare(sort_key(a), sort_key(b));
}

void answer_sort(struct answer *answer, size_t width) {
    if (answer_count(answer))
        qsort(answer->children, answer_count(answer) / width, width * sizeof *answer,
              compare_answers);
}

void answer_drop_repeats(struct answer *answer, size_t width) {
    struct answer *children = answer->children;
    size_t kept = 0;
    for (size_t i = 0; i + width <= answer_count(answer); i += width) {
        if (kept && compare_answers(&children[kept - width], &children[i]) == 0)
            continue;
        memmove(&children[kept], &children[i], width * sizeof *children);
        kept += width;
    }
    answer->item.count = kept;
}

void answer_drop_member(struct answer *answer, struct slice name) {
    size_t count = answer_count(answer), kept = 0;
    for (size_t i = 0; i < count; i++) {
        struct answer *child = &answer->children[i];
        answer_drop_member(child, name);
        if (is_string(child) && slice_equal(child->item.bytes, name))
            i++;
        else
            answer->children[kept++] = *child;
    }
    if (count)
        answer->item.count = kept;
}

static bool same_double(double a, double b, struct tolerance tolerance) {
    if (a == b)
        return tolerance.zeros || signbit(a) == signbit(b);
    return tolerance.spelling && fabs(a - b) <= DECIMAL_TOLERANCE * fmax(1, fmin(fabs(a), fabs(b)));
}

// Even Redis 8 does not always find the shortest digits for a double, as we do.
static bool same_number(struct slice a, struct slice b, struct tolerance tolerance) {
    double first, second;
    if (!number_parse_double(a, &first) || !number_parse_double(b, &second))
        return false;
    bool decimal = strpbrk(a.data, ".e") || strpbrk(b.data, ".e");
    bool may_differ = decimal ? tolerance.spelling || MAX(a.len, b.len) > DBL_DECIMAL_DIG
                              : tolerance.zeros && first == 0;
    return may_differ && same_double(first, second, tolerance);
}

static bool same_item(struct reply_item a, struct reply_item b, struct tolerance tolerance) {
    if (a.kind != b.kind)
        return tolerance.nulls && reply_is_null(a) && reply_is_null(b);
    switch (a.kind) {
    case REPLY_INTEGER:
        return (__int128)MAX(a.integer, b.integer) - MIN(a.integer, b.integer) <=
               tolerance.integers;
    case REPLY_DOUBLE:
        return same_double(a.number, b.number, tolerance);
    case REPLY_ERROR:
        return tolerance.spelling
                   ? slice_equal(slice_split(&a.bytes, ' '), slice_split(&b.bytes, ' '))
                   : slice_equal(a.bytes, b.bytes);
    case REPLY_BYTES:
    case REPLY_STATUS:
        return slice_equal(a.bytes, b.bytes) || same_number(a.bytes, b.bytes, tolerance);
    default:
        return a.integer == b.integer;
    }
}

bool answer_agrees(const struct answer *a, const struct answer *b, struct tolerance tolerance) {
    if (!same_item(a->item, b->item, tolerance))
        return false;
    for (size_t i = 0; i < answer_count(a); i++)
        if (!answer_agrees(&a->children[i], &b->children[i], tolerance))
            return false;
    return true;
}

// Unlike reply_describe, this tells apart all that a client can.
void answer_describe(const struct answer *answer, struct buffer *out) {
    static const char *const markers[] = {
        [REPLY_NULL] = "nil",       [REPLY_NULL_ARRAY] = "nil array",
        [REPLY_INTEGER] = "",       [REPLY_BOOLEAN] = "#",
        [REPLY_DOUBLE] = "double ", [REPLY_BYTES] = "",
        [REPLY_STATUS] = "+",       [REPLY_ERROR] = "-",
        [REPLY_ARRAY] = "[",        [REPLY_SET] = "set [",
        [REPLY_MAP] = "map ["};
    struct reply_item item = answer->item;
    buffer_append(out, slice_of(markers[item.kind]));
    char digits[NUMBER_TEXT_MAX];
    if (item.kind == REPLY_INTEGER || item.kind == REPLY_BOOLEAN)
        buffer_append(out, number_format_integer(item.integer, digits));
    else if (item.kind == REPLY_DOUBLE)
        buffer_append(out, number_format_double(item.number, digits));
    else if (item.kind == REPLY_BYTES)
        word_quote(item.bytes, out);
    else if (is_string(answer))
        buffer_append(out, item.bytes);
    for (size_t i = 0; i < answer_count(answer); i++) {
        buffer_append(out, i ? SLICE(", ") : SLICE(""));
        answer_describe(&answer->children[i], out);
    }
    buffer_append(out, reply_is_container(item) ? SLICE("]") : SLICE(""));
}
