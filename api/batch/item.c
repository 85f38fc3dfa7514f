#include "api/batch/item.h"

#include <ctype.h>

#include "api/state/worker.h"

#define PREFETCH_RUN 16

static bool is_among(struct slice name, const char *const *names) {
    for (; names && *names; names++)
        if (slice_equal(name, slice_of(*names)))
            return true;
    return false;
}

static bool read_method(struct request *item, const json_t *method) {
    char upper[sizeof "DELETE"] = "";
    struct slice name = slice_head(json_string_slice(method), sizeof upper);
    for (size_t i = 0; i < name.len; i++)
        upper[i] = (char)toupper((unsigned char)name.data[i]);
    item->method = method_parse((struct slice){upper, name.len});
    return item->method != METHOD_COUNT ||
           request_fail(item, PROBLEM_BAD_REQUEST,
                        "'method' must be GET, PUT, POST, PATCH or DELETE.");
}

static bool read_headers(struct request *item, const json_t *headers) {
    if (!json_is_object(headers))
        return request_fail(item, PROBLEM_BAD_REQUEST, "'headers' must be an object of strings.");
    JSON_MEMBERS_FOREACH (member, headers) {
        struct slice name = json_member_name(member);
        enum header header = header_parse(name);
        const json_t *value = json_object_iter_value(member);
        // A misspelt If-Match that was ignored would turn a safe write into a blind one.
        if (header != HEADER_IF_MATCH && header != HEADER_IF_NONE_MATCH &&
            header != HEADER_ACCEPT && header != HEADER_CONTENT_TYPE &&
            header != HEADER_IDEMPOTENCY_KEY)
            return request_fail(item, PROBLEM_BAD_REQUEST,
                                "The header '%.*s' has no meaning here. An item takes If-Match, "
                                "If-None-Match, Idempotency-Key, Content-Type and Accept.",
                                SLICE_ARGS(slice_head(name, REQUEST_LONGEST_QUOTE)));
        if (!json_is_string(value) || item->headers[header].data)
            return request_fail(item, PROBLEM_BAD_REQUEST, "Give the %s header once, as a string.",
                                header_name(header));
        item->headers[header] = slice_trim(json_string_slice(value));
    }
    return true;
}

static bool read_members(struct request *item, const json_t *json, const char *const *extra) {
    JSON_MEMBERS_FOREACH (member, json) {
        struct slice name = json_member_name(member);
        const json_t *value = json_object_iter_value(member);
        bool read = true;
        if (slice_equal(name, SLICE("path")))
            item->query = json_string_slice(value);
        else if (slice_equal(name, SLICE("body")))
            item->document = value;
        else if (slice_equal(name, SLICE("method")))
            read = read_method(item, value);
        else if (slice_equal(name, SLICE("headers")))
            read = json_is_null(value) || read_headers(item, value);
        else if (!is_among(name, extra))
            read =
                request_fail(item, PROBLEM_BAD_REQUEST,
                             "Unknown member '%.*s'. An item has method, path, headers and body.",
                             SLICE_ARGS(slice_head(name, REQUEST_LONGEST_QUOTE)));
        if (!read)
            return false;
    }
    if (!item->query.data)
        return request_fail(item, PROBLEM_BAD_REQUEST,
                            "An item is an object with a 'path', like {\"path\":\"/string/k\"}.");
    item->path = slice_split(&item->query, '?');
    // It is most likely the end of a name that was not escaped, and would be cut off.
    return !item->query.data || item->query.len ||
           request_fail(item, PROBLEM_BAD_REQUEST,
                        "The path ends in ?, which begins a query. In a name, write it as %%3F.");
}

static bool suits_batch(struct request *item) {
    const struct route *route = item->route;
    if (route->flags & ROUTE_NO_BATCH || (!route->bind && !route->shape) ||
        request_asks_for(item, "text/event-stream"))
        return request_fail(item, PROBLEM_BAD_REQUEST,
                            "This request cannot be in a batch. Send it by itself.");
    if (item->batch && route->flags & ROUTE_NO_ATOMIC)
        return request_fail(item, PROBLEM_BAD_REQUEST,
                            "%s %s works in slices, so it cannot be in an atomic batch.",
                            method_name(route->method), route->path);
    if (item->batch && item->headers[HEADER_IDEMPOTENCY_KEY].data)
        return request_fail(item, PROBLEM_BAD_REQUEST,
                            "An atomic batch runs as one: give the Idempotency-Key to the batch.");
    return true;
}

static bool place_body(struct request *item) {
    // A condition's body is what must come back. Only a POST's may hold parameters too.
    bool has_params = item->method == POST && json_is_object(item->document);
    if ((item->is_condition && !has_params) ||
        (json_is_null(item->document) && !(item->route->flags & ROUTE_OWN_BODY)))
        item->document = NULL;
    if (!request_has_raw_body(item))
        return true;
    item->body = json_string_slice(item->document);
    return item->body.data ||
           request_fail(item, PROBLEM_BAD_REQUEST, "A raw value's 'body' must be a string.");
}

bool item_read(struct request *item, const struct request *batch, const json_t *json,
               const char *const *extra) {
    item->worker = batch->worker;
    item->in_batch = true;
    if (!item->spellings)
        item->spellings = batch->spellings;
    return read_members(item, json, extra) && route_find(item) && request_has_role(item) &&
           suits_batch(item) && place_body(item) && params_read(item);
}

// Most paths are /type/key and perhaps more. A wrong guess costs only a useless prefetch.
static struct slice guess_key(const json_t *json) {
    struct slice path = json_string_slice(json_object_get(json, "path"));
    if (!path.len)
        return (struct slice){0};
    struct slice rest = slice_skip(path, 1);
    slice_split(&rest, '/');
    rest = slice_split(&rest, '?');
    return slice_split(&rest, '/');
}

void items_prefetch(const struct request *batch, const json_t *items, size_t index) {
    if (index % PREFETCH_RUN != 0)
        return;
    struct slice keys[PREFETCH_RUN];
    size_t count = MIN(json_array_size(items) - index, PREFETCH_RUN);
    for (size_t i = 0; i < count; i++) {
        keys[i] = guess_key(json_array_get(items, index + i));
        backend_prefetch(batch->worker->backend, keys[i], false);
    }
    for (size_t i = 0; i < count; i++)
        backend_prefetch(batch->worker->backend, keys[i], true);
}

bool item_is_well_formed(struct request *item) {
    for (const struct step *step = item->first_step; step && !item->problem; step = step->next) {
        const char *fault =
            step->command->check ? step->command->check(step->argv, step->argc, item->arena) : NULL;
        if (fault)
            request_fail(item, PROBLEM_BAD_REQUEST, "%s", fault);
    }
    return !item->problem;
}

bool item_respond(struct request *item, struct json_writer *responses) {
    request_finish(item);
    json_write_opening(responses, SLICE("{\"status\":"));
    json_write_integer(responses, item->status);
    JSON_WRITE_NAME(responses, "body");
    json_write_raw(responses, item->status == 304 ? SLICE("null") : buffer_slice(item->json.out));
    json_write_object_end(responses);
    buffer_reset(item->json.out);
    return item->problem != PROBLEM_NONE;
}
