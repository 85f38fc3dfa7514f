#include "api/backend/upstream/probe.h"

#include "api/backend/upstream/hidden_key.h"
#include "api/backend/upstream/key_events.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"

#define POLL_MS 250
// As the default of min-replicas-max-lag.
#define MAX_LAG_SECONDS 10
// Sentinels and the nodes of a cluster take up to 10 seconds to learn of a new replica.
#define LISTING_DELAY_NS (15000 * NS_PER_MS)
#define FIRST_VERSION_WITH_WAITAOF 702

struct probe {
    struct probes *probes;
    struct endpoint endpoint;
    struct link link;
    LIST_ENTRY(probe) siblings;
    bool is_needed, is_primary;

    // What it last said.
    bool has_tried, has_answered;
    struct buffer replicas; // the endpoints of those that are online
    bool refuses_config, syncs_each_write, refuses_subscription, lacks_notifications;

    // Replicas that have come online and that the cluster or the Sentinels do not list yet.
    int online_before, unlisted_floor;
    int64_t floor_ends_ns;
    bool is_unreplicated;
    bool is_subscribed;
    struct key_events events;
};

static void update(struct probes *probes);

static void refuse(struct probe *probe, const struct resp_value *error, const char *permission) {
    if (link_error_is(error, "NOPERM") || link_error_is(error, "ERR unknown command"))
        failure_set(&probe->probes->refusal,
                    "it refuses a command that waiting for replicas needs. Give its user the "
                    "permission +%s, or use --upstream-replicas 0 and lose writes in a failover",
                    permission);
}

// Asking.

static void on_permission_tried(struct link *link, const struct resp_value *reply,
                                void *permission) {
    if (reply)
        refuse(CONTAINER_OF(link, struct probe, link), reply, permission);
}

// From a line such as slave0:ip=10.0.0.6,port=6379,state=online,offset=1415,lag=0
static void read_replica(struct probe *probe, struct slice fields) {
    struct slice host = {0};
    int64_t port = 0, lag = 0;
    bool is_online = false;
    while (fields.data) {
        struct slice value = slice_split(&fields, ','), name = slice_split(&value, '=');
        if (slice_is(name, "ip"))
            host = value;
        else if (slice_is(name, "port") || slice_is(name, "lag"))
            number_parse_integer(value, slice_is(name, "port") ? &port : &lag);
        else if (slice_is(name, "state"))
            is_online = slice_is(value, "online");
    }
    struct endpoint replica = endpoint_of(host, (int)port);
    if (is_online && lag <= MAX_LAG_SECONDS)
        endpoints_add(&probe->replicas, &replica);
}

static void on_info(struct link *link, const struct resp_value *reply, void *context) {
    struct probe *probe = context;
    if (!reply)
        return;
    if (reply->type != REPLY_ERROR) {
        probe->replicas.len = 0;
        probe->has_answered = true;
    } else if (probe->probes->topology->wanted_replicas == ALL_HEALTHY_REPLICAS) {
        refuse(probe, reply, "info");
    }
    for (struct slice lines = link_text(reply); lines.data;) {
        struct slice line = slice_trim(slice_split(&lines, '\n')), name = slice_split(&line, ':');
        if (slice_starts_with(name, SLICE("slave")))
            read_replica(probe, line);
        // A replica cannot WAIT, whatever replicas it has itself.
        if (slice_is(name, "role") && !slice_is(line, "master"))
            break;
    }
    probe->has_tried = true;
    update(probe->probes);
}

// Managed services forbid CONFIG. There, a change of our own shows whether notifications are on.
static void on_config(struct link *link, const struct resp_value *reply, void *context) {
    struct probe *probe = context;
    if (!reply)
        return;
    if (reply->type == REPLY_ERROR) {
        probe->refuses_config = link_error_is(reply, "NOPERM") || link_error_is(reply, "ERR");
        probe->lacks_notifications |= probe->refuses_config;
        if (probe->refuses_config && probe->is_primary)
            hidden_key_touch(link, slot_map_next_slot(probe->probes->map, &probe->endpoint, -1),
                             NULL, NULL);
        return;
    }
    // WAITAOF does not bring a sync forward: with everysec, each write would take up to a second.
    probe->syncs_each_write = link->server_version >= FIRST_VERSION_WITH_WAITAOF &&
                              slice_is(link_text(resp_field(reply, "appendonly")), "yes") &&
                              slice_is(link_text(resp_field(reply, "appendfsync")), "always");
    probe->lacks_notifications =
        !key_events_are_enabled(link_text(resp_field(reply, "notify-keyspace-events")));
}

static void ask(struct probe *probe) {
    if (!probe->refuses_config)
        LINK_ASK(&probe->link, on_config, probe, SLICE("CONFIG"), SLICE("GET"), SLICE("appendonly"),
                 SLICE("appendfsync"), SLICE("notify-keyspace-events"));
    LINK_ASK(&probe->link, on_info, probe, SLICE("INFO"), SLICE("replication"));
}

static void on_subscribed(struct link *link, const struct resp_value *reply, void *context) {
    struct probe *probe = context;
    probe->refuses_subscription = reply && reply->type == REPLY_ERROR;
    probe->is_subscribed = reply && !probe->refuses_subscription;
    // On a first connection too: a new primary may have taken writes before it was known here.
    if (probe->is_subscribed)
        hub_send_gap(probe->probes->hub, TOPIC_KEYS, GAP_ENDS);
}

static void on_push(struct link *link, const struct resp_value *push) {
    struct probe *probe = CONTAINER_OF(link, struct probe, link);
    if (!probe->is_primary) // a replica repeats its primary's notifications
        return;
    if (probe->refuses_config)
        probe->lacks_notifications = false;
    key_events_forward(&probe->events, push, probe->probes->hub);
}

static void on_opened(struct link *link) {
    struct probe *probe = CONTAINER_OF(link, struct probe, link);
    probe->refuses_config = false;
    key_events_free(&probe->events);
    if (probe->is_primary)
        key_events_subscribe(link, on_subscribed, probe);
    // Neither of these has an effect, but each is refused to a user who lacks the permission.
    if (probe->probes->topology->wanted_replicas) {
        LINK_ASK(link, on_permission_tried, "wait", SLICE("WAIT"), SLICE("0"), SLICE("1"));
        LINK_ASK(link, on_permission_tried, "set and ~" HIDDEN_PREFIX "*", SLICE("SET"),
                 SLICE(HIDDEN_PREFIX "absent"), SLICE(""), SLICE("XX"));
    }
    ask(probe);
}

// What the node last said stays in force.
static void on_closed(struct link *link, const char *why) {
    struct probe *probe = CONTAINER_OF(link, struct probe, link);
    struct topology *topology = probe->probes->topology;
    if (!probe->is_needed || !probe->is_primary)
        return;
    if (probe->is_subscribed)
        hub_send_gap(probe->probes->hub, TOPIC_KEYS, GAP_BEGINS);
    probe->is_subscribed = false;
    // One shard may be down when a front end starts, and the others are still worth serving.
    if (!probe->has_tried && topology->mode != MODE_CLUSTER)
        failure_set(&probe->probes->refusal, "its primary at " ENDPOINT_FORMAT ": %s",
                    ENDPOINT_ARGS(probe->endpoint), why);
    probe->has_tried = true;
    topology_request_refresh(topology);
}

// Keeping one probe for each primary, and for each replica whose log matters.

static struct probe *need_probe(struct probes *probes, const struct endpoint *endpoint,
                                bool is_primary) {
    struct probe *probe;
    LIST_FOREACH (probe, &probes->list, siblings)
        if (probe->is_primary == is_primary && endpoint_equal(&probe->endpoint, endpoint))
            break;
    if (probe) {
        probe->is_needed = true;
        return probe;
    }
    struct topology *topology = probes->topology;
    probe = memory_alloc(sizeof *probe);
    *probe = (struct probe){probes,
                            *endpoint,
                            {topology->loop, &topology->url, RESP3, on_opened, on_closed, on_push},
                            .is_needed = true,
                            is_primary};
    LIST_INSERT_HEAD(&probes->list, probe, siblings);
    link_open(&probe->link, endpoint);
    return probe;
}

static void probe_free(struct probe *probe) {
    probe->is_needed = false;
    LIST_REMOVE(probe, siblings);
    link_close(&probe->link, "");
    buffer_free(&probe->replicas);
    key_events_free(&probe->events);
    memory_free(probe);
}

static void poll_all(struct timer *timer) {
    struct probes *probes = CONTAINER_OF(timer, struct probes, poll);
    for (struct probe *next = LIST_FIRST(&probes->list), *probe; (probe = next);) {
        next = LIST_NEXT(probe, siblings);
        if (!probe->is_needed)
            probe_free(probe);
        else if (probe->link.state == LINK_CLOSED)
            link_open(&probe->link, &probe->endpoint);
        else if (probe->link.state == LINK_READY && link_is_idle(&probe->link))
            ask(probe);
    }
    loop_start_timer(probes->topology->loop, timer, POLL_MS);
}

// Working out the quorums.

// A primary forgets a replica as soon as their connection breaks, just when that replica may be
// promoted. So where a cluster or Sentinels decide on failovers, their list is what counts.
static int count_healthy(struct probe *probe, int listed) {
    int online = (int)endpoints_count(&probe->replicas);
    if (!probe->has_answered)
        return MAX(listed, 1);
    if (probe->probes->topology->mode == MODE_STANDALONE)
        return online;
    int64_t now = clock_monotonic_ns();
    if (online > probe->online_before)
        probe->unlisted_floor = MAX(probe->unlisted_floor, online);
    probe->online_before = online;
    if (online >= probe->unlisted_floor)
        probe->floor_ends_ns = now + LISTING_DELAY_NS;
    if (listed >= probe->unlisted_floor || now > probe->floor_ends_ns)
        probe->unlisted_floor = 0;
    return MAX(listed, probe->unlisted_floor);
}

static void report_health(struct probe *probe, int healthy) {
    if (!probe->has_answered || probe->is_unreplicated == !healthy)
        return;
    probe->is_unreplicated = !healthy;
    if (healthy)
        notice("the primary at " ENDPOINT_FORMAT " has a healthy replica again",
               ENDPOINT_ARGS(probe->endpoint));
    else
        notice_warning("the primary at " ENDPOINT_FORMAT
                       " has no healthy replica, so it alone has its writes",
                       ENDPOINT_ARGS(probe->endpoint));
}

// WAITAOF would wait for ever for a replica that never syncs, so each is asked.
static int count_replica_logs(struct probe *primary) {
    int count = 0;
    for (size_t i = 0; i < endpoints_count(&primary->replicas); i++)
        count += need_probe(primary->probes, endpoints_at(&primary->replicas, i), false)
                     ->syncs_each_write;
    return count;
}

static struct write_quorum quorum_of(struct probe *probe, int listed) {
    size_t wanted = probe->probes->topology->wanted_replicas;
    int healthy = count_healthy(probe, listed);
    report_health(probe, healthy);
    struct write_quorum quorum = {wanted == ALL_HEALTHY_REPLICAS ? healthy : (int)wanted};
    if (quorum.replicas && probe->syncs_each_write) {
        int logs = count_replica_logs(probe);
        quorum.primary_logs = 1;
        quorum.replica_logs = MIN(logs, quorum.replicas);
    }
    return quorum;
}

static void update(struct probes *probes) {
    struct probe *probe;
    LIST_FOREACH (probe, &probes->list, siblings)
        probe->is_needed = false;
    struct slot_map *map = slot_map_copy(probes->map);
    size_t unreplicated = 0;
    bool notifies = true;
    probes->is_complete = true;
    for (struct map_node *node = map->nodes; node < map->nodes + map->primary_count; node++) {
        probe = need_probe(probes, &node->endpoint, true);
        node->quorum = quorum_of(probe, node->listed_replicas);
        unreplicated += probe->is_unreplicated;
        notifies &= !probe->lacks_notifications && !probe->refuses_subscription;
        probes->is_complete &= probe->has_tried;
    }
    probes->topology->unreplicated_shards = unreplicated;
    probes->topology->notifies = notifies;
    probes->updated(probes, topology_update(probes->topology, map));
}

void probes_set_map(struct probes *probes, struct slot_map *map) {
    if (!probes->map) {
        probes->poll.fire = poll_all;
        loop_start_timer(probes->topology->loop, &probes->poll, POLL_MS);
    }
    memory_free(probes->map);
    probes->map = map;
    update(probes);
}

void probes_free(struct probes *probes) {
    while (!LIST_EMPTY(&probes->list))
        probe_free(LIST_FIRST(&probes->list));
    loop_stop_timer(probes->topology->loop, &probes->poll);
    memory_free(probes->map);
}
