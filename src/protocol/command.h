// The declaration of a command. Locking, permissions, metrics and routing all read it, so nothing
// else needs to know what a command's arguments mean.
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/member_use.h"
#include "base/registry.h"
#include "base/value_type.h"

// The Redis whose commands these are. Clients and scripts look at this to learn what they may use.
#define REDIS_COMMANDS_VERSION "8.8.0"
#define REDIS_COMMANDS_VERSION_NUMBER 0x080800

struct call;

enum command_flag {
    COMMAND_WRITES = 1 << 0,
    COMMAND_GROWS = 1 << 1,     // may need more memory, so a full server refuses it
    COMMAND_BLOCKS = 1 << 2,    // may wait for a key
    COMMAND_ALL_KEYS = 1 << 3,  // reaches keys that it does not name, so it locks them all
    COMMAND_ADMIN = 1 << 4,     // needs the admin role
    COMMAND_NO_SCRIPT = 1 << 5, // a script may not call it
    COMMAND_OWN = 1 << 6,       // structd's own, not in Redis
    COMMAND_INTERNAL = 1 << 7,  // only the engine and its log may name it: see command_find
    // A write that answers stored data, and is rolled back if its reply is too large.
    COMMAND_RETURNS_DATA = 1 << 8,
    COMMAND_GET_OPTION = 1 << 9, // the same, if GET is among its options
    // Adds pending entries or TTLs. A full server runs it for a while, so that queues can drain.
    COMMAND_ADDS_METADATA = 1 << 10,
    COMMAND_SCRIPTING = 1 << 11, // runs or stores a script, so it may do what any command does
    // When it is all that runs, it starts with the locks of the keys that it names, though it may
    // reach others. Then it extends its lock scope, or sets the dispatch's `needs_all_stripes`.
    COMMAND_LOCKS_LAZILY = 1 << 12,
};

// Which arguments of one call are keys: `count` from `first`, `step` apart, then `extra` if not 0.
struct key_positions {
    size_t first, count, step;
    size_t extra;
    bool undeclared; // it may reach other keys too
};

struct key_spec {
    int8_t first, last, step; // a negative `last` counts from the end
    int8_t count_at;          // this argument counts the keys that follow it
    // Finds the keys where the fields above cannot describe them. The arity has been checked, and
    // nothing else.
    struct key_positions (*find)(const struct slice *argv, size_t argc);
    bool (*may_reach_others)(const struct slice *argv); // decides `undeclared`, if it is set
};

// clang-format off
#define KEYS_NONE {0}
#define KEYS_ONE {.first = 1, .last = 1, .step = 1}
#define KEYS_SECOND {.first = 2, .last = 2, .step = 1}
#define KEYS_TWO {.first = 1, .last = 2, .step = 1}
#define KEYS_REST {.first = 1, .last = -1, .step = 1}
#define KEYS_RANGE(from, to, stride) {.first = (from), .last = (to), .step = (stride)}
#define KEYS_COUNTED(at) {.count_at = (at)}
#define KEYS_ONE_AND_COUNTED(at) {.first = 1, .last = 1, .step = 1, .count_at = (at)}
#define KEYS_FOUND_BY(function) {.find = (function)}
// clang-format on

struct command {
    const char *name; // lower case; a subcommand is "object|encoding"
    void (*run)(struct call *call);
    int arity; // arguments, the name included; -N means at least N
    unsigned flags;
    struct key_spec keys;
    enum value_type type;   // what it works on, or TYPE_NONE
    const char *complexity; // "O(log N)"
    // Optional, for an argument in a language of its own, such as a JSON Patch: says why it is
    // malformed, or returns NULL. It lets an atomic batch be refused before anything runs.
    const char *(*check)(const struct slice *argv, size_t argc, struct arena *arena);
    int variant; // for a handler that several commands share: which is meant, in its own enum
    enum member_access member; // optional: lets a pipeline prefetch inside a large value
};

struct command_group {
    const struct command *commands;
    size_t count;
};

// Ends a file of handlers, and makes the commands in its table known.
#define REGISTER_COMMANDS(table)                                                                   \
    static const struct command_group table##_group = {table, COUNT_OF(table)};                    \
    REGISTRY_ADD(commands, table##_group)

#define COMMAND_MAX 512

// Every command, in order of name.
size_t command_count(void);
const struct command *command_at(size_t index);
size_t command_index(const struct command *command);

// The command that `argv` names, if it has that many arguments. Otherwise NULL, with Redis's error
// text in `*error`, allocated from `arena`.
const struct command *command_resolve(const struct slice *argv, size_t argc, struct arena *arena,
                                      struct slice *error);
// Two of its error texts, for the commands that the RESP listener handles itself.
struct slice command_unknown_subcommand(struct slice parent, struct slice child,
                                        struct arena *arena);
struct slice command_wrong_arity(struct slice name, struct arena *arena);

static inline bool command_arity_allows(int arity, size_t argc) {
    return arity > 0 ? argc == (size_t)arity : argc >= (size_t)-arity;
}

static inline bool command_takes_keys(const struct command *command) {
    return command->keys.first || command->keys.count_at || command->keys.find;
}

// "object", of the name "object|encoding".
static inline struct slice command_first_word(const char *name) {
    return (struct slice){name, strcspn(name, "|")};
}

// By its declared name, in either case. NULL if there is none.
const struct command *command_find(struct slice name);

// The general case of command_named_keys.
struct key_positions command_find_keys(const struct command *command, const struct slice *argv,
                                       size_t argc);

// As command_keys, for a caller that will not read `undeclared`, which can take a while to decide.
static inline struct key_positions command_named_keys(const struct command *command,
                                                      const struct slice *argv, size_t argc) {
    const struct key_spec *spec = &command->keys;
    if (LIKELY(spec->last == 1 && !spec->count_at && !spec->find))
        return (struct key_positions){1, 1, 1, .undeclared = command->flags & COMMAND_ALL_KEYS};
    return command_find_keys(command, argv, argc);
}

// If the numkeys argument is malformed or too large, there are no keys: the handler will refuse it.
static inline struct key_positions command_keys(const struct command *command,
                                                const struct slice *argv, size_t argc) {
    struct key_positions keys = command_named_keys(command, argv, argc);
    if (UNLIKELY(command->keys.may_reach_others))
        keys.undeclared = command->keys.may_reach_others(argv);
    return keys;
}

static inline size_t key_positions_total(const struct key_positions *keys) {
    return keys->count + (keys->extra != 0);
}

static inline size_t key_positions_at(const struct key_positions *keys, size_t index) {
    return index < keys->count ? keys->first + index * keys->step : keys->extra;
}
