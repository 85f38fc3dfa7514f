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
    // Sends a command without waiting for its reply, so that commands are pipelined. May be NULL.
    void (*send)(struct transfer_source *source, const struct slice *argv, size_t argc);
    // Gets each command's reply, in the order of sending. It is valid until the next call.
    bool (*answer)(struct transfer_source *source, const struct slice *argv, size_t argc,
                   struct reply_reader *reply, struct failure *failure);
    void (*close)(struct transfer_source *source);
};

enum sink_status {
    SINK_TAKEN,
    SINK_REJECTED, // this key cannot be copied
    SINK_BROKEN,   // the sink has failed, and the transfer ends
};

struct transfer_sink {
    enum sink_status (*write)(struct transfer_sink *sink, const struct slice *argv, size_t argc,
                              struct failure *failure);
    // Returns once every accepted write is flushed or synced.
    bool (*close)(struct transfer_sink *sink, struct failure *failure);
};

// Connects, signs in and selects the database. The URL must outlive the source.
struct transfer_source *remote_source_open(const struct redis_url *url, const struct endpoint *node,
                                           struct failure *failure);

// Both work on `config->data`, which no server may be using.
struct transfer_source *folder_source_open(const struct config *config, struct failure *failure);
struct transfer_sink *folder_sink_open(const struct config *config, struct failure *failure);

// `out` stays the caller's. No line is longer than `longest_line`.
struct transfer_sink *lines_sink_open(FILE *out, size_t longest_line, struct failure *failure);
