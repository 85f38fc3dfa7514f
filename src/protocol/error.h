// What kind of error a command answered. The code is given where the error is raised and travels
// with it in the reply, so that nothing has to read the text, which is Redis's and for people.
#pragma once

#include "base/slice.h"

// These numbers are stored in files: add new ones at the end.
enum error_code {
    ERROR_NONE,
    ERROR_INVALID, // the command itself is wrong, whatever the data
    ERROR_UNKNOWN, // from an upstream, and not one that we recognise

    // About the server.
    ERROR_FORBIDDEN,
    ERROR_OUT_OF_MEMORY,
    ERROR_DISK_FULL,
    ERROR_LOADING,
    ERROR_UNAVAILABLE,
    ERROR_UNSUPPORTED,
    ERROR_TOO_LARGE,

    // About the data.
    ERROR_NOT_FOUND,
    ERROR_CONFLICT,
    ERROR_WRONG_TYPE,
    ERROR_NO_KEY,
    ERROR_NO_INDEX,
    ERROR_NO_GEO_MEMBER,
    ERROR_NO_VECTOR,
    ERROR_NO_STREAM,
    ERROR_NO_GROUP,
    ERROR_GROUP_EXISTS,
    ERROR_ID_TOO_LOW,
    ERROR_NOT_HYPERLOGLOG,
    ERROR_DAMAGED_HYPERLOGLOG,
    ERROR_STRING_TOO_LONG,
    ERROR_STRING_NOT_NUMBER,
    ERROR_FIELD_NOT_NUMBER,
    ERROR_JSON_NOT_NUMBER,
    ERROR_SCORE_NOT_NUMBER,
    ERROR_INTEGER_OVERFLOW,
    ERROR_FLOAT_OVERFLOW,
    ERROR_JSON_OVERFLOW,

    ERROR_IDEMPOTENCY_FULL,

    ERROR_CODE_COUNT,
};

// A zeroed one means that there is no error.
struct error {
    enum error_code code;
    const char *text;
};

// For an error that has only text: an upstream's, a script's, or one stored in format 1. Returns
// `fallback` if the text is not recognised.
enum error_code error_code_of_text(struct slice text, enum error_code fallback);
