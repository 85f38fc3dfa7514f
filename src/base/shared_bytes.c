#include "base/shared_bytes.h"

#include "base/memory.h"

bool quota_fits(const struct quota *quota, size_t held, size_t more) {
    size_t wanted = quota_used(quota) + more;
    return wanted <= quota->limit ||
           (held + more <= QUOTA_UNCOUNTED && wanted - quota->limit <= quota->limit / 4);
}

void *quota_alloc(struct quota *quota, size_t size) {
    void *block = memory_resize_scratch(NULL, size);
    atomic_fetch_add_explicit(&quota->used, memory_size(block), memory_order_relaxed);
    return block;
}

void quota_free(struct quota *quota, void *block) {
    atomic_fetch_sub_explicit(&quota->used, memory_size(block), memory_order_relaxed);
    memory_free_scratch(block);
}

struct shared_bytes *shared_bytes_new(struct quota *quota, struct slice bytes) {
    struct shared_bytes *shared = quota_alloc(quota, sizeof *shared + bytes.len);
    *shared = (struct shared_bytes){1, quota, bytes.len};
    slice_copy_to(shared->data, bytes);
    return shared;
}

struct shared_bytes *shared_bytes_retain(struct shared_bytes *shared) {
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void shared_bytes_release(struct shared_bytes *shared) {
    if (shared && atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) == 1)
        quota_free(shared->quota, shared);
}
