#include "api/backend/upstream/router.h"

#include "base/clock.h"
#include "base/memory.h"

// For this long after a node has failed, requests for it fail at once.
#define RECONNECT_PAUSE_NS (50 * NS_PER_MS)
#define RETRY_PAUSE_MS 5
#define RETRY_TIMEOUT_NS (5000 * NS_PER_MS)
// After more redirections than this the nodes disagree about the slot, so the request pauses.
#define MAX_REDIRECTIONS 4

TAILQ_HEAD(requests, node_request);

// A link to one node, and the requests that are held until it has opened or its WAIT has ended.
struct node_connection {
    struct link link;
    struct router *router;
    struct endpoint endpoint;
    size_t kind;
    struct requests unsent;
    int64_t pause_ends_ns;
    struct replica_wait wait;
    struct write_quorum quorum;
    SLIST_ENTRY(node_connection) siblings;
};

// A node has up to one connection for each combination of these.
enum { KIND_WRITES = 1, KIND_RESP3 = 2, KIND_COUNT = 4 };

struct router {
    struct topology *topology;
    struct loop *loop;
    struct slot_map *map;
    uint64_t version;
    struct node_connection *(*primaries)[KIND_COUNT]; // found as they are needed
    size_t default_primary;                           // the primary that gets commands without keys
    SLIST_HEAD(, node_connection) connections;
    struct requests failed, delayed;
    struct task report;
    struct timer retry;
    size_t request_count;
};

static void finish(struct node_request *request, const struct resp_value *reply) {
    struct buffer error = request->error; // `reply` may point into it
    request->router->request_count--;
    buffer_free(&request->commands);
    *request = (struct node_request){request->done,         request->router,
                                     request->to,           request->has_user_script,
                                     request->will_confirm, .connection = request->connection};
    request->done(request, reply);
    buffer_free(&error);
}

static void report_failures(struct task *task) {
    struct router *router = CONTAINER_OF(task, struct router, report);
    struct requests failed = TAILQ_HEAD_INITIALIZER(failed);
    TAILQ_CONCAT(&failed, &router->failed, siblings);
    for (struct node_request *request; (request = TAILQ_FIRST(&failed));) {
        TAILQ_REMOVE(&failed, request, siblings);
        finish(request, &(struct resp_value){REPLY_ERROR, .str = request->error.data,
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

static link_callback answered;
static const struct slot_map *current_map(struct router *router);

static void transmit(struct node_request *request) {
    struct link *link = &request->connection->link;
    request->awaited = request->count + request->asking;
    request->error.len = 0;
    if (request->will_confirm)
        replica_wait_schedule(&request->connection->wait, request->to.slot);
    if (request->asking)
        LINK_ASK(link, answered, request, SLICE("ASKING"));
    link_send(link, buffer_slice(&request->commands), request->count, request->limits, answered,
              request);
}

static void transmit_unsent(struct node_connection *connection) {
    for (struct node_request *request; (request = TAILQ_FIRST(&connection->unsent));) {
        TAILQ_REMOVE(&connection->unsent, request, siblings);
        transmit(request);
    }
}

static void connection_opened(struct link *link) {
    transmit_unsent(CONTAINER_OF(link, struct node_connection, link));
}

// A refusal may mean that the node has become a replica, so it reconnects as leave_replica does.
static void wait_ended(struct replica_wait *wait) {
    if (*wait->refusal.message &&
        !slice_starts_with(slice_of(wait->refusal.message), SLICE("NOPERM")))
        link_close(wait->link, wait->refusal.message);
    else
        transmit_unsent(CONTAINER_OF(wait, struct node_connection, wait));
}

// A node that is no longer a primary keeps its last quorum. If it has not heard of the failover and
// still takes writes, its promoted replica does not confirm them.
static struct write_quorum current_quorum(struct replica_wait *wait) {
    struct node_connection *connection = CONTAINER_OF(wait, struct node_connection, wait);
    current_map(connection->router);
    return connection->quorum;
}

static void connection_closed(struct link *link, const char *why) {
    struct node_connection *connection = CONTAINER_OF(link, struct node_connection, link);
    struct router *router = connection->router;
    // With nothing unsent, the upstream may just have closed an idle link.
    if (!TAILQ_EMPTY(&connection->unsent))
        connection->pause_ends_ns = clock_monotonic_ns() + RECONNECT_PAUSE_NS;
    fail_all(&connection->unsent, why);
    const struct map_node *preferred =
        &router->map->nodes[router->default_primary % router->map->primary_count];
    router->default_primary += endpoint_equal(&connection->endpoint, &preferred->endpoint);
    topology_request_refresh(router->topology);
    replica_wait_abort(&connection->wait, why);
}

static void update_quorum(struct node_connection *connection, const struct slot_map *map) {
    size_t index = slot_map_find(map, &connection->endpoint);
    if (index < map->primary_count)
        connection->quorum = map->nodes[index].quorum;
}

static size_t kind_of(const struct node_request *request) {
    bool may_wait = request->to.with_writes && request->router->topology->wanted_replicas;
    return (may_wait ? KIND_WRITES : 0) | (request->to.in_resp3 ? KIND_RESP3 : 0);
}

static struct node_connection *connection_to(struct router *router, const struct endpoint *endpoint,
                                             size_t kind) {
    struct node_connection *connection;
    SLIST_FOREACH (connection, &router->connections, siblings)
        if (connection->kind == kind && endpoint_equal(&connection->endpoint, endpoint))
            return connection;
    connection = memory_alloc(sizeof *connection);
    *connection = (struct node_connection){
        {router->loop, &router->topology->url, kind & KIND_RESP3 ? RESP3 : RESP2, connection_opened,
         connection_closed},
        router,
        *endpoint,
        kind,
        .wait = {&connection->link, router->topology, current_quorum, wait_ended}};
    TAILQ_INIT(&connection->unsent);
    replica_wait_init(&connection->wait);
    // A redirection may name a primary that the map lacks. It is taken to have replicas if any has.
    for (size_t i = 0; i < router->map->primary_count; i++)
        connection->quorum.replicas =
            MAX(connection->quorum.replicas, router->map->nodes[i].quorum.replicas);
    update_quorum(connection, router->map);
    SLIST_INSERT_HEAD(&router->connections, connection, siblings);
    return connection;
}

static void send_on(struct node_request *request, struct node_connection *connection) {
    struct link *link = &connection->link;
    request->connection = connection;
    if (LIKELY(link->state == LINK_READY && !connection->wait.is_running)) {
        transmit(request);
    } else if (link->state == LINK_CLOSED && clock_monotonic_ns() < connection->pause_ends_ns) {
        fail(request, link->why.message, false);
    } else {
        TAILQ_INSERT_TAIL(&connection->unsent, request, siblings);
        if (link->state == LINK_CLOSED)
            link_open(link, &connection->endpoint);
    }
}

// Routing.

static const struct slot_map *current_map(struct router *router) {
    if (LIKELY(router->version == router->topology->version))
        return router->map;
    memory_free(router->map);
    struct slot_map *map = router->map = topology_copy(router->topology, &router->version);
    memory_free(router->primaries);
    router->primaries = memory_alloc_zeroed(map->primary_count * sizeof *router->primaries);
    struct node_connection *connection;
    SLIST_FOREACH (connection, &router->connections, siblings)
        update_quorum(connection, map);
    return map;
}

static void route(struct node_request *request) {
    struct router *router = request->router;
    const struct slot_map *map = current_map(router);
    size_t index = request->to.slot == ONE_PRIMARY ? request->to.primary
                   : request->to.slot == ANY_SLOT  ? router->default_primary
                                                   : map->owners[request->to.slot];
    index %= map->primary_count;
    struct node_connection **connection = &router->primaries[index][kind_of(request)];
    if (!*connection)
        *connection = connection_to(router, &map->nodes[index].endpoint, kind_of(request));
    request->asking = false;
    request->redirections = 0;
    send_on(request, *connection);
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
    struct endpoint node;
    if (!endpoint_parse(error, request->connection->endpoint.host, &node)) {
        fail(request, "a redirection names no node", false);
        return;
    }
    const struct slot_map *map = current_map(router);
    if (request->has_user_script && slot_map_find(map, &node) == map->node_count)
        fail(request, "a script was sent on to a node that is not known yet", false);
    else
        send_on(request, connection_to(router, &node, kind_of(request)));
}

static bool is_redirection(const struct router *router, const struct resp_value *reply) {
    return reply->type == REPLY_ERROR && router_is_cluster(router) && link_is_redirection(reply);
}

// Reconnecting helps where the host name resolves to the new primary by now.
static void leave_replica(struct router *router, struct link *link) {
    topology_request_refresh(router->topology);
    if (link_is_idle(link))
        link_close(link, "it is a replica");
}

// Within MULTI, a redirection of any command discards the whole transaction.
static void answered(struct link *link, const struct resp_value *reply, void *context) {
    struct node_request *request = context;
    if (reply && !request->error.len && UNLIKELY(is_redirection(request->router, reply)))
        buffer_append(&request->error, link_text(reply));
    if (--request->awaited)
        return;
    struct router *router = request->router;
    struct slice error = buffer_slice(&request->error);
    if (!reply) {
        fail(request, link->why.message, true);
    } else if (LIKELY(!error.len)) {
        finish(request, reply);
        if (UNLIKELY(link_error_is(reply, "READONLY ")))
            leave_replica(router, link);
    } else if (*error.data == 'T' || ++request->redirections > MAX_REDIRECTIONS) {
        delay(request);
    } else {
        redirect(request, error);
    }
}

void node_request_add(struct node_request *request, const struct slice *argv, size_t argc) {
    request->count++;
    link_write_command(&request->commands, argv, argc);
}

void node_request_add_written(struct node_request *request, size_t argc, const struct slice *pieces,
                              size_t piece_count) {
    request->count++;
    resp_write_array(&request->commands, argc);
    for (size_t i = 0; i < piece_count; i++)
        buffer_append(&request->commands, pieces[i]);
}

bool node_request_confirm(struct node_request *request, struct unconfirmed_write *write) {
    return replica_wait_add(&request->connection->wait, write, request->to.slot);
}

bool node_request_is_connected(const struct node_request *request) {
    return request->connection->link.state == LINK_READY;
}

void node_request_send_next(struct node_request *request, const struct node_request *unconfirmed) {
    request->router->request_count++;
    request->connection = unconfirmed->connection;
    TAILQ_INSERT_HEAD(&request->connection->unsent, request, siblings);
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
    return router->topology->mode == MODE_CLUSTER;
}

size_t router_primary_count(struct router *router) {
    return current_map(router)->primary_count;
}
