// The generic cell rate algorithm: a caller is one time, at which its allowance is full again.
#include "api/auth/rate_limiter.h"

#include <pthread.h>
#include <sys/queue.h>

#include "base/macros.h"
#include "base/memory.h"
#include "containers/ordered.h"

#define US_PER_SECOND 1000000
// More than one, so that callers are forgotten faster than they are added.
#define CHECKED_PER_CALL 2

struct caller {
    struct ordered_node node;
    TAILQ_ENTRY(caller) siblings;
    uint64_t id;
    int64_t full_at_us;
};

struct rate_limiter {
    pthread_mutex_t lock;
    struct ordered by_id;
    TAILQ_HEAD(, caller) to_check;
};

static int compare_caller(const void *id, const struct ordered_node *node) {
    uint64_t ours = *(const uint64_t *)id, theirs = CONTAINER_OF(node, struct caller, node)->id;
    return (ours > theirs) - (ours < theirs);
}

static void forget_idle(struct rate_limiter *limiter, size_t count, int64_t now_us) {
    for (struct caller *caller; count && (caller = TAILQ_FIRST(&limiter->to_check)); count--) {
        TAILQ_REMOVE(&limiter->to_check, caller, siblings);
        if (caller->full_at_us > now_us) {
            TAILQ_INSERT_TAIL(&limiter->to_check, caller, siblings);
            continue;
        }
        ordered_remove(&limiter->by_id, &caller->node);
        memory_free_scratch(caller);
    }
}

static struct caller *find_or_add(struct rate_limiter *limiter, uint64_t id) {
    struct ordered_node *node = ordered_find(&limiter->by_id, &id, compare_caller);
    if (node)
        return CONTAINER_OF(node, struct caller, node);
    struct caller *caller = memory_resize_scratch(NULL, sizeof *caller);
    *caller = (struct caller){.id = id};
    ordered_insert(&limiter->by_id, &caller->node, &id, compare_caller);
    TAILQ_INSERT_TAIL(&limiter->to_check, caller, siblings);
    return caller;
}

bool rate_limiter_allows(struct rate_limiter *limiter, uint64_t id, double rate, int64_t now_ms) {
    int64_t now_us = now_ms * 1000, cost_us = (int64_t)(US_PER_SECOND / rate);
    pthread_mutex_lock(&limiter->lock);
    forget_idle(limiter, CHECKED_PER_CALL, now_us);
    struct caller *caller = find_or_add(limiter, id);
    int64_t full_at_us = MAX(caller->full_at_us, now_us) + cost_us;
    bool allows = full_at_us - now_us <= MAX(cost_us, US_PER_SECOND);
    if (allows)
        caller->full_at_us = full_at_us;
    pthread_mutex_unlock(&limiter->lock);
    return allows;
}

struct rate_limiter *rate_limiter_new(void) {
    struct rate_limiter *limiter = memory_alloc(sizeof *limiter);
    *limiter = (struct rate_limiter){PTHREAD_MUTEX_INITIALIZER};
    TAILQ_INIT(&limiter->to_check);
    return limiter;
}

void rate_limiter_free(struct rate_limiter *limiter) {
    forget_idle(limiter, SIZE_MAX, INT64_MAX);
    memory_free(limiter);
}
