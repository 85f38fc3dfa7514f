// The arguments that LMPOP, ZMPOP and their blocking forms share:
//     [timeout] numkeys key... side [COUNT count]
#pragma once

#include "commands/call.h"

struct multi_pop {
    const struct slice *keys;
    size_t key_count;
    size_t side;        // 0 or 1: which of the two words was given
    int64_t count;      // at least 1
    int64_t timeout_ms; // of a command that is declared with COMMAND_BLOCKS
};

// Returns false after replying with an error.
bool multi_pop_parse(struct call *call, const char *side0, const char *side1,
                     struct multi_pop *pop);

// Opens the first of the keys that has items. Otherwise NULL, after replying with an error or a
// null array; a blocking command then waits.
struct key *multi_pop_open(struct call *call, const struct multi_pop *pop, enum value_type type);
