// The route table and openapi.yaml say the same, and each example in the document works.
#include <ctype.h>

#include "api/rest/route.h"
#include "tests/support/events.h"
#include "tests/support/guarded.h"
#include "tests/support/openapi.h"
#include "tests/support/test.h"

static struct arena arena;
static size_t faults;

#define FAULT(format, ...) (print_error(format "\n", __VA_ARGS__), faults++)

static const char *text_at(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name));
}

static json_t *paths(void) {
    return json_object_get(openapi_document(), "paths");
}

// OpenAPI cannot say {name...}, nor that "/redis/" is "/redis".
static json_t *path_item_of(const struct route *route) {
    struct slice rest = slice_of(route->path), path = rest;
    if (strstr(route->path, "...}"))
        path = arena_printf(&arena, "%.*s}", (int)(rest.len - strlen("...}")), rest.data);
    else if (slice_is(path, "/redis/"))
        path.len--;
    return json_object_getn(paths(), path.data, path.len);
}

static json_t *operation_of(const struct route *route) {
    char method[8] = "";
    for (size_t i = 0; method_name(route->method)[i]; i++)
        method[i] = (char)tolower(method_name(route->method)[i]);
    return json_object_get(path_item_of(route), method);
}

// These gather parameters in an object that says whether each is required.

static void gather_params(json_t *found, const struct param *const *params, bool required) {
    for (; params && *params; params++)
        json_object_set_new(found, (*params)->name, json_boolean(required));
}

static void gather_query(json_t *found, const json_t *owner) {
    json_t *parameters = json_object_get(owner, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        json_t *parameter = openapi_resolve(json_array_get(parameters, i));
        if (strcmp(text_at(parameter, "in"), "query") == 0)
            json_object_set(found, text_at(parameter, "name"),
                            json_object_get(parameter, "required") ?: json_false());
    }
}

static void gather_schema(json_t *found, json_t *schema) {
    schema = openapi_resolve(schema);
    json_t *bases = json_object_get(schema, "allOf"),
           *required = json_object_get(schema, "required");
    for (size_t i = 0; i < json_array_size(bases); i++)
        gather_schema(found, json_array_get(bases, i));
    JSON_MEMBERS_FOREACH (property, json_object_get(schema, "properties"))
        json_object_set(found, json_object_iter_key(property), json_false());
    for (size_t i = 0; i < json_array_size(required); i++)
        json_object_set(found, json_string_value(json_array_get(required, i)), json_true());
}

static void report_missing(const char *id, json_t *these, const json_t *those, const char *where) {
    JSON_MEMBERS_FOREACH (parameter, these) {
        const char *name = json_object_iter_key(parameter);
        json_t *required = json_object_iter_value(parameter);
        // These belong to the transport, and to no route.
        bool is_general = strcmp(name, "encoding") == 0 || strcmp(name, "ticket") == 0 ||
                          strcmp(name, "every") == 0;
        if (!is_general && json_object_get(those, name) != required)
            FAULT("%s: '%s' is %s only in %s", id, name,
                  json_is_true(required) ? "required" : "optional", where);
    }
}

static void compare_parameters(const struct route *route, const json_t *operation) {
    json_t *taken = json_object(), *described = json_object();
    if (!(route->flags & ROUTE_OWN_QUERY)) {
        gather_query(described, path_item_of(route));
        gather_query(described, operation);
    }
    json_t *content = json_object_get(json_object_get(operation, "requestBody"), "content");
    if (!(route->flags & ROUTE_OWN_BODY))
        gather_schema(described,
                      json_object_get(json_object_get(content, "application/json"), "schema"));

    // Every write takes these, and the document leaves them out where they are of no use.
    for (const struct param *const *ttl = PARAMS(&param_ttl, &param_initial_ttl, &param_wait); *ttl;
         ttl++) {
        if (route->flags & ROUTE_WRITES && json_object_get(described, (*ttl)->name))
            gather_params(taken, PARAMS(*ttl), false);
    }
    // JSON Lines stand in for a parameter that a JSON body must have.
    gather_params(taken, route->takes, false);
    if (route->flags & ROUTE_LINES)
        json_object_set(taken, route->takes[0]->name, json_true());
    gather_params(taken, route->needs, true);

    const char *id = text_at(operation, "operationId");
    if (route_is_live(route) != openapi_is_live(operation))
        FAULT("%s: only one side is a live read", id);
    report_missing(id, taken, described, "the route table");
    report_missing(id, described, taken, "openapi.yaml");
    if (!(route->flags & ROUTE_RAW_BODY) != !json_object_get(content, "application/octet-stream"))
        FAULT("%s: only one side takes a raw body", id);
    json_decref(taken);
    json_decref(described);
}

static void every_route_is_described_with_its_parameters(void **state) {
    faults = 0;
    for (size_t i = 0; i < route_count(); i++) {
        const struct route *route = route_at(i);
        const struct example *example = example_requests();
        while (example->text && example_route(example->text, &arena) != route)
            example++;
        if (!example->text)
            FAULT("no example reaches %s %s", method_name(route->method), route->path);
        if (operation_of(route))
            compare_parameters(route, operation_of(route));
        else
            FAULT("%s %s is not in openapi.yaml", method_name(route->method), route->path);
    }
    assert_int_equal(faults, 0);
}

static void check_operation(const json_t *operation, const char *id) {
    size_t i = 0;
    while (i < route_count() && operation_of(route_at(i)) != operation)
        i++;
    if (i == route_count())
        FAULT("%s has no route", id);
    if (!text_at(operation, "x-complexity"))
        FAULT("%s has no x-complexity", id);
    void *first = json_object_iter(openapi_success(operation));
    if (!json_object_get(json_object_iter_value(first), "example"))
        FAULT("%s has no example", id);
}

static void every_operation_has_a_route_an_example_and_a_complexity(void **state) {
    faults = 0;
    JSON_MEMBERS_FOREACH (path, paths()) {
        JSON_MEMBERS_FOREACH (method, json_object_iter_value(path)) {
            const json_t *operation = json_object_iter_value(method);
            if (text_at(operation, "operationId"))
                check_operation(operation, text_at(operation, "operationId"));
        }
    }
    assert_int_equal(faults, 0);
}

// A document has members of its own, and a stored result is not returned.
static bool has_published_shape(const char *request) {
    return !strstr(request, "GET /json/") && !strstr(request, "\"store\"");
}

// Each member of the reply in openapi.yaml's example must be in the real reply.
static void compare_with_published_reply(const struct http_reply *reply, const json_t *operation) {
    json_t *media = json_object_get(openapi_success(operation), "application/json");
    JSON_MEMBERS_FOREACH (member, json_object_get(media, "example"))
        if (!json_object_get(reply->json, json_object_iter_key(member)))
            FAULT("%.*s answered without '%s'", SLICE_ARGS(reply->request),
                  json_object_iter_key(member));
}

static void every_example_is_answered_as_described(void **state) {
    struct guarded *guarded = *state;
    faults = 0;
    EXAMPLES_FOREACH (example, example_requests()) {
        const char *request = example_spell(example->text, "mine:", &arena).data;
        struct http_client *client = http_client_open(guarded->http->port);
        http_send(client, guarded_sign(guarded, "admin", request));
        const struct http_reply *reply = http_receive(client);
        if (reply->status != 200)
            FAULT("%s answered %.*s", request, SLICE_ARGS(reply->body));
        else if (reply->json && has_published_shape(request))
            compare_with_published_reply(reply, openapi_operation(reply->request));
        if (!reply->json && example->role == ROLE_WRITE)
            await_waiters(guarded->http, 1); // events, which have then taken all there was
        http_client_close(client);
        await_waiters(guarded->http, 0);
        if (example->role == ROLE_WRITE)
            guarded_refill(guarded);
    }
    assert_int_equal(faults, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_route_is_described_with_its_parameters),
        cmocka_unit_test(every_operation_has_a_route_an_example_and_a_complexity),
        GUARDED_TEST(every_example_is_answered_as_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
