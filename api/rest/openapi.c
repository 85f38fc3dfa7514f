#include "api/rest/openapi.h"

#include <pthread.h>
#include <stdio.h>

#include "base/embed.h"

EMBED_FILE(openapi_yaml, "openapi.yaml")
EMBED_FILE(openapi_json, "build/openapi.json")

static char complexities[ROUTE_MAX][128]; // by the route's index

struct slice openapi_text(void) {
    return openapi_yaml();
}

static const json_t *operation_of(const json_t *paths, const struct route *route) {
    char path[128];
    const char *dots = strstr(route->path, "...}"); // OpenAPI has no {name...}
    int len = dots ? (int)(dots - route->path) : (int)strlen(route->path);
    snprintf(path, sizeof path, "%.*s%s", len, route->path, dots ? "}" : "");
    JSON_MEMBERS_FOREACH (member, json_object_get(paths, path)) {
        if (slice_is(json_member_name(member), method_name(route->method)))
            return json_object_iter_value(member);
    }
    return NULL;
}

static void read_complexities(void) {
    json_t *document = json_loadb(openapi_json().data, openapi_json().len, 0, NULL);
    for (size_t i = 0; i < route_count(); i++) {
        const json_t *operation = operation_of(json_object_get(document, "paths"), route_at(i));
        const char *text = json_string_value(json_object_get(operation, "x-complexity"));
        snprintf(complexities[i], sizeof complexities[i], "%s", text ? text : "");
    }
    json_decref(document);
}

struct slice openapi_complexity(const struct route *route) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_complexities);
    size_t index = 0;
    while (route_at(index) != route)
        index++;
    return slice_of(complexities[index]);
}
