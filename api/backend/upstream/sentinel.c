#include "api/backend/upstream/sentinel.h"

#include "base/number.h"

// A Sentinel that is cut off loses sight of replicas and of its peers a moment apart. A replica
// that it reports as down counts as down only after this long, when it would have noticed both.
#define DOWN_MARGIN_MS 2000
// Sentinel does not promote a replica whose link has been down for this many times down-after.
#define STALE_TIMES 10

static struct slice text_field(const struct resp_value *instance, const char *name) {
    return link_text(resp_field(instance, name));
}

static int64_t number_field(const struct resp_value *instance, const char *name) {
    int64_t number;
    return number_parse_integer(text_field(instance, name), &number) ? number : 0;
}

static struct endpoint endpoint_in(const struct resp_value *instance) {
    return endpoint_of(text_field(instance, "ip"), (int)number_field(instance, "port"));
}

// Returns false if there is no answer to use.
static bool is_answered(struct link *link, const struct resp_value *reply,
                        struct sentinel *sentinel) {
    struct failure why;
    if (!reply || reply->type != REPLY_ERROR)
        return reply != NULL;
    if (link_error_is(reply, "ERR No such master"))
        failure_set(&why, "this Sentinel watches no primary named '%.*s'",
                    SLICE_ARGS(buffer_slice(&sentinel->primary_name)));
    else
        failure_set(&why, "%.*s", SLICE_ARGS(link_text(reply)));
    link_close(link, why.message);
    return false;
}

// A replica that was never in sync does not count, or writes would stop while it loads. One that
// has just been promoted reports no link at all, and must go on counting, so that the old primary
// confirms nothing more.
static bool is_promotable(const struct resp_value *replica, bool was_promotable) {
    int64_t unlinked_ms = number_field(replica, "master-link-down-time");
    int64_t stale_ms = STALE_TIMES * number_field(replica, "down-after-milliseconds");
    if (number_field(replica, "s-down-time") > DOWN_MARGIN_MS || unlinked_ms < 0 ||
        unlinked_ms > stale_ms + DOWN_MARGIN_MS)
        return false;
    return was_promotable || unlinked_ms ||
           slice_is(text_field(replica, "master-link-status"), "ok");
}

static void on_replicas(struct link *link, const struct resp_value *reply, void *context) {
    struct sentinel *sentinel = context;
    if (!is_answered(link, reply, sentinel))
        return;
    struct buffer promotable = {0};
    for (size_t i = 0; i < reply->elements; i++) {
        struct endpoint replica = endpoint_in(reply->element[i]);
        if (is_promotable(reply->element[i], endpoints_have(&sentinel->promotable, &replica)))
            endpoints_add(&promotable, &replica);
    }
    buffer_free(&sentinel->promotable);
    sentinel->promotable = promotable;
}

static void on_peers(struct link *link, const struct resp_value *reply, void *context) {
    struct sentinel *sentinel = context;
    if (!is_answered(link, reply, sentinel))
        return;
    sentinel->peers.len = 0;
    endpoints_add(&sentinel->peers, &link->endpoint);
    for (size_t i = 0; i < reply->elements; i++) {
        struct endpoint peer = endpoint_in(reply->element[i]);
        endpoints_add(&sentinel->peers, &peer);
    }
}

// The majority may be promoting a replica that this Sentinel takes for dead. At start-up, and where
// it is the only one, there is nobody better to ask.
static void on_quorum(struct link *link, const struct resp_value *reply, void *context) {
    struct sentinel *sentinel = context;
    if (!reply || !link_error_is(reply, "NOQUORUM"))
        is_answered(link, reply, sentinel);
    else if (sentinel->primary.port && endpoints_count(&sentinel->peers) > 1)
        link_close(link, "this Sentinel cannot reach a quorum of the others");
}

static void on_address(struct link *link, const struct resp_value *reply, void *context) {
    struct sentinel *sentinel = context;
    int64_t port;
    if (!is_answered(link, reply, sentinel))
        return;
    if (reply->elements != 2 || !number_parse_integer(link_text(reply->element[1]), &port)) {
        link_close(link, "this Sentinel does not know the primary");
        return;
    }
    struct endpoint primary = endpoint_of(link_text(reply->element[0]), (int)port);
    struct slot_map *map = slot_map_of_one(&primary);
    // During a failover, the new primary is still listed among the replicas.
    map->nodes[0].listed_replicas = (int)endpoints_count(&sentinel->promotable) -
                                    endpoints_have(&sentinel->promotable, &primary);
    if (sentinel->primary.port && !endpoint_equal(&primary, &sentinel->primary))
        sentinel->promotable.len = 0;
    sentinel->primary = primary;
    sentinel->found(sentinel, map);
}

static void on_primaries(struct link *link, const struct resp_value *reply, void *context) {
    struct sentinel *sentinel = context;
    if (!is_answered(link, reply, sentinel))
        return;
    struct slice name = reply->elements == 1 ? text_field(reply->element[0], "name") : SLICE("");
    buffer_append(&sentinel->primary_name, name);
    if (name.len)
        sentinel_ask(sentinel, link);
    else
        link_close(link, reply->elements ? "this Sentinel watches several primaries; name one, as "
                                           "in redis+sentinel://HOST:PORT/NAME"
                                         : "this Sentinel watches no primary");
}

// The address is asked for last, so that it is never older than the list of replicas.
void sentinel_ask(struct sentinel *sentinel, struct link *link) {
    struct slice name = buffer_slice(&sentinel->primary_name);
    if (!name.len) {
        LINK_ASK(link, on_primaries, sentinel, SLICE("SENTINEL"), SLICE("MASTERS"));
        return;
    }
    LINK_ASK(link, on_peers, sentinel, SLICE("SENTINEL"), SLICE("SENTINELS"), name);
    LINK_ASK(link, on_quorum, sentinel, SLICE("SENTINEL"), SLICE("CKQUORUM"), name);
    LINK_ASK(link, on_replicas, sentinel, SLICE("SENTINEL"), SLICE("REPLICAS"), name);
    LINK_ASK(link, on_address, sentinel, SLICE("SENTINEL"), SLICE("GET-MASTER-ADDR-BY-NAME"), name);
}

void sentinel_free(struct sentinel *sentinel) {
    buffer_free(&sentinel->primary_name);
    buffer_free(&sentinel->peers);
    buffer_free(&sentinel->promotable);
}
