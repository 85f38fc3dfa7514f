// A key as the table holds it: its name, a short value and a deadline in one allocation.
//
//     header:4  name length:varint  name  payload  [deadline:6 or 10]
//
// The payload of an embedded string is its length in one byte, then its bytes. Any other is one
// word: an integer, or a pointer to what the entry owns.
#pragma once

#include "keyspace/key.h"

#define ENTRY_USAGE_BITS 24

struct entry {
    uint32_t type : 4;
    uint32_t string_form : 2;
    uint32_t has_deadline : 1;
    uint32_t epoch : 1; // differs from the keyspace's while a snapshot has yet to save it
    uint32_t usage : ENTRY_USAGE_BITS; // of a hidden key, which is never evicted: its size
    char bytes[];
};

// A table_key_fn.
struct slice entry_name(const void *entry);
// Fills in the key's value and deadline. An embedded string borrows from the entry.
void entry_unpack(const struct entry *entry, struct key *key);
// The object of an entry that is not a string's.
void *entry_object(const struct entry *entry);
// Writes the key over its entry if that is the right size, and otherwise into a new one with the
// same epoch and usage. The old entry is left for the caller to free.
struct entry *entry_pack(const struct key *key);
// Frees the entry and its value.
void entry_free(void *entry);
