// Runs commands inside a lock scope, and gathers their effects for the log. Each thread has one.
#pragma once

#include "channels/hub.h"
#include "commands/call.h"
#include "keyspace/lock_scope.h"
#include "protocol/access.h"

// A command, and those that its script calls.
#define DISPATCH_DEPTH 2

struct publication {
    struct blob *channel, *payload;
    bool sharded;
};

// What a script's commands add to the statistics. It is held back until the script has ended,
// because the script may have to start again.
struct pending_counts {
    _Atomic uint64_t lookups[2];
    uint64_t calls[COMMAND_MAX];
    uint16_t called[COMMAND_MAX]; // the indexes in `calls` that are not 0
    size_t called_count;
};

struct dispatch {
    struct lock_scope scope;
    struct arena scratch[DISPATCH_DEPTH];

    // Set for each unit.
    const struct access *access;
    bool resumed;                  // the unit has waited, and is running again
    bool resp3;                    // the unit's, or what the running script chose
    struct arena *lasting;         // lives as long as the unit
    struct error refuses_writes;   // if set, the error for any write
    struct error refuses_growth;   // the same for one that may need more memory
    struct error refuses_metadata; // and for COMMAND_ADDS_METADATA

    // If `logs`: each effect is a count, then that many length-prefixed arguments.
    bool logs;
    struct buffer effects;

    unsigned replayed_format; // of the log that is being replayed, or 0

    struct hub *hub;
    struct interpreter *interpreter;
    struct buffer publications; // messages for the engine to send at the commit

    size_t effects_at_begin, publications_at_begin; // their lengths, for dispatch_rollback

    // The last command has given up, with no answer and no change. It must run again under every
    // lock, and whoever runs it clears this.
    bool needs_all_stripes;
    bool within; // the running command is a script's

    // What the last command asked for with call_wait.
    bool wants_wait;
    struct wait wait;
    struct buffer wait_keys;
    int64_t wait_ms;

    _Atomic uint64_t lookups[2]; // by read-only commands: of keys that were missing, and found
    _Atomic uint64_t calls[COMMAND_MAX]; // by command_index; other threads read them
    struct pending_counts pending;
};

void dispatch_init(struct dispatch *dispatch, struct keyspace *keyspace);
void dispatch_free(struct dispatch *dispatch);

// The stripes of a command's keys. `lazily` is for one that runs alone: see COMMAND_LOCKS_LAZILY.
uint64_t dispatch_stripes(const struct command *command, const struct slice *argv, size_t argc,
                          bool lazily);
// Why the command may not run now, or no error.
struct error dispatch_refusal(const struct dispatch *dispatch, const struct command *command,
                              const struct slice *argv, size_t argc);
// The lock scope must hold the command's keys.
void dispatch_run(struct dispatch *dispatch, const struct command *command, struct slice *argv,
                  size_t argc, struct reply *reply);
// Between these two, what commands do can be taken back. Pairs may nest, but only the outermost
// counts. The lock scope must be held throughout.
void dispatch_begin(struct dispatch *dispatch);
void dispatch_end(struct dispatch *dispatch);
// Takes back all since the outermost dispatch_begin: writes, effects, messages, events and
// wake-ups.
void dispatch_rollback(struct dispatch *dispatch);

// For a script: runs a command, or replies with its refusal, and logs it in place of `outer`. A
// blocking command does not wait.
void dispatch_within(struct call *outer, const struct command *command, struct slice *argv,
                     size_t argc, struct reply *reply);
// After a script's last command: counts them all, unless it has to run again.
void dispatch_settle_counts(struct dispatch *dispatch);
