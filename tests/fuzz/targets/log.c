#include "tests/fuzz/files.h"

void fuzz_start(void) {
    fuzz_seed_files(FILE_LOG);
}

void fuzz_one(struct slice input) {
    fuzz_recover(FILE_LOG, input);
}
