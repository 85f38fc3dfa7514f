// One parameter's value, from JSON or from the text of a query.
#include "api/rest/param.h"

#include <inttypes.h>
#include <math.h>

#include "api/rest/request.h"
#include "base/base64.h"

#define LARGEST_EXACT_DOUBLE 0x1p53
#define LONGEST_SECONDS 1e12

const struct param param_value = {"value", PARAM_BYTES};
const struct param param_values = {"values", PARAM_LIST};
const struct param param_members = {"members", PARAM_LIST};
const struct param param_match = {"match", PARAM_TEXT};
const struct param param_member = {"member", PARAM_BYTES};
const struct param param_to = {"to", PARAM_BYTES};
const struct param param_fields = {"fields", PARAM_TREE};
const struct param param_with = {"with", PARAM_LIST};
const struct param param_store = {"store", PARAM_BYTES};
const struct param param_by = {"by", PARAM_NUMBER};
const struct param param_limit = {"limit", PARAM_INTEGER, 1, UINT32_MAX};
const struct param param_cursor = {"cursor", PARAM_TEXT};
const struct param param_wait = {"wait", PARAM_SECONDS};
const struct param param_ttl = {"ttl", PARAM_SECONDS, .min = 1};
const struct param param_initial_ttl = {"initial_ttl", PARAM_SECONDS, .min = 1};
const struct param param_keep_ttl = {"keep_ttl", PARAM_BOOLEAN};
const struct param param_ticket = {"ticket", PARAM_TEXT};
const struct param param_encoding = {"encoding", PARAM_CHOICE, .choices = CHOICES("base64")};

static const char *describe_integer(struct arena *arena, const struct param *param) {
    if (!param->min && !param->max)
        return "a whole number that fits in 64 bits";
    if (param->max == INT64_MAX || param->max < param->min)
        return arena_printf(arena, "a whole number, %" PRId64 " or more", param->min).data;
    return arena_printf(arena, "a whole number from %" PRId64 " to %" PRId64, param->min,
                        param->max)
        .data;
}

static const char *describe(struct arena *arena, const struct param *param) {
    static const char *const kinds[] = {[PARAM_BYTES] =
                                            "a string, a number, a boolean, an object or an array",
                                        [PARAM_LIST] = "an array",
                                        [PARAM_TEXT] = "a string",
                                        [PARAM_TEXTS] = "an array of strings",
                                        [PARAM_NUMBER] = "a finite number",
                                        [PARAM_SCORE] = "a number, \"inf\" or \"-inf\"",
                                        [PARAM_BOOLEAN] = "true or false",
                                        [PARAM_TREE] = "JSON"};
    if (param->kind == PARAM_INTEGER)
        return describe_integer(arena, param);
    if (param->kind == PARAM_SECONDS)
        return param->min ? "a number of seconds, above 0 and at most 10^12"
                          : "a number of seconds, from 0 to 10^12";
    if (param->kind != PARAM_CHOICE)
        return kinds[param->kind];
    const char *list = param->choices[0];
    for (const char *const *choice = param->choices + 1; *choice; choice++)
        list = arena_printf(arena, "%s%s%s", list, choice[1] ? ", " : " or ", *choice).data;
    return list;
}

static bool refuse(struct request *request, const struct param *param, struct slice given) {
    return request_fail(
        request, PROBLEM_BAD_REQUEST, "'%s' must be %s, not %.*s.", param->name,
        describe(request->arena, param),
        SLICE_ARGS(given.len ? slice_head(given, REQUEST_LONGEST_QUOTE) : SLICE("empty")));
}

static bool decode_base64(struct request *request, const struct param *param, struct slice *text) {
    return base64_parse(*text, request->arena, text) ||
           request_fail(request, PROBLEM_BAD_REQUEST, "'%s' is not valid base64.", param->name);
}

bool param_decode_name(struct request *request, const struct param *param, struct slice *name) {
    return !request->json.base64 || decode_base64(request, param, name);
}

// Takes `number`, and `integer` too if `whole` is set.
static bool accept_number(struct argument *argument, struct arena *arena) {
    const struct param *param = argument->param;
    double number = argument->number;
    if (!argument->whole && fabs(number) <= LARGEST_EXACT_DOUBLE && number == floor(number)) {
        argument->whole = true;
        argument->integer = (int64_t)number;
    }
    argument->text =
        argument->whole ? arena_integer(arena, argument->integer) : arena_double(arena, number);
    switch (param->kind) {
    case PARAM_INTEGER:
        return argument->whole &&
               (param->min || param->max ? argument->integer >= param->min : true) &&
               (param->max > param->min ? argument->integer <= param->max : true);
    case PARAM_SECONDS:
        if (number < 0 || number > LONGEST_SECONDS)
            return false;
        // The margin keeps 1.1 s, which no double holds exactly, from becoming 1,101 ms.
        argument->integer = (int64_t)ceil(number * 1000 * (1 - 0x1p-51));
        return argument->integer >= param->min;
    default:
        return param->kind == PARAM_SCORE || isfinite(number);
    }
}

static bool parse_number(struct slice text, struct argument *argument) {
    // A + that was typed into a query has become a space.
    if (text.len > 1 && (text.data[0] == ' ' || text.data[0] == '+'))
        text = slice_skip(text, 1);
    argument->whole = number_parse_integer(text, &argument->integer);
    return text.len && !slice_has(text, 'x') && !slice_has(text, 'X') &&
           number_parse_double(text, &argument->number);
}

// A score is a double, and so is an integer beyond 64 bits. Neither may round an integer unnoticed.
static bool check_rounding(struct request *request, const struct argument *argument,
                           struct slice text) {
    const struct param *param = argument->param;
    int64_t integer;
    if (fabs(argument->number) < LARGEST_EXACT_DOUBLE)
        return true;
    text = slice_skip(slice_trim(text), slice_starts_with(text, SLICE("+")));
    bool becomes_double = number_is_huge_integer(text) ||
                          (param->kind == PARAM_SCORE && number_parse_integer(text, &integer));
    return !becomes_double || number_integer_fits_double(text) ||
           request_fail(request, PROBLEM_BAD_REQUEST,
                        "'%s' is a double, which cannot hold %.*s and would round it. Use a larger "
                        "unit, such as "
                        "microseconds for a time, or add .0 to allow the rounding.",
                        param->name, SLICE_ARGS(slice_head(text, REQUEST_LONGEST_QUOTE)));
}

static bool parse_choice(struct slice text, const char *const *choices, struct argument *argument) {
    for (argument->integer = 0; choices[argument->integer]; argument->integer++) {
        argument->text = slice_of(choices[argument->integer]);
        if (slice_is(text, argument->text.data))
            return true;
    }
    return false;
}

bool param_from_text(struct request *request, const struct param *param, struct slice text,
                     struct argument *argument) {
    *argument = (struct argument){.param = param, .text = text.data ? text : SLICE("")};
    switch (param->kind) {
    case PARAM_BYTES:
    case PARAM_LIST:
        return param_decode_name(request, param, &argument->text);
    case PARAM_TEXT:
    case PARAM_TEXTS:
        return true;
    case PARAM_BOOLEAN: {
        bool known = parse_choice(text.data ? text : SLICE("true"), // a bare name in a query
                                  CHOICES("false", "true", "0", "1"), argument);
        argument->integer %= 2;
        return known || refuse(request, param, text);
    }
    case PARAM_CHOICE:
        return parse_choice(argument->text, param->choices, argument) ||
               refuse(request, param, text);
    case PARAM_TREE:
        argument->tree = request_read_json(request, argument->text, param->name);
        return argument->tree != NULL;
    default:
        text = argument->text; // which accept_number replaces
        if (!parse_number(text, argument) || !accept_number(argument, request->arena))
            return refuse(request, param, text);
        return check_rounding(request, argument, text);
    }
}

struct slice param_compact_text(struct request *request, const json_t *json) {
    struct slice digits = json_spelling(request->spellings, json);
    if (digits.data)
        return digits;
    struct buffer text = {0};
    json_write_tree(&(struct json_writer){.out = &text}, json);
    return arena_take(request->arena, &text);
}

bool param_refuse_null(struct request *request, struct slice name) {
    return request_fail(request, PROBLEM_BAD_REQUEST,
                        "'%.*s' cannot hold null. Send \"\" for an empty value.",
                        SLICE_ARGS(slice_head(name, REQUEST_LONGEST_QUOTE)));
}

static bool bytes_from_json(struct request *request, const struct param *param, const json_t *json,
                            struct slice *bytes) {
    if (json_is_string(json)) {
        *bytes = json_string_slice(json);
        return param_decode_name(request, param, bytes);
    }
    if (json_is_null(json))
        return param_refuse_null(request, slice_of(param->name));
    const json_t *encoded = json_object_size(json) == 1 ? json_object_get(json, "$base64") : NULL;
    if (!encoded) {
        *bytes = param_compact_text(request, json);
        return true;
    }
    *bytes = json_is_string(encoded) ? json_string_slice(encoded) : SLICE("?");
    return decode_base64(request, param, bytes);
}

static bool list_from_json(struct request *request, const json_t *array,
                           struct argument *argument) {
    argument->count = json_array_size(array);
    argument->items = ARENA_ARRAY(request->arena, struct slice, argument->count);
    for (size_t i = 0; i < argument->count; i++) {
        const json_t *item = json_array_get(array, i);
        if (argument->param->kind == PARAM_TEXTS && json_is_string(item))
            argument->items[i] = json_string_slice(item);
        else if (json_is_null(item))
            return param_refuse_null(
                request, arena_printf(request->arena, "%s[%zu]", argument->param->name, i));
        else if (!bytes_from_json(request, argument->param, item, &argument->items[i]))
            return false;
    }
    return true;
}

bool param_from_json(struct request *request, const struct param *param, const json_t *json,
                     struct argument *argument) {
    *argument = (struct argument){.param = param, .tree = json};
    if (!json)
        return request_fail(request, PROBLEM_BAD_REQUEST, "'%s' is missing.", param->name);
    enum param_kind kind = param->kind;
    if (kind == PARAM_BYTES)
        return bytes_from_json(request, param, json, &argument->text);
    if (kind == PARAM_TREE)
        return true;
    if (param_is_list(param) && json_is_array(json))
        return list_from_json(request, json, argument);
    if (!param_is_list(param) && json_is_string(json))
        return param_from_text(request, param, json_string_slice(json), argument);
    if (kind == PARAM_BOOLEAN && json_is_boolean(json)) {
        argument->integer = json_is_true(json);
        return true;
    }
    if (kind == PARAM_TEXT && json_is_integer(json)) { // such as the stream ID 0
        argument->text = arena_integer(request->arena, json_integer_value(json));
        return true;
    }
    if (kind >= PARAM_INTEGER && kind <= PARAM_SECONDS && json_is_number(json)) {
        argument->whole = json_is_integer(json);
        argument->integer = json_integer_value(json);
        argument->number = json_number_value(json);
        if (accept_number(argument, request->arena))
            return !json_is_integer(json) || check_rounding(request, argument, argument->text);
    }
    return refuse(request, param, param_compact_text(request, json));
}
