// The copying of one key, as a chain of steps. Each step takes the answer to a command, writes what
// it has learnt, and asks further questions. Many keys' questions share a round trip that way.
#pragma once

#include "api/transfer/answer.h"
#include "api/transfer/transfer.h"

// What one read should bring, and one write should carry.
#define PAGE_BYTES (256 * KIB)
#define PAGE_MOST_ITEMS 1000

struct copy {
    struct transfer *transfer;
    struct slice key;
    enum value_type type;
    int64_t deadline;
    size_t page;   // how many items to ask for
    bool is_large; // so it is copied by itself, starting with a small page
    bool started;  // on its value
    bool written;  // the sink has some of it
    bool over;     // it is gone or left out, and no more steps are taken
    size_t unanswered;
    void *state;         // its type's own
    struct arena *arena; // outlives the copy
};

typedef void copy_step(struct copy *copy, struct answer *answer);

// Copies the keys, whose names must differ. `arena` may be reset afterwards.
void copy_keys(struct transfer *transfer, const struct slice *keys, size_t count,
               struct arena *arena);

// Questions are answered in order. An error leaves the key out, unless there is an `if_refused`.
void copy_ask(struct copy *copy, copy_step *step, copy_step *if_refused, const struct slice *argv,
              size_t argc);
#define ASK_OR(copy, step, if_refused, name, ...)                                                  \
    copy_ask(copy, step, if_refused, SLICE_LIST(SLICE(name), __VA_ARGS__))
#define ASK(copy, step, name, ...) ASK_OR(copy, step, NULL, name, __VA_ARGS__)
// For an `if_refused`: whether the source is too old for the command. If not, leaves the key out.
bool copy_source_is_older(struct copy *copy, const struct answer *answer);

// The first write replaces whatever the sink has under the key's name.
void copy_write(struct copy *copy, const struct slice *argv, size_t argc);
#define WRITE(copy, name, ...) copy_write(copy, SLICE_LIST(SLICE(name), __VA_ARGS__))

// Says why, and removes what has been written.
PRINTF_LIKE(2) void copy_leave_out(struct copy *copy, const char *format, ...);

// In the scratch arena.
struct slice copy_number(const struct copy *copy, int64_t number);
// Sizes the next page by what this one held.
void copy_pace(struct copy *copy, size_t items, size_t bytes);

// Where each type's chain begins.
void copy_string(struct copy *copy);
void copy_json(struct copy *copy);
void copy_list(struct copy *copy);
void copy_by_scan(struct copy *copy); // a set, a sorted set or a hash
void copy_stream(struct copy *copy);
void copy_vector_set(struct copy *copy);
