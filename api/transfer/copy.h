// The copying of one key, as a chain of callbacks. Each takes the source's
// reply to one command, writes to the sink, and queues further commands. That way the commands for
// many keys are pipelined.
#pragma once

#include "api/transfer/answer.h"
#include "api/transfer/transfer.h"

// What one read should bring, and one write should carry.
#define PAGE_BYTES (256 * KIB)
#define PAGE_MAX_ITEMS 1000

struct copy {
    struct transfer *transfer;
    struct slice key;
    enum value_type type;
    int64_t deadline;
    size_t page;   // how many items to ask for
    bool is_large; // so it is copied by itself, starting with a small page
    bool started;  // reading the value has begun
    bool written;  // the sink has some of it
    bool stopped;  // the key is gone or skipped, so no more callbacks run
    size_t unanswered;
    void *state;         // the exporter's
    struct arena *arena; // outlives the copy
};

typedef void copy_callback(struct copy *copy, struct answer *answer);

// Copies the keys, whose names must differ. `arena` may be reset afterwards.
void copy_keys(struct transfer *transfer, const struct slice *keys, size_t count,
               struct arena *arena);

// Queues a command for the source; `answered` gets its reply, in order. An error reply goes to
// `if_refused`, or skips the key if that is NULL.
void copy_ask(struct copy *copy, copy_callback *answered, copy_callback *if_refused,
              const struct slice *argv, size_t argc);
#define ASK_OR(copy, answered, if_refused, name, ...)                                              \
    copy_ask(copy, answered, if_refused, SLICE_LIST(SLICE(name), __VA_ARGS__))
#define ASK(copy, answered, name, ...) ASK_OR(copy, answered, NULL, name, __VA_ARGS__)
// For an `if_refused`: whether the source is too old for the command. Any other error skips the
// key.
bool copy_command_is_unknown(struct copy *copy, const struct answer *answer);

// The first write replaces whatever the sink has under the key's name.
void copy_write(struct copy *copy, const struct slice *argv, size_t argc);
#define WRITE(copy, name, ...) copy_write(copy, SLICE_LIST(SLICE(name), __VA_ARGS__))

// The same, but returns the sink's error, or NULL, and does not skip the key.
const char *copy_try_write(struct copy *copy, const struct slice *argv, size_t argc);

// Reports that a part of one member is missing from the copy, which goes on.
void copy_skip_part(struct copy *copy, const char *part, struct slice member, const char *why);
// Skips the key: logs the reason, and removes what the sink has of it.
PRINTF_LIKE(2) void copy_skip(struct copy *copy, const char *format, ...);

// The number as text, in the transfer's scratch arena.
struct slice copy_number(const struct copy *copy, int64_t number);
// Sizes the next page by what this one held.
void copy_resize_page(struct copy *copy, size_t items, size_t bytes);

// How one type is read. Keys of a type that has no exporter are skipped, with a notice.
struct exporter {
    enum value_type type;
    void (*start)(struct copy *copy); // queues the first command
};

#define REGISTER_EXPORTER(type, start)                                                             \
    static const struct exporter exporter_of_##type = {type, start};                               \
    REGISTRY_ADD(exporters, exporter_of_##type)
