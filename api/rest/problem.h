// Errors as RFC 9457 has them. A problem's code is part of the API and never changes.
#pragma once

#include "base/json_writer.h"
#include "protocol/unit.h"

struct request;

// clang-format off
#define PROBLEMS(X) \
    X(BAD_REQUEST,         400, "bad_request",         "Bad request") \
    X(UNAUTHORIZED,        401, "unauthorized",        "A token is needed") \
    X(FORBIDDEN,           403, "forbidden",           "Not allowed") \
    X(NO_ROUTE,            404, "no_route",            "No such route") \
    X(NOT_FOUND,           404, "not_found",           "Not found") \
    X(METHOD_NOT_ALLOWED,  405, "method_not_allowed",  "Method not allowed") \
    X(NOT_ACCEPTABLE,      406, "not_acceptable",      "Not acceptable") \
    X(REQUEST_TIMEOUT,     408, "request_timeout",     "The request arrived too slowly") \
    X(WRONG_TYPE,          409, "wrong_type",          "The key holds another type") \
    X(NOT_A_NUMBER,        409, "not_a_number",        "Not a number") \
    X(OVERFLOW,            409, "overflow",            "The result is out of range") \
    X(OUT_OF_RANGE,        409, "out_of_range",        "The result is beyond its bounds") \
    X(CONFLICT,            409, "conflict",            "The value does not allow this") \
    X(PRECONDITION_FAILED, 412, "precondition_failed", "A condition does not hold") \
    X(TOO_LARGE,           413, "too_large",           "Too large") \
    X(UNSUPPORTED_ENCODING, 415, "unsupported_encoding", "The Content-Encoding is not supported") \
    X(KEY_REUSED,          422, "idempotency_mismatch", "The Idempotency-Key was used for another request") \
    X(RATE_LIMITED,        429, "rate_limited",        "Too many writes") \
    X(INTERNAL,            500, "internal",            "Internal error") \
    X(NOT_IMPLEMENTED,     501, "not_implemented",     "The upstream cannot do this") \
    X(UPSTREAM_ERROR,      502, "upstream_error",      "The upstream answered an error") \
    X(UNAVAILABLE,         503, "unavailable",         "Unavailable") \
    X(TOO_SLOW,            503, "too_slow",            "The client did not keep up") \
    X(LOADING,             503, "loading",             "The data is still loading") \
    X(OUT_OF_MEMORY,       507, "out_of_memory",       "Memory is full") \
    X(IDEMPOTENCY_FULL,    507, "idempotency_full",    "There is no room for another Idempotency-Key") \
    X(DISK_FULL,           507, "disk_full",           "The disk is full")
// clang-format on

#define PROBLEM_ENUMERATOR(name, ...) PROBLEM_##name,
enum problem { PROBLEM_NONE, PROBLEMS(PROBLEM_ENUMERATOR) };

int problem_status(enum problem problem);
const char *problem_code(enum problem problem);
// The members that every problem has, without the braces.
void problem_write_members(struct json_writer *json, enum problem problem, struct slice detail);

enum problem problem_of_error(enum error_code code);
// Fails the request with the problem that a command's error, or a unit that did not run to its end,
// amounts to.
void problem_from_error(struct request *request, enum error_code code, struct slice text);
void problem_from_unit(struct request *request, const struct unit *unit);
