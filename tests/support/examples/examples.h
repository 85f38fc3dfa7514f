// Keys of every type, and for each command and each route a call that succeeds on them. The access
// tests try them with every token and fail if one is missing; the fuzzers start from them.
//
// Each @ begins the name of a key or a channel, and stands for a prefix.
#pragma once

#include "protocol/access.h"
#include "tests/support/session.h"

// These lists end with NULL.

// The lines of commands that make each key.
extern const char *const example_keys[];
// By the least role that may make the call. Commands are spelled as for session_ask, and requests
// as http_client.h says.
extern const char *const *const example_commands[ROLE_ADMIN + 1];
extern const char *const *const example_requests[ROLE_ADMIN + 1];

#define EXAMPLES_FOREACH(text, role, examples)                                                     \
    for (enum role role = ROLE_READ; (role) <= ROLE_ADMIN; (role)++)                               \
        for (const char *const *(text) = (examples)[role]; *(text); (text)++)

// The text with the prefix for each @.
struct slice example_spell(const char *text, const char *prefix, struct arena *arena);
// The command that an example calls.
const struct command *example_command(const char *text, struct arena *arena);

// These fail the test if a command fails.
void example_run_lines(struct session *session, const char *lines, const char *prefix);
// Makes all the keys, and loads the script that the examples name.
void examples_fill(struct session *session, const char *prefix);
