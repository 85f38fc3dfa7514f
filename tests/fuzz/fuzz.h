// What a file in targets/ provides, and what it may use. A failed cmocka assertion is a finding.
#pragma once

#include "tests/support/examples/examples.h"

// Sets up, and offers the inputs to start from.
void fuzz_start(void);
// The arena is emptied after each input, and after fuzz_start.
void fuzz_one(struct slice input);
extern struct arena fuzz_arena;

void fuzz_seed(struct slice input);
#define FUZZ_SEEDS(...) fuzz_seed_texts((const char *const[]){__VA_ARGS__, NULL})
void fuzz_seed_texts(const char *const *texts);

// Limits that keep what one input can ask for small.
struct engine_options fuzz_engine_options(void);
// One for the whole run, with those options.
struct session *fuzz_session(void);
// Leaves only the example keys, with no prefix.
void fuzz_refill(struct session *session);
// Runs a command, which must give exactly one reply, and returns the first item of that.
struct reply_item fuzz_run(const struct slice *argv, size_t argc);
#define FUZZ_RUN(name, ...) fuzz_run(SLICE_LIST(SLICE(name), __VA_ARGS__))
