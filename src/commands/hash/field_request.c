#include "commands/hash/field_request.h"

#include "commands/arguments.h"
#include "types/hash.h"

#define ERROR_FIELDS_TWICE "ERR FIELDS keyword specified multiple times"
#define ERROR_FIELDS_MISSING "ERR missing FIELDS argument"

static bool fail_unknown(struct call *call, size_t index) {
    return reply_error(call->reply, "ERR unknown argument: %.*s", SLICE_ARGS(call->argv[index]));
}

static bool parse_time(struct call *call, size_t index, struct field_request *request) {
    int64_t time;
    if (!argument_integer(call, index, NULL, &time))
        return false;
    if (time < 0)
        return call_fail(call, "ERR invalid expire time, must be >= 0");
    if (!expiry_to_deadline(request->form, time, call->now, &request->deadline) ||
        request->deadline > HASH_MAX_DEADLINE)
        return expiry_fail(call);
    return true;
}

// From the word FIELDS at `*index`, which is left on the last of them.
static bool take_fields(struct call *call, size_t *index, size_t words_each, const char *bad_count,
                        struct field_request *request) {
    int64_t count;
    if (request->fields)
        return call_fail(call, ERROR_FIELDS_TWICE);
    if (*index + 1 == call->argc)
        return call_fail(call, "ERR wrong number of arguments");
    if (!argument_between(call, ++*index, 1, INT32_MAX, bad_count, &count))
        return false;
    if ((size_t)count * words_each >= call->argc - *index)
        return call_fail(call, "ERR wrong number of arguments");
    request->fields = call->argv + *index + 1;
    request->count = (size_t)count;
    *index += request->count * words_each;
    return true;
}

bool field_request_parse_plain(struct call *call, struct field_request *request) {
    int64_t count;
    *request = (struct field_request){call->argv + 4, call->argc - 4, .deadline = NO_DEADLINE};
    if (!argument_is(call, 2, "fields"))
        return call_fail(call,
                         "ERR Mandatory argument FIELDS is missing or not at the right position");
    if (!argument_between(call, 3, 1, INT64_MAX, "ERR Number of fields must be a positive integer",
                          &count))
        return false;
    return (size_t)count == request->count ||
           call_fail(call, "ERR The `numfields` parameter must match the number of arguments");
}

bool field_request_parse_expire(struct call *call, enum expiry_form form,
                                struct field_request *request) {
    *request = (struct field_request){.form = form};
    if (!parse_time(call, 2, request))
        return false;
    for (size_t i = 3; i < call->argc; i++) {
        unsigned condition = expiry_condition_of(call->argv[i]);
        request->condition |= condition;
        if (condition)
            continue;
        if (!argument_is(call, i, "fields"))
            return fail_unknown(call, i);
        if (!request->fields && i + 2 >= call->argc)
            return call_fail(call, "ERR FIELDS requires at least numfields and one field argument");
        if (!take_fields(call, &i, 1, "ERR Parameter `numFields` should be greater than 0",
                         request))
            return false;
    }
    if (!request->fields)
        return call_fail(call, ERROR_FIELDS_MISSING);
    return __builtin_popcount(request->condition) <= 1 ||
           call_fail(call, "ERR Multiple condition flags specified");
}

static bool take_expiry(struct call *call, size_t *index, bool sets,
                        struct field_request *request) {
    enum expiry_form form = expiry_form_of(call->argv[*index]);
    if (!expiry_has_time(form) && form != (sets ? EXPIRY_KEEPTTL : EXPIRY_PERSIST))
        return fail_unknown(call, *index);
    if (request->form != EXPIRY_NONE)
        return reply_error(call->reply,
                           "ERR Only one of EX, PX, EXAT, PXAT or %s arguments can be specified",
                           sets ? "KEEPTTL" : "PERSIST");
    request->form = form;
    if (!expiry_has_time(form))
        return true;
    if (++*index == call->argc)
        return call_fail(call, "ERR missing expire time");
    return parse_time(call, *index, request);
}

bool field_request_parse_options(struct call *call, bool sets, struct field_request *request) {
    *request = (struct field_request){.deadline = NO_DEADLINE};
    for (size_t i = 2; i < call->argc; i++) {
        if (argument_is(call, i, "fields")) {
            if (!take_fields(call, &i, sets ? 2 : 1, "ERR invalid number of fields", request))
                return false;
        } else if (sets && (argument_is(call, i, "fnx") || argument_is(call, i, "fxx"))) {
            if (request->only_new || request->only_existing)
                return call_fail(call, "ERR Only one of FXX or FNX arguments can be specified");
            request->only_new = argument_is(call, i, "fnx");
            request->only_existing = !request->only_new;
        } else if (!take_expiry(call, &i, sets, request)) {
            return false;
        }
    }
    return request->fields || call_fail(call, ERROR_FIELDS_MISSING);
}
