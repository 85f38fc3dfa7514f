#include "script/sandbox.h"

#include <limits.h>
#include <lua-bitop.h>
#include <lualib.h>

#include "base/clock.h"
#include "script/budget.h"

#define READ_ONLY "read-only"
#define BYTES_PER_SLOT 16

void library_guard(lua_State *lua, const char *name, lua_CFunction guard) {
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, guard, 1);
    lua_setfield(lua, -2, name);
}

// For a guard whose original has no upvalues.
static int run_original(lua_State *lua) {
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

// Read-only tables

static int refuse_write(lua_State *lua) {
    return luaL_error(lua, "Attempt to modify a readonly table");
}

static int refuse_unknown_global(lua_State *lua) {
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      luaL_checkstring(lua, 2));
}

// In the metatable on top of the stack.
static void hide_metatable(lua_State *lua) {
    lua_pushliteral(lua, READ_ONLY);
    lua_setfield(lua, -2, "__metatable");
}

// Replaces the table on top of the stack with a read-only view of it.
static void make_read_only(lua_State *lua) {
    lua_newtable(lua);
    lua_newtable(lua);
    lua_pushvalue(lua, -3);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_write);
    lua_setfield(lua, -2, "__newindex");
    hide_metatable(lua);
    lua_setmetatable(lua, -2);
    lua_remove(lua, -2);
}

// For the functions that write to their first argument without asking its metatable.
static void check_writable(lua_State *lua) {
    if (!luaL_getmetafield(lua, 1, "__newindex"))
        return;
    if (lua_tocfunction(lua, -1) == refuse_write)
        refuse_write(lua);
    lua_pop(lua, 1);
}

// The base library

static int guard_rawset(lua_State *lua) {
    check_writable(lua);
    return run_original(lua);
}

// Lua's own check of the count overflows.
static int guard_unpack(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1), last = luaL_optint(lua, 3, (int)lua_objlen(lua, 1));
    if (last - first >= LUAI_MAXCSTACK)
        return luaL_error(lua, "too many results to unpack");
    return run_original(lua);
}

// The other options change the collector's settings, which would affect the next script.
static int guard_collectgarbage(lua_State *lua) {
    static const char *const options[] = {"collect", "count", "step", NULL};
    luaL_checkoption(lua, 1, "collect", options);
    budget_check(lua);
    return run_original(lua);
}

// As in Redis, pcall gives the text of a command's error and not the table that carries it.
static int guard_pcall(lua_State *lua) {
    int count = run_original(lua);
    if (!lua_toboolean(lua, 1) && lua_istable(lua, 2)) {
        lua_pushliteral(lua, "err");
        lua_rawget(lua, 2);
        if (lua_isstring(lua, -1))
            lua_replace(lua, 2);
        lua_settop(lua, 2);
    }
    return count;
}

static void open_base(lua_State *lua) {
    // Coroutines have hooks of their own, which the budget could not reach.
    static const char *const removed[] = {"coroutine", "dofile",   "gcinfo",     "getfenv",
                                          "load",      "loadfile", "loadstring", "newproxy",
                                          "print",     "setfenv"};
    for (size_t i = 0; i < COUNT_OF(removed); i++) {
        lua_pushnil(lua);
        lua_setfield(lua, -2, removed[i]);
    }
    library_guard(lua, "rawset", guard_rawset);
    library_guard(lua, "unpack", guard_unpack);
    library_guard(lua, "collectgarbage", guard_collectgarbage);
    library_guard(lua, "pcall", guard_pcall);
}

// Strings

static int guard_rep(lua_State *lua) {
    size_t len = script_check_slice(lua, 1).len;
    lua_Integer count = luaL_checkinteger(lua, 2);
    if (len == 0 || count <= 0) {
        lua_pushliteral(lua, "");
        return 1;
    }
    budget_require(lua, len * (size_t)MIN(count, INT_MAX));
    return run_original(lua);
}

static void open_string(lua_State *lua) {
    library_patterns(lua);
    library_guard(lua, "rep", guard_rep);
    lua_pushnil(lua);
    lua_setfield(lua, -2, "dump");
    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    hide_metatable(lua);
    lua_pop(lua, 2);
}

// Tables

// insert and remove shift every slot from the position to the length, and in a sparse table that
// can be billions. No real array is longer than the memory that Lua holds.
static int guard_shift(lua_State *lua, bool has_position) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    check_writable(lua);
    if (has_position) {
        int64_t distance = (int64_t)(int)lua_objlen(lua, 1) - luaL_checkint(lua, 2);
        luaL_argcheck(lua, distance <= (int64_t)(budget_of(lua)->lua_bytes / BYTES_PER_SLOT), 2,
                      "position out of bounds");
    }
    return run_original(lua);
}

static int guard_insert(lua_State *lua) {
    return guard_shift(lua, lua_gettop(lua) == 3);
}

static int guard_remove(lua_State *lua) {
    return guard_shift(lua, !lua_isnoneornil(lua, 2));
}

static int call_within_budget(lua_State *lua) {
    budget_check(lua);
    lua_pushvalue(lua, lua_upvalueindex(1));
    lua_insert(lua, 1);
    lua_call(lua, lua_gettop(lua) - 1, 1);
    return 1;
}

// A callback written in C never triggers the instruction hook, so it is wrapped in a time check.
static int guard_callback(lua_State *lua) {
    if (lua_iscfunction(lua, 2)) {
        lua_settop(lua, 2);
        lua_pushcclosure(lua, call_within_budget, 1);
    }
    return run_original(lua);
}

static int less_within_budget(lua_State *lua) {
    if (lua_type(lua, 1) != LUA_TNUMBER || ++budget_of(lua)->ticks % KIB == 0)
        budget_check(lua);
    lua_pushboolean(lua, lua_lessthan(lua, 1, 2));
    return 1;
}

static int guard_sort(lua_State *lua) {
    if (!lua_isnoneornil(lua, 2))
        return guard_callback(lua);
    lua_settop(lua, 1);
    lua_pushcfunction(lua, less_within_budget);
    return run_original(lua);
}

static void open_table(lua_State *lua) {
    library_guard(lua, "insert", guard_insert);
    library_guard(lua, "remove", guard_remove);
    library_guard(lua, "sort", guard_sort);
    library_guard(lua, "foreach", guard_callback);
    library_guard(lua, "foreachi", guard_callback);
}

// Numbers. Lua's own generator is the C library's, which all threads share.

static int math_random(lua_State *lua) {
    struct random *random = lua_touserdata(lua, lua_upvalueindex(1));
    int count = lua_gettop(lua);
    if (count > 2)
        return luaL_error(lua, "wrong number of arguments");
    if (count == 0) {
        lua_pushnumber(lua, random_fraction(random));
        return 1;
    }
    lua_Integer low = count == 2 ? luaL_checkinteger(lua, 1) : 1;
    lua_Integer high = luaL_checkinteger(lua, count);
    luaL_argcheck(lua, low <= high, count, "interval is empty");
    uint64_t offset = random_below(random, (uint64_t)high - (uint64_t)low + 1);
    lua_pushinteger(lua, (lua_Integer)((uint64_t)low + offset));
    return 1;
}

static int math_randomseed(lua_State *lua) {
    struct random *random = lua_touserdata(lua, lua_upvalueindex(1));
    random->state = (uint64_t)luaL_checkinteger(lua, 1);
    return 0;
}

static void open_math(lua_State *lua, struct random *random) {
    lua_pushlightuserdata(lua, random);
    lua_pushcclosure(lua, math_random, 1);
    lua_setfield(lua, -2, "random");
    lua_pushlightuserdata(lua, random);
    lua_pushcclosure(lua, math_randomseed, 1);
    lua_setfield(lua, -2, "randomseed");
}

// lua-bitop negates the width, and with the lowest int it then writes outside its buffer.
static int guard_tohex(lua_State *lua) {
    if (!lua_isnoneornil(lua, 2)) {
        lua_Number width = luaL_checknumber(lua, 2);
        lua_pushnumber(lua, width < -8 ? -8 : width < 8 ? width : 8);
        lua_replace(lua, 2);
    }
    return run_original(lua);
}

// Scripts time themselves with differences of this. The process's CPU time would count other
// threads.
static int os_clock(lua_State *lua) {
    lua_pushnumber(lua, (lua_Number)clock_monotonic_ns() / 1e9);
    return 1;
}

static void load_library(lua_State *lua, lua_CFunction open) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
}

static void set_read_only_global(lua_State *lua, const char *name) {
    make_read_only(lua);
    lua_setglobal(lua, name);
}

void sandbox_open(lua_State *lua, struct random *random, struct cjson_settings *cjson) {
    lua_pushvalue(lua, -1);
    set_read_only_global(lua, "server"); // Valkey's name for it
    set_read_only_global(lua, "redis");
    load_library(lua, luaopen_string);
    open_string(lua);
    set_read_only_global(lua, "string");
    load_library(lua, luaopen_table);
    open_table(lua);
    set_read_only_global(lua, "table");
    load_library(lua, luaopen_math);
    open_math(lua, random);
    set_read_only_global(lua, "math");
    load_library(lua, luaopen_bit);
    library_guard(lua, "tohex", guard_tohex);
    set_read_only_global(lua, "bit");
    lua_newtable(lua);
    library_cjson(lua, cjson);
    set_read_only_global(lua, "cjson");
    lua_newtable(lua);
    library_cmsgpack(lua);
    set_read_only_global(lua, "cmsgpack");
    lua_newtable(lua);
    library_struct(lua);
    set_read_only_global(lua, "struct");
    lua_newtable(lua);
    lua_pushcfunction(lua, os_clock);
    lua_setfield(lua, -2, "clock");
    set_read_only_global(lua, "os");

    load_library(lua, luaopen_base);
    open_base(lua);
    lua_newtable(lua);
    lua_pushcfunction(lua, refuse_unknown_global);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
    make_read_only(lua);
    lua_pushvalue(lua, -1);
    lua_setglobal(lua, "_G");
}
