#include "api/backend/upstream/monitor.h"

#include "base/memory.h"
#include "base/thread.h"

#define ROUND_MS 1000
#define HURRIED_ROUND_MS 50

static struct endpoint seed_of(const struct monitor *monitor) {
    return endpoint_of(slice_of(monitor->topology.url.host), monitor->topology.url.port);
}

static void hurry(struct monitor *monitor) {
    if (!monitor->hurried)
        loop_start_timer(monitor->topology.loop, &monitor->round, HURRIED_ROUND_MS);
    monitor->hurried = true;
}

static void doubted(struct task *task) {
    hurry(CONTAINER_OF(task, struct monitor, topology.doubted));
}

static void end_start(struct monitor *monitor) {
    if (!monitor->failure)
        return;
    monitor->failure = NULL;
    sem_post(&monitor->started);
}

// Channels. One subscription to all of them is in place before any client subscribes, and a cluster
// passes every message to every node.

static void heard(redisAsyncContext *context, void *answer, void *data) {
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
    end_start(monitor);
}

static void channels_opened(struct link *link) {
    LINK_ASK(link, heard, CONTAINER_OF(link, struct monitor, channels), SLICE("PSUBSCRIBE"),
             SLICE("*"));
}

static void channels_closed(struct link *link, const char *why) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, channels);
    if (!monitor->survey.ready)
        return;
    if (!monitor->lacks_channels) {
        notice("subscribers get no messages until the upstream's channels are back: %s", why);
        hurry(monitor);
    }
    monitor->lacks_channels = true;
    end_start(monitor);
}

// The survey.

static void surveyed(redisAsyncContext *context, void *answer, void *data) {
    const redisReply *reply = answer;
    struct monitor *monitor = data;
    struct topology *topology = &monitor->topology;
    monitor->asking = false;
    if (!reply)
        return;
    if (!topology->map && reply->type == REDIS_REPLY_ERROR) {
        topology_update(topology, slot_map_of_one(&monitor->node));
    } else if (!topology->map || topology->is_cluster) {
        struct slot_map *map = slot_map_parse(reply, &monitor->node);
        if (!map) {
            link_close(&monitor->survey, "its cluster has no slots assigned");
            return;
        }
        if (!topology->map)
            topology->is_cluster = true;
        if (topology_update(topology, map))
            tracker_start_over(monitor->tracker);
    }
    if (monitor->is_down)
        notice("the upstream answers again, at %s:%d", monitor->node.host, monitor->node.port);
    monitor->is_down = false;
    if (!monitor->channels.context)
        link_open(&monitor->channels, &monitor->node);
}

static void ask(struct link *link) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, survey);
    monitor->asking = true;
    if (monitor->topology.is_cluster || !monitor->topology.map)
        LINK_ASK(link, surveyed, monitor, SLICE("CLUSTER"), SLICE("SLOTS"));
    else
        LINK_ASK(link, surveyed, monitor, SLICE("PING"));
}

static void survey_closed(struct link *link, const char *why) {
    struct monitor *monitor = CONTAINER_OF(link, struct monitor, survey);
    link_close(&monitor->channels, why);
    if (monitor->failure) {
        failure_set(monitor->failure, "cannot use the upstream at %s: %s",
                    monitor->topology.url.address, why);
        monitor->stopping = true;
        end_start(monitor);
    }
    if (monitor->stopping)
        return;
    if (!monitor->is_down)
        notice("lost the upstream at %s:%d: %s", monitor->node.host, monitor->node.port, why);
    monitor->is_down = true;
    hurry(monitor);
}

// The URL's host, and then each node that is known, in turn.
static void try_next_node(struct monitor *monitor) {
    const struct slot_map *map = monitor->topology.map;
    size_t place = monitor->next_node++ % (map ? map->node_count + 1 : 1);
    monitor->node = place ? map->nodes[place - 1] : seed_of(monitor);
    link_open(&monitor->survey, &monitor->node);
}

static void make_round(struct timer *timer) {
    struct monitor *monitor = CONTAINER_OF(timer, struct monitor, round);
    if (monitor->stopping)
        return;
    monitor->hurried = false;
    loop_start_timer(monitor->topology.loop, timer, ROUND_MS);
    if (!monitor->survey.context)
        try_next_node(monitor);
    else if (monitor->survey.ready && !monitor->asking)
        ask(&monitor->survey);
}

static void stop(struct task *task) {
    struct monitor *monitor = CONTAINER_OF(task, struct monitor, stop);
    monitor->stopping = true;
    link_close(&monitor->survey, "");
    tracker_free(monitor->tracker);
    loop_stop(monitor->topology.loop);
}

static void *attend(void *argument) {
    struct monitor *monitor = argument;
    make_round(&monitor->round);
    loop_run(monitor->topology.loop);
    return NULL;
}

bool monitor_start(struct monitor *monitor, const struct redis_url *url, struct hub *hub,
                   struct failure *failure) {
    struct loop *loop = loop_new();
    const struct redis_url *kept = &monitor->topology.url;
    *monitor = (struct monitor){
        .topology = {*url, .loop = loop, .doubted = {doubted}, .lock = PTHREAD_MUTEX_INITIALIZER},
        .hub = hub,
        .survey = {loop, kept, ask, survey_closed},
        .channels = {loop, kept, channels_opened, channels_closed},
        .round = {make_round},
        .stop = {stop},
        .failure = failure};
    monitor->tracker = tracker_new(&monitor->topology, &monitor->lobby);
    sem_init(&monitor->started, 0, 0);
    monitor->thread = thread_start("upstream", attend, monitor);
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
