// One thread's Lua state, and the scripts that it has compiled.
#pragma once

#include "commands/call.h"
#include "script/script.h"

struct interpreter;

#define ERROR_NO_SCRIPT "NOSCRIPT No matching script. Please use EVAL."

// The limits are for each script; 0 gives the default.
struct interpreter *interpreter_new(size_t milliseconds, size_t bytes);
void interpreter_free(struct interpreter *interpreter);

// A script without its text is fetched from the store if need be. Both of these return false after
// replying an error if the script does not compile.
bool interpreter_compile(struct interpreter *interpreter, struct call *call,
                         const struct script *script);
// The call's arguments from the fourth on are `key_count` keys, and then the others.
bool interpreter_run(struct interpreter *interpreter, struct call *call,
                     const struct script *script, size_t key_count);
