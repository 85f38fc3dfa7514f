// Deduplication for XADD IDMP. For each of a producer's latest messages the stream keeps a receipt:
// the producer's own ID for the message, and the entry ID that it was given.
#pragma once

#include <sys/queue.h>

#include "base/codec.h"
#include "types/journal.h"
#include "types/stream/group.h"

#define PRODUCERS_MAX_SECONDS 86400
#define PRODUCERS_MAX_RECEIPTS 10000

struct stream_receipt {
    struct stream_named named;
    struct stream_id id;
    uint64_t ordinal; // from 1, in order of age
    struct stream_producer *producer;
    struct ordered_node by_age;
    TAILQ_ENTRY(stream_receipt) of_producer;
};

struct stream_producers {
    int64_t seconds, receipts_each; // how long a receipt is kept, and how many for one producer
    int64_t added, repeated;        // messages, ever
    struct ordered by_name;
    struct ordered receipts; // by age
    uint64_t ordinals;       // receipts so far, since it was loaded
};

// With no receipts, and the limits that a stream starts with. Read only its numbers.
extern const struct stream_producers stream_no_producers;

// A function that takes an undo log or a journal, which may be NULL, records its changes there.
struct stream_producers *stream_producers_new(struct undo_log *undo);
// Accepts NULL, and so does the next.
void stream_producers_free(struct stream_producers *producers);
size_t stream_producers_allocated(const struct stream_producers *producers);

// Drops every receipt.
void stream_producers_forget(const struct journal *journal, struct stream_producers *producers);
// Drops expired receipts: all those of `producer`, and a limited number of the others.
void stream_producers_expire(const struct journal *journal, struct stream_producers *producers,
                             struct slice producer, int64_t now);
bool stream_receipt_find(const struct stream_producers *producers, struct slice producer,
                         struct slice message, int64_t now, struct stream_id *id);
// False if the message has one already.
bool stream_receipt_add(const struct journal *journal, struct stream_producers *producers,
                        struct slice producer, struct slice message, struct stream_id id);

// The oldest receipt whose ordinal is above this one, or NULL.
struct stream_receipt *stream_receipt_after(const struct stream_producers *producers,
                                            uint64_t ordinal);

// The saved form is the head, and then each receipt.
void stream_producers_save_head(const struct stream_producers *producers, struct buffer *out);
void stream_receipt_save(const struct stream_receipt *receipt, struct buffer *out);
struct stream_producers *stream_producers_load(struct decoder *in);
