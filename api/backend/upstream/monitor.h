// The thread that attends to the upstream for all the workers. It keeps the slot map, hands
// published messages to the hub, and wakes waiters.
#pragma once

#include <semaphore.h>

#include "api/backend/upstream/tracker.h"
#include "channels/hub.h"

struct monitor {
    struct topology topology;
    struct lobby lobby;

    // The rest is the thread's.
    struct hub *hub;
    struct tracker *tracker;
    struct endpoint node; // the one that both links go to
    size_t next_node;
    struct link survey, channels;
    bool asking, hurried, is_down, lacks_channels, stopping;
    struct timer round;
    struct task stop;
    pthread_t thread;
    sem_t started;
    struct failure *failure; // until it has started
};

// Returns once it knows the slots and hears the channels. After a failure it is stopped already.
bool monitor_start(struct monitor *monitor, const struct redis_url *url, struct hub *hub,
                   struct failure *failure);
void monitor_stop(struct monitor *monitor);
