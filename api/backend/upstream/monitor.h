// One background thread, shared by all workers. It keeps the slot map, hands published messages to
// the hub, and wakes waiters.
#pragma once

#include <semaphore.h>

#include "api/backend/upstream/probe.h"
#include "api/backend/upstream/sentinel.h"
#include "api/backend/upstream/tracker.h"

struct monitor {
    struct topology topology;
    struct blocked_keys blocked;

    // Used by the monitor's thread alone.
    struct hub *hub;
    struct tracker *tracker;
    struct probes probes;
    struct sentinel sentinel;
    struct redis_url control_url; // Sentinels may have a password of their own
    struct link control, channels;
    size_t next_node;
    bool polls_soon, is_down, has_tried_channels, is_subscribed, lacks_channels, stopping;
    struct timer poll_timer;
    struct task stop;
    pthread_t thread;
    sem_t started;
    struct failure *failure; // until it has started
};

// Returns once the slot map is known and the channels are subscribed to. After a failure there is
// no need to call monitor_stop.
bool monitor_start(struct monitor *monitor, const struct redis_url *url,
                   const struct config *config, struct hub *hub, struct failure *failure);
void monitor_stop(struct monitor *monitor);
