// The saved form is the four numbers, and then the receipts by age: producer, message and ID.
#include "types/stream/producers.h"

#include "base/memory.h"

struct stream_producer {
    struct stream_named named;
    struct ordered by_message;
    struct stream_receipts by_age;
};

struct stream_receipt {
    struct stream_named named;
    struct stream_id id;
    struct stream_producer *producer;
    TAILQ_ENTRY(stream_receipt) of_stream, of_producer;
};

const struct stream_producers stream_no_producers = {.seconds = 100, .receipts_each = 100};

static void revert_new(void *payload) {
    memory_free(*(void **)payload);
}

struct stream_producers *stream_producers_new(struct undo_log *undo) {
    struct stream_producers *producers = memory_alloc(sizeof *producers);
    *producers = stream_no_producers;
    TAILQ_INIT(&producers->by_age);
    if (undo)
        UNDO_PUSH(undo, revert_new, NULL, void *, producers);
    return producers;
}

void stream_producers_free(struct stream_producers *producers) {
    if (producers)
        stream_producers_expire(NULL, producers, INT64_MAX);
    memory_free(producers);
}

size_t stream_producers_allocated(const struct stream_producers *producers) {
    if (!producers)
        return 0;
    return memory_size(producers) + producers->by_name.size * memory_size(producers->by_name.last) +
           producers->receipt_count * memory_size(TAILQ_FIRST(&producers->by_age));
}

struct receipt_change {
    struct stream_producers *producers;
    struct stream_receipt *receipt, *next_of_stream;
};

static void dequeue(void *payload) {
    const struct receipt_change *change = payload;
    TAILQ_REMOVE(&change->producers->by_age, change->receipt, of_stream);
    TAILQ_REMOVE(&change->receipt->producer->by_age, change->receipt, of_producer);
    change->producers->receipt_count--;
}

static void revert_drop(void *payload) {
    const struct receipt_change *change = payload;
    if (change->next_of_stream)
        TAILQ_INSERT_BEFORE(change->next_of_stream, change->receipt, of_stream);
    else
        TAILQ_INSERT_TAIL(&change->producers->by_age, change->receipt, of_stream);
    TAILQ_INSERT_HEAD(&change->receipt->producer->by_age, change->receipt, of_producer);
    change->producers->receipt_count++;
}

// The receipt is its producer's oldest.
static void drop(struct undo_log *undo, struct stream_producers *producers,
                 struct stream_receipt *receipt) {
    struct stream_producer *producer = receipt->producer;
    if (undo)
        UNDO_PUSH(undo, revert_drop, NULL, struct receipt_change, producers, receipt,
                  TAILQ_NEXT(receipt, of_stream));
    dequeue(&(struct receipt_change){producers, receipt});
    stream_named_remove(undo, &producer->by_message, &receipt->named);
    if (!producer->by_message.size)
        stream_named_remove(undo, &producers->by_name, &producer->named);
}

static bool has_expired(const struct stream_producers *producers,
                        const struct stream_receipt *receipt, int64_t now) {
    return now == INT64_MAX ||
           (__int128)now - receipt->id.ms >= (__int128)producers->seconds * 1000;
}

void stream_producers_expire(struct undo_log *undo, struct stream_producers *producers,
                             int64_t now) {
    for (struct stream_receipt *oldest;
         (oldest = TAILQ_FIRST(&producers->by_age)) && has_expired(producers, oldest, now);)
        drop(undo, producers, oldest);
}

bool stream_receipt_find(const struct stream_producers *producers, struct slice producer,
                         struct slice message, int64_t now, struct stream_id *id) {
    const struct stream_producer *found = stream_named_find(&producers->by_name, producer);
    const struct stream_receipt *receipt =
        found ? stream_named_find(&found->by_message, message) : NULL;
    if (!receipt || has_expired(producers, receipt, now))
        return false;
    *id = receipt->id;
    return true;
}

bool stream_receipt_add(struct undo_log *undo, struct stream_producers *producers,
                        struct slice producer, struct slice message, struct stream_id id) {
    struct stream_producer *owner = stream_named_find(&producers->by_name, producer);
    if (!owner) {
        owner = stream_named_add(undo, &producers->by_name, producer, sizeof *owner);
        TAILQ_INIT(&owner->by_age);
    }
    struct stream_receipt *receipt =
        stream_named_add(undo, &owner->by_message, message, sizeof *receipt);
    if (!receipt)
        return false;
    receipt->id = id;
    receipt->producer = owner;
    TAILQ_INSERT_TAIL(&producers->by_age, receipt, of_stream);
    TAILQ_INSERT_TAIL(&owner->by_age, receipt, of_producer);
    producers->receipt_count++;
    if (undo)
        UNDO_PUSH(undo, dequeue, NULL, struct receipt_change, producers, receipt);
    if (owner->by_message.size > (size_t)producers->receipts_each)
        drop(undo, producers, TAILQ_FIRST(&owner->by_age));
    return true;
}

void stream_producers_save(const struct stream_producers *producers, struct buffer *out) {
    encode_signed(out, producers->seconds);
    encode_signed(out, producers->receipts_each);
    encode_signed(out, producers->added);
    encode_signed(out, producers->repeated);
    encode_unsigned(out, producers->receipt_count);
    const struct stream_receipt *receipt;
    TAILQ_FOREACH (receipt, &producers->by_age, of_stream) {
        encode_bytes(out, receipt->producer->named.name);
        encode_bytes(out, receipt->named.name);
        encode_unsigned(out, receipt->id.ms);
        encode_unsigned(out, receipt->id.sequence);
    }
}

static int64_t load_between(struct decoder *in, int64_t least, int64_t limit) {
    int64_t value = decode_signed(in);
    if (value < least || value > limit)
        decoder_fail(in);
    return value;
}

struct stream_producers *stream_producers_load(struct decoder *in) {
    struct stream_producers *producers = stream_producers_new(NULL);
    producers->seconds = load_between(in, 1, PRODUCERS_MAX_SECONDS);
    producers->receipts_each = load_between(in, 1, PRODUCERS_MAX_RECEIPTS);
    producers->added = load_between(in, 0, INT64_MAX / 2);
    producers->repeated = load_between(in, 0, INT64_MAX / 2);
    for (size_t left = decode_count(in); left && !in->failed; left--) {
        struct slice producer = decode_bytes(in), message = decode_bytes(in);
        uint64_t ms = decode_unsigned(in), sequence = decode_unsigned(in);
        if (!stream_receipt_add(NULL, producers, producer, message,
                                (struct stream_id){ms, sequence}))
            decoder_fail(in);
    }
    return producers;
}
