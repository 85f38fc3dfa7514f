// Slices on Lua's stack. One that is read stays valid while its value is there.
#pragma once

#include <lauxlib.h>

#include "base/slice.h"

static inline void script_push_slice(lua_State *lua, struct slice bytes) {
    lua_pushlstring(lua, bytes.len ? bytes.data : "", bytes.len);
}

// A string or a number, or else nothing.
static inline struct slice script_to_slice(lua_State *lua, int index) {
    struct slice bytes;
    bytes.data = lua_tolstring(lua, index, &bytes.len);
    return bytes;
}

static inline struct slice script_check_slice(lua_State *lua, int index) {
    struct slice bytes;
    bytes.data = luaL_checklstring(lua, index, &bytes.len);
    return bytes;
}
