#include "base/notice.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static bool is_log;

void notice_begin_log(void) {
    is_log = true;
}

static void print_line(enum notice_level level, const char *format, va_list arguments) {
    static const char *const names[] = {"info", "warning", "error"};
    char line[1024], time[32];
    vsnprintf(line, sizeof line, format, arguments);
    if (!is_log) {
        fprintf(stderr, "structd: %s\n", line);
        return;
    }
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &(struct tm){0}));
    fprintf(stderr, "%s.%03ldZ %s: %s\n", time, now.tv_nsec / 1000000, names[level], line);
}

void notice_at(enum notice_level level, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(level, format, arguments);
    va_end(arguments);
}

void notice_fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_line(NOTICE_ERROR, format, arguments);
    va_end(arguments);
    _Exit(EXIT_FAILURE);
}

bool failure_set(struct failure *failure, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    failure->error = 0;
    return false;
}
