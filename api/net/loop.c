#include "api/net/loop.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/notice.h"

#define EVENT_BATCH 256
#define LONGEST_TIMER_MS (INT64_MAX / NS_PER_MS / 2)

struct loop {
    int epoll;
    bool stopped;
    struct epoll_event events[EVENT_BATCH];
    int event_count;
    struct buffer timers; // a binary heap of pointers, counted from 1

    pthread_mutex_t lock; // guards the rest
    TAILQ_HEAD(, task) tasks;
    size_t task_count;
    bool asleep;
    struct watch wakeup;
};

// Edge-triggered, so the counter never needs reading.
static void ignore_wakeup(struct watch *watch, uint32_t events) {
}

struct loop *loop_new(void) {
    struct loop *loop = memory_alloc(sizeof *loop);
    *loop = (struct loop){.epoll = epoll_create1(EPOLL_CLOEXEC),
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .wakeup = {eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), ignore_wakeup}};
    if (loop->epoll < 0 || loop->wakeup.fd < 0)
        notice_fatal("cannot create an event loop: %s", strerror(errno));
    TAILQ_INIT(&loop->tasks);
    loop_watch(loop, &loop->wakeup, EPOLLIN | EPOLLET);
    return loop;
}

void loop_watch(struct loop *loop, struct watch *watch, uint32_t events) {
    if (events == watch->events)
        return;
    int operation = !events ? EPOLL_CTL_DEL : watch->events ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (epoll_ctl(loop->epoll, operation, watch->fd, &(struct epoll_event){events, {watch}}) != 0)
        notice_fatal("cannot watch a descriptor: %s", strerror(errno));
    watch->events = events;
    // The watch may be freed next, with an event of this turn still undelivered.
    for (int i = 0; !events && i < loop->event_count; i++)
        if (loop->events[i].data.ptr == watch)
            loop->events[i].data.ptr = NULL;
}

static size_t timer_count(const struct loop *loop) {
    return loop->timers.len / sizeof(struct timer *);
}

static struct timer **timer_at(const struct loop *loop, size_t place) {
    return (struct timer **)loop->timers.data + place - 1;
}

static void put_timer(struct loop *loop, struct timer *timer, size_t place) {
    *timer_at(loop, place) = timer;
    timer->place = place;
}

// Sifts the timer up or down the heap from `place`.
static void sift_timer(struct loop *loop, struct timer *timer, size_t place) {
    for (; place > 1 && (*timer_at(loop, place / 2))->due_ns > timer->due_ns; place /= 2)
        put_timer(loop, *timer_at(loop, place / 2), place);
    for (size_t child; (child = 2 * place) <= timer_count(loop); place = child) {
        struct timer **children = timer_at(loop, child);
        child += child < timer_count(loop) && children[1]->due_ns < children[0]->due_ns;
        if ((*timer_at(loop, child))->due_ns >= timer->due_ns)
            break;
        put_timer(loop, *timer_at(loop, child), place);
    }
    put_timer(loop, timer, place);
}

void loop_start_timer(struct loop *loop, struct timer *timer, int64_t milliseconds) {
    timer->due_ns = clock_monotonic_ns() + MIN(milliseconds, LONGEST_TIMER_MS) * NS_PER_MS;
    if (!timer->place)
        buffer_append(&loop->timers, (struct slice){(const char *)&timer, sizeof timer});
    sift_timer(loop, timer, timer->place ? timer->place : timer_count(loop));
}

void loop_stop_timer(struct loop *loop, struct timer *timer) {
    if (!timer->place)
        return;
    struct timer *last = *timer_at(loop, timer_count(loop));
    loop->timers.len -= sizeof last;
    if (last != timer)
        sift_timer(loop, last, timer->place);
    timer->place = 0;
}

// Returns the milliseconds until the next is due, or -1.
static int fire_timers(struct loop *loop) {
    int64_t now = clock_monotonic_ns();
    while (timer_count(loop)) {
        struct timer *timer = *timer_at(loop, 1);
        if (timer->due_ns > now)
            return (int)MIN(howmany(timer->due_ns - now, NS_PER_MS), INT_MAX);
        loop_stop_timer(loop, timer);
        timer->fire(timer);
    }
    return -1;
}

void loop_post(struct loop *loop, struct task *task) {
    pthread_mutex_lock(&loop->lock);
    if (!task->queued) {
        task->queued = true;
        TAILQ_INSERT_TAIL(&loop->tasks, task, siblings);
        loop->task_count++;
    }
    bool asleep = loop->asleep;
    loop->asleep = false;
    pthread_mutex_unlock(&loop->lock);
    if (asleep)
        eventfd_write(loop->wakeup.fd, 1);
}

static void dequeue(struct loop *loop, struct task *task) {
    TAILQ_REMOVE(&loop->tasks, task, siblings);
    task->queued = false;
    loop->task_count--;
}

void loop_cancel(struct loop *loop, struct task *task) {
    pthread_mutex_lock(&loop->lock);
    if (task->queued)
        dequeue(loop, task);
    pthread_mutex_unlock(&loop->lock);
}

static void run_tasks(struct loop *loop) {
    pthread_mutex_lock(&loop->lock);
    for (size_t left = loop->task_count; left && loop->task_count; left--) {
        struct task *task = TAILQ_FIRST(&loop->tasks);
        dequeue(loop, task);
        pthread_mutex_unlock(&loop->lock);
        task->run(task);
        pthread_mutex_lock(&loop->lock);
    }
    pthread_mutex_unlock(&loop->lock);
}

static bool mark_asleep_if_idle(struct loop *loop) {
    pthread_mutex_lock(&loop->lock);
    bool asleep = loop->asleep = loop->task_count == 0;
    pthread_mutex_unlock(&loop->lock);
    return asleep;
}

static void poll_descriptors(struct loop *loop, int timeout_ms) {
    loop->event_count = epoll_wait(loop->epoll, loop->events, EVENT_BATCH, timeout_ms);
    pthread_mutex_lock(&loop->lock);
    loop->asleep = false;
    pthread_mutex_unlock(&loop->lock);
    for (int i = 0; i < loop->event_count; i++) {
        struct watch *watch = loop->events[i].data.ptr;
        if (watch)
            watch->ready(watch, loop->events[i].events);
    }
    loop->event_count = 0;
}

void loop_run(struct loop *loop) {
    for (;;) {
        run_tasks(loop);
        int timeout_ms = fire_timers(loop);
        if (loop->stopped) {
            loop->stopped = false;
            return;
        }
        poll_descriptors(loop, mark_asleep_if_idle(loop) ? timeout_ms : 0);
    }
}

void loop_stop(struct loop *loop) {
    loop->stopped = true;
}

void loop_free(struct loop *loop) {
    run_tasks(loop);
    close(loop->wakeup.fd);
    close(loop->epoll);
    buffer_free(&loop->timers);
    memory_free(loop);
}
