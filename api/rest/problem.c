#include "api/rest/problem.h"

#include "api/rest/condition.h"

#define PROBLEM_ROW(name, status, code, title) [PROBLEM_##name] = {status, code, title},

static const struct {
    int status;
    const char *code, *title;
} problems[] = {PROBLEMS(PROBLEM_ROW)};

// By how a command's error begins; the first match wins. A route has checked its parameters, so an
// error about a number is about the stored one. Without a detail, the error's own words serve.
// clang-format off
static const struct {
    const char *prefix;
    enum problem problem;
    const char *detail;
} errors[] = {
    {"WRONGTYPE Operation", PROBLEM_WRONG_TYPE,
     "One of the keys holds another type. GET /key/{key} tells which."},
    {"WRONGTYPE", PROBLEM_WRONG_TYPE},
    {"INVALIDOBJ", PROBLEM_CONFLICT,
     "A HyperLogLog's bytes are damaged. Replace it, or remove it with DELETE /key/{key}."},
    {"NOPERM", PROBLEM_FORBIDDEN},
    {"OOM", PROBLEM_OUT_OF_MEMORY,
     "That does not fit in --max-memory. Delete keys, or raise the limit. Reads still work."},
    {"NOSPACE", PROBLEM_DISK_FULL},
    {"LOADING", PROBLEM_LOADING},
    {"UNAVAILABLE", PROBLEM_UNAVAILABLE},
    {"UNSUPPORTED", PROBLEM_NOT_IMPLEMENTED},
    {"TOOLARGE", PROBLEM_TOO_LARGE},
    {"NOTFOUND", PROBLEM_NOT_FOUND},
    {"CONFLICT the value is not a number", PROBLEM_NOT_A_NUMBER},
    {"CONFLICT the result would overflow", PROBLEM_OVERFLOW},
    {"CONFLICT", PROBLEM_CONFLICT},
    {"NOGROUP", PROBLEM_NOT_FOUND,
     "The stream has no such group. PUT /stream/{key}/groups/{group} creates it."},
    {"ERR The ID specified in XADD is equal", PROBLEM_CONFLICT,
     "'id' must be above every ID that the stream has had. Leave it out to have one made."},
    {"ERR The stream has exhausted", PROBLEM_CONFLICT},
    {"ERR no such key", PROBLEM_NOT_FOUND, "There is no such key."},
    {"ERR could not decode requested zset member", PROBLEM_NOT_FOUND,
     "The geo index has no such member."},
    {"ERR element not found in set", PROBLEM_NOT_FOUND, "The vector set has no such member."},
    {"ERR index out of range", PROBLEM_NOT_FOUND, "The list has no element at that index."},
    {"ERR value is not a", PROBLEM_NOT_A_NUMBER,
     "The stored value is not a number. Replace it with one first."},
    {"ERR hash value is not a", PROBLEM_NOT_A_NUMBER,
     "The field's value is not a number. Replace it with one first."},
    {"ERR increment or decrement would overflow", PROBLEM_OVERFLOW,
     "The result would not fit in a signed 64-bit integer. The value is unchanged."},
    {"ERR increment would produce", PROBLEM_OVERFLOW,
     "The result would not be a finite number. The value is unchanged."},
    {"ERR resulting score is not a number", PROBLEM_NOT_A_NUMBER,
     "Adding opposite infinities gives no number. Set the score instead."},
    {"ERR string exceeds maximum", PROBLEM_TOO_LARGE, "A string holds at most 512 MiB."},
    {"", PROBLEM_BAD_REQUEST},
};
// clang-format on

int problem_status(enum problem problem) {
    return problems[problem].status;
}

const char *problem_code(enum problem problem) {
    return problems[problem].code;
}

enum problem problem_from_code(struct slice code) {
    for (size_t i = PROBLEM_NONE + 1; i < COUNT_OF(problems); i++)
        if (slice_equal(code, slice_of(problems[i].code)))
            return (enum problem)i;
    return PROBLEM_INTERNAL;
}

void problem_write_members(struct json_writer *json, enum problem problem, struct slice detail) {
    JSON_WRITE_NAME(json, "status");
    json_write_integer(json, problems[problem].status);
    JSON_WRITE_NAME(json, "code");
    json_write_text(json, slice_of(problems[problem].code));
    JSON_WRITE_NAME(json, "title");
    json_write_text(json, slice_of(problems[problem].title));
    JSON_WRITE_NAME(json, "detail");
    json_write_text(json, detail);
}

static size_t row_of(struct slice error) {
    size_t i = 0;
    while (!slice_starts_with(error, slice_of(errors[i].prefix)))
        i++;
    return i;
}

enum problem problem_of_error(struct slice error) {
    return errors[row_of(error)].problem;
}

void problem_from_error(struct request *request, struct slice error) {
    size_t i = row_of(error);
    struct slice words = error;
    slice_split(&words, ' ');
    if (errors[i].detail)
        words = slice_of(errors[i].detail);
    request_fail(request, errors[i].problem, "%.*s", SLICE_ARGS(words));
}

void problem_from_unit(struct request *request, const struct unit *unit) {
    switch (unit->outcome) {
    case UNIT_WRONG_TYPE:
        request_fail(request, PROBLEM_WRONG_TYPE,
                     "The key '%.*s' has the type %s, not %s. Use another key, or delete this one "
                     "with DELETE /key/{key}.",
                     SLICE_ARGS(slice_head(unit->found_key, REQUEST_LONGEST_QUOTE)),
                     value_type_name(unit->found_type),
                     value_type_name(unit->failed_step->expects));
        break;
    case UNIT_GUARD_FAILED:
        request_fail(request, PROBLEM_PRECONDITION_FAILED,
                     "The condition does not hold, so nothing was changed.");
        break;
    case UNIT_CONDITION_FAILED:
        conditions_fail(request, reply_peek(reply_reader_at(&unit->reply, 0)).bytes);
        break;
    case UNIT_IDEMPOTENCY_MISMATCH:
        request_fail(request, PROBLEM_KEY_REUSED,
                     "This Idempotency-Key was used for a different request in the last 24 hours. "
                     "Give each request its own.");
        break;
    default: {
        size_t mark = unit->outcome == UNIT_STOPPED ? unit->failed_step->mark : 0;
        problem_from_error(request, reply_peek(reply_reader_at(&unit->reply, mark)).bytes);
    }
    }
}
