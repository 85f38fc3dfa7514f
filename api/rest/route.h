// A route is a row of a table: a method, a path and its parameters, with one function that binds a
// request to commands and one that shapes their replies. It holds no data logic.
#pragma once

#include "api/rest/param.h"
#include "protocol/access.h"
#include "protocol/reply.h"

struct exchange;

// HEAD is served by the GET route.
enum method { GET, PUT, POST, PATCH, DELETE, METHOD_COUNT };

enum route_flag {
    ROUTE_WRITES = 1 << 0,     // takes `ttl` and `initial_ttl`, and honours conditions
    ROUTE_RAW_BODY = 1 << 1,   // an application/octet-stream body is the `value` parameter
    ROUTE_OWN_BODY = 1 << 2,   // the body holds no parameters: the route reads it itself
    ROUTE_OWN_QUERY = 1 << 3,  // the same for the query
    ROUTE_OWN_REPLY = 1 << 4,  // `shape` writes the whole body, not the members of an object
    ROUTE_OWN_ERRORS = 1 << 5, // `shape` is called even if the unit failed
    ROUTE_PUBLIC = 1 << 6,     // needs no token
    ROUTE_NO_BATCH = 1 << 7,
    ROUTE_NO_ATOMIC = 1 << 8, // cannot do its work in one round, so not in an atomic batch
    ROUTE_MAY_WRITE = 1 << 9, // whatever commands it binds, an Idempotency-Key applies
    ROUTE_LINES = 1 << 10,    // `serve` gets a body of JSON Lines as it arrives
};

struct route {
    enum method method;
    // As in openapi.yaml. {name} takes one segment, and {name...} all that remain.
    const char *path;
    enum value_type type; // its steps' keys must be of this type, unless `bind` says otherwise
    unsigned flags;
    // Adds steps with REQUEST_STEP, or calls request_fail. NULL if there is nothing to run.
    void (*bind)(struct request *request);
    // Writes to request->json from the steps' replies, which `reply` reads in order. It may call
    // request_fail or request_again. NULL answers {"ok":true}.
    void (*shape)(struct request *request, struct reply_reader *reply);
    const struct param *const *needs, *const *takes; // required and optional: PARAMS(&a, &b)
    enum role role;                                  // needed on top of what its commands need
    const char *command;                             // for a `bind` that several routes share
    const char *answer;                              // the name under which shape_integer answers

    // Takes over from `bind` and `shape`, once the parameters have been read: always, and for a
    // client that accepts text/event-stream.
    void (*serve)(struct exchange *exchange);
    void (*serve_events)(struct exchange *exchange);
    // Makes the request a subscription, or fails it and returns NULL. See
    // api/events/subscription.h.
    struct subscription *(*subscribe)(struct request *request);
};

// Whether a client that accepts text/event-stream gets its body again on every change.
static inline bool route_is_live(const struct route *route) {
    return route->method == GET && route->bind && !route->serve && !route->serve_events &&
           strstr(route->path, "{key}");
}

struct route_group {
    const struct route *routes;
    size_t count;
};

// Ends a file of routes, and makes those in its table known.
#define REGISTER_ROUTES(table)                                                                     \
    static const struct route_group table##_group = {table, COUNT_OF(table)};                      \
    REGISTRY_ADD(routes, table##_group)

#define ROUTE_MAX 256

size_t route_count(void);
const struct route *route_at(size_t index);

const char *method_name(enum method method);
// METHOD_COUNT if it is none of ours. Names are in upper case.
enum method method_parse(struct slice name);

// Sets the request's route and captures from its method and path, or fails it with a 404 or a 405.
bool route_find(struct request *request);
