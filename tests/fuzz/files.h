// Recovery from a log or a snapshot. An input is "F" and a whole file; or, to get past the
// checksums, "P" and the payloads of its frames with a separator after each.
#pragma once

#include "storage/file.h"
#include "tests/fuzz/fuzz.h"

void fuzz_seed_files(enum file_kind kind);
// It may fail with a message. If it succeeds, all its keys must be readable.
void fuzz_recover(enum file_kind kind, struct slice input);
