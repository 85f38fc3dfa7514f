#include "keyspace/transaction.h"

#include <assert.h>

void transaction_free(struct transaction *transaction) {
    buffer_free(&transaction->changes);
    arena_free(&transaction->names);
}

static struct stripe *lowest_of(struct transaction *transaction, uint64_t stripes) {
    return &transaction->keyspace->stripes[__builtin_ctzll(stripes)];
}

void transaction_begin(struct transaction *transaction, uint64_t stripes) {
    assert(!transaction->stripes);
    if (transaction->changes.len) {
        buffer_reset(&transaction->changes);
        arena_reset(&transaction->names);
    }
    transaction->stripes = stripes;
    transaction->writes = 0;
    transaction->position = 0;
    transaction->cleared = false;

    int64_t latest = INT64_MIN;
    for (uint64_t left = stripes; left; left &= left - 1) {
        struct stripe *stripe = lowest_of(transaction, left);
        pthread_mutex_lock(&stripe->lock);
        latest = MAX(latest, stripe->latest_time);
    }
    const struct clock *clock = transaction->keyspace->clock;
    int64_t now = clock->now(clock);
    transaction->now = MAX(now, latest);
    for (uint64_t left = stripes; left; left &= left - 1)
        lowest_of(transaction, left)->latest_time = transaction->now;
}

void transaction_close_keys(struct transaction *transaction) {
    while (transaction->open)
        key_close(transaction->open);
}

void transaction_record(struct transaction *transaction, const struct key *key,
                        enum change_kind kind, enum value_type type) {
    if (!transaction->keeps_changes && !transaction->keeps_names)
        return;
    struct change change = {.hash = key->hash, .kind = kind, .type = type};
    if (transaction->keeps_names && key->space == SPACE_KEYS)
        change.name = arena_copy(&transaction->names, key->name);
    buffer_append(&transaction->changes, (struct slice){(const char *)&change, sizeof change});
}

void transaction_stamp(struct transaction *transaction, uint64_t position) {
    transaction->position = position;
    size_t count;
    const struct change *changes = transaction_changes(transaction, &count);
    for (size_t i = 0; i < count; i++) {
        struct stripe *stripe = keyspace_stripe(transaction->keyspace, changes[i].hash);
        stripe->latest_stamp = *stripe_stamp(stripe, changes[i].hash) = position;
    }
    for (size_t i = 0; transaction->cleared && i < STRIPE_COUNT; i++) {
        struct stripe *stripe = &transaction->keyspace->stripes[i];
        stripe->latest_stamp = position;
        for (size_t slot = 0; slot < STAMPS_PER_STRIPE; slot++)
            stripe->stamps[slot] = position;
    }
}

void transaction_end(struct transaction *transaction) {
    assert(!transaction->open);
    for (uint64_t left = transaction->stripes; left; left &= left - 1)
        pthread_mutex_unlock(&lowest_of(transaction, left)->lock);
    transaction->stripes = 0;
}
