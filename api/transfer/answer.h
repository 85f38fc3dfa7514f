// Reads a source's reply as text, whether it came over the wire or typed from the engine.
#pragma once

#include "base/arena.h"
#include "protocol/reply.h"

// What the commands that tell a deadline answer for something that is not there.
#define ANSWER_ABSENT (-2)

struct answer {
    const struct slice *argv; // the question
    size_t argc;
    struct reply_reader reply;
    struct arena *scratch;
};

struct words {
    struct slice *at;
    size_t count, bytes;
};

// A number comes as its text, and a null or a container with NULL for `data`.
struct slice answer_word(struct answer *answer);
struct words answer_words(struct answer *answer);
// In words that are names and values in turn. NULL for `data` if there is none.
struct slice words_find(struct words words, const char *name);
// 0 if it is not one.
int64_t word_integer(struct slice word);
// A command, from its first words and the rest.
struct words words_join(struct arena *arena, const struct slice *first, size_t count,
                        struct words rest);
