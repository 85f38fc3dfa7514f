// Lets a lock scope take back its writes. At a key's first write it notes whether the key existed,
// and its deadline, and gives its value a journal (types/journal.h). Changes to that value are then
// recorded item by item, and if it is deleted or replaced the journal keeps it. A value that is
// made meanwhile needs no journal, because a rollback just frees it.
//
// Expiry is not a write, and is not taken back.
#pragma once

#include "keyspace/keyspace.h"
#include "types/journal.h"

// A part of the lock scope. It starts zeroed.
struct rollback {
    unsigned depth; // of rollback_begin
    struct undo_log log;
    // The keys written since the last FLUSHALL, newest first, and a hash table of them.
    struct written_key *keys, **slots;
    size_t key_count, slot_count;
    struct flushed *flushed;
    // The scope's own state at the start.
    size_t changes_len, writes;
    bool cleared;
};

// Calls may nest, but only the outermost pair counts. No key may be open to write at any of these.
void rollback_begin(struct lock_scope *scope);
// Takes back all since the outermost rollback_begin, and goes on recording.
void rollback_revert(struct lock_scope *scope);
// Keeps what was not taken back: frees the old values, and wakes the waiters.
void rollback_end(struct lock_scope *scope);

// The rest is for the keyspace's own files.

struct written_key {
    struct written_key *older;
    uint64_t hash;
    struct original *original; // NULL if the key was absent
    struct journal *current;   // of the value that it holds now; after RENAME, another key's
    uint32_t name_len;
    uint32_t buckets; // of its stripe's table
    uint8_t space;
    char name[];
};

// Before a key changes: notes it if writes are being recorded, and finds its value's journal.
void rollback_open(struct key *key);
// Whether the scope has written this key since rollback_begin.
bool rollback_has_key(const struct key *key);
// Frees the key's value, or leaves it to its journal.
void rollback_discard(struct key *key);
// Takes every stripe's visible keys, in place of freeing them.
void rollback_take_all(struct lock_scope *scope);
// Frees what journals hold for nobody. For when no writes are being recorded.
void rollback_release(struct lock_scope *scope);
