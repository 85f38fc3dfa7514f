#include "base/blob.h"

#include "base/macros.h"
#include "base/memory.h"

struct blob *blob_alloc(size_t len) {
    struct blob *blob = memory_alloc(sizeof *blob + len);
    atomic_init(&blob->references, 1);
    atomic_init(&blob->sketch_count, 0);
    blob->len = (uint32_t)len;
    return blob;
}

struct blob *blob_new(struct slice bytes) {
    struct blob *blob = blob_alloc(bytes.len);
    slice_copy_to(blob->data, bytes);
    return blob;
}

struct blob *blob_retain(struct blob *blob) {
    atomic_fetch_add_explicit(&blob->references, 1, memory_order_relaxed);
    return blob;
}

void blob_release(struct blob *blob) {
    if (blob && atomic_fetch_sub_explicit(&blob->references, 1, memory_order_acq_rel) == 1)
        memory_free(blob);
}

struct blob *blob_edit(struct blob *blob, size_t len) {
    if (atomic_load_explicit(&blob->references, memory_order_acquire) > 1) {
        struct blob *copy = blob_new(blob_slice(blob));
        blob_release(blob);
        blob = copy;
    }
    atomic_store_explicit(&blob->sketch_count, 0, memory_order_relaxed);
    if (len <= blob->len)
        return blob;
    // Spare room in proportion keeps a run of appends linear.
    if (sizeof *blob + len > memory_size(blob))
        blob = memory_resize(blob, sizeof *blob + MAX(len, blob->len + blob->len / 4));
    memset(blob->data + blob->len, 0, len - blob->len);
    blob->len = (uint32_t)len;
    return blob;
}
