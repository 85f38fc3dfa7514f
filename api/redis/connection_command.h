// The commands that concern a connection and not the data. The listener answers them itself, so no
// script and no HTTP request can reach them.
#pragma once

#include "api/redis/resp_connection.h"

struct connection_call {
    const struct connection_command *command;
    struct resp_connection *connection;
    const struct slice *argv;
    size_t argc;
    struct reply *reply; // for one item, unless the command submits a unit or writes to the output
    struct arena *arena;
};

enum connection_command_flag {
    ALLOW_BEFORE_AUTH = 1 << 0,
    ALLOW_IN_MULTI = 1 << 1,   // runs at once inside MULTI, where the others are refused
    ALLOW_SUBSCRIBED = 1 << 2, // a RESP2 subscriber may use it
    NEEDS_ADMIN = 1 << 3,
};

struct connection_command {
    const char *name; // lower case; a subcommand is "client|id"
    void (*run)(struct connection_call *call);
    int arity; // as for a command
    unsigned flags;
    int variant; // as for a command
};

struct connection_command_group {
    const struct connection_command *connection_commands;
    size_t count;
};

#define REGISTER_CONNECTION_COMMANDS(table)                                                        \
    static const struct connection_command_group table##_group = {table, COUNT_OF(table)};         \
    REGISTRY_ADD(connection_commands, table##_group)

// Every connection command, in order of name.
size_t connection_command_count(void);
const struct connection_command *connection_command_at(size_t index);

// Whether this is the first word of a connection command. Fast when it is not.
bool is_connection_command(struct slice name);
// As command_resolve, for such a name.
const struct connection_command *connection_command_resolve(const struct slice *argv, size_t argc,
                                                            struct arena *arena,
                                                            struct slice *error);
