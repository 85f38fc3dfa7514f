#include "script/convert.h"

#include "base/number.h"
#include "script/budget.h"

#define MAX_DEPTH 128
#define BYTES_PER_ITEM 16
#define STACK_SLOTS 4

void convert_wrap(lua_State *lua, const char *name) {
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, name);
}

bool convert_field(lua_State *lua, const char *name, int type) {
    if (!lua_istable(lua, -1))
        return false;
    lua_pushstring(lua, name);
    lua_rawget(lua, -2);
    if (lua_type(lua, -1) == type)
        return true;
    lua_pop(lua, 1);
    return false;
}

static void push_list(lua_State *lua, struct reply_reader *reader, size_t count, bool resp3) {
    lua_createtable(lua, (int)MIN(count, INT32_MAX), 0);
    for (size_t i = 1; i <= count; i++) {
        convert_to_lua(lua, reader, resp3);
        lua_rawseti(lua, -2, (int)i);
    }
}

static void push_pairs(lua_State *lua, struct reply_reader *reader, size_t count, bool resp3) {
    lua_newtable(lua);
    for (size_t i = 1; i <= count / 2; i++) {
        push_list(lua, reader, 2, resp3);
        lua_rawseti(lua, -2, (int)i);
    }
}

// RESP3's maps and sets.
static void push_keyed(lua_State *lua, struct reply_reader *reader, struct reply_item item) {
    bool is_set = item.kind == REPLY_SET, has_pairs = item.kind == REPLY_TRIPLES;
    lua_newtable(lua);
    for (size_t i = 0; i < item.count; i += is_set ? 1 : 2 + has_pairs) {
        convert_to_lua(lua, reader, true);
        if (is_set)
            lua_pushboolean(lua, true);
        else if (has_pairs)
            push_list(lua, reader, 2, true);
        else
            convert_to_lua(lua, reader, true);
        lua_rawset(lua, -3);
    }
    convert_wrap(lua, is_set ? "set" : "map");
}

static void push_container(lua_State *lua, struct reply_reader *reader, struct reply_item item,
                           bool resp3) {
    luaL_checkstack(lua, STACK_SLOTS, "the reply is nested too deeply");
    if (item.kind == (resp3 ? REPLY_PAIRS : REPLY_KEYED))
        push_pairs(lua, reader, item.count, resp3);
    else if (resp3 && item.kind != REPLY_ARRAY)
        push_keyed(lua, reader, item);
    else
        push_list(lua, reader, item.count, resp3);
}

static void push_double(lua_State *lua, double number, bool resp3) {
    if (resp3) {
        lua_pushnumber(lua, number);
        convert_wrap(lua, "double");
    } else {
        char text[NUMBER_TEXT_MAX];
        script_push_slice(lua, number_format_double(number, text));
    }
}

void convert_to_lua(lua_State *lua, struct reply_reader *reader, bool resp3) {
    struct reply_item item = reply_read(reader);
    if (reply_is_container(item)) {
        push_container(lua, reader, item, resp3);
    } else if (reply_is_null(item) && resp3) {
        lua_pushnil(lua);
    } else if (reply_is_null(item)) {
        lua_pushboolean(lua, false);
    } else if (item.kind == REPLY_BOOLEAN && resp3) {
        lua_pushboolean(lua, item.integer != 0);
    } else if (item.kind == REPLY_BOOLEAN || item.kind == REPLY_INTEGER) {
        lua_pushnumber(lua, (lua_Number)item.integer);
    } else if (item.kind == REPLY_DOUBLE) {
        push_double(lua, item.number, resp3);
    } else {
        script_push_slice(lua, item.bytes);
        if (item.kind != REPLY_BYTES)
            convert_wrap(lua, item.kind == REPLY_ERROR ? "err" : "ok");
    }
}

struct conversion {
    lua_State *lua;
    struct reply *reply;
    bool resp3;
};

static void add_value(const struct conversion *to, int depth);

// Takes the string on top of the stack. It stays valid until Lua next allocates.
static struct slice pop_string(lua_State *lua) {
    struct slice text = script_to_slice(lua, -1);
    budget_charge(lua, text.len);
    lua_pop(lua, 1);
    return text;
}

// A RESP status cannot contain a line break, so each becomes a space.
static void add_status(const struct conversion *to) {
    luaL_gsub(to->lua, luaL_gsub(to->lua, lua_tostring(to->lua, -1), "\r", " "), "\n", " ");
    reply_status(to->reply, pop_string(to->lua));
    lua_pop(to->lua, 2);
}

// Takes the table on top of the stack.
static void add_entries(const struct conversion *to, enum reply_kind kind, int depth) {
    size_t opened = reply_open(to->reply, kind), count = 0;
    for (lua_pushnil(to->lua); lua_next(to->lua, -2); count += kind == REPLY_MAP ? 2 : 1) {
        lua_pushvalue(to->lua, -2);
        add_value(to, depth);
        if (kind == REPLY_MAP)
            add_value(to, depth);
        else
            lua_pop(to->lua, 1);
    }
    reply_close(to->reply, opened, count);
    lua_pop(to->lua, 1);
}

// Adds a table's array part, which ends at the first nil.
static void add_elements(const struct conversion *to, int depth) {
    size_t opened = reply_open(to->reply, REPLY_ARRAY);
    int count = 0;
    for (lua_rawgeti(to->lua, -1, 1); !lua_isnil(to->lua, -1);
         lua_rawgeti(to->lua, -1, ++count + 1))
        add_value(to, depth);
    reply_close(to->reply, opened, (size_t)count);
    lua_pop(to->lua, 1);
}

// Leaves the table on the stack.
static void add_table(const struct conversion *to, int depth) {
    lua_State *lua = to->lua;
    if (depth > MAX_DEPTH)
        luaL_error(lua, "the reply is nested more than %d deep", MAX_DEPTH);
    luaL_checkstack(lua, 2 * STACK_SLOTS, "the reply is nested too deeply");
    budget_check(lua);
    if (convert_field(lua, "err", LUA_TSTRING)) {
        struct slice text = pop_string(lua);
        reply_error_as(to->reply, error_code_of_text(text, ERROR_INVALID), "%s", text.data);
    } else if (convert_field(lua, "ok", LUA_TSTRING)) {
        add_status(to);
    } else if (convert_field(lua, "double", LUA_TNUMBER)) {
        reply_double(to->reply, lua_tonumber(lua, -1));
        lua_pop(lua, 1);
    } else if (convert_field(lua, "big_number", LUA_TSTRING)) {
        reply_bytes(to->reply, pop_string(lua));
    } else if (convert_field(lua, "map", LUA_TTABLE)) {
        add_entries(to, REPLY_MAP, depth);
    } else if (convert_field(lua, "set", LUA_TTABLE)) {
        add_entries(to, REPLY_SET, depth);
    } else {
        add_elements(to, depth);
    }
}

// The fraction is dropped. NaN and numbers out of range give INT64_MIN, as Redis does on x86-64.
static int64_t to_integer(lua_Number number) {
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}

// Takes the value on top of the stack.
static void add_value(const struct conversion *to, int depth) {
    lua_State *lua = to->lua;
    budget_charge(lua, BYTES_PER_ITEM);
    int type = lua_type(lua, -1);
    if (type == LUA_TSTRING) {
        reply_bytes(to->reply, pop_string(lua));
        return;
    }
    if (type == LUA_TTABLE)
        add_table(to, depth + 1);
    else if (type == LUA_TNUMBER)
        reply_integer(to->reply, to_integer(lua_tonumber(lua, -1)));
    else if (type == LUA_TBOOLEAN && (to->resp3 || lua_toboolean(lua, -1)))
        reply_boolean(to->reply, lua_toboolean(lua, -1));
    else
        reply_null(to->reply);
    lua_pop(lua, 1);
}

void convert_from_lua(lua_State *lua, struct reply *reply, bool resp3) {
    add_value(&(struct conversion){lua, reply, resp3}, 0);
}
