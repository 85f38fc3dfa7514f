// Reads a source's reply as text, whether it came over the wire or typed from the engine.
#pragma once

#include "base/arena.h"
#include "protocol/reply.h"

// What PTTL, PEXPIRETIME and HPEXPIRETIME reply for a missing key or field.
#define ANSWER_ABSENT (-2)

struct answer {
    const struct slice *argv; // the command that this answers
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
// Looks up `name` in a list of name, value, name, value. `data` is NULL if it is missing.
struct slice words_find(struct words words, const char *name);
// 0 if the word is not an integer.
int64_t word_integer(struct slice word);
// Builds a command line: the `count` words of `first`, followed by `rest`.
struct words words_join(struct arena *arena, const struct slice *first, size_t count,
                        struct words rest);
