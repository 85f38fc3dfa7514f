#include "commands/arguments.h"

#include <inttypes.h>
#include <math.h>

#include "base/long_double.h"

bool argument_integer(struct call *call, size_t index, const char *error, int64_t *value) {
    return number_parse_integer(call->argv[index], value) ||
           call_fail(call, error ?: ERROR_NOT_INTEGER);
}

bool argument_between(struct call *call, size_t index, int64_t min, int64_t max, const char *error,
                      int64_t *value) {
    if (!argument_integer(call, index, error, value))
        return false;
    if (*value >= min && *value <= max)
        return true;
    if (error)
        return call_fail(call, error);
    return reply_error(call->reply,
                       "ERR value is out of range, value must between %" PRId64 " and %" PRId64,
                       min, max);
}

bool argument_count(struct call *call, size_t index, const char *error, int64_t *value) {
    return argument_between(call, index, 0, INT64_MAX, error ? error : ERROR_NOT_POSITIVE, value);
}

bool argument_double(struct call *call, size_t index, const char *error, double *value) {
    return number_parse_double(call->argv[index], value) ||
           call_fail(call, error ?: ERROR_NOT_FLOAT);
}

bool argument_long_double(struct call *call, size_t index, long double *value) {
    return long_double_parse(call->argv[index], value) || call_fail(call, ERROR_NOT_FLOAT);
}

bool argument_timeout(struct call *call, size_t index, int64_t *milliseconds) {
    double seconds;
    *milliseconds = 0;
    if (!argument_double(call, index, "ERR timeout is not a float or out of range", &seconds))
        return false;
    double rounded = ceil(seconds * 1000);
    if (rounded < 0)
        return call_fail(call, "ERR timeout is negative");
    if (rounded >= (double)(INT64_MAX - call->now))
        return call_fail(call, "ERR timeout is out of range");
    *milliseconds = (int64_t)rounded;
    return true;
}

bool argument_fail_arity(struct call *call) {
    return reply_error(call->reply, "ERR wrong number of arguments for '%s' command",
                       call->command->name);
}

bool argument_fail_subcommand(struct call *call, const char *parent) {
    return reply_error(
        call->reply, "ERR unknown subcommand or wrong number of arguments for '%.*s'. Try %s HELP.",
        SLICE_ARGS(call->argv[1]), parent);
}

struct span span_between(int64_t start, int64_t stop, size_t size) {
    int64_t first = start < 0 ? MAX(start + (int64_t)size, 0) : start;
    int64_t last = stop < 0 ? stop + (int64_t)size : MIN(stop, (int64_t)size - 1);
    if (first > last)
        return (struct span){0};
    return (struct span){(size_t)first, (size_t)(last - first + 1)};
}

struct span span_in_string(int64_t start, int64_t stop, size_t size) {
    return span_between(start, MAX(stop, -(int64_t)size), size);
}
