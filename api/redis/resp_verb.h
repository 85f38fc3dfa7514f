// The commands that concern a connection and not the data. The listener answers them itself, so no
// script and no HTTP request can reach them.
#pragma once

#include "api/redis/resp_connection.h"

struct verb_call {
    const struct verb *verb;
    struct resp_connection *connection;
    const struct slice *argv;
    size_t argc;
    struct reply *reply; // for one item, unless the verb submits a unit or writes to the output
    struct arena *arena;
};

enum verb_flag {
    VERB_BEFORE_AUTH = 1 << 0,
    VERB_IN_MULTI = 1 << 1,   // it runs at once even there; the others are refused
    VERB_SUBSCRIBED = 1 << 2, // a RESP2 subscriber may use it
    VERB_ADMIN = 1 << 3,
};

struct verb {
    const char *name; // lower case; a subcommand is "client|id"
    void (*run)(struct verb_call *call);
    int arity; // as for a command
    unsigned flags;
};

struct verb_group {
    const struct verb *verbs;
    size_t count;
};

#define REGISTER_VERBS(table)                                                                      \
    static const struct verb_group table##_group = {table, COUNT_OF(table)};                       \
    REGISTRY_ADD(verbs, table##_group)

// Every verb, in order of name.
size_t verb_count(void);
const struct verb *verb_at(size_t index);

// Whether a verb or its parent has this name. Quick to say no.
bool verb_is_named(struct slice name);
// As command_resolve, for such a name.
const struct verb *verb_resolve(const struct slice *argv, size_t argc, struct arena *arena,
                                struct slice *error);
