// Chooses the keys to evict. For --eviction ttl, that is the key which expires next. Otherwise it
// samples a round of keys from the stripes, and keeps the few that the policy ranks first. A round
// spans stripes, so that it also chooses well among a few large keys.
#pragma once

#include "keyspace/eviction_policy.h"
#include "keyspace/lock_scope.h"

#define VICTIMS_MAX 16

struct victim {
    struct buffer name;
    int64_t score; // the highest goes first
    uint32_t usage;
    int64_t deadline;
};

// Each thread has its own. Set `policy` and zero the rest.
struct victims {
    enum eviction_policy policy;
    struct victim chosen[VICTIMS_MAX]; // the highest score first
    size_t count, taken;
    size_t next_stripe;
    uint64_t cursors[STRIPE_COUNT];
};

void victims_free(struct victims *victims);

// NULL if it finds none; otherwise valid until the next call. It locks stripes with `scope`,
// which must hold none.
const struct victim *victims_next(struct victims *victims, struct lock_scope *scope);
// With the victim's stripe held. False if the key has gone, or has been used since it was chosen.
bool victim_evict(const struct victim *victim, struct lock_scope *scope);
