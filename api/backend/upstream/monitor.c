#include "api/backend/upstream/monitor.h"

#include "base/memory.h"
#include "base/thread.h"

#define POLL_MS 1000
#define URGENT_POLL_MS 50

static struct endpoint seed_of(const struct monitor *monitor) {
    return endpoint_of(slice_of(monitor->topology.url.host), monitor->topology.url.port);
}

static void poll_soon(struct monitor *monitor) {
    if (!monitor->polls_soon)
        loop_start_timer(monitor->topology.loop, &monitor->poll_timer, URGENT_POLL_MS);
    monitor->polls_soon = true;
}

static void refresh_requested(struct task *task) {
    poll_soon(CONTAINER_OF(task, struct monitor, topology.refresh));
}

static void signal_started(struct monitor *monitor) {
    if (!monitor->failure)
        return;
    monitor->failure = NULL;
    sem_post(&monitor->started);
}

// Channels. One subscription to all of them is in place before any client subscribes, and a cluster
// passes every message to every node.

static void on_message(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct monitor *monitor = data;
    if (!reply)
        return;
    if (reply->elements == 4) {
        struct message message = {link_text(reply->element[2]),
                                  blob_new(link_text(reply->element[3]))};
        hub_send(monitor->hub, &message);
        blob_release(message.payload);
    }
    monitor->lacks_channels = false;
    signal_started(monitor);
}

static void channels_opened(struct link *link) {
    LINK_ASK(link, on_message, CONTAINER_OF(link, struct monitor, channels), SLICE("PSUBSCRIBE"),
             SLICE("*"));
}

static void channels_closed(struct link *link, const char *why) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, channels);
    if (!monitor->control.ready)
        return;
    if (!monitor->lacks_channels) {
        notice("subscribers get no messages until the upstream's channels are back: %s", why);
        poll_soon(monitor);
    }
    monitor->lacks_channels = true;
    signal_started(monitor);
}

// The control link, which polls the slot map and notices outages.

static void on_slots(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct monitor *monitor = data;
    struct topology *topology = &monitor->topology;
    monitor->awaits_reply = false;
    if (!reply)
        return;
    if (!topology->map && reply->type == REDIS_REPLY_ERROR) {
        topology_update(topology, slot_map_of_one(&monitor->node));
    } else if (!topology->map || topology->is_cluster) {
        struct slot_map *map = slot_map_parse(reply, &monitor->node);
        if (!map) {
            link_close(&monitor->control, "its cluster has no slots assigned");
            return;
        }
        if (!topology->map)
            topology->is_cluster = true;
        if (topology_update(topology, map))
            tracker_reset(monitor->tracker);
    }
    if (monitor->is_down)
        notice("the upstream answers again, at %s:%d", monitor->node.host, monitor->node.port);
    monitor->is_down = false;
    if (!monitor->channels.context)
        link_open(&monitor->channels, &monitor->node);
}

static void request_slots(struct link *link) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, control);
    monitor->awaits_reply = true;
    if (monitor->topology.is_cluster || !monitor->topology.map)
        LINK_ASK(link, on_slots, monitor, SLICE("CLUSTER"), SLICE("SLOTS"));
    else
        LINK_ASK(link, on_slots, monitor, SLICE("PING"));
}

static void control_closed(struct link *link, const char *why) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, control);
    link_close(&monitor->channels, why);
    if (monitor->failure) {
        failure_set(monitor->failure, "cannot use the upstream at %s: %s",
                    monitor->topology.url.address, why);
        monitor->stopping = true;
        signal_started(monitor);
    }
    if (monitor->stopping)
        return;
    if (!monitor->is_down)
        notice("lost the upstream at %s:%d: %s", monitor->node.host, monitor->node.port, why);
    monitor->is_down = true;
    poll_soon(monitor);
}

// The URL's host, and then each node that is known, in turn.
static void try_next_node(struct monitor *monitor) {
    const struct slot_map *map = monitor->topology.map;
    size_t index = monitor->next_node++ % (map ? map->node_count + 1 : 1);
    monitor->node = index ? map->nodes[index - 1] : seed_of(monitor);
    link_open(&monitor->control, &monitor->node);
}

static void poll_upstream(struct timer *timer) {
    struct monitor *monitor = CONTAINER_OF(timer, struct monitor, poll_timer);
    if (monitor->stopping)
        return;
    monitor->polls_soon = false;
    loop_start_timer(monitor->topology.loop, timer, POLL_MS);
    if (!monitor->control.context)
        try_next_node(monitor);
    else if (monitor->control.ready && !monitor->awaits_reply)
        request_slots(&monitor->control);
}

static void stop(struct task *task) {
    struct monitor *monitor = CONTAINER_OF(task, struct monitor, stop);
    monitor->stopping = true;
    link_close(&monitor->control, "");
    tracker_free(monitor->tracker);
    loop_stop(monitor->topology.loop);
}

static void *run_monitor(void *argument) {
    struct monitor *monitor = argument;
    poll_upstream(&monitor->poll_timer);
    loop_run(monitor->topology.loop);
    return NULL;
}

bool monitor_start(struct monitor *monitor, const struct redis_url *url, struct hub *hub,
                   struct failure *failure) {
    struct loop *loop = loop_new();
    const struct redis_url *kept = &monitor->topology.url;
    *monitor = (struct monitor){.topology = {*url, .loop = loop, .refresh = {refresh_requested},
                                             .lock = PTHREAD_MUTEX_INITIALIZER},
                                .hub = hub,
                                .control = {loop, kept, request_slots, control_closed},
                                .channels = {loop, kept, channels_opened, channels_closed},
                                .poll_timer = {poll_upstream},
                                .stop = {stop},
                                .failure = failure};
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
