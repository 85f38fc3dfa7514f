// The two ends of a transfer. A source answers Redis's read commands, and a sink takes the write
// commands that make the same data again.
//
//     Redis, Valkey or structd ──┐              ┌── a data folder
//                                ├── transfer ──┤
//     a data folder ─────────────┘              └── JSON Lines for POST /batch
#pragma once

#include "api/config/config.h"
#include "api/net/redis_url.h"

struct transfer_source {
    // Commands are announced ahead, so that they can share a round trip. May be NULL.
    void (*announce)(struct transfer_source *source, const struct slice *argv, size_t argc);
    // Called for each, in the same order. The reply is valid until the next call.
    bool (*answer)(struct transfer_source *source, const struct slice *argv, size_t argc,
                   struct reply_reader *reply, struct failure *failure);
    void (*close)(struct transfer_source *source);
};

enum sink_status {
    SINK_TAKEN,
    SINK_REJECTED, // this key cannot be copied
    SINK_BROKEN,   // nothing more can
};

struct transfer_sink {
    enum sink_status (*write)(struct transfer_sink *sink, const struct slice *argv, size_t argc,
                              struct failure *failure);
    // Returns once all that was taken is safe.
    bool (*close)(struct transfer_sink *sink, struct failure *failure);
};

// Connects, signs in and selects the database.
struct transfer_source *remote_source_open(const struct redis_url *url, struct failure *failure);

// Both work on `config->data`, which no server may be using.
struct transfer_source *folder_source_open(const struct config *config, struct failure *failure);
struct transfer_sink *folder_sink_open(const struct config *config, struct failure *failure);

// `out` stays the caller's. No line is longer than `longest_line`.
struct transfer_sink *lines_sink_open(FILE *out, size_t longest_line, struct failure *failure);

// One command by itself, when no other is waiting for its answer. An error reply is a failure.
bool source_ask(struct transfer_source *source, const struct slice *argv, size_t argc,
                struct reply_reader *reply, struct failure *failure);
