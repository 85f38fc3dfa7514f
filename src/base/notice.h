// Messages for the operator, one line each on standard error.
#pragma once

#include "base/macros.h"

enum notice_level { NOTICE_INFO, NOTICE_WARNING, NOTICE_ERROR };

// From now on a line begins with its time and level, as in a server's log, and not with the
// program's name. Call it before any thread starts.
void notice_begin_log(void);

PRINTF_LIKE(2) void notice_at(enum notice_level level, const char *format, ...);
#define notice(...) notice_at(NOTICE_INFO, __VA_ARGS__)
#define notice_warning(...) notice_at(NOTICE_WARNING, __VA_ARGS__)
#define notice_error(...) notice_at(NOTICE_ERROR, __VA_ARGS__)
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
