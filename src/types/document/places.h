// The places that a JSONPath selected, as bytes for the log. They stand in for a path that might
// select others in replay. This is part of the file format:
//
//     the path's first byte  0xff  count  for each place: its depth, then each index or name on the
//     way there
#pragma once

#include "types/document/path.h"

// No path begins like this, because a path is UTF-8.
static inline bool document_is_places(struct slice path) {
    return path.len > 1 && path.data[1] == '\xff';
}

// In the work's arena.
struct slice document_places_encode(struct document_work *work, char first,
                                    struct document_matches matches);
// Every place must hold a value. The matches borrow from the bytes.
struct document_matches document_places_select(struct document_work *work, struct slice places,
                                               struct document_value root);
