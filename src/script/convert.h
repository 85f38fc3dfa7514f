// Replies to Lua values and back, by Redis's rules. `resp3` is what redis.setresp chose.
#pragma once

#include "protocol/reply.h"
#include "script/stack.h"

// Pushes one item with all its children.
void convert_to_lua(lua_State *lua, struct reply_reader *reader, bool resp3);
// Takes the value on top of the stack.
void convert_from_lua(lua_State *lua, struct reply *reply, bool resp3);

// Replaces the value on top of the stack with {name = value}.
void convert_wrap(lua_State *lua, const char *name);
// If the value on top of the stack is a table with such a field, pushes the field.
bool convert_field(lua_State *lua, const char *name, int type);
