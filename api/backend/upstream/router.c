#include "api/backend/upstream/router.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "protocol/resp_writer.h"

// For this long after a node has failed, requests for it fail at once.
#define RECONNECT_PAUSE_NS (50 * NS_PER_MS)
#define RETRY_PAUSE_MS 5
#define RETRY_TIMEOUT_NS (5000 * NS_PER_MS)
// After more redirections than this the nodes disagree about the slot, so the request pauses.
#define MAX_REDIRECTIONS 4

TAILQ_HEAD(requests, node_request);

// A link to one node, and the requests that wait for it to open.
struct node_connection {
    struct link link;
    struct router *router;
    struct endpoint endpoint;
    bool for_user_scripts;
    struct requests unsent;
    int64_t pause_ends_ns;
    SLIST_ENTRY(node_connection) siblings;
};

struct router {
    struct topology *topology;
    struct loop *loop;
    struct slot_map *map;
    uint64_t version;
    struct node_connection **primaries;
    size_t default_primary; // the primary that gets commands without keys
    SLIST_HEAD(, node_connection) connections;
    struct requests failed, delayed;
    struct task report;
    struct timer retry;
    size_t request_count;
};

static void finish(struct node_request *request, const redisReply *reply) {
    struct buffer error = request->error; // `reply` may point into it
    request->router->request_count--;
    buffer_free(&request->commands);
    *request = (struct node_request){request->done, request->router, request->to,
                                     request->has_user_script};
    request->done(request, reply);
    buffer_free(&error);
}

static void report_failures(struct task *task) {
    struct router *router = CONTAINER_OF(task, struct router, report);
    struct requests failed = TAILQ_HEAD_INITIALIZER(failed);
    TAILQ_CONCAT(&failed, &router->failed, siblings);
    for (struct node_request *request; (request = TAILQ_FIRST(&failed));) {
        TAILQ_REMOVE(&failed, request, siblings);
        finish(request, &(redisReply){REDIS_REPLY_ERROR, .str = request->error.data,
                                      .len = request->error.len});
    }
}

static void fail(struct node_request *request, const char *why, bool may_have_run) {
    struct router *router = request->router;
    request->error.len = 0;
    buffer_printf(&request->error,
                  may_have_run
                      ? "UNAVAILABLE The upstream was lost before it answered (%s). A write "
                        "may or may not have been applied."
                      : "UNAVAILABLE The upstream is out of reach (%s). Nothing was "
                        "changed; try again.",
                  why);
    TAILQ_INSERT_TAIL(&router->failed, request, siblings);
    loop_post(router->loop, &router->report);
}

static void fail_all(struct requests *requests, const char *why) {
    for (struct node_request *request; (request = TAILQ_FIRST(requests));) {
        TAILQ_REMOVE(requests, request, siblings);
        fail(request, why, false);
    }
}

// Connections.

static redisCallbackFn answered;

static void transmit(struct node_request *request) {
    struct link *link = &request->connection->link;
    request->awaited = request->count + request->asking;
    request->error.len = 0;
    if (request->asking)
        LINK_ASK(link, answered, request, SLICE("ASKING"));
    for (struct slice rest = buffer_slice(&request->commands); rest.len;) {
        struct slice command = slice_skip(rest, sizeof command.len);
        memcpy(&command.len, rest.data, sizeof command.len);
        rest = slice_skip(rest, sizeof command.len + command.len);
        link_send(link, command, answered, request);
    }
}

static void connection_opened(struct link *link) {
    struct node_connection *connection = CONTAINER_OF(link, struct node_connection, link);
    for (struct node_request *request; (request = TAILQ_FIRST(&connection->unsent));) {
        TAILQ_REMOVE(&connection->unsent, request, siblings);
        transmit(request);
    }
}

static void connection_closed(struct link *link, const char *why) {
    struct node_connection *connection = CONTAINER_OF(link, struct node_connection, link);
    struct router *router = connection->router;
    if (!TAILQ_EMPTY(
            &connection->unsent)) // otherwise the upstream may just have closed an idle link
        connection->pause_ends_ns = clock_monotonic_ns() + RECONNECT_PAUSE_NS;
    fail_all(&connection->unsent, why);
    router->default_primary +=
        endpoint_equal(&connection->endpoint,
                       &router->map->nodes[router->default_primary % router->map->primary_count]);
    topology_request_refresh(router->topology);
}

static struct node_connection *connection_to(struct router *router, const struct endpoint *endpoint,
                                             bool for_user_scripts) {
    struct node_connection *connection;
    SLIST_FOREACH (connection, &router->connections, siblings)
        if (connection->for_user_scripts == for_user_scripts &&
            endpoint_equal(&connection->endpoint, endpoint))
            return connection;
    connection = memory_alloc(sizeof *connection);
    *connection = (struct node_connection){
        {router->loop, &router->topology->url, connection_opened, connection_closed},
        router,
        *endpoint,
        for_user_scripts};
    TAILQ_INIT(&connection->unsent);
    SLIST_INSERT_HEAD(&router->connections, connection, siblings);
    return connection;
}

static void send_on(struct node_request *request, struct node_connection *connection) {
    request->connection = connection;
    if (connection->link.ready) {
        transmit(request);
    } else if (!connection->link.context && clock_monotonic_ns() < connection->pause_ends_ns) {
        fail(request, connection->link.why, false);
    } else {
        TAILQ_INSERT_TAIL(&connection->unsent, request, siblings);
        if (!connection->link.context)
            link_open(&connection->link, &connection->endpoint);
    }
}

// Routing.

static const struct slot_map *current_map(struct router *router) {
    if (LIKELY(router->version == router->topology->version))
        return router->map;
    memory_free(router->map);
    struct slot_map *map = router->map = topology_copy(router->topology, &router->version);
    router->primaries = memory_resize(router->primaries, map->primary_count * sizeof(void *));
    for (size_t i = 0; i < map->primary_count; i++)
        router->primaries[i] = connection_to(router, &map->nodes[i], false);
    return map;
}

static void route(struct node_request *request) {
    struct router *router = request->router;
    const struct slot_map *map = current_map(router);
    size_t index = request->to.slot == ONE_PRIMARY ? request->to.primary
                   : request->to.slot == ANY_SLOT  ? router->default_primary
                                                   : map->owners[request->to.slot];
    struct node_connection *connection = router->primaries[index % map->primary_count];
    request->asking = false;
    request->redirections = 0;
    send_on(request, request->has_user_script ? connection_to(router, &connection->endpoint, true)
                                              : connection);
}

static void retry_delayed(struct timer *timer) {
    struct router *router = CONTAINER_OF(timer, struct router, retry);
    for (struct node_request *request; (request = TAILQ_FIRST(&router->delayed));) {
        TAILQ_REMOVE(&router->delayed, request, siblings);
        route(request);
    }
}

static void delay(struct node_request *request) {
    struct router *router = request->router;
    int64_t now = clock_monotonic_ns();
    if (!request->deadline_ns)
        request->deadline_ns = now + RETRY_TIMEOUT_NS;
    if (now > request->deadline_ns) {
        fail(request, "the keys' slot is still being moved", false);
        return;
    }
    if (TAILQ_EMPTY(&router->delayed))
        loop_start_timer(router->loop, &router->retry, RETRY_PAUSE_MS);
    TAILQ_INSERT_TAIL(&router->delayed, request, siblings);
}

// "MOVED 3999 host:6381", or ASK. An empty host is that of the node which says so.
static void redirect(struct node_request *request, struct slice error) {
    struct router *router = request->router;
    request->asking = slice_is(slice_split(&error, ' '), "ASK");
    if (!request->asking)
        topology_request_refresh(router->topology);
    slice_split(&error, ' ');
    const char *colon = error.len ? memrchr(error.data, ':', error.len) : NULL;
    struct slice host = {error.data, colon ? (size_t)(colon - error.data) : 0};
    int64_t port;
    if (!colon || !number_parse_integer(slice_skip(error, host.len + 1), &port)) {
        fail(request, "a redirection names no node", false);
        return;
    }
    struct endpoint node =
        endpoint_of(host.len ? host : slice_of(request->connection->endpoint.host), (int)port);
    const struct slot_map *map = current_map(router);
    if (request->has_user_script && slot_map_find(map, &node) == map->node_count)
        fail(request, "a script was sent on to a node that is not known yet", false);
    else
        send_on(request, connection_to(router, &node, request->has_user_script));
}

static bool is_redirection(const struct router *router, const redisReply *reply) {
    return reply->type == REDIS_REPLY_ERROR && router_is_cluster(router) &&
           (link_error_is(reply, "MOVED ") || link_error_is(reply, "ASK ") ||
            link_error_is(reply, "TRYAGAIN "));
}

// Within MULTI, a redirection of any command discards the whole transaction.
static void answered(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct node_request *request = data;
    if (reply && !request->error.len && UNLIKELY(is_redirection(request->router, reply)))
        buffer_append(&request->error, link_text(reply));
    if (--request->awaited)
        return;
    struct link *link = &request->connection->link;
    struct slice error = buffer_slice(&request->error);
    if (!reply) {
        fail(request, *link->why ? link->why : context->c.errstr, true);
    } else if (LIKELY(!error.len)) {
        finish(request, reply);
        // Reconnect, since the host name may resolve to the new primary by now.
        if (link_error_is(reply, "READONLY ") && !context->replies.head)
            link_close(link, "it is a replica");
    } else if (*error.data == 'T' || ++request->redirections > MAX_REDIRECTIONS) {
        delay(request);
    } else {
        redirect(request, error);
    }
}

static size_t begin_command(struct node_request *request) {
    buffer_reserve(&request->commands, sizeof(size_t));
    request->count++;
    return request->commands.len += sizeof(size_t);
}

static void end_command(struct node_request *request, size_t start) {
    size_t len = request->commands.len - start;
    memcpy(request->commands.data + start - sizeof len, &len, sizeof len);
}

void node_request_add(struct node_request *request, const struct slice *argv, size_t argc) {
    size_t start = begin_command(request);
    link_write_command(&request->commands, argv, argc);
    end_command(request, start);
}

void node_request_add_written(struct node_request *request, size_t argc, const struct slice *pieces,
                              size_t piece_count) {
    size_t start = begin_command(request);
    resp_write_array(&request->commands, argc);
    for (size_t i = 0; i < piece_count; i++)
        buffer_append(&request->commands, pieces[i]);
    end_command(request, start);
}

void node_request_send(struct node_request *request) {
    request->router->request_count++;
    route(request);
}

struct router *router_new(struct topology *topology, struct loop *loop) {
    struct router *router = memory_alloc(sizeof *router);
    *router =
        (struct router){topology, loop, .report = {report_failures}, .retry = {retry_delayed}};
    TAILQ_INIT(&router->failed);
    TAILQ_INIT(&router->delayed);
    return router;
}

void router_free(struct router *router) {
    const char *why = "this server is stopping";
    for (struct node_connection *connection; (connection = SLIST_FIRST(&router->connections));) {
        SLIST_REMOVE_HEAD(&router->connections, siblings);
        link_close(&connection->link, why);
        memory_free(connection);
    }
    fail_all(&router->delayed, why);
    report_failures(&router->report);
    loop_cancel(router->loop, &router->report);
    loop_stop_timer(router->loop, &router->retry);
    memory_free(router->primaries);
    memory_free(router->map);
    memory_free(router);
}

bool router_is_idle(const struct router *router) {
    return !router->request_count;
}

bool router_is_cluster(const struct router *router) {
    return router->topology->is_cluster;
}

size_t router_primary_count(struct router *router) {
    return current_map(router)->primary_count;
}
