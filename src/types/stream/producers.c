// The saved form is the four numbers, and then the receipts by age: producer, message and ID.
#include "types/stream/producers.h"

#include "base/memory.h"
#include "types/stream/saver.h"

// After a pause a million may have expired, and no XADD should wait for them all.
#define EXPIRED_AT_ONCE 1024

#define RECEIPT_OF(node) ORDERED_ITEM(node, struct stream_receipt, by_age)

struct stream_producer {
    struct stream_named named;
    struct ordered by_message;
    TAILQ_HEAD(, stream_receipt) by_age;
};

const struct stream_producers stream_no_producers = {.seconds = 100, .receipts_each = 100};

static void revert_new(void *payload) {
    memory_free(*(void **)payload);
}

struct stream_producers *stream_producers_new(struct undo_log *undo) {
    struct stream_producers *producers = memory_alloc(sizeof *producers);
    *producers = stream_no_producers;
    if (undo)
        UNDO_PUSH(undo, revert_new, NULL, void *, producers);
    return producers;
}

void stream_producers_free(struct stream_producers *producers) {
    if (producers)
        stream_producers_forget(NULL, producers);
    memory_free(producers);
}

size_t stream_producers_allocated(const struct stream_producers *producers) {
    if (!producers)
        return 0;
    return memory_size(producers) + producers->by_name.size * memory_size(producers->by_name.last) +
           producers->receipts.size * memory_size(RECEIPT_OF(producers->receipts.last));
}

static int compare_ordinal(const void *ordinal, const struct ordered_node *node) {
    uint64_t a = *(const uint64_t *)ordinal, b = RECEIPT_OF(node)->ordinal;
    return (a > b) - (a < b);
}

struct stream_receipt *stream_receipt_after(const struct stream_producers *producers,
                                            uint64_t ordinal) {
    ordinal++;
    return RECEIPT_OF(ordered_seek(&producers->receipts, &ordinal, compare_ordinal));
}

struct receipt_change {
    struct stream_producers *producers;
    struct stream_receipt *receipt;
};

static void dequeue(void *payload) {
    const struct receipt_change *change = payload;
    ordered_remove(&change->producers->receipts, &change->receipt->by_age);
    TAILQ_REMOVE(&change->receipt->producer->by_age, change->receipt, of_producer);
}

static void revert_drop(void *payload) {
    const struct receipt_change *change = payload;
    ordered_insert(&change->producers->receipts, &change->receipt->by_age,
                   &change->receipt->ordinal, compare_ordinal);
    TAILQ_INSERT_HEAD(&change->receipt->producer->by_age, change->receipt, of_producer);
}

// The receipt is its producer's oldest.
static void drop(const struct journal *journal, struct stream_producers *producers,
                 struct stream_receipt *receipt) {
    struct stream_producer *producer = receipt->producer;
    struct undo_log *undo = journal_undo(journal);
    if (journal_saver(journal))
        stream_saver_keep_receipt(journal->saver, receipt);
    if (undo)
        UNDO_PUSH(undo, revert_drop, NULL, struct receipt_change, producers, receipt);
    dequeue(&(struct receipt_change){producers, receipt});
    stream_named_remove(undo, &producer->by_message, &receipt->named);
    if (!producer->by_message.size)
        stream_named_remove(undo, &producers->by_name, &producer->named);
}

static bool has_expired(const struct stream_producers *producers,
                        const struct stream_receipt *receipt, int64_t now) {
    return (__int128)now - receipt->id.ms >= (__int128)producers->seconds * 1000;
}

void stream_producers_forget(const struct journal *journal, struct stream_producers *producers) {
    while (producers->receipts.size)
        drop(journal, producers, stream_receipt_after(producers, 0));
}

void stream_producers_expire(const struct journal *journal, struct stream_producers *producers,
                             struct slice producer, int64_t now) {
    for (size_t left = EXPIRED_AT_ONCE; left; left--) {
        struct stream_receipt *oldest = stream_receipt_after(producers, 0);
        if (!oldest || !has_expired(producers, oldest, now))
            return;
        drop(journal, producers, oldest);
    }
    for (struct stream_producer *owner;
         (owner = stream_named_find(&producers->by_name, producer)) &&
         has_expired(producers, TAILQ_FIRST(&owner->by_age), now);)
        drop(journal, producers, TAILQ_FIRST(&owner->by_age));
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

bool stream_receipt_add(const struct journal *journal, struct stream_producers *producers,
                        struct slice producer, struct slice message, struct stream_id id) {
    struct undo_log *undo = journal_undo(journal);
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
    receipt->ordinal = ++producers->ordinals;
    ordered_insert(&producers->receipts, &receipt->by_age, &receipt->ordinal, compare_ordinal);
    TAILQ_INSERT_TAIL(&owner->by_age, receipt, of_producer);
    if (undo)
        UNDO_PUSH(undo, dequeue, NULL, struct receipt_change, producers, receipt);
    if (owner->by_message.size > (size_t)producers->receipts_each)
        drop(journal, producers, TAILQ_FIRST(&owner->by_age));
    return true;
}

void stream_producers_save_head(const struct stream_producers *producers, struct buffer *out) {
    encode_signed(out, producers->seconds);
    encode_signed(out, producers->receipts_each);
    encode_signed(out, producers->added);
    encode_signed(out, producers->repeated);
    encode_unsigned(out, producers->receipts.size);
}

void stream_receipt_save(const struct stream_receipt *receipt, struct buffer *out) {
    encode_bytes(out, receipt->producer->named.name);
    encode_bytes(out, receipt->named.name);
    encode_unsigned(out, receipt->id.ms);
    encode_unsigned(out, receipt->id.sequence);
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
        decoder_discard(in);
    }
    return producers;
}
