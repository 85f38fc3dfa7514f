// The Lua libraries that scripts get. Each function expects its library's table on top of the
// stack.
#pragma once

#include "script/stack.h"

// What structd has to know of the settings that a script gave to cjson.
struct cjson_settings {
    bool changed;
    lua_Number sparse_ratio, sparse_safe; // as encode_sparse_array sets them
};

// Replaces find, match, gmatch and gsub.
void library_patterns(lua_State *lua);
// These fill an empty table.
void library_cjson(lua_State *lua, struct cjson_settings *settings);
void library_cmsgpack(lua_State *lua);
void library_struct(lua_State *lua);
// Restores cjson's default settings. This one needs nothing on the stack.
void library_cjson_reset(lua_State *lua, struct cjson_settings *settings);

// Replaces a function with `guard`, whose first upvalue is the original.
void library_guard(lua_State *lua, const char *name, lua_CFunction guard);
