#include "api/routes/common.h"

#include "api/rest/precondition.h"

void bind_command(struct request *request) {
    const struct route *route = request->route;
    const struct param *needed = route->needs ? route->needs[0] : NULL;
    if (needed && param_is_list(needed)) {
        steps_for_each(request, route->command, needed);
        return;
    }
    struct slice argv[] = {slice_of(route->command), request->key, request->member};
    struct step *step = request_step(request, argv, 1 + request->capture_count);
    if (needed)
        STEP_ADD(request->unit, step, request_text(request, needed));
}

void bind_delete(struct request *request) {
    REQUEST_STEP(request, "UNLINK", request->key);
}

void shape_integer(struct request *request, struct reply_reader *reply) {
    json_add_integer(&request->json, request->route->answer, reply_read_integer(reply));
}

void shape_deleted(struct request *request, struct reply_reader *reply) {
    json_add_integer(&request->json, "deleted", reply_read_integer(reply));
}

void shape_added(struct request *request, struct reply_reader *reply) {
    json_add_integer(&request->json, "added", reply_read_integer(reply));
}

void shape_removed(struct request *request, struct reply_reader *reply) {
    json_add_integer(&request->json, "removed", reply_read_integer(reply));
}

void shape_size(struct request *request, struct reply_reader *reply) {
    json_add_integer(&request->json, "size", reply_read_integer(reply));
}

void shape_count(struct request *request, struct reply_reader *reply) {
    json_add_integer(&request->json, "count", reply_read_integer(reply));
}

void shape_sum(struct request *request, struct reply_reader *reply) {
    struct reply_item sum = reply_read(reply);
    JSON_WRITE_NAME(&request->json, "value");
    if (sum.kind == REPLY_INTEGER)
        json_write_integer(&request->json, sum.integer);
    else
        json_write_raw(&request->json, sum.bytes);
}

void steps_for_empty_list(struct request *request) {
    REQUEST_STEP(request, "ECHO", SLICE("0"));
    REQUEST_STEP(request, "EXISTS", request->key);
}

void step_add_list(struct request *request, struct step *step, const struct param *list) {
    const struct slice *items;
    size_t count = request_list(request, list, &items);
    step_add(request->unit, step, items, count);
}

void steps_for_each(struct request *request, const char *command, const struct param *list) {
    if (request_argument(request, list)->count)
        step_add_list(request, request_step(request, SLICE_LIST(slice_of(command), request->key)),
                      list);
    else
        steps_for_empty_list(request);
}

void name_failed_item(struct request *request, const char *list, size_t index) {
    request->detail =
        arena_printf(request->arena, "In %s[%zu], %.*s", list, index, SLICE_ARGS(request->detail));
}

void step_for_items(struct request *request, const struct param *tree, const struct item_form *form,
                    const struct slice *argv, size_t argc) {
    const json_t *items = request_tree(request, tree);
    if (!json_is_array(items)) {
        request_fail(request, PROBLEM_BAD_REQUEST, "'%s' must be an array, like [%s].", tree->name,
                     form->example);
        return;
    }
    if (!json_array_size(items)) {
        steps_for_empty_list(request);
        return;
    }
    struct step *step = request_step(request, argv, argc);
    for (size_t i = 0; i < json_array_size(items); i++) {
        const json_t *item = json_array_get(items, i);
        if (json_object_size(item) != form->member_count)
            request_fail(request, PROBLEM_BAD_REQUEST, "it must be like %s.", form->example);
        if (request->problem || !form->add(request, step, item)) {
            name_failed_item(request, tree->name, i);
            return;
        }
    }
}

const struct param param_result_min = {"min", PARAM_NUMBER};
const struct param param_result_max = {"max", PARAM_NUMBER};

void step_keep_in_range(struct request *request, struct step *step) {
    const struct argument *min = request_argument(request, &param_result_min);
    const struct argument *max = request_argument(request, &param_result_max);
    if (!min && !max)
        return;
    struct slice *range = ARENA_ARRAY(request->arena, struct slice, 2);
    range[0] = min ? min->text : SLICE("-inf");
    range[1] = max ? max->text : SLICE("inf");
    if (number_text_is_below(range[1], range[0]))
        request_fail(request, PROBLEM_BAD_REQUEST, "'min' must not be above 'max'.");
    struct slice below = arena_printf(request->arena, "below 'min' (%.*s)", SLICE_ARGS(range[0]));
    struct slice above = arena_printf(request->arena, "above 'max' (%.*s)", SLICE_ARGS(range[1]));
    request_require(
        request, step, PROBLEM_OUT_OF_RANGE,
        arena_printf(request->arena, "The result would be %s%s%s, so nothing was changed.",
                     min ? below.data : "", min && max ? " or " : "", max ? above.data : "")
            .data);
    step->test = GUARD_WITHIN;
    step->range = range;
}

void step_for_increment(struct request *request, const char *command, const char *float_command,
                        const struct slice *field) {
    const struct argument *by = request_argument(request, &param_by);
    bool whole = !by || by->whole;
    // The float form would round it, and report success.
    if (!whole && (by->number >= 0x1p63 || by->number <= -0x1p63)) {
        request_fail(request, PROBLEM_BAD_REQUEST, "'by' must fit in a signed 64-bit integer.");
        return;
    }
    struct step *step =
        request_step(request, SLICE_LIST(slice_of(whole ? command : float_command), request->key));
    step_add(request->unit, step, field, field != NULL);
    STEP_ADD(request->unit, step, by ? by->text : SLICE("1"));
    step_keep_in_range(request, step);
}

void replacement_begin(struct request *request, struct slice key) {
    if (request_keeps_ttl(request))
        REQUEST_STEP(request, "PEXPIRETIME", key);
}

void replacement_end(struct request *request, struct slice key) {
    if (request_keeps_ttl(request))
        REQUEST_STEP(request, "PEXPIREAT", key, SLICE(""))->restores_ttl_of = request->first_step;
    request_expire(request, key);
}

void store_begin(struct request *request) {
    struct slice store = request_text(request, &param_store);
    if (store.data)
        replacement_begin(request, store);
    else if (request_keeps_ttl(request) || request_argument(request, &param_ttl))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "Without 'store' no key is written, so none can have a time to live.");
}

struct step *store_step(struct request *request) {
    struct slice store = request_text(request, &param_store);
    const char *name = request->route->command;
    if (!store.data)
        return request_step(request, SLICE_LIST(slice_of(name)));
    return request_step(request, SLICE_LIST(arena_printf(request->arena, "%sSTORE", name), store));
}

void store_end(struct request *request) {
    struct slice store = request_text(request, &param_store);
    if (store.data)
        replacement_end(request, store);
}

bool store_skip(const struct request *request, struct reply_reader *reply) {
    if (request_keeps_ttl(request))
        reply_skip(reply);
    return request_argument(request, &param_store) != NULL;
}

bool has_at_most_one(struct request *request, const struct param *a, const struct param *b) {
    return !request_argument(request, a) || !request_argument(request, b) ||
           request_fail(request, PROBLEM_BAD_REQUEST, "Give '%s' or '%s', not both.", a->name,
                        b->name);
}

bool has_exactly_one(struct request *request, const struct param *a, const struct param *b) {
    if (!request_argument(request, a) && !request_argument(request, b))
        return request_fail(request, PROBLEM_BAD_REQUEST, "Give '%s' or '%s'.", a->name, b->name);
    return has_at_most_one(request, a, b);
}

const json_t *object_argument(struct request *request, const struct param *tree) {
    const json_t *object = request_tree(request, tree);
    if (json_is_object(object))
        return object;
    request_fail(request, PROBLEM_BAD_REQUEST, "'%s' must be an object, like {\"name\":\"value\"}.",
                 tree->name);
    return NULL;
}

bool object_member(struct request *request, const struct param *tree, void *member,
                   struct slice *name, struct slice *value) {
    *name = json_member_name(member);
    if (!param_decode_name(request, tree, name))
        return false;
    if (!value)
        return true;
    if (json_is_null(json_object_iter_value(member)))
        return param_refuse_null(request, arena_printf(request->arena, "%s.%s", tree->name,
                                                       json_object_iter_key(member)));
    struct argument argument;
    bool valid = param_from_json(request, &(struct param){tree->name, PARAM_BYTES},
                                 json_object_iter_value(member), &argument);
    *value = argument.text;
    return valid;
}

void answer_value_or(struct request *request, struct reply_reader *reply, const char *absence) {
    struct reply_item value = reply_read(reply);
    if (reply_is_null(value))
        request_fail(request, PROBLEM_NOT_FOUND, "%s", absence);
    else if (request->route->type == TYPE_LIST || precondition_tag(request, value.bytes))
        request_answer_value(request, value.bytes);
}

void write_strings(struct json_writer *json, struct reply_reader *reply, size_t count) {
    json_write_array_start(json);
    while (count--) {
        struct reply_item item = reply_read(reply);
        if (reply_is_null(item))
            json_write_null(json);
        else
            json_write_bytes(json, item.bytes);
    }
    json_write_array_end(json);
}

bool write_field(struct request *request, struct slice name, struct slice value) {
    if (!json_write_name(&request->json, name))
        return request_fail(request, PROBLEM_CONFLICT,
                            "A field's name is not UTF-8, so JSON cannot spell it. Ask again with "
                            "encoding=base64.");
    json_write_bytes(&request->json, value);
    return true;
}
