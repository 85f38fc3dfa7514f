// Reference-counted bytes that several threads may share, so that a reply can outlive the lock
// without copying a large string. A shared blob never changes: blob_edit copies it first.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#include "base/slice.h"

struct blob {
    _Atomic uint32_t references;
    uint32_t len;
    _Atomic int64_t sketch_count; // PFCOUNT's cached result, or 0; blob_edit clears it
    char data[];
};

// The bytes are not initialised.
struct blob *blob_alloc(size_t len);
struct blob *blob_new(struct slice bytes);
struct blob *blob_retain(struct blob *blob);
void blob_release(struct blob *blob);
// Replaces the caller's reference with an unshared blob, zero-extended to at least `len`.
struct blob *blob_edit(struct blob *blob, size_t len);

static inline struct slice blob_slice(const struct blob *blob) {
    return (struct slice){blob->data, blob->len};
}
