#include "protocol/error.h"

// The first match wins. REST routes check their own parameters, so an error about a number is taken
// to be about the stored one.
static const struct {
    const char *prefix;
    enum error_code code;
} known[] = {
    {"NOPERM", ERROR_FORBIDDEN},
    {"OOM", ERROR_OUT_OF_MEMORY},
    {"NOSPACE", ERROR_DISK_FULL},
    {"LOADING", ERROR_LOADING},
    {"UNAVAILABLE", ERROR_UNAVAILABLE},
    {"UNSUPPORTED", ERROR_UNSUPPORTED},
    {"TOOLARGE", ERROR_TOO_LARGE},
    {"NOTFOUND", ERROR_NOT_FOUND},
    {"CONFLICT the value is not a number", ERROR_JSON_NOT_NUMBER},
    {"CONFLICT the result would overflow", ERROR_JSON_OVERFLOW},
    {"CONFLICT", ERROR_CONFLICT},
    {"WRONGTYPE Operation", ERROR_WRONG_TYPE},
    {"WRONGTYPE", ERROR_NOT_HYPERLOGLOG},
    {"INVALIDOBJ", ERROR_DAMAGED_HYPERLOGLOG},
    {"NOGROUP", ERROR_NO_GROUP},
    {"BUSYGROUP", ERROR_GROUP_EXISTS},
    {"ERR no such key", ERROR_NO_KEY},
    {"ERR index out of range", ERROR_NO_INDEX},
    {"ERR could not decode requested zset member", ERROR_NO_GEO_MEMBER},
    {"ERR element not found in set", ERROR_NO_VECTOR},
    {"ERR The XGROUP subcommand requires the key to exist", ERROR_NO_STREAM},
    {"ERR The ID specified in XADD is equal", ERROR_ID_TOO_LOW},
    {"ERR The stream has exhausted", ERROR_CONFLICT},
    {"ERR string exceeds maximum", ERROR_STRING_TOO_LONG},
    {"ERR value is not a", ERROR_STRING_NOT_NUMBER},
    {"ERR hash value is not a", ERROR_FIELD_NOT_NUMBER},
    {"ERR resulting score is not a number", ERROR_SCORE_NOT_NUMBER},
    {"ERR increment or decrement would overflow", ERROR_INTEGER_OVERFLOW},
    {"ERR increment would produce", ERROR_FLOAT_OVERFLOW},
    // What a route leaves for the command to check.
    {"ERR invalid", ERROR_INVALID},
    {"ERR Invalid", ERROR_INVALID},
    {"ERR syntax error", ERROR_INVALID},
    {"ERR bit offset", ERROR_INVALID},
    {"ERR value is out of range", ERROR_INVALID},
    {"ERR The ID specified in XADD must", ERROR_INVALID},
    {"ERR Vector dimension mismatch", ERROR_INVALID},
};

enum error_code error_code_of_text(struct slice text, enum error_code fallback) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (slice_starts_with(text, slice_of(known[i].prefix)))
            return known[i].code;
    return fallback;
}
