// lua-cjson keeps its buffers outside Lua's allocator, and leaks them if a Lua allocation fails
// during a call. So a call's memory is estimated first, and the call then runs with the limits
// lifted.
#include <lua.h>

#include <lua-cjson.h>

#include "script/budget.h"
#include "script/libraries.h"

#define MAX_DEPTH 1000 // cjson's own
#define BYTES_PER_VALUE 16
#define BYTES_PER_TABLE 80
#define GRACE_NS 1000000000

static int call_original(lua_State *lua) {
    struct budget *budget = budget_of(lua);
    size_t max_bytes = budget->max_bytes;
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    budget->max_bytes = SIZE_MAX;
    budget->deadline_ns += GRACE_NS;
    int failed = lua_pcall(lua, lua_gettop(lua) - 1, 1, 0);
    budget->deadline_ns -= GRACE_NS;
    budget->max_bytes = max_bytes;
    budget_check(lua);
    budget_require(lua, 0);
    if (failed)
        return luaL_error(lua, "%s", lua_tostring(lua, -1));
    return 1;
}

// Estimates the encoded size of the value on top of the stack. A table counts each time that it is
// reached, as it is written each time. Returns false for one that cjson will refuse as too deep.
static bool measure(lua_State *lua, int depth, size_t *bytes) {
    *bytes += BYTES_PER_VALUE + (lua_type(lua, -1) == LUA_TSTRING ? lua_objlen(lua, -1) : 0);
    budget_require(lua, *bytes);
    if (!lua_istable(lua, -1))
        return true;
    budget_check(lua);
    if (depth > MAX_DEPTH)
        return false;
    luaL_checkstack(lua, 4, "cjson.encode");
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (!measure(lua, depth + 1, bytes))
            return false;
        *bytes += lua_type(lua, -2) == LUA_TSTRING ? lua_objlen(lua, -2) : 0;
    }
    return true;
}

static int encode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    size_t bytes = 0;
    if (!measure(lua, 1, &bytes))
        return luaL_error(lua, "Cannot serialise, excessive nesting (%d)", MAX_DEPTH + 1);
    // cjson sizes its buffer with an int, at six bytes for each of a string's.
    luaL_argcheck(lua, bytes < 128 * MIB, 1, "too large to encode");
    return call_original(lua);
}

static int decode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    struct slice text = script_check_slice(lua, 1);
    luaL_argcheck(lua, text.len < GIB, 1, "too large to decode");
    size_t bytes = text.len;
    for (size_t i = 0; i < text.len; i++) {
        char byte = text.data[i];
        bytes += byte == '[' || byte == '{' ? BYTES_PER_TABLE : byte == ',' ? BYTES_PER_VALUE : 0;
    }
    budget_require(lua, bytes);
    return call_original(lua);
}

// The settings are left out: they would last into the next script.
void library_cjson(lua_State *lua) {
    lua_pushcfunction(lua, luaopen_cjson);
    lua_call(lua, 0, 1);
    lua_getfield(lua, -1, "encode_keep_buffer");
    lua_pushboolean(lua, false);
    lua_call(lua, 1, 0);
    static const char *const offered[] = {"encode", "decode", "null"};
    for (size_t i = 0; i < COUNT_OF(offered); i++) {
        lua_getfield(lua, -1, offered[i]);
        lua_setfield(lua, -3, offered[i]);
    }
    lua_pop(lua, 1);
    library_guard(lua, "encode", encode);
    library_guard(lua, "decode", decode);
}
