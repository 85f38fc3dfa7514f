// A reply as a client sees it, in a tree that can be sorted and compared.
#pragma once

#include "base/arena.h"
#include "protocol/reply.h"

struct answer {
    struct reply_item item;
    struct answer *children; // item.count of them, in a container
};

// What two answers may differ by and still agree.
struct tolerance {
    int64_t integers; // how far apart they may be
    bool spelling;    // of decimal numbers, and of errors after their code
    bool zeros;       // 0 and -0 are the same
    bool nulls;       // RESP2's two nulls are the same
};

struct answer answer_read(struct reply_reader *reader, struct arena *arena);
struct answer answer_array(struct answer *children, size_t count);
// An array of all the items in it that are not containers.
struct answer answer_flatten(const struct answer *answer, struct arena *arena);

size_t answer_count(const struct answer *answer);
// Sorts the children in groups of `width`, by the first of each.
void answer_sort(struct answer *answer, size_t width);
// Removes the repeats from what has been sorted.
void answer_drop_repeats(struct answer *answer, size_t width);
// Removes this name and whatever follows it, at any depth.
void answer_drop_member(struct answer *answer, struct slice name);

bool answer_agrees(const struct answer *a, const struct answer *b, struct tolerance tolerance);
void answer_describe(const struct answer *answer, struct buffer *out);
