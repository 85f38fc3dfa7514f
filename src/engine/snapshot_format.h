// What the blocks of a snapshot hold. The first is the summary; each other is a run of keys:
//
//     summary   time of the cut:signed  number of spaces  keys in each space, at most
//     key       space * 2 + has deadline  name:bytes  [deadline:signed]  value (value_save)
#pragma once

#include "keyspace/key.h"

struct snapshot_summary {
    int64_t time;
    uint64_t counts[SPACE_COUNT];
};

void snapshot_encode_summary(const struct snapshot_summary *summary, struct buffer *out);
struct snapshot_summary snapshot_decode_summary(struct decoder *in);

void snapshot_encode_key(const struct key *key, struct buffer *out);
// Borrows from the input, as value_load does. On bad input the key holds nothing.
struct key snapshot_decode_key(struct decoder *in);
