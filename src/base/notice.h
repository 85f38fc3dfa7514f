// Messages for the operator, one line each on standard error.
#pragma once

#include "base/macros.h"

PRINTF_LIKE(1) void notice(const char *format, ...);
// Ends the process at once, without running exit handlers beside live threads.
PRINTF_LIKE(1) _Noreturn void notice_fatal(const char *format, ...);

// Why something failed, in a sentence for the operator. A function that takes one returns false
// or NULL after filling it in.
struct failure {
    char message[900];
    int error; // the errno behind it, or 0
};

// Returns false, so that a caller can `return failure_set(...)`.
PRINTF_LIKE(2) _Bool failure_set(struct failure *failure, const char *format, ...);
