// The globals that scripts see. Scripts share them and cannot change them: each table is reached
// through an empty one that refuses writes. Nothing there opens a file, starts a process, loads
// code or escapes the budget.
#pragma once

#include "base/random.h"
#include "script/libraries.h"

// Takes the `redis` table off the stack, and leaves the environment for scripts there.
// math.random draws on `random`. The real globals stay at LUA_GLOBALSINDEX.
void sandbox_open(lua_State *lua, struct random *random, struct cjson_settings *cjson);
