// The Lua libraries that scripts get. Each function expects its library's table on top of the
// stack.
#pragma once

#include "script/stack.h"

// Replaces find, match, gmatch and gsub.
void library_patterns(lua_State *lua);
// Fills an empty table with encode, decode and null.
void library_cjson(lua_State *lua);

// Replaces a function with `guard`, whose first upvalue is the original.
void library_guard(lua_State *lua, const char *name, lua_CFunction guard);
