// Lua's string.find, match, gmatch and gsub, on a matcher that obeys the script's time limit.
#include <ctype.h>
#include <stdint.h>

#include "script/libraries.h"
#include "script/matcher.h"

// Removes a leading ^ from the pattern, and returns whether it had one.
static bool take_anchor(struct slice *pattern) {
    bool anchored = slice_starts_with(*pattern, SLICE("^"));
    *pattern = slice_skip(*pattern, anchored);
    return anchored;
}

// Moves `start` on to the first match.
static bool search(struct matcher *matcher, bool anchored, size_t *start, size_t *end) {
    for (; *start <= matcher->subject.len; ++*start) {
        if (matcher_try(matcher, *start, end))
            return true;
        if (anchored)
            break;
    }
    return false;
}

static struct slice substring(const struct matcher *matcher, size_t start, size_t end) {
    return (struct slice){matcher->subject.data + start, end - start};
}

// If the pattern has no captures, capture 0 is the whole match.
static void push_capture(struct matcher *matcher, int index, struct slice whole) {
    const struct capture *capture = &matcher->captures[index];
    if (index >= MAX(matcher->capture_count, 1))
        luaL_error(matcher->lua, "invalid capture index");
    else if (matcher->capture_count == 0)
        script_push_slice(matcher->lua, whole);
    else if (capture->is_position)
        lua_pushinteger(matcher->lua, (lua_Integer)capture->start + 1);
    else
        script_push_slice(matcher->lua, substring(matcher, capture->start, capture->end));
}

// With `at_least` 1, a pattern that has no captures gives the whole match.
static int push_captures(struct matcher *matcher, struct slice whole, int at_least) {
    int count = MAX(matcher->capture_count, at_least);
    luaL_checkstack(matcher->lua, count, "too many captures");
    for (int i = 0; i < count; i++)
        push_capture(matcher, i, whole);
    return count;
}

static size_t start_argument(lua_State *lua, struct slice subject) {
    lua_Integer start = luaL_optinteger(lua, 3, 1), len = (lua_Integer)subject.len;
    return (size_t)(start < 0 ? MAX(len + start, 0) : MIN(MAX(start - 1, 0), len));
}

static int push_bounds(lua_State *lua, size_t start, size_t end) {
    lua_pushinteger(lua, (lua_Integer)start + 1);
    lua_pushinteger(lua, (lua_Integer)end);
    return 2;
}

static int push_nil(lua_State *lua) {
    lua_pushnil(lua);
    return 1;
}

// string.find if `with_bounds`, which gives the match's start and end too; else string.match.
static int first_match(lua_State *lua, bool with_bounds) {
    struct slice subject = script_check_slice(lua, 1), pattern = script_check_slice(lua, 2);
    size_t start = start_argument(lua, subject), end;
    bool anchored = take_anchor(&pattern);
    struct matcher matcher;
    matcher_init(&matcher, lua, subject, pattern);
    if (!search(&matcher, anchored, &start, &end))
        return push_nil(lua);
    int bounds = with_bounds ? push_bounds(lua, start, end) : 0;
    return bounds + push_captures(&matcher, substring(&matcher, start, end), !with_bounds);
}

static int find(lua_State *lua) {
    struct slice subject = script_check_slice(lua, 1), pattern = script_check_slice(lua, 2);
    if (!lua_toboolean(lua, 4) && strpbrk(pattern.data, "^$*+?.([%-"))
        return first_match(lua, true);
    struct slice rest = slice_skip(subject, start_argument(lua, subject));
    const char *found = memmem(rest.data, rest.len, pattern.data, pattern.len);
    if (!found)
        return push_nil(lua);
    size_t start = (size_t)(found - subject.data);
    return push_bounds(lua, start, start + pattern.len);
}

static int match(lua_State *lua) {
    return first_match(lua, false);
}

// Its upvalues are the subject, the pattern and the offset of the next search.
static int next_match(lua_State *lua) {
    struct matcher matcher;
    matcher_init(&matcher, lua, script_to_slice(lua, lua_upvalueindex(1)),
                 script_to_slice(lua, lua_upvalueindex(2)));
    size_t start = (size_t)lua_tointeger(lua, lua_upvalueindex(3)), end;
    if (!search(&matcher, false, &start, &end))
        return 0;
    lua_pushinteger(lua, (lua_Integer)(end + (end == start)));
    lua_replace(lua, lua_upvalueindex(3));
    return push_captures(&matcher, substring(&matcher, start, end), 1);
}

static int gmatch(lua_State *lua) {
    script_check_slice(lua, 1);
    script_check_slice(lua, 2);
    lua_settop(lua, 2);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_match, 3);
    return 1;
}

enum { REPLACEMENT = 3 }; // its position among gsub's arguments

static void add_template(struct matcher *matcher, luaL_Buffer *out, struct slice whole) {
    struct slice template = script_to_slice(matcher->lua, REPLACEMENT);
    matcher_spend(matcher, template.len);
    for (size_t i = 0; i < template.len; i++) {
        bool escaped = template.data[i] == '%';
        // If % is the template's last byte, this reads the NUL that ends every Lua string.
        char byte = template.data[i += escaped];
        if (!escaped || !isdigit((unsigned char)byte)) {
            luaL_addchar(out, byte);
        } else if (byte == '0') {
            luaL_addlstring(out, whole.data, whole.len);
        } else {
            push_capture(matcher, byte - '1', whole);
            luaL_addvalue(out);
        }
    }
}

static void add_replacement(struct matcher *matcher, luaL_Buffer *out, struct slice whole) {
    lua_State *lua = matcher->lua;
    if (lua_isstring(lua, REPLACEMENT)) {
        add_template(matcher, out, whole);
        return;
    }
    // The time limit is checked by a hook on Lua's instructions, and a C function runs none.
    matcher_spend(matcher, KIB);
    if (lua_isfunction(lua, REPLACEMENT)) {
        lua_pushvalue(lua, REPLACEMENT);
        lua_call(lua, push_captures(matcher, whole, 1), 1);
    } else {
        push_capture(matcher, 0, whole);
        lua_gettable(lua, REPLACEMENT);
    }
    if (!lua_toboolean(lua, -1)) {
        lua_pop(lua, 1);
        script_push_slice(lua, whole);
    } else if (!lua_isstring(lua, -1)) {
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    }
    luaL_addvalue(out);
}

static int gsub(lua_State *lua) {
    struct slice subject = script_check_slice(lua, 1), pattern = script_check_slice(lua, 2);
    luaL_argcheck(lua,
                  lua_isstring(lua, REPLACEMENT) || lua_isfunction(lua, REPLACEMENT) ||
                      lua_istable(lua, REPLACEMENT),
                  REPLACEMENT, "string/function/table expected");
    lua_Integer limit = luaL_optinteger(lua, 4, PTRDIFF_MAX), count = 0;
    bool anchored = take_anchor(&pattern);
    if (anchored)
        limit = MIN(limit, 1);
    struct matcher matcher;
    matcher_init(&matcher, lua, subject, pattern);
    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    size_t copied = 0, start = 0, end;
    for (; count < limit && search(&matcher, anchored, &start, &end); count++) {
        luaL_addlstring(&out, subject.data + copied, start - copied);
        add_replacement(&matcher, &out, substring(&matcher, start, end));
        copied = end;
        start = end + (end == start);
    }
    luaL_addlstring(&out, subject.data + copied, subject.len - copied);
    luaL_pushresult(&out);
    lua_pushinteger(lua, count);
    return 2;
}

void library_patterns(lua_State *lua) {
    static const luaL_Reg functions[] = {{"find", find},    {"match", match}, {"gmatch", gmatch},
                                         {"gfind", gmatch}, {"gsub", gsub},   {NULL, NULL}};
    luaL_register(lua, NULL, functions);
}
