// Memory that is held for clients and that many of them may share: subscriptions, messages, and the
// rendered text of events. It is scratch, so it never evicts a key, and every byte of it is counted
// in a quota, once.
#pragma once

#include "base/quota.h"
#include "base/slice.h"

// Whether a holder that has `held` bytes may have `more`. Small holders may go a quarter past the
// limit, so that a few large ones cannot shut them out.
bool quota_fits(const struct quota *quota, size_t held, size_t more);
// Allocates even if it does not fit.
void *quota_alloc(struct quota *quota, size_t size);
void quota_free(struct quota *quota, void *block);

// Never changes. Any thread may retain and release it.
struct shared_bytes {
    _Atomic size_t references;
    struct quota *quota;
    size_t len;
    char data[];
};

struct shared_bytes *shared_bytes_new(struct quota *quota, struct slice bytes);
struct shared_bytes *shared_bytes_retain(struct shared_bytes *shared);
// It may be NULL.
void shared_bytes_release(struct shared_bytes *shared);

static inline struct slice shared_bytes_slice(const struct shared_bytes *shared) {
    return (struct slice){shared->data, shared->len};
}
