// A key as the table holds it: its name, a short value and a deadline in one allocation.
//
//     general   header:4  name length:varint  name  payload  [deadline:6 or 10]
//     tight     header:4  name  [deadline:4]  string  [padding]
//
// The payload of an embedded string is its length in one byte, then its bytes. Any other is one
// word: an integer, or a pointer to what the entry owns.
//
// Most keys are a short name with an embedded string, and those are tight: the name's length is in
// the header, the string's follows from the size of the block, and the deadline is only its low
// bits, which the keyspace's `deadline_base` completes.
#pragma once

#include "keyspace/keyspace.h"

#define ENTRY_USAGE_BITS 24

// A layout is a string's form, or another type, or from here on the length of a tight entry's name.
#define ENTRY_LAYOUT_OF_TYPE(type) ((type)-TYPE_STRING + STRING_SPARSE)
#define ENTRY_FIRST_TIGHT ENTRY_LAYOUT_OF_TYPE(TYPE_COUNT)
#define ENTRY_LAYOUT_BITS 6

struct entry {
    uint32_t layout : ENTRY_LAYOUT_BITS;
    uint32_t has_deadline : 1;
    uint32_t epoch : 1; // differs from the keyspace's while a snapshot has yet to save it
    uint32_t usage : ENTRY_USAGE_BITS; // of a hidden key, which is never evicted: its size
    char bytes[];
};

static inline enum value_type entry_type(const struct entry *entry) {
    bool is_string = entry->layout <= STRING_SPARSE || entry->layout >= ENTRY_FIRST_TIGHT;
    return is_string ? TYPE_STRING : (enum value_type)(entry->layout - STRING_SPARSE + TYPE_STRING);
}

// A table_key_fn.
struct slice entry_name(const void *item);
// Fills in the value and deadline of a key that has its scope. An embedded string borrows from the
// entry.
void entry_unpack(const struct entry *entry, struct key *key);
// The object of an entry that is not a string's.
void *entry_object(const struct entry *entry);
// Writes the key over its entry if that has the right size and shape, and otherwise into a new one
// with the same epoch and usage. The old entry is left for the caller to free.
struct entry *entry_pack(const struct key *key);
// The same for a key that has no scope.
struct entry *entry_pack_for(const struct key *key, const struct keyspace *keyspace);
// Frees the entry and its value.
void entry_free(void *entry);
