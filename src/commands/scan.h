// What SCAN, HSCAN, SSCAN and ZSCAN share: the cursor, the options and the shape of the reply.
#pragma once

#include "commands/call.h"

struct scan {
    struct call *call;
    struct reply *reply; // where a step puts what it finds
    bool without_values;
    bool with_type; // Upstash's WITHTYPE: each key is followed by its type
    bool has_type;
    enum value_type type; // the TYPE filter; TYPE_NONE if its name is unknown

    uint64_t cursor;
    size_t wanted, seen, children;
    struct slice pattern;
};

// Offers a few items of `object` to scan_accepts, and returns the next cursor.
typedef uint64_t scan_step(struct scan *scan, const void *object, uint64_t cursor);

// Counts an item as seen. If its name matches, the caller must add `children` items to scan->reply.
bool scan_accepts(struct scan *scan, struct slice name, size_t children);

// Runs a command from parsing to the reply: over the collection that argument 1 names, or as SCAN,
// with no object.
void scan_collection(struct call *call, enum value_type type, scan_step *step);
void scan_keyspace(struct call *call, scan_step *step);
