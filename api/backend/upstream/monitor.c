#include "api/backend/upstream/monitor.h"

#include <stdio.h>

#include "api/backend/upstream/hidden_key.h"
#include "api/backend/upstream/key_events.h"
#include "base/memory.h"
#include "base/thread.h"

#define POLL_MS 1000
#define URGENT_POLL_MS 50
#define OLDEST_SUPPORTED_VERSION 700

static void poll_soon(struct monitor *monitor) {
    if (!monitor->polls_soon)
        loop_start_timer(monitor->topology.loop, &monitor->poll_timer, URGENT_POLL_MS);
    monitor->polls_soon = true;
}

static void refresh_requested(struct task *task) {
    poll_soon(CONTAINER_OF(task, struct monitor, topology.refresh));
}

// Starting.

static void end_start(struct monitor *monitor, const char *refusal) {
    if (refusal) {
        failure_set(monitor->failure, "cannot use the upstream at " ENDPOINT_FORMAT ": %s",
                    ENDPOINT_ARGS(monitor->control.endpoint), refusal);
        monitor->stopping = true;
    }
    monitor->failure = NULL;
    sem_post(&monitor->started);
}

static void check_started(struct monitor *monitor) {
    const char *refusal = monitor->probes.refusal.message;
    if (monitor->failure &&
        (*refusal || (monitor->probes.is_complete && monitor->has_tried_channels)))
        end_start(monitor, *refusal ? refusal : NULL);
}

// Channels. One subscription to all of them is in place before any client subscribes, and a cluster
// passes every message to every node.

static void on_message(struct link *link, const struct resp_value *push) {
    if (push->elements != 4)
        return;
    struct slice channel = link_text(push->element[2]), payload = link_text(push->element[3]);
    // Keyspace notifications name a key at the end of the channel, or as the message. A token's
    // patterns must cover that key, and not the channel.
    struct slice suffix = channel;
    slice_split(&suffix, ':');
    struct slice key = slice_starts_with(channel, SLICE(KEYSPACE_CHANNEL_PREFIX)) ? suffix
                       : slice_starts_with(channel, SLICE("__keyevent@"))         ? payload
                                                                          : (struct slice){0};
    if (key_is_hidden(key))
        return;
    struct message message = {channel, blob_new(payload), .key = key};
    hub_send(CONTAINER_OF(link, struct monitor, channels)->hub, &message);
    blob_release(message.payload);
}

static void set_subscribed(struct monitor *monitor, bool is_subscribed) {
    if (monitor->is_subscribed == is_subscribed || monitor->stopping)
        return;
    monitor->is_subscribed = is_subscribed;
    enum message_gap gap = is_subscribed ? GAP_ENDS : GAP_BEGINS;
    hub_send_gap(monitor->hub, TOPIC_CHANNEL, gap);
    hub_send_gap(monitor->hub, TOPIC_CHANNELS, gap);
}

static void on_subscribed(struct link *link, const struct resp_value *reply, void *context) {
    struct monitor *monitor = context;
    if (reply && reply->type == REPLY_ERROR) {
        link_close(link, "its user needs the permissions +psubscribe and &*");
    } else if (reply) {
        set_subscribed(monitor, true);
        monitor->lacks_channels = false;
        monitor->has_tried_channels = true;
        check_started(monitor);
    }
}

static void channels_opened(struct link *link) {
    LINK_ASK(link, on_subscribed, CONTAINER_OF(link, struct monitor, channels), SLICE("PSUBSCRIBE"),
             SLICE("*"));
}

static void channels_closed(struct link *link, const char *why) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, channels);
    set_subscribed(monitor, false);
    if (monitor->control.state != LINK_READY || monitor->stopping)
        return;
    if (!monitor->lacks_channels) {
        notice_warning("subscribers get no messages until the upstream's channels are back: %s",
                       why);
        poll_soon(monitor);
    }
    monitor->lacks_channels = monitor->has_tried_channels = true;
    check_started(monitor);
}

// The control link, which polls the slot map or a Sentinel, and notices outages.

static void on_topology_updated(struct probes *probes, bool changed) {
    struct monitor *monitor = CONTAINER_OF(probes, struct monitor, probes);
    if (changed)
        tracker_reset(monitor->tracker);
    check_started(monitor);
}

static void take_map(struct monitor *monitor, struct slot_map *map) {
    const struct slot_map *old = monitor->topology.map;
    struct endpoint node = monitor->control.endpoint;
    if (monitor->is_down)
        notice("the upstream answers again, at " ENDPOINT_FORMAT, ENDPOINT_ARGS(node));
    monitor->is_down = false;
    if (monitor->topology.mode == MODE_SENTINEL) {
        node = map->nodes[0].endpoint;
        if (old && !endpoint_equal(&node, &old->nodes[0].endpoint)) {
            notice("the Sentinels have promoted " ENDPOINT_FORMAT, ENDPOINT_ARGS(node));
            link_close(&monitor->channels, "the primary has changed");
        }
    }
    probes_set_map(&monitor->probes, map);
    if (monitor->channels.state == LINK_CLOSED)
        link_open(&monitor->channels, &node);
}

static void on_sentinel_answered(struct sentinel *sentinel, struct slot_map *map) {
    take_map(CONTAINER_OF(sentinel, struct monitor, sentinel), map);
}

static void on_slots(struct link *link, const struct resp_value *reply, void *monitor) {
    if (!reply)
        return;
    struct slot_map *map = slot_map_parse(reply, &link->endpoint);
    if (map)
        take_map(monitor, map);
    else if (reply->type != REPLY_ERROR)
        link_close(link, "its cluster has no slots assigned");
    else if (link_error_is(reply, "NOPERM"))
        link_close(link, "it is a cluster, so its user needs the permission +cluster|slots");
    else
        link_close(link,
                   "it is a cluster, and refuses CLUSTER SLOTS (the permission +cluster|slots)");
}

static void on_pong(struct link *link, const struct resp_value *reply, void *monitor) {
    if (reply)
        take_map(monitor, slot_map_of_one(&link->endpoint));
}

static void ask(struct monitor *monitor) {
    struct link *link = &monitor->control;
    if (link->mode == MODE_CLUSTER)
        LINK_ASK(link, on_slots, monitor, SLICE("CLUSTER"), SLICE("SLOTS"));
    else if (link->mode == MODE_SENTINEL)
        sentinel_ask(&monitor->sentinel, link);
    else
        LINK_ASK(link, on_pong, monitor, SLICE("PING"));
}

static void control_opened(struct link *link) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, control);
    struct topology *topology = &monitor->topology;
    if (!topology->map)
        topology->mode = link->mode;
    if (!topology->map && link->server_version < OLDEST_SUPPORTED_VERSION)
        notice_warning(
            "the upstream is older than Redis 7.0, the oldest version that is supported");
    if (link->mode != topology->mode)
        link_close(link, "it has become another kind of server; restart structd");
    else if (link->mode != MODE_SENTINEL && *topology->url.primary_name)
        link_close(link, "it is not a Sentinel");
    else if (link->mode == MODE_STANDALONE && topology->url.host_count > 1)
        link_close(
            link, "several hosts in the URL are for a cluster or for Sentinels, and it is neither");
    else
        ask(monitor);
}

static void control_closed(struct link *link, const char *why) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, control);
    if (monitor->topology.mode != MODE_SENTINEL || monitor->stopping)
        link_close(&monitor->channels, why);
    if (monitor->failure && monitor->next_node >= monitor->topology.url.host_count)
        end_start(monitor, why);
    if (monitor->stopping)
        return;
    if (!monitor->is_down)
        notice_warning("lost the upstream at " ENDPOINT_FORMAT ": %s",
                       ENDPOINT_ARGS(link->endpoint), why);
    monitor->is_down = true;
    poll_soon(monitor);
}

// The URL's hosts, and then the cluster's nodes or the Sentinels that are known, in turn.
static const struct endpoint *next_node(struct monitor *monitor) {
    const struct topology *topology = &monitor->topology;
    bool has_nodes = topology->mode == MODE_CLUSTER && topology->map;
    size_t known =
        has_nodes ? topology->map->node_count : endpoints_count(&monitor->sentinel.peers);
    size_t index = monitor->next_node++ % (topology->url.host_count + known);
    if (index < topology->url.host_count)
        return &topology->url.hosts[index];
    index -= topology->url.host_count;
    return has_nodes ? &topology->map->nodes[index].endpoint
                     : endpoints_at(&monitor->sentinel.peers, index);
}

static void poll_upstream(struct timer *timer) {
    struct monitor *monitor = CONTAINER_OF(timer, struct monitor, poll_timer);
    if (monitor->stopping)
        return;
    monitor->polls_soon = false;
    loop_start_timer(monitor->topology.loop, timer, POLL_MS);
    if (monitor->control.state == LINK_CLOSED)
        link_open(&monitor->control, next_node(monitor));
    else if (monitor->control.state == LINK_READY && link_is_idle(&monitor->control))
        ask(monitor);
}

static void stop(struct task *task) {
    struct monitor *monitor = CONTAINER_OF(task, struct monitor, stop);
    monitor->stopping = true;
    link_close(&monitor->control, "");
    link_close(&monitor->channels, "");
    probes_free(&monitor->probes);
    tracker_free(monitor->tracker);
    sentinel_free(&monitor->sentinel);
    loop_stop(monitor->topology.loop);
}

static void *run_monitor(void *argument) {
    struct monitor *monitor = argument;
    poll_upstream(&monitor->poll_timer);
    loop_run(monitor->topology.loop);
    return NULL;
}

bool monitor_start(struct monitor *monitor, const struct redis_url *url,
                   const struct config *config, struct hub *hub, struct failure *failure) {
    struct loop *loop = loop_new();
    *monitor = (struct monitor){
        .topology = {*url, .wanted_replicas = config->upstream_replicas, .loop = loop,
                     .refresh = {refresh_requested}, .lock = PTHREAD_MUTEX_INITIALIZER},
        .hub = hub,
        .probes = {&monitor->topology, hub, on_topology_updated},
        .sentinel = {on_sentinel_answered},
        .control_url = *url,
        .control = {loop, &monitor->control_url, RESP3, control_opened, control_closed},
        .channels = {loop, &monitor->topology.url, RESP3, channels_opened, channels_closed,
                     on_message},
        .poll_timer = {poll_upstream},
        .stop = {stop},
        .failure = failure};
    if (config->sentinel_password) {
        monitor->control_url.has_sentinel_password = true;
        *monitor->control_url.user = '\0';
        snprintf(monitor->control_url.password, sizeof url->password, "%s",
                 config->sentinel_password);
    }
    buffer_append(&monitor->sentinel.primary_name, slice_of(url->primary_name));
    monitor->tracker = tracker_new(&monitor->topology, &monitor->blocked);
    sem_init(&monitor->started, 0, 0);
    monitor->thread = thread_start("upstream", run_monitor, monitor);
    while (sem_wait(&monitor->started))
        continue;
    if (!monitor->stopping)
        return true;
    monitor_stop(monitor);
    return false;
}

void monitor_stop(struct monitor *monitor) {
    loop_post(monitor->topology.loop, &monitor->stop);
    pthread_join(monitor->thread, NULL);
    loop_free(monitor->topology.loop);
    memory_free(monitor->topology.map);
}
