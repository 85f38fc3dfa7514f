#include "api/rest/route.h"

#include <assert.h>

#include "api/rest/request.h"
#include "api/rest/url.h"

REGISTRY_DECLARE(routes);

#define BUCKETS 16

// The paths form a tree of segments.
struct node {
    struct slice segment;
    struct node *literals[BUCKETS], *sibling; // a hash table with chains
    struct node *any_one, *any_more;
    const struct route *routes[METHOD_COUNT];
    size_t indexes[METHOD_COUNT];
};

static struct node nodes[2 * ROUTE_MAX];
static size_t node_count = 1;
static const struct route *routes[ROUTE_MAX];
static size_t routes_added;

static const struct slice method_names[] = {SLICE_INIT("GET"), SLICE_INIT("PUT"),
                                            SLICE_INIT("POST"), SLICE_INIT("PATCH"),
                                            SLICE_INIT("DELETE")};

const char *method_name(enum method method) {
    return method_names[method].data;
}

enum method method_parse(struct slice name) {
    enum method method = GET;
    while (method < METHOD_COUNT && !slice_equal(name, method_names[method]))
        method++;
    return method;
}

static struct node **literal_child(struct node *node, struct slice segment) {
    struct node **link =
        &node->literals[segment.len ? (segment.len + (uint8_t)segment.data[0]) % BUCKETS : 0];
    while (*link && !slice_equal((*link)->segment, segment))
        link = &(*link)->sibling;
    return link;
}

static void add_route(const struct route *route) {
    struct node *node = nodes;
    for (struct slice rest = slice_of(route->path + 1); rest.data;) {
        struct slice segment = slice_split(&rest, '/');
        struct node **link = literal_child(node, segment);
        if (slice_starts_with(segment, SLICE("{")))
            link = segment.data[segment.len - 2] == '.' ? &node->any_more : &node->any_one;
        if (!*link) {
            assert(node_count < COUNT_OF(nodes));
            *link = &nodes[node_count++];
            (*link)->segment = segment;
        }
        node = *link;
    }
    assert(routes_added < ROUTE_MAX && !node->routes[route->method]);
    node->routes[route->method] = route;
    node->indexes[route->method] = routes_added;
    routes[routes_added++] = route;
}

__attribute__((constructor)) static void index_routes(void) {
    REGISTRY_FOREACH (registered, routes) {
        const struct route_group *group = *registered;
        for (size_t i = 0; i < group->count; i++)
            add_route(&group->routes[i]);
    }
}

size_t route_count(void) {
    return routes_added;
}

const struct route *route_at(size_t index) {
    return routes[index];
}

struct search {
    struct request *request;
    const struct slice *end; // of the segments
    unsigned allowed;        // the methods of the paths that match
};

static bool match_node(struct search *search, const struct node *node) {
    struct request *request = search->request;
    if (request->method < METHOD_COUNT && node->routes[request->method]) {
        request->route = node->routes[request->method];
        request->route_index = node->indexes[request->method];
        return true;
    }
    for (enum method method = GET; method < METHOD_COUNT; method++)
        search->allowed |= (node->routes[method] != NULL) << method;
    return false;
}

// A literal wins where it has the method, so POST /hash/k/incr is an action and GET is a field.
static bool descend(struct search *search, struct node *node, const struct slice *segment,
                    size_t captured) {
    struct request *request = search->request;
    request->capture_count = captured;
    if (segment == search->end)
        return match_node(search, node);
    struct node *literal = *literal_child(node, *segment);
    if (literal && descend(search, literal, segment + 1, captured))
        return true;
    if (!segment->len)
        return false;
    request->captures[captured] = *segment;
    if (node->any_one && descend(search, node->any_one, segment + 1, captured + 1))
        return true;
    if (!node->any_more || !match_node(search, node->any_more))
        return false;
    for (request->capture_count = captured; segment < search->end; segment++)
        request->captures[request->capture_count++] = *segment;
    return true;
}

static bool fail_unrouted(struct request *request, unsigned allowed) {
    struct slice path = slice_head(request->path, REQUEST_LONGEST_QUOTE);
    if (!allowed) {
        bool gap = memmem(path.data, path.len, "//", 2) ||
                   request->path.data[request->path.len - 1] == '/';
        return request_fail(request, PROBLEM_NO_ROUTE, "There is no route for %.*s. %s",
                            SLICE_ARGS(path),
                            gap ? "It has an empty segment: is a variable unset?"
                                : "Write a / in a name as %2F. /openapi.yaml lists the routes.");
    }
    struct slice list = SLICE("");
    for (enum method method = GET; method < METHOD_COUNT; method++)
        if (allowed >> method & 1)
            list = arena_printf(request->arena, "%s%s%s%s", list.data, list.len ? ", " : "",
                                method_name(method), method == GET ? ", HEAD" : "");
    request_fail(request, PROBLEM_METHOD_NOT_ALLOWED, "%.*s takes only %s.", SLICE_ARGS(path),
                 list.data);
    request_add_header(request, "Allow", list.data);
    return false;
}

bool route_find(struct request *request) {
    if (!slice_starts_with(request->path, SLICE("/")))
        return request_fail(request, PROBLEM_BAD_REQUEST, "The path must begin with a /.");
    struct slice *segments;
    size_t count = url_split_path(request->path, request->arena, &segments);
    if (!count)
        return request_fail(request, PROBLEM_BAD_REQUEST, "The path has " URL_BAD_ESCAPE);
    request->captures = ARENA_ARRAY(request->arena, struct slice, count);
    struct search search = {request, segments + count};
    if (!descend(&search, nodes, segments, 0))
        return fail_unrouted(request, search.allowed);
    if (request->capture_count)
        request->key = request->captures[0];
    if (request->capture_count > 1)
        request->member = request->captures[1];
    return true;
}
