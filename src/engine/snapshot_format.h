// What the blocks of a snapshot hold. The first is the summary; each other has keys and parts:
//
//     summary   time of the cut:signed  number of spaces  keys in each space, at most
//     key       space * 2 + has deadline  name:bytes  [deadline:signed]  value (value_save)
//     part      64 + is last  number of its key  offset  bytes
//
// A large key is written in parts, between other keys and in any blocks. Together they are a `key`.
#pragma once

#include "keyspace/key.h"

struct snapshot_summary {
    int64_t time;
    uint64_t counts[SPACE_COUNT];
};

void snapshot_encode_summary(const struct snapshot_summary *summary, struct buffer *out);
struct snapshot_summary snapshot_decode_summary(struct decoder *in);

void snapshot_encode_key(const struct key *key, struct buffer *out);
// All that precedes the value.
void snapshot_encode_key_head(const struct key *key, struct buffer *out);
// Borrows from the input, as value_load does. On bad input the key holds nothing.
struct key snapshot_decode_key(struct decoder *in);

struct snapshot_part {
    uint64_t number, offset;
    struct slice bytes;
    bool is_last;
};

void snapshot_encode_part(struct snapshot_part part, struct buffer *out);
// False, having read nothing, if a key comes next.
bool snapshot_decode_part(struct decoder *in, struct snapshot_part *part);
