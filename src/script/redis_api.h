// The `redis` table: how a script runs commands.
#pragma once

#include "commands/call.h"
#include "script/stack.h"

// What the table's functions work with. The first group is set anew for each script.
struct redis_api {
    struct call *call;
    const struct slice *keys;
    size_t key_count;
    size_t key_hint; // the index in `keys` of the key that was used last
    unsigned flags;  // the script's
    bool resp3;
    unsigned lines_logged;

    struct arena arena; // for one inner command's arguments
    struct reply reply; // and for its answer
    struct buffer log;  // lines from redis.log, printed when the script has ended
};

// Pushes the table, which keeps the address of `api`.
void redis_api_open(lua_State *lua, struct redis_api *api);
// After a script. Its lines are printed unless it has to run again.
void redis_api_finish(struct redis_api *api);
