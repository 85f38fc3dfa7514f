// What each command needs before an upstream can run it, and who may have it run there.
#pragma once

#include "protocol/unit.h"

// The keys that structd keeps for itself begin so. No command may name one, and none lists them.
#define HIDDEN_PREFIX "__structd__:"

enum treatment {
    TREAT_PLAIN,      // it goes as it is
    TREAT_BLIND,      // the same, but it does not mind what type its key has
    TREAT_SET,        // blind too, unless it is given GET
    TREAT_EQUIVALENT, // the unit script stands in for it
    TREAT_USER_SCRIPT,
    TREAT_PUBLISH,
    TREAT_LOCAL, // this front end answers
    TREAT_ABSENT,
    // From here on, it concerns every primary.
    TREAT_SCAN,
    TREAT_KEYS,
    TREAT_RANDOM_KEY,
    TREAT_COUNT,
    TREAT_FLUSH,
    TREAT_SCRIPT_STORE,
};

enum treatment treatment_of(const struct command *command);

// NULL if the step may go to the upstream; otherwise the error.
const char *treatment_refusal(const struct access *access, const struct step *step);
bool treatment_may_list(const struct access *access, struct slice key);
