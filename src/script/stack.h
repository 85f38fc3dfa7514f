// Slices on Lua's stack. A slice read from the stack is valid while its Lua value stays there.
#pragma once

#include <lauxlib.h>

#include "base/slice.h"

static inline void script_push_slice(lua_State *lua, struct slice bytes) {
    lua_pushlstring(lua, bytes.len ? bytes.data : "", bytes.len);
}

// The text of a string or a number. For any other type, `data` is NULL.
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
