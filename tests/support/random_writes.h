// Seeded random writes, on keys of every type and encoding. They are drawn from the examples, which
// have every command, and from a grammar that reaches deeper into the large encodings.
#pragma once

#include "base/random.h"
#include "tests/support/session.h"

// Limits under which a few dozen items make a large encoding.
extern const struct packing_limits random_writes_packing;

// Makes the example keys twice, afresh: with the prefix "small:", and grown with "large:". Each of
// the added items has `item_bytes` of padding.
void random_writes_fill(struct session *session, size_t item_bytes);
// One command line.
struct slice random_write(struct random *random, struct arena *arena);

// Runs the lines as one strict unit, followed by a command that fails if `then_fail`.
enum unit_outcome run_as_batch(struct session *session, const struct slice *lines, size_t count,
                               bool then_fail);
