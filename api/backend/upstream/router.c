#include "api/backend/upstream/router.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "protocol/resp_writer.h"

// For this long after a node has failed, errands for it fail without trying.
#define RECONNECT_PAUSE_NS (50 * NS_PER_MS)
#define RETRY_PAUSE_MS 5
#define LONGEST_RETRYING_NS (5000 * NS_PER_MS)
// More than this, and the nodes disagree for the moment.
#define MOST_REDIRECTIONS 4

TAILQ_HEAD(errands, errand);

// The way to one node.
struct line {
    struct link link;
    struct router *router;
    struct endpoint endpoint;
    bool for_user_scripts;
    struct errands unsent;
    int64_t pause_ends_ns;
    SLIST_ENTRY(line) siblings;
};

struct router {
    struct topology *topology;
    struct loop *loop;
    struct slot_map *map;
    uint64_t version;
    struct line **primaries;
    size_t favourite; // the primary that takes what any could
    SLIST_HEAD(, line) lines;
    struct errands failed, delayed;
    struct task report;
    struct timer retry;
    size_t errand_count;
};

static void finish(struct errand *errand, const redisReply *reply) {
    struct buffer setback = errand->setback; // `reply` may point into it
    errand->router->errand_count--;
    buffer_free(&errand->commands);
    *errand = (struct errand){errand->done, errand->router, errand->to, errand->has_user_script};
    errand->done(errand, reply);
    buffer_free(&setback);
}

static void report_failures(struct task *task) {
    struct router *router = CONTAINER_OF(task, struct router, report);
    struct errands failed = TAILQ_HEAD_INITIALIZER(failed);
    TAILQ_CONCAT(&failed, &router->failed, siblings);
    for (struct errand *errand; (errand = TAILQ_FIRST(&failed));) {
        TAILQ_REMOVE(&failed, errand, siblings);
        finish(errand, &(redisReply){REDIS_REPLY_ERROR, .str = errand->setback.data,
                                     .len = errand->setback.len});
    }
}

static void fail(struct errand *errand, const char *why, bool may_have_run) {
    struct router *router = errand->router;
    errand->setback.len = 0;
    buffer_printf(&errand->setback,
                  may_have_run
                      ? "UNAVAILABLE The upstream was lost before it answered (%s). A write "
                        "may or may not have been applied."
                      : "UNAVAILABLE The upstream is out of reach (%s). Nothing was "
                        "changed; try again.",
                  why);
    TAILQ_INSERT_TAIL(&router->failed, errand, siblings);
    loop_post(router->loop, &router->report);
}

static void fail_all(struct errands *errands, const char *why) {
    for (struct errand *errand; (errand = TAILQ_FIRST(errands));) {
        TAILQ_REMOVE(errands, errand, siblings);
        fail(errand, why, false);
    }
}

// Lines.

static redisCallbackFn answered;

static void transmit(struct errand *errand) {
    struct link *link = &errand->line->link;
    errand->awaited = errand->count + errand->asking;
    errand->setback.len = 0;
    if (errand->asking)
        LINK_ASK(link, answered, errand, SLICE("ASKING"));
    for (struct slice rest = buffer_slice(&errand->commands); rest.len;) {
        struct slice command = slice_skip(rest, sizeof command.len);
        memcpy(&command.len, rest.data, sizeof command.len);
        rest = slice_skip(rest, sizeof command.len + command.len);
        link_send(link, command, answered, errand);
    }
}

static void line_opened(struct link *link) {
    struct line *line = CONTAINER_OF(link, struct line, link);
    for (struct errand *errand; (errand = TAILQ_FIRST(&line->unsent));) {
        TAILQ_REMOVE(&line->unsent, errand, siblings);
        transmit(errand);
    }
}

static void line_closed(struct link *link, const char *why) {
    struct line *line = CONTAINER_OF(link, struct line, link);
    struct router *router = line->router;
    if (!TAILQ_EMPTY(&line->unsent)) // otherwise it may only have been idle for too long
        line->pause_ends_ns = clock_monotonic_ns() + RECONNECT_PAUSE_NS;
    fail_all(&line->unsent, why);
    router->favourite += endpoint_equal(
        &line->endpoint, &router->map->nodes[router->favourite % router->map->primary_count]);
    topology_doubt(router->topology);
}

static struct line *line_to(struct router *router, const struct endpoint *endpoint,
                            bool for_user_scripts) {
    struct line *line;
    SLIST_FOREACH (line, &router->lines, siblings)
        if (line->for_user_scripts == for_user_scripts && endpoint_equal(&line->endpoint, endpoint))
            return line;
    line = memory_alloc(sizeof *line);
    *line = (struct line){{router->loop, &router->topology->url, line_opened, line_closed},
                          router,
                          *endpoint,
                          for_user_scripts};
    TAILQ_INIT(&line->unsent);
    SLIST_INSERT_HEAD(&router->lines, line, siblings);
    return line;
}

static void send_on(struct errand *errand, struct line *line) {
    errand->line = line;
    if (line->link.ready) {
        transmit(errand);
    } else if (!line->link.context && clock_monotonic_ns() < line->pause_ends_ns) {
        fail(errand, line->link.why, false);
    } else {
        TAILQ_INSERT_TAIL(&line->unsent, errand, siblings);
        if (!line->link.context)
            link_open(&line->link, &line->endpoint);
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
        router->primaries[i] = line_to(router, &map->nodes[i], false);
    return map;
}

static void route(struct errand *errand) {
    struct router *router = errand->router;
    const struct slot_map *map = current_map(router);
    size_t place = errand->to.slot == ONE_PRIMARY ? errand->to.primary
                   : errand->to.slot == ANY_SLOT  ? router->favourite
                                                  : map->owners[errand->to.slot];
    struct line *line = router->primaries[place % map->primary_count];
    errand->asking = false;
    errand->redirections = 0;
    send_on(errand, errand->has_user_script ? line_to(router, &line->endpoint, true) : line);
}

static void retry_delayed(struct timer *timer) {
    struct router *router = CONTAINER_OF(timer, struct router, retry);
    for (struct errand *errand; (errand = TAILQ_FIRST(&router->delayed));) {
        TAILQ_REMOVE(&router->delayed, errand, siblings);
        route(errand);
    }
}

static void delay(struct errand *errand) {
    struct router *router = errand->router;
    int64_t now = clock_monotonic_ns();
    if (!errand->gives_up_ns)
        errand->gives_up_ns = now + LONGEST_RETRYING_NS;
    if (now > errand->gives_up_ns) {
        fail(errand, "the keys' slot is still being moved", false);
        return;
    }
    if (TAILQ_EMPTY(&router->delayed))
        loop_start_timer(router->loop, &router->retry, RETRY_PAUSE_MS);
    TAILQ_INSERT_TAIL(&router->delayed, errand, siblings);
}

// "MOVED 3999 host:6381", or ASK. An empty host is that of the node which says so.
static void redirect(struct errand *errand, struct slice error) {
    struct router *router = errand->router;
    errand->asking = slice_is(slice_split(&error, ' '), "ASK");
    if (!errand->asking)
        topology_doubt(router->topology);
    slice_split(&error, ' ');
    const char *colon = error.len ? memrchr(error.data, ':', error.len) : NULL;
    struct slice host = {error.data, colon ? (size_t)(colon - error.data) : 0};
    int64_t port;
    if (!colon || !number_parse_integer(slice_skip(error, host.len + 1), &port)) {
        fail(errand, "a redirection names no node", false);
        return;
    }
    struct endpoint node =
        endpoint_of(host.len ? host : slice_of(errand->line->endpoint.host), (int)port);
    const struct slot_map *map = current_map(router);
    if (errand->has_user_script && slot_map_find(map, &node) == map->node_count)
        fail(errand, "a script was sent on to a node that is not known yet", false);
    else
        send_on(errand, line_to(router, &node, errand->has_user_script));
}

static bool is_setback(const struct router *router, const redisReply *reply) {
    return reply->type == REDIS_REPLY_ERROR && router_is_cluster(router) &&
           (link_error_is(reply, "MOVED ") || link_error_is(reply, "ASK ") ||
            link_error_is(reply, "TRYAGAIN "));
}

// Within MULTI, a setback for any command has the whole transaction discarded.
static void answered(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct errand *errand = data;
    if (reply && !errand->setback.len && UNLIKELY(is_setback(errand->router, reply)))
        buffer_append(&errand->setback, link_text(reply));
    if (--errand->awaited)
        return;
    struct link *link = &errand->line->link;
    struct slice setback = buffer_slice(&errand->setback);
    if (!reply) {
        fail(errand, *link->why ? link->why : context->c.errstr, true);
    } else if (LIKELY(!setback.len)) {
        finish(errand, reply);
        // The name may lead to the new primary by now.
        if (link_error_is(reply, "READONLY ") && !context->replies.head)
            link_close(link, "it is a replica");
    } else if (*setback.data == 'T' || ++errand->redirections > MOST_REDIRECTIONS) {
        delay(errand);
    } else {
        redirect(errand, setback);
    }
}

static size_t begin_command(struct errand *errand) {
    buffer_reserve(&errand->commands, sizeof(size_t));
    errand->count++;
    return errand->commands.len += sizeof(size_t);
}

static void end_command(struct errand *errand, size_t start) {
    size_t len = errand->commands.len - start;
    memcpy(errand->commands.data + start - sizeof len, &len, sizeof len);
}

void errand_add(struct errand *errand, const struct slice *argv, size_t argc) {
    size_t start = begin_command(errand);
    link_write_command(&errand->commands, argv, argc);
    end_command(errand, start);
}

void errand_add_written(struct errand *errand, size_t argc, const struct slice *pieces,
                        size_t piece_count) {
    size_t start = begin_command(errand);
    resp_write_array(&errand->commands, argc);
    for (size_t i = 0; i < piece_count; i++)
        buffer_append(&errand->commands, pieces[i]);
    end_command(errand, start);
}

void errand_send(struct errand *errand) {
    errand->router->errand_count++;
    route(errand);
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
    for (struct line *line; (line = SLIST_FIRST(&router->lines));) {
        SLIST_REMOVE_HEAD(&router->lines, siblings);
        link_close(&line->link, why);
        memory_free(line);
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
    return !router->errand_count;
}

bool router_is_cluster(const struct router *router) {
    return router->topology->is_cluster;
}

size_t router_primary_count(struct router *router) {
    return current_map(router)->primary_count;
}
