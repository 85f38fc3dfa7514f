// A script's time and memory limits. They are checked by the allocator, by an instruction hook, and
// by each C function that could otherwise run for long.
//
// A script that exceeds a limit is stopped for good: from then on every allocation and every
// instruction fails, so pcall cannot keep it going, and its Lua state is thrown away. One that
// needs more locks is stopped in the same way, but keeps the state.
#pragma once

#include <lua.h>
#include <stdbool.h>
#include <stdint.h>

enum script_stop { SCRIPT_RUNNING, SCRIPT_OUT_OF_TIME, SCRIPT_OUT_OF_MEMORY, SCRIPT_LACKS_LOCKS };

struct budget {
    lua_State *lua;
    size_t lua_bytes;   // allocated by the Lua state
    size_t other_bytes; // the arguments of the script's writes, and its reply
    size_t max_bytes;   // the limit on their sum
    int64_t deadline_ns;
    unsigned ticks; // counts cheap operations, so that only every Nth one reads the clock
    bool checks_often;
    enum script_stop stop;
};

// The state keeps the budget's address. Nothing is limited until budget_start.
lua_State *budget_open(struct budget *budget);
void budget_start(struct budget *budget, size_t milliseconds, size_t bytes);
void budget_end(struct budget *budget);

// A state never changes its budget, so the compiler may merge the calls.
__attribute__((const, noinline)) struct budget *budget_of(lua_State *lua);
// These do not return if the script must stop.
void budget_check(lua_State *lua);
void budget_require(lua_State *lua, size_t bytes);
_Noreturn void budget_stop(lua_State *lua, enum script_stop why);
// For memory that the script takes outside Lua.
void budget_charge(lua_State *lua, size_t bytes);
