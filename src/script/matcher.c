#include "script/matcher.h"

#include <ctype.h>
#include <stdint.h>

#include "script/budget.h"

#define STEPS_PER_CHECK 65536
// Matching recurses once for each item that repeats.
#define MAX_REPEATS 1000

// The length of the class that `rest` begins with: a byte, an escape or a set.
static size_t class_len(lua_State *lua, struct slice rest) {
    if (rest.data[0] == '%' && rest.len < 2)
        luaL_error(lua, "malformed pattern (ends with '%%')");
    if (rest.data[0] != '[')
        return rest.data[0] == '%' ? 2 : 1;
    size_t first = 1 + slice_starts_with(rest, SLICE("[^"));
    for (size_t i = first; i < rest.len; i += rest.data[i] == '%' ? 2 : 1) {
        if (rest.data[i] == ']' && i > first)
            return i + 1;
    }
    return (size_t)luaL_error(lua, "malformed pattern (missing ']')");
}

// Reads the item that `rest` begins with, and returns its length. `open` has a bit for each capture
// that is not closed yet.
static size_t read_item(struct matcher *matcher, struct slice rest, uint32_t *open,
                        struct pattern_item *item) {
    lua_State *lua = matcher->lua;
    char first = rest.data[0], second = rest.len > 1 ? rest.data[1] : '\0';
    if (first == '(') {
        if (matcher->capture_count == LUA_MAXCAPTURES)
            return (size_t)luaL_error(lua, "too many captures");
        *item = (struct pattern_item){ITEM_OPEN, .capture = matcher->capture_count++};
        matcher->captures[item->capture].is_position = second == ')';
        *open |= UINT32_C(1) << item->capture;
        return 1;
    }
    if (first == ')') {
        if (!*open)
            return (size_t)luaL_error(lua, "invalid pattern capture");
        *item = (struct pattern_item){ITEM_CLOSE, .capture = 31 - __builtin_clz(*open)};
        *open &= ~(UINT32_C(1) << item->capture);
        return 1;
    }
    if (first == '$' && rest.len == 1) {
        *item = (struct pattern_item){ITEM_END};
        return 1;
    }
    if (first == '%' && second == 'b') {
        if (rest.len < 4)
            luaL_error(lua, "unbalanced pattern");
        *item = (struct pattern_item){ITEM_BALANCE, .text = {rest.data + 2, 2}};
        return 4;
    }
    if (first == '%' && second == 'f') {
        rest = slice_skip(rest, 2);
        if (!slice_starts_with(rest, SLICE("[")))
            luaL_error(lua, "missing '[' after '%%f' in pattern");
        *item = (struct pattern_item){ITEM_FRONTIER, .text = {rest.data, class_len(lua, rest)}};
        return 2 + item->text.len;
    }
    if (first == '%' && isdigit((unsigned char)second)) {
        *item = (struct pattern_item){ITEM_BACKREFERENCE, .capture = second - '1'};
        if (item->capture < 0 || item->capture >= matcher->capture_count ||
            *open >> item->capture & 1)
            luaL_error(lua, "invalid capture index");
        return 2;
    }
    size_t len = class_len(lua, rest);
    *item = (struct pattern_item){ITEM_CLASS, .text = {rest.data, len}};
    if (len < rest.len && rest.data[len] && strchr("*+-?", rest.data[len]))
        item->repeat = rest.data[len++];
    return len;
}

void matcher_init(struct matcher *matcher, lua_State *lua, struct slice subject,
                  struct slice pattern) {
    matcher->lua = lua;
    matcher->subject = subject;
    matcher->item_count = matcher->steps = 0;
    matcher->capture_count = 0;
    matcher->items = pattern.len <= MATCHER_SHORT_PATTERN
                         ? matcher->short_pattern
                         : lua_newuserdata(lua, pattern.len * sizeof *matcher->items);
    uint32_t open = 0;
    for (size_t repeats = 0; pattern.len;) {
        struct pattern_item *item = &matcher->items[matcher->item_count++];
        pattern = slice_skip(pattern, read_item(matcher, pattern, &open, item));
        if (item->repeat && ++repeats > MAX_REPEATS)
            luaL_error(lua, "pattern too complex");
    }
    if (open)
        luaL_error(lua, "unfinished capture");
}

void matcher_spend(struct matcher *matcher, size_t steps) {
    matcher->steps += steps;
    if (UNLIKELY(matcher->steps >= STEPS_PER_CHECK)) {
        matcher->steps = 0;
        budget_check(matcher->lua);
    }
}

// Matches a class such as %a. An upper-case letter negates it; any other byte is a literal.
static bool escape_matches(uint8_t letter, uint8_t byte) {
    static int (*const tests[UINT8_MAX + 1])(int) = {
        ['a'] = isalpha, ['c'] = iscntrl, ['d'] = isdigit, ['l'] = islower,  ['p'] = ispunct,
        ['s'] = isspace, ['u'] = isupper, ['w'] = isalnum, ['x'] = isxdigit,
    };
    uint8_t lower = (uint8_t)tolower(letter);
    if (lower != 'z' && !tests[lower])
        return letter == byte;
    bool matches = lower == 'z' ? byte == 0 : tests[lower](byte) != 0;
    return matches == (letter == lower);
}

static bool set_matches(struct slice set, uint8_t byte) {
    const uint8_t *at = (const uint8_t *)set.data + 1, *end = at + set.len - 2;
    bool negated = *at == '^', matches = false;
    for (at += negated; at < end && !matches; at++) {
        if (*at == '%') {
            matches = escape_matches(*++at, byte);
        } else if (at[1] == '-' && at + 2 < end) {
            matches = at[0] <= byte && byte <= at[2];
            at += 2;
        } else {
            matches = *at == byte;
        }
    }
    return matches != negated;
}

static uint8_t byte_at(const struct matcher *matcher, size_t at) {
    return at < matcher->subject.len ? (uint8_t)matcher->subject.data[at] : 0;
}

static bool class_matches(struct matcher *matcher, struct slice class, size_t at) {
    matcher_spend(matcher, class.len);
    if (at >= matcher->subject.len)
        return false;
    uint8_t byte = byte_at(matcher, at), first = (uint8_t) class.data[0];
    if (first == '%')
        return escape_matches((uint8_t) class.data[1], byte);
    return first == '[' ? set_matches(class, byte) : first == '.' || first == byte;
}

static bool skip_balanced(struct matcher *matcher, struct slice pair, size_t *at) {
    struct slice rest = slice_skip(matcher->subject, *at);
    if (!slice_starts_with(rest, slice_head(pair, 1)))
        return false;
    size_t depth = 1, len = 1;
    for (; len < rest.len && depth; len++) {
        if (rest.data[len] == pair.data[1])
            depth--;
        else if (rest.data[len] == pair.data[0])
            depth++;
    }
    matcher_spend(matcher, len);
    *at += len;
    return depth == 0;
}

static bool skip_backreference(struct matcher *matcher, const struct capture *capture, size_t *at) {
    if (capture->is_position)
        return false;
    struct slice text = {matcher->subject.data + capture->start, capture->end - capture->start};
    struct slice rest = slice_skip(matcher->subject, *at);
    matcher_spend(matcher, text.len);
    *at += text.len;
    return slice_starts_with(rest, text);
}

// For an item that can match in only one way.
static bool advance(struct matcher *matcher, const struct pattern_item *item, size_t *at) {
    switch (item->kind) {
    case ITEM_CLASS:
        return class_matches(matcher, item->text, (*at)++);
    case ITEM_OPEN:
        matcher->captures[item->capture].start = *at;
        return true;
    case ITEM_CLOSE:
        matcher->captures[item->capture].end = *at;
        return true;
    case ITEM_BACKREFERENCE:
        return skip_backreference(matcher, &matcher->captures[item->capture], at);
    case ITEM_BALANCE:
        return skip_balanced(matcher, item->text, at);
    case ITEM_FRONTIER:
        matcher_spend(matcher, item->text.len);
        return !set_matches(item->text, *at ? byte_at(matcher, *at - 1) : 0) &&
               set_matches(item->text, byte_at(matcher, *at));
    default:
        return *at == matcher->subject.len;
    }
}

static bool match_from(struct matcher *matcher, size_t index, size_t at, size_t *end);

static bool match_repeating(struct matcher *matcher, size_t index, size_t at, size_t *end) {
    const struct pattern_item *item = &matcher->items[index];
    if (item->repeat == '-') {
        while (!match_from(matcher, index + 1, at, end)) {
            if (!class_matches(matcher, item->text, at++))
                return false;
        }
        return true;
    }
    size_t least = item->repeat == '+', limit = item->repeat == '?' ? 1 : SIZE_MAX, count = 0;
    while (count < limit && class_matches(matcher, item->text, at + count))
        count++;
    for (count++; count-- > least;) {
        if (match_from(matcher, index + 1, at + count, end))
            return true;
    }
    return false;
}

// Captures need no undoing: whichever attempt succeeds has set them all.
static bool match_from(struct matcher *matcher, size_t index, size_t at, size_t *end) {
    for (; index < matcher->item_count; index++) {
        matcher_spend(matcher, 1);
        if (matcher->items[index].repeat)
            return match_repeating(matcher, index, at, end);
        if (!advance(matcher, &matcher->items[index], &at))
            return false;
    }
    *end = at;
    return true;
}

bool matcher_try(struct matcher *matcher, size_t start, size_t *end) {
    return match_from(matcher, 0, start, end);
}
