// All access to a key goes through here. Opening and closing a key do expiry, snapshot copying,
// accounting, wake-ups and change events, so no handler has to. The key's stripe must be locked by
// the lock scope.
//
// A `struct key` is the key's entry, unpacked. A handler changes it with its type's value mutators
// (types/journal.h) and calls key_changed; closing it packs it again. It lives until the command
// ends, which closes whatever is still open.
#pragma once

#include "types/value.h"

struct lock_scope;

// Hidden keys are the server's own: no command lists or names them.
enum key_space { SPACE_KEYS, SPACE_HIDDEN, SPACE_COUNT };

struct key {
    struct slice name;
    bool exists;        // when it was opened, replaced or deleted
    struct value value; // of an absent key: empty, and of the type that was asked for
    int64_t deadline;   // or NO_DEADLINE; change it with key_set_deadline
    // The keyspace notification for its change, or NULL. A deletion and a change of the deadline
    // get theirs without the handler.
    const char *event;

    // Private to src/keyspace.
    struct lock_scope *scope;
    struct entry *entry;
    struct key *next_open;
    struct written_key *written; // its record, while writes may be rolled back
    uint64_t hash;
    enum key_space space;
    bool changed, wakes;
    bool present; // it will exist once it is closed, unless its value is empty
    bool evicted;
    bool deadline_passed; // it was given a deadline that is not in the future
};

// Neither checks the type of a key that exists. What key_read returned is stale once the same key
// is changed; key_write on a key that is open returns the same `struct key`.
const struct key *key_read(struct lock_scope *scope, enum key_space space, struct slice name,
                           enum value_type type);
struct key *key_write(struct lock_scope *scope, enum key_space space, struct slice name,
                      enum value_type type);
// For a command that opens many keys to write: close each before opening the next.
void key_close(struct key *key);

// Call after changing the value in place: without it nothing is logged, and an absent key is not
// created. A collection that is left empty is deleted.
void key_changed(struct key *key);
// Frees the old value and takes the new one, of any type. The deadline stays.
void key_replace(struct key *key, struct value value);
// Deletes the key and hands its value to the caller.
struct value key_take(struct key *key);
void key_delete(struct key *key);
// A deadline that is not in the future deletes the key.
void key_set_deadline(struct key *key, int64_t deadline);
// Wakes those who wait on a key that already existed, as a stream's readers do. Creating, replacing
// or deleting a key wakes them without this.
void key_wake(struct key *key);

// Bytes in memory: the entry, its share of the table and the value.
size_t key_allocated(const struct key *key);
// Since it was last used, in seconds; and how often it is used, on a logarithmic scale up to 255.
int64_t key_idle_seconds(const struct key *key);
unsigned key_frequency(const struct key *key);
// As key_read, but not counted as a use.
const struct key *key_inspect(struct lock_scope *scope, struct slice name);
// Deletes the key to free memory. The caller logs the deletion.
void key_evict(struct key *key);
