#include "api/transfer/answer.h"

#include "base/number.h"

struct slice answer_word(struct answer *answer) {
    struct reply_item item = reply_peek(answer->reply);
    reply_skip(&answer->reply);
    switch (item.kind) {
    case REPLY_BYTES:
    case REPLY_STATUS:
        return item.bytes;
    case REPLY_INTEGER:
        return arena_integer(answer->scratch, item.integer);
    case REPLY_DOUBLE:
        return arena_double(answer->scratch, item.number);
    default:
        return (struct slice){0};
    }
}

struct words answer_words(struct answer *answer) {
    size_t count = reply_read_count(&answer->reply);
    struct words words = {ARENA_ARRAY(answer->scratch, struct slice, count), count};
    for (size_t i = 0; i < count; i++) {
        words.at[i] = answer_word(answer);
        words.bytes += words.at[i].len;
    }
    return words;
}

struct slice words_find(struct words words, const char *name) {
    for (size_t i = 0; i + 1 < words.count; i += 2)
        if (slice_is(words.at[i], name))
            return words.at[i + 1];
    return (struct slice){0};
}

int64_t word_integer(struct slice word) {
    int64_t number;
    return number_parse_integer(word, &number) ? number : 0;
}

struct words words_join(struct arena *arena, const struct slice *first, size_t count,
                        struct words rest) {
    struct slice *all = ARENA_ARRAY(arena, struct slice, count + rest.count);
    memcpy(all, first, count * sizeof *all);
    memcpy(all + count, rest.at, rest.count * sizeof *all);
    return (struct words){all, count + rest.count};
}
