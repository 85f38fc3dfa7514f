// Reading a command's arguments. Each returns false after replying with an error: `error`, or
// Redis's usual text if that is NULL.
#pragma once

#include "commands/call.h"

bool argument_integer(struct call *call, size_t index, const char *error, int64_t *value);
bool argument_between(struct call *call, size_t index, int64_t min, int64_t max, const char *error,
                      int64_t *value);
// Zero or more.
bool argument_count(struct call *call, size_t index, const char *error, int64_t *value);
bool argument_double(struct call *call, size_t index, const char *error, double *value);
bool argument_long_double(struct call *call, size_t index, long double *value);
// A blocking command's timeout, given in seconds.
bool argument_timeout(struct call *call, size_t index, int64_t *milliseconds);
// For a number of arguments that the arity allows and the command does not.
bool argument_fail_arity(struct call *call);
// For a subcommand's options. `parent` is in upper case.
bool argument_fail_subcommand(struct call *call, const char *parent);

// Whether there is an argument at `index` and it spells `word`, in either case.
static inline bool argument_is(const struct call *call, size_t index, const char *word) {
    return index < call->argc && slice_is(call->argv[index], word);
}

// A run of positions in a sequence.
struct span {
    size_t first, count;
};

// From inclusive bounds, where negative ones count from the end, cut to fit `size` items.
struct span span_between(int64_t start, int64_t stop, size_t size);
// The same for the bytes or bits of a string, where a `stop` before the beginning means the first.
struct span span_in_string(int64_t start, int64_t stop, size_t size);
