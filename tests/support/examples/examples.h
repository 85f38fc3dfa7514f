// Keys of every type, and for each command and each route a call that succeeds on those keys.
// tests/coverage checks that none is missing and that each gives its answer. The access tests try
// them with every token, and the fuzzers start from them.
//
// Each @ begins the name of a key or a channel, and stands for a prefix.
#pragma once

#include "protocol/access.h"
#include "tests/support/session.h"

struct example {
    enum role role;   // the least that may make the call
    const char *text; // spelled as for session_ask or http_send; NULL ends a list
    // A command's reply as reply_describe spells it, with ' for ", and ... for any text.
    const char *answer;
};

extern const struct example example_commands[];
// Made from the examples in openapi.yaml, on first use.
const struct example *example_requests(void);

#define EXAMPLES_FOREACH(each, examples)                                                           \
    for (const struct example *(each) = (examples); (each)->text; (each)++)

// The lines of commands that make each key. Ends with NULL.
extern const char *const example_keys[];

// The text with the prefix for each @.
struct slice example_spell(const char *text, const char *prefix, struct arena *arena);
// What an example calls.
const struct route *example_route(const char *text, struct arena *scratch);
const struct command *example_command(const char *text, struct arena *arena);

// These fail the test if a command fails.
void example_run_lines(struct session *session, const char *lines, const char *prefix);
// Makes all the keys, and loads the script that the examples name.
void examples_fill(struct session *session, const char *prefix);
