// A request's parameters as a whole: which it may give, where, and how a route gets at them.
#include "api/rest/request.h"
#include "api/rest/url.h"

#define LIST_COUNT 5

static const struct param *const of_any_route[] = {&param_encoding, NULL};
static const struct param *const of_any_events[] = {&param_ticket, NULL};
static const struct param *const of_any_write[] = {&param_ttl, &param_initial_ttl, &param_wait,
                                                   NULL};

static const struct param *const *list_of(const struct route *route, size_t index) {
    const struct param *const *lists[LIST_COUNT] = {
        route->needs, route->takes, route->flags & ROUTE_WRITES ? of_any_write : NULL,
        route->serve_events ? of_any_events : NULL, of_any_route};
    return lists[index];
}

static bool is_named(const struct param *param, struct slice name) {
    return name.len && param->name[0] == name.data[0] && slice_equal(slice_of(param->name), name);
}

// With the index of the first list that has it.
static const struct param *look_up(const struct route *route, struct slice name, size_t *list) {
    for (*list = 0; *list < LIST_COUNT; ++*list)
        for (const struct param *const *param = list_of(route, *list); param && *param; param++)
            if (is_named(*param, name))
                return *param;
    return NULL;
}

bool request_takes(const struct request *request, struct slice name) {
    return look_up(request->route, name, &(size_t){0}) != NULL;
}

static const struct param *find_param(struct request *request, struct slice name) {
    size_t first;
    const struct param *found = look_up(request->route, name, &first);
    if (found)
        return found;

    const char *known = "";
    for (size_t i = 0; i < LIST_COUNT; i++)
        for (const struct param *const *param = list_of(request->route, i); param && *param;
             param++)
            if (look_up(request->route, slice_of((*param)->name), &first) && first == i)
                known = arena_printf(request->arena, "%s%s%s", known, *known ? ", " : "",
                                     (*param)->name)
                            .data;
    request_fail(request, PROBLEM_BAD_REQUEST, "Unknown parameter '%.*s'. This route takes: %s.",
                 SLICE_ARGS(slice_head(name, REQUEST_LONGEST_QUOTE)), known);
    return NULL;
}

static bool add_argument(struct request *request, const struct argument *argument) {
    if (request_argument(request, argument->param))
        return request_fail(request, PROBLEM_BAD_REQUEST, "'%s' is given twice. Give it once.",
                            argument->param->name);
    struct argument *added = arena_alloc(request->arena, sizeof *added);
    *added = *argument;
    added->next = request->arguments;
    request->arguments = added;
    return true;
}

static bool read_query(struct request *request, const struct url_pair *pairs, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct param *param = find_param(request, pairs[i].name);
        struct argument argument;
        if (!param || !param_from_text(request, param, pairs[i].value, &argument))
            return false;
        if (!param_is_list(param)) {
            if (!add_argument(request, &argument))
                return false;
            continue;
        }
        if (!request_argument(request, param)) {
            argument.items = ARENA_ARRAY(request->arena, struct slice, count - i);
            add_argument(request, &argument);
        }
        struct argument *list = (struct argument *)request_argument(request, param);
        list->items[list->count++] = argument.text;
    }
    return true;
}

static bool read_members(struct request *request, const json_t *object) {
    JSON_MEMBERS_FOREACH (member, object) {
        if (request->is_condition && !request_takes(request, json_member_name(member)))
            continue; // a condition's `body` also holds the expected reply
        const struct param *param = find_param(request, json_member_name(member));
        struct argument argument;
        if (!param || !param_from_json(request, param, json_object_iter_value(member), &argument) ||
            !add_argument(request, &argument))
            return false;
    }
    return true;
}

static bool has_needed(struct request *request) {
    for (const struct param *const *param = request->route->needs; param && *param; param++)
        if (!request_argument(request, *param))
            return request_fail(
                request, PROBLEM_BAD_REQUEST, "'%s' is missing. Give it in the %s.", (*param)->name,
                request->method == GET || request->method == DELETE ? "query"
                                                                    : "JSON body or the query");
    return true;
}

// Leaves `*members` NULL if the body holds no parameters.
static bool open_body(struct request *request, const json_t **members) {
    const struct route *route = request->route;
    if (route->flags & ROUTE_OWN_BODY)
        return true;
    if (request_has_raw_body(request)) {
        if (!(route->flags & ROUTE_RAW_BODY))
            return request_fail(request, PROBLEM_BAD_REQUEST,
                                "This route takes no raw value. Send JSON, with a Content-Type "
                                "other than application/octet-stream.");
        struct slice value = request->body.data ? request->body : SLICE("");
        return add_argument(request, &(struct argument){.param = &param_value, .text = value});
    }
    if (!request_has_body(request))
        return true;
    *members = request_document(request);
    return *members &&
           (json_is_object(*members) ||
            request_fail(request, PROBLEM_BAD_REQUEST,
                         "The body must be a JSON object of parameters, like {\"value\":...}."));
}

bool params_read(struct request *request) {
    struct url_pair *pairs = NULL;
    size_t count = 0;
    if (request->query.len && !(request->route->flags & ROUTE_OWN_QUERY) &&
        !url_split_query(request->query, request->arena, &pairs, &count))
        return request_fail(request, PROBLEM_BAD_REQUEST, "The query has " URL_BAD_ESCAPE);
    const json_t *members = NULL;
    if (!open_body(request, &members))
        return false;

    // `encoding` decides how the other parameters are read, so it is read first.
    request->json.base64 =
        json_object_size(members) > 0 && json_object_get(members, param_encoding.name);
    for (size_t i = 0; i < count; i++)
        request->json.base64 |= is_named(&param_encoding, pairs[i].name);
    return read_query(request, pairs, count) && (!members || read_members(request, members)) &&
           has_needed(request);
}

const struct argument *request_argument(const struct request *request, const struct param *param) {
    const struct argument *argument = request->arguments;
    while (argument && argument->param != param)
        argument = argument->next;
    return argument;
}

static const struct argument *given_or_zero(const struct request *request,
                                            const struct param *param) {
    static const struct argument zero;
    const struct argument *argument = request_argument(request, param);
    return argument ? argument : &zero;
}

struct slice request_text(const struct request *request, const struct param *param) {
    return given_or_zero(request, param)->text;
}

int64_t request_integer(const struct request *request, const struct param *param,
                        int64_t fallback) {
    const struct argument *argument = request_argument(request, param);
    return argument ? argument->integer : fallback;
}

double request_number(const struct request *request, const struct param *param, double fallback) {
    const struct argument *argument = request_argument(request, param);
    return argument ? argument->number : fallback;
}

bool request_flag(const struct request *request, const struct param *param) {
    return given_or_zero(request, param)->integer != 0;
}

const json_t *request_tree(const struct request *request, const struct param *param) {
    return given_or_zero(request, param)->tree;
}

size_t request_list(const struct request *request, const struct param *param,
                    const struct slice **items) {
    const struct argument *argument = given_or_zero(request, param);
    *items = argument->items;
    return argument->count;
}

bool request_waits(struct request *request) {
    if (!request_integer(request, &param_wait, 0) || request->is_head)
        return false;
    if (request->in_batch)
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "'wait' cannot be used in a batch. Send that request by itself.");
    return request->unit->may_wait = true;
}
