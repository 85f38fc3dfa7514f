#include "engine/snapshot_format.h"

#define PART_TAG 64

void snapshot_encode_summary(const struct snapshot_summary *summary, struct buffer *out) {
    encode_signed(out, summary->time);
    encode_unsigned(out, SPACE_COUNT);
    for (size_t space = 0; space < SPACE_COUNT; space++)
        encode_unsigned(out, summary->counts[space]);
}

struct snapshot_summary snapshot_decode_summary(struct decoder *in) {
    struct snapshot_summary summary = {.time = decode_signed(in)};
    uint64_t spaces = decode_unsigned(in);
    if (spaces > SPACE_COUNT)
        decoder_fail(in);
    for (size_t space = 0; space < spaces && !in->failed; space++)
        summary.counts[space] = decode_unsigned(in);
    return summary;
}

void snapshot_encode_key_head(const struct key *key, struct buffer *out) {
    bool has_deadline = key->deadline != NO_DEADLINE;
    encode_unsigned(out, key->space * 2 + has_deadline);
    encode_bytes(out, key->name);
    if (has_deadline)
        encode_signed(out, key->deadline);
}

void snapshot_encode_key(const struct key *key, struct buffer *out) {
    snapshot_encode_key_head(key, out);
    value_save(&key->value, out);
}

struct key snapshot_decode_key(struct decoder *in) {
    uint64_t tag = decode_unsigned(in);
    if (tag / 2 >= SPACE_COUNT)
        decoder_fail(in);
    struct key key = {.space = in->failed ? SPACE_KEYS : tag / 2, .name = decode_bytes(in)};
    key.deadline = tag % 2 ? decode_signed(in) : NO_DEADLINE;
    key.value = value_load(in);
    return key;
}

void snapshot_encode_part(struct snapshot_part part, struct buffer *out) {
    encode_unsigned(out, PART_TAG + part.is_last);
    encode_unsigned(out, part.number);
    encode_unsigned(out, part.offset);
    encode_bytes(out, part.bytes);
}

bool snapshot_decode_part(struct decoder *in, struct snapshot_part *part) {
    if (!in->rest.len || (in->rest.data[0] & ~1) != PART_TAG)
        return false;
    part->is_last = decode_unsigned(in) % 2;
    part->number = decode_unsigned(in);
    part->offset = decode_unsigned(in);
    part->bytes = decode_bytes(in);
    return true;
}
