// A script's allowance of time and memory. The allocator and an instruction hook watch it, and so
// does each C function that could otherwise run for long.
//
// A script that overdraws is stopped for good: from then on every allocation and every instruction
// fails, so pcall cannot keep it going, and its Lua state is thrown away.
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

enum script_stop { SCRIPT_RUNNING, SCRIPT_OUT_OF_TIME, SCRIPT_OUT_OF_MEMORY };

struct budget {
    lua_State *lua;
    size_t held;    // by the Lua state
    size_t outside; // what the script has had written and replied
    size_t ceiling; // for the two together
    int64_t deadline_ns;
    unsigned ticks; // counts what is too cheap to read the clock for each time
    bool watched_closely;
    enum script_stop stop;
};

// The state keeps the budget's address. Nothing is limited until budget_start.
lua_State *budget_open(struct budget *budget);
void budget_start(struct budget *budget, size_t milliseconds, size_t bytes);
void budget_end(struct budget *budget);

struct budget *budget_of(lua_State *lua);
// These do not return if the script must stop.
void budget_check(lua_State *lua);
void budget_require(lua_State *lua, size_t bytes);
// For memory that the script takes outside Lua.
void budget_charge(lua_State *lua, size_t bytes);
