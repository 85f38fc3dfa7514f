// The arguments of XCONSUME, which consume.c describes.
#pragma once

#include "commands/stream/shared.h"

#define CONSUME_UNSET (-1)

struct consume_options {
    int64_t count, effort, min_idle, timeout_ms, max_deliveries, window, connection, deletes;
    bool rereads;
    struct stream_id reread_after;
    struct key *dead_letter;   // open to write
    struct stream_id *holding; // sorted; only in a log of format 1
    size_t holding_count;
    struct stream_id *acks;
    size_t ack_count;
    int64_t acked; // by earlier runs of this call
};

struct key_positions consume_find_keys(const struct slice *argv, size_t argc);
bool consume_parse(struct call *call, struct consume_options *options);
bool consume_is_holding(const struct consume_options *options, struct stream_id id);

// Repeats what XCONSUME did in 0.1.0, which logged the command itself.
void consume_replay_format_1(struct call *call, const struct consume_options *options,
                             struct group_reader reader);
