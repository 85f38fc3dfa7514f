// The ID of a stream's entry: milliseconds and a sequence number, written "1700000000000-0".
#pragma once

#include <stdint.h>

#include "base/arena.h"
#include "base/number.h"

struct stream_id {
    uint64_t ms, sequence;
};

#define STREAM_ID_ZERO ((struct stream_id){0, 0})
#define STREAM_ID_MAX ((struct stream_id){UINT64_MAX, UINT64_MAX})
#define STREAM_ID_TEXT_MAX (2 * NUMBER_TEXT_MAX)

static inline int stream_id_compare(struct stream_id a, struct stream_id b) {
    if (a.ms != b.ms)
        return a.ms < b.ms ? -1 : 1;
    return (a.sequence > b.sequence) - (a.sequence < b.sequence);
}

static inline bool stream_id_less(struct stream_id a, struct stream_id b) {
    return stream_id_compare(a, b) < 0;
}

static inline bool stream_id_equal(struct stream_id a, struct stream_id b) {
    return a.ms == b.ms && a.sequence == b.sequence;
}

static inline bool stream_id_is_zero(struct stream_id id) {
    return !id.ms && !id.sequence;
}

// These step to the adjacent ID. At the end of the range they return false, and wrap around.
static inline bool stream_id_increment(struct stream_id *id) {
    return ++id->sequence || ++id->ms;
}

static inline bool stream_id_decrement(struct stream_id *id) {
    return id->sequence-- || id->ms--;
}

// "5-3", or "5" with `missing_sequence`.
bool stream_id_parse(struct slice text, uint64_t missing_sequence, struct stream_id *id);
struct slice stream_id_format(struct stream_id id, char text[static STREAM_ID_TEXT_MAX]);
struct slice stream_id_text(struct stream_id id, struct arena *arena);
