// One thread's event loop: descriptors, timers, and tasks that any thread may post. Watches, timers
// and tasks belong to their callers, who embed them and recover themselves with CONTAINER_OF.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/queue.h>

struct watch {
    int fd;
    void (*ready)(struct watch *watch, uint32_t events);
    uint32_t events; // set by the loop: what is being watched for, or 0
};

struct timer {
    void (*fire)(struct timer *timer);
    int64_t due_ns;
    size_t place; // set by the loop: its index in the heap, or 0 if it is not running
};

struct task {
    void (*run)(struct task *task);
    TAILQ_ENTRY(task) siblings;
    bool queued;
};

struct loop *loop_new(void);
// Runs the tasks that are still queued.
void loop_free(struct loop *loop);
// Until loop_stop is called on its thread. It may be run again.
void loop_run(struct loop *loop);
void loop_stop(struct loop *loop);

// Starts or changes the watch; with no events, ends it. End it before closing the descriptor.
void loop_watch(struct loop *loop, struct watch *watch, uint32_t events);

// A timer that is running starts over. Stopping one that is not running does nothing.
void loop_start_timer(struct loop *loop, struct timer *timer, int64_t milliseconds);
void loop_stop_timer(struct loop *loop, struct timer *timer);

// Any thread may post. The task runs once on the loop's thread, however often it was posted
// meanwhile. A task that posts itself runs again only after the descriptors have been polled.
void loop_post(struct loop *loop, struct task *task);
void loop_cancel(struct loop *loop, struct task *task);
