#include "api/rest/problem.h"

#include "api/rest/request.h"

#define PROBLEM_ROW(name, status, code, title) [PROBLEM_##name] = {status, code, title},

static const struct {
    int status;
    const char *code, *title;
} problems[] = {PROBLEMS(PROBLEM_ROW)};

// Without a detail, the error's own text serves.
// clang-format off
static const struct {
    enum problem problem;
    const char *detail;
} errors[ERROR_CODE_COUNT] = {
    [ERROR_INVALID] = {PROBLEM_BAD_REQUEST},
    [ERROR_UNKNOWN] = {PROBLEM_UPSTREAM_ERROR},
    [ERROR_FORBIDDEN] = {PROBLEM_FORBIDDEN},
    [ERROR_OUT_OF_MEMORY] = {PROBLEM_OUT_OF_MEMORY,
        "That does not fit in --max-memory. Delete keys, or raise the limit. Reads still work."},
    [ERROR_IDEMPOTENCY_FULL] = {PROBLEM_IDEMPOTENCY_FULL},
    [ERROR_DISK_FULL] = {PROBLEM_DISK_FULL},
    [ERROR_LOADING] = {PROBLEM_LOADING},
    [ERROR_UNAVAILABLE] = {PROBLEM_UNAVAILABLE},
    [ERROR_UNSUPPORTED] = {PROBLEM_NOT_IMPLEMENTED},
    [ERROR_TOO_LARGE] = {PROBLEM_TOO_LARGE},
    [ERROR_NOT_FOUND] = {PROBLEM_NOT_FOUND},
    [ERROR_CONFLICT] = {PROBLEM_CONFLICT},
    [ERROR_WRONG_TYPE] = {PROBLEM_WRONG_TYPE,
        "One of the keys holds another type. GET /key/{key} tells which."},
    [ERROR_NO_KEY] = {PROBLEM_NOT_FOUND, "There is no such key."},
    [ERROR_NO_INDEX] = {PROBLEM_NOT_FOUND, "The list has no element at that index."},
    [ERROR_NO_GEO_MEMBER] = {PROBLEM_NOT_FOUND, "The geo index has no such member."},
    [ERROR_NO_VECTOR] = {PROBLEM_NOT_FOUND, "The vector set has no such member."},
    [ERROR_NO_STREAM] = {PROBLEM_NOT_FOUND, "There is no such stream."},
    [ERROR_NO_GROUP] = {PROBLEM_NOT_FOUND,
        "The stream has no such group. PUT /stream/{key}/groups/{group} creates it."},
    [ERROR_GROUP_EXISTS] = {PROBLEM_CONFLICT},
    [ERROR_ID_TOO_LOW] = {PROBLEM_CONFLICT,
        "'id' must be above every ID that the stream has had. Leave it out to have one made."},
    [ERROR_NOT_HYPERLOGLOG] = {PROBLEM_WRONG_TYPE},
    [ERROR_DAMAGED_HYPERLOGLOG] = {PROBLEM_CONFLICT,
        "A HyperLogLog's bytes are damaged. Replace it, or remove it with DELETE /key/{key}."},
    [ERROR_STRING_TOO_LONG] = {PROBLEM_TOO_LARGE, "A string holds at most 512 MiB."},
    [ERROR_STRING_NOT_NUMBER] = {PROBLEM_NOT_A_NUMBER,
        "The stored value is not a number. Replace it with one first."},
    [ERROR_FIELD_NOT_NUMBER] = {PROBLEM_NOT_A_NUMBER,
        "The field's value is not a number. Replace it with one first."},
    [ERROR_JSON_NOT_NUMBER] = {PROBLEM_NOT_A_NUMBER},
    [ERROR_SCORE_NOT_NUMBER] = {PROBLEM_NOT_A_NUMBER,
        "Adding opposite infinities gives no number. Set the score instead."},
    [ERROR_INTEGER_OVERFLOW] = {PROBLEM_OVERFLOW,
        "The result would not fit in a signed 64-bit integer. The value is unchanged."},
    [ERROR_FLOAT_OVERFLOW] = {PROBLEM_OVERFLOW,
        "The result would not be a finite number. The value is unchanged."},
    [ERROR_JSON_OVERFLOW] = {PROBLEM_OVERFLOW},
};
// clang-format on

int problem_status(enum problem problem) {
    return problems[problem].status;
}

const char *problem_code(enum problem problem) {
    return problems[problem].code;
}

void problem_write_members(struct json_writer *json, enum problem problem, struct slice detail) {
    json_add_integer(json, "status", problems[problem].status);
    json_add_text(json, "code", slice_of(problems[problem].code));
    json_add_text(json, "title", slice_of(problems[problem].title));
    json_add_text(json, "detail", detail);
}

enum problem problem_of_error(enum error_code code) {
    return errors[code].problem;
}

void problem_from_error(struct request *request, enum error_code code, struct slice text) {
    if (errors[code].detail)
        text = slice_of(errors[code].detail);
    else if (code == ERROR_UNKNOWN)
        text = arena_printf(request->arena, "The upstream says: %.*s", SLICE_ARGS(text));
    else
        slice_split(&text, ' '); // ERR, NOPERM or the like
    request_fail(request, errors[code].problem, "%.*s", SLICE_ARGS(text));
}

// `text` is what conditions_judge gave, perhaps by way of an idempotency record.
static void fail_for_condition(struct request *request, struct slice text) {
    struct slice code = slice_split(&text, ' ');
    enum problem problem = PROBLEM_INTERNAL;
    for (size_t i = PROBLEM_NONE + 1; i < COUNT_OF(problems); i++)
        if (slice_equal(code, slice_of(problems[i].code)))
            problem = (enum problem)i;
    request->problem_members = arena_copy(request->arena, slice_split(&text, ' '));
    request_fail(request, problem, "%.*s", SLICE_ARGS(text));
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
        for (const struct requirement *it = request->requirements; it; it = it->next)
            if (it->step == unit->failed_step)
                request_fail(request, it->problem, "%s", it->detail);
        request_fail(request, PROBLEM_PRECONDITION_FAILED,
                     "The condition does not hold, so nothing was changed.");
        break;
    case UNIT_CONDITION_FAILED:
        fail_for_condition(request, reply_peek(reply_reader_at(&unit->reply, 0)).bytes);
        break;
    case UNIT_IDEMPOTENCY_MISMATCH:
        request_fail(request, PROBLEM_KEY_REUSED,
                     "This Idempotency-Key was recently used for a different request. "
                     "Give each request its own.");
        break;
    default: {
        size_t mark = unit->outcome == UNIT_STOPPED ? unit->failed_step->mark : 0;
        struct reply_item error = reply_peek(reply_reader_at(&unit->reply, mark));
        problem_from_error(request, error.error, error.bytes);
    }
    }
}
