// Saves a large value a slice at a time while commands go on changing it. The result is a saved
// form (see value_save) of the value as it was at the start.
//
// A saver reads the live value. When a mutator is about to change an item that has not been saved
// yet, the saver keeps the item's before-image, and uses that when it gets there. Each type's saver
// is a struct that begins with this one. All use of it is under the lock of the value's key.
#pragma once

#include <sys/queue.h>

#include "types/value.h"

// A value that occupies more is saved in slices, or else with its stripe unlocked.
#define SAVER_LARGE_VALUE (64 * KIB)
// A slice ends after looking at this many items, or with this many bytes.
#define SAVER_SLICE_ITEMS 1024
#define SAVER_SLICE_BYTES (64 * KIB)

struct saver {
    // Adds a slice of `value` to `out`, and returns false after the last.
    bool (*save_slice)(struct saver *saver);
    void (*free)(struct saver *saver); // what the type's struct owns; may be NULL
    struct value value;
    struct buffer out;         // the next bytes of the saved form; the snapshot takes them away
    struct hash_table *images; // see saver_keep
    size_t scratch_limit;      // see saver_has_room
    bool gave_up;              // it lacks a before-image, so it must not be advanced

    // The keyspace's.
    LIST_ENTRY(saver) siblings;
    const struct entry *entry; // that holds the value, or NULL
    bool owns_value;           // its key has been deleted or overwritten
    size_t as_scratch;         // how much of that value is counted as scratch
    uint64_t number, offset;   // which large value of the snapshot, and how much of it is written
};

// NULL if this value can only be saved whole. `prefix` goes before the saved form.
struct saver *saver_start(const struct value *value, struct slice prefix);
// Returns false once all of the saved form has been added to `out`.
bool saver_advance(struct saver *saver);
// Takes over the value when its key no longer has it. It counts as scratch and not as data, as far
// as that keeps all scratch within `scratch_limit`.
void saver_adopt(struct saver *saver, struct value value, size_t scratch_limit);
// Not its value.
void saver_free(struct saver *saver);

// For the types.

// A zeroed struct of `size` bytes that begins with a saver.
void *saver_new(size_t size, bool (*save_slice)(struct saver *), void (*free)(struct saver *));
// Ask before keeping an image. The saver gives up if all scratch would pass its limit.
bool saver_has_room(struct saver *saver, size_t bytes);
// Keeps a before-image under a name, unless it has one: only the first is the original. False too
// if it has no room.
bool saver_keep(struct saver *saver, struct slice name, struct slice image);
// `image` may be NULL.
bool saver_find(const struct saver *saver, struct slice name, struct slice *image);
// The name for an image that is known by a number.
#define SAVER_INDEX(index) ((struct slice){(const char *)&(uint64_t){index}, sizeof(uint64_t)})

static inline bool saver_slice_is_full(const struct saver *saver, size_t items) {
    return items >= SAVER_SLICE_ITEMS || saver->out.len >= SAVER_SLICE_BYTES;
}
