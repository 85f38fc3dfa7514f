// Deduplication for XADD IDMP. For each of a producer's latest messages the stream keeps a receipt:
// the producer's own ID for the message, and the entry ID that it was given.
#pragma once

#include <sys/queue.h>

#include "base/codec.h"
#include "types/stream/group.h"

#define PRODUCERS_MAX_SECONDS 86400
#define PRODUCERS_MAX_RECEIPTS 10000

TAILQ_HEAD(stream_receipts, stream_receipt);

struct stream_producers {
    int64_t seconds, receipts_each; // how long a receipt is kept, and how many for one producer
    int64_t added, repeated;        // messages, ever
    struct ordered by_name;
    struct stream_receipts by_age;
    size_t receipt_count;
};

// With no receipts, and the limits that a stream starts with. Read only its numbers.
extern const struct stream_producers stream_no_producers;

// A function that takes an undo log, which may be NULL, records its changes there.
struct stream_producers *stream_producers_new(struct undo_log *undo);
// Accepts NULL, and so does the next.
void stream_producers_free(struct stream_producers *producers);
size_t stream_producers_allocated(const struct stream_producers *producers);

// Drops the receipts whose time has passed by `now`. INT64_MAX drops them all.
void stream_producers_expire(struct undo_log *undo, struct stream_producers *producers,
                             int64_t now);
bool stream_receipt_find(const struct stream_producers *producers, struct slice producer,
                         struct slice message, int64_t now, struct stream_id *id);
// False if the message has one already.
bool stream_receipt_add(struct undo_log *undo, struct stream_producers *producers,
                        struct slice producer, struct slice message, struct stream_id id);

void stream_producers_save(const struct stream_producers *producers, struct buffer *out);
struct stream_producers *stream_producers_load(struct decoder *in);
