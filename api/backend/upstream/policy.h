// How each command is run with an upstream, and which tokens may run it there.
#pragma once

#include "protocol/unit.h"

enum policy {
    POLICY_PLAIN,    // sent unchanged
    POLICY_ANY_TYPE, // sent unchanged, and accepts a key of any type
    POLICY_SET,      // accepts a key of any type, unless it is given GET
    POLICY_EMULATED, // implemented in the unit script
    POLICY_NUMBER,   // the same, but by itself it is first tried as INCRBY or HINCRBY
    POLICY_USER_SCRIPT,
    POLICY_PUBLISH,
    POLICY_LOCAL, // this front end answers
    POLICY_UNSUPPORTED,
    // In a cluster, those from here on need every primary.
    POLICY_SCAN,
    POLICY_KEYS,
    POLICY_RANDOM_KEY,
    POLICY_COUNT,
    POLICY_FLUSH,
    POLICY_SCRIPT_STORE,
};

enum policy policy_of(const struct command *command);

// NULL if the step may go to the upstream; otherwise the error.
const char *policy_refusal(const struct access *access, const struct step *step);
bool policy_may_list(const struct access *access, struct slice key);
