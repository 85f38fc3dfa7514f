#include "script/budget.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/macros.h"
#include "base/memory.h"

// How often the clock is read. One instruction on a large string or table can take a long time, so
// the clock is read more often once a script has allocated one.
#define INSTRUCTIONS_PER_CHECK 256
#define INSTRUCTIONS_PER_FREQUENT_CHECK 16
#define ALLOCATIONS_PER_CHECK 256
#define LARGE_BLOCK (512 * KIB)
// Added to the time limit, so that a lagging clock never stops a script early.
#define COARSE_CLOCK_LAG_MS 10

static void on_instructions(lua_State *lua, lua_Debug *unused) {
    budget_check(lua);
}

static void check_every(struct budget *budget, int instructions) {
    lua_sethook(budget->lua, on_instructions, LUA_MASKCOUNT, instructions);
}

static bool stop(struct budget *budget, enum script_stop why) {
    if (!budget->stop)
        budget->stop = why;
    check_every(budget, 1);
    return false;
}

static bool may_continue(struct budget *budget) {
    return (!budget->stop && clock_coarse_ns() <= budget->deadline_ns) ||
           stop(budget, SCRIPT_OUT_OF_TIME);
}

static bool fits_in_memory(struct budget *budget, size_t bytes) {
    return (bytes <= budget->max_bytes &&
            budget->lua_bytes + budget->other_bytes <= budget->max_bytes - bytes) ||
           stop(budget, SCRIPT_OUT_OF_MEMORY);
}

static bool may_grow(struct budget *budget, size_t bytes) {
    if (budget->stop || !fits_in_memory(budget, bytes))
        return false;
    bool is_running = budget->max_bytes != SIZE_MAX;
    if (is_running && !memory_reserve(MEMORY_SCRATCH, bytes))
        return stop(budget, SCRIPT_OUT_OF_MEMORY);
    if (UNLIKELY(bytes >= LARGE_BLOCK) && !budget->checks_often) {
        budget->checks_often = true;
        check_every(budget, INSTRUCTIONS_PER_FREQUENT_CHECK);
    }
    bool due = ++budget->ticks % ALLOCATIONS_PER_CHECK == 0 || bytes >= LARGE_BLOCK;
    return !due || may_continue(budget);
}

static void *allocate(void *context, void *block, size_t old_size, size_t size) {
    struct budget *budget = context;
    if (size > old_size && !may_grow(budget, size - old_size))
        return NULL;
    budget->lua_bytes += size - old_size;
    if (size)
        return memory_resize_scratch(block, size);
    memory_free_scratch(block);
    return NULL;
}

lua_State *budget_open(struct budget *budget) {
    *budget = (struct budget){.max_bytes = SIZE_MAX, .deadline_ns = INT64_MAX};
    budget->lua = lua_newstate(allocate, budget);
    check_every(budget, INSTRUCTIONS_PER_CHECK);
    return budget->lua;
}

void budget_start(struct budget *budget, size_t milliseconds, size_t bytes) {
    budget->max_bytes = budget->lua_bytes + MIN(bytes, SIZE_MAX / 4);
    budget->deadline_ns = clock_coarse_ns() +
                          ((int64_t)MIN(milliseconds, INT32_MAX) + COARSE_CLOCK_LAG_MS) * NS_PER_MS;
}

void budget_end(struct budget *budget) {
    if (budget->checks_often || budget->stop)
        check_every(budget, INSTRUCTIONS_PER_CHECK);
    *budget = (struct budget){.lua = budget->lua,
                              .lua_bytes = budget->lua_bytes,
                              .max_bytes = SIZE_MAX,
                              .deadline_ns = INT64_MAX};
}

struct budget *budget_of(lua_State *lua) {
    void *budget;
    lua_getallocf(lua, &budget);
    return budget;
}

// Unwinds through a failed allocation. Any other error would call xpcall's handler, and inside a
// hook that handler would run with no hook of its own.
static _Noreturn void unwind(lua_State *lua) {
    lua_newuserdata(lua, 1);
    abort();
}

void budget_check(lua_State *lua) {
    if (!may_continue(budget_of(lua)))
        unwind(lua);
}

void budget_require(lua_State *lua, size_t bytes) {
    if (!fits_in_memory(budget_of(lua), bytes))
        unwind(lua);
}

void budget_stop(lua_State *lua, enum script_stop why) {
    stop(budget_of(lua), why);
    unwind(lua);
}

void budget_charge(lua_State *lua, size_t bytes) {
    budget_require(lua, bytes);
    budget_of(lua)->other_bytes += bytes;
}
