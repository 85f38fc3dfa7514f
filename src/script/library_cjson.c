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
#define REGISTRY_NAME "cjson"
#define ORIGINAL lua_upvalueindex(1)

static struct cjson_settings *settings_of(lua_State *lua) {
    return lua_touserdata(lua, lua_upvalueindex(2));
}

static int call_original(lua_State *lua) {
    struct budget *budget = budget_of(lua);
    size_t max_bytes = budget->max_bytes;
    lua_pushvalue(lua, ORIGINAL);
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
    lua_Number count = 0, highest = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1), count++) {
        if (lua_type(lua, -2) == LUA_TNUMBER)
            highest = MAX(highest, lua_tonumber(lua, -2));
        if (!measure(lua, depth + 1, bytes))
            return false;
        *bytes += lua_type(lua, -2) == LUA_TSTRING ? lua_objlen(lua, -2) : 0;
    }
    // The holes in an array are written as nulls, unless it is too sparse for the settings.
    const struct cjson_settings *settings = settings_of(lua);
    if (highest > count && (!settings->sparse_ratio || highest <= settings->sparse_safe ||
                            highest <= count * settings->sparse_ratio))
        *bytes += sizeof "null" * (size_t)MIN(highest - count, INT32_MAX);
    return true;
}

static int encode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    size_t bytes = 0;
    if (!measure(lua, 1, &bytes))
        return luaL_error(lua, "Cannot serialise, excessive nesting (%d)", MAX_DEPTH + 1);
    budget_require(lua, bytes); // with the holes and keys that were counted last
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

static int call_setting(lua_State *lua) {
    settings_of(lua)->changed = true;
    lua_pushvalue(lua, ORIGINAL);
    lua_insert(lua, 1);
    if (lua_pcall(lua, lua_gettop(lua) - 1, LUA_MULTRET, 0))
        return luaL_error(lua, "%s", lua_tostring(lua, -1));
    return lua_gettop(lua);
}

// cjson recurses on the C stack, so its default depth is also the greatest.
static int set_depth(lua_State *lua) {
    if (lua_tonumber(lua, 1) > MAX_DEPTH) {
        lua_pushinteger(lua, MAX_DEPTH);
        lua_replace(lua, 1);
    }
    return call_setting(lua);
}

static int set_sparse_array(lua_State *lua) {
    struct cjson_settings *settings = settings_of(lua);
    settings->sparse_ratio = 0; // the costliest case, since a call that fails may set a part
    int count = call_setting(lua);
    settings->sparse_ratio = lua_tonumber(lua, 2);
    settings->sparse_safe = lua_tonumber(lua, 3);
    return count;
}

// A kept buffer would be outside every limit, and keeping it changes no result.
static int ignore_setting(lua_State *lua) {
    lua_pushboolean(lua, false);
    return 1;
}

static const struct {
    const char *name;
    lua_CFunction guard;
    const char *defaults[3];
} functions[] = {
    {"encode", encode},
    {"decode", decode},
    {"encode_sparse_array", set_sparse_array, {"off", "2", "10"}},
    {"encode_max_depth", set_depth, {"1000"}},
    {"decode_max_depth", set_depth, {"1000"}},
    {"encode_number_precision", call_setting, {"14"}},
    {"encode_invalid_numbers", call_setting, {"off"}},
    {"decode_invalid_numbers", call_setting, {"on"}},
    {"encode_keep_buffer", ignore_setting, {"off"}},
};

void library_cjson_reset(lua_State *lua, struct cjson_settings *settings) {
    lua_getfield(lua, LUA_REGISTRYINDEX, REGISTRY_NAME);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        const char *const *defaults = functions[i].defaults;
        if (!defaults[0])
            continue;
        lua_getfield(lua, -1, functions[i].name);
        size_t count = 0;
        for (; count < COUNT_OF(functions[i].defaults) && defaults[count]; count++)
            lua_pushstring(lua, defaults[count]);
        lua_call(lua, (int)count, 0);
    }
    lua_pop(lua, 1);
    *settings = (struct cjson_settings){.sparse_ratio = 2, .sparse_safe = 10};
}

void library_cjson(lua_State *lua, struct cjson_settings *settings) {
    lua_pushcfunction(lua, luaopen_cjson);
    lua_call(lua, 0, 1);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        lua_getfield(lua, -1, functions[i].name);
        lua_pushlightuserdata(lua, settings);
        lua_pushcclosure(lua, functions[i].guard, 2);
        lua_setfield(lua, -3, functions[i].name);
    }
    lua_getfield(lua, -1, "null");
    lua_setfield(lua, -3, "null");
    lua_setfield(lua, LUA_REGISTRYINDEX, REGISTRY_NAME);
    library_cjson_reset(lua, settings);
}
