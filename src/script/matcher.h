// Lua 5.1's string patterns. Lua's own matcher can backtrack for hours, or overflow the C stack,
// out of reach of any hook; this one checks the script's time limit.
#pragma once

#include "script/stack.h"

#define MATCHER_SHORT_PATTERN 64

struct pattern_item {
    enum {
        ITEM_CLASS,
        ITEM_OPEN,
        ITEM_CLOSE,
        ITEM_BACKREFERENCE,
        ITEM_BALANCE,
        ITEM_FRONTIER,
        ITEM_END
    } kind;
    char repeat;       // one of * + - ? after a class, or 0
    int capture;       // the capture that it opens, closes or refers back to
    struct slice text; // a class as it is written, or the two bytes to balance
};

struct matcher {
    lua_State *lua;
    struct slice subject;
    struct pattern_item *items;
    size_t item_count;
    size_t steps; // since the budget was last checked
    int capture_count;
    struct capture {
        size_t start, end;
        bool is_position;
    } captures[LUA_MAXCAPTURES];
    struct pattern_item short_pattern[MATCHER_SHORT_PATTERN];
};

// The caller has removed a leading ^ anchor from the pattern. A malformed pattern raises a Lua
// error. This may push a value, which must stay on the stack for as long as the matcher is used.
void matcher_init(struct matcher *matcher, lua_State *lua, struct slice subject,
                  struct slice pattern);
// Whether the pattern matches at exactly `start`.
bool matcher_try(struct matcher *matcher, size_t start, size_t *end);
// Counts work that the caller does beside matching.
void matcher_spend(struct matcher *matcher, size_t steps);
