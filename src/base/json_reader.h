// Parses JSON into jansson values, within limits and with messages that name the cause. Linking
// this file gives jansson the counting allocator.
#pragma once

#include <jansson.h>

#include "base/arena.h"

// A value takes up to 230 bytes however short its text, so a limit on bytes is not enough.
struct json_limits {
    size_t values; // containers count, and names do not
    size_t depth;  // of containers; jansson itself stops at 2,048
};

struct json_fault {
    bool too_large;    // over a limit, and otherwise malformed
    bool unsupported;  // valid by JSON's grammar, but not a value that can be held
    char message[320]; // begins in lower case, and may quote bytes that are not UTF-8
};

// Any value may be at the top, strings may hold \u0000, a name may not repeat and a UTF-8
// byte-order mark is skipped. Returns a value to json_decref, or NULL after filling in the fault.
json_t *json_read(struct slice text, struct json_limits limits, struct json_fault *fault);
// An integer beyond 64 bits is read as a real if a double can stand for it, and refused otherwise.
// If there are any, this also makes `*spellings`, a value to json_decref, for json_spelling.
json_t *json_read_spelled(struct slice text, struct json_limits limits, json_t **spellings,
                          struct json_fault *fault);
// How a number was written, if it was such an integer. Otherwise `data` is NULL.
struct slice json_spelling(const json_t *spellings, const json_t *number);

// Takes the next element's text off an array's, without parsing it. Start with the whole array.
// Returns false at the end, which leaves `rest` empty unless the array is malformed.
bool json_next_element(struct slice *rest, bool first, struct slice *element);

static inline struct slice json_string_slice(const json_t *string) {
    return (struct slice){json_string_value(string), json_string_length(string)};
}

// The name of the member that an object's iterator is at.
static inline struct slice json_member_name(void *iterator) {
    return (struct slice){json_object_iter_key(iterator), json_object_iter_key_len(iterator)};
}

#define JSON_MEMBERS_FOREACH(iterator, object)                                                     \
    for (void *(iterator) = json_object_iter((json_t *)(object)); (iterator);                      \
         (iterator) = json_object_iter_next((json_t *)(object), iterator))

// While this is on, jansson uses malloc and free on this thread, as other libraries expect of it.
// What it allocates then must be freed then.
void json_use_malloc(bool on);
// Until it is called with NULL, jansson allocates from the arena on this thread, and frees nothing.
// A value made then may only be read afterwards: it goes with the arena, not with json_decref.
void json_use_arena(struct arena *arena);
