#include "api/server/listener.h"

#include <errno.h>
#include <unistd.h>

#include "api/state/worker.h"
#include "base/memory.h"

#define ACCEPTS_PER_EVENT 32
#define PAUSE_MS 100
// The form of a refusal depends on the client's request, so the server waits this long for it. Each
// worker waits for only a few such clients at a time.
#define REFUSAL_WAIT_MS 100
#define REFUSALS_AWAITED 4
#define LARGEST_UNREAD (16 * KIB)
// Every worker watches the listening socket, so that a busy one does not delay new connections.
// EPOLLEXCLUSIVE wakes only one of them.
#define ACCEPT_EVENTS (EPOLLIN | EPOLLEXCLUSIVE)

struct refusal {
    struct acceptor *acceptor; // NULL while it is not in use
    struct watch watch;
    struct timer timeout;
};

// One worker's watch on the listening socket.
struct acceptor {
    struct listener *listener;
    struct worker *worker;
    struct watch watch;
    struct timer pause;
    struct refusal refusals[REFUSALS_AWAITED];
};

struct listener {
    struct server *server;
    struct address address;
    int fd;
    connection_adopter *adopt;
    connection_refuser *refuse;
    _Atomic size_t assigned;
    struct acceptor acceptors[];
};

struct handoff {
    struct task task;
    connection_adopter *adopt;
    struct worker *worker;
    int fd;
    struct address peer;
};

static void adopt_on_worker(struct task *task) {
    struct handoff *handoff = CONTAINER_OF(task, struct handoff, task);
    handoff->worker->server->connections->open--;
    if (handoff->worker->stopping)
        close(handoff->fd);
    else
        handoff->adopt(handoff->worker, handoff->fd, &handoff->peer);
    memory_free(handoff);
}

static void send_refusal(const struct listener *listener, int fd) {
    struct connections *connections = listener->server->connections;
    struct arena arena = {0};
    struct slice why = arena_printf(&arena,
                                    "The server has its most connections, %zu. Reuse or close "
                                    "some, or raise --max-connections and ulimit -n.",
                                    connections->limit);
    if (!connections->refused++)
        notice_warning("%s", why.data);
    // The request is read in any case, because closing with input unread would reset the
    // connection.
    char *input = arena_alloc(&arena, LARGEST_UNREAD);
    ssize_t got = recv(fd, input, LARGEST_UNREAD, 0);
    struct slice request = {input, (size_t)MAX(got, 0)};
    struct slice refusal = listener->refuse(listener->server, why, request, &arena);
    send(fd, refusal.data, refusal.len, MSG_NOSIGNAL);
    close(fd);
    arena_free(&arena);
}

static void end_refusal(struct refusal *refusal) {
    loop_watch(refusal->acceptor->worker->loop, &refusal->watch, 0);
    loop_stop_timer(refusal->acceptor->worker->loop, &refusal->timeout);
    send_refusal(refusal->acceptor->listener, refusal->watch.fd);
    refusal->acceptor = NULL;
}

static void request_arrived(struct watch *watch, uint32_t events) {
    end_refusal(CONTAINER_OF(watch, struct refusal, watch));
}

static void refusal_timed_out(struct timer *timer) {
    end_refusal(CONTAINER_OF(timer, struct refusal, timeout));
}

static void refuse_connection(struct acceptor *acceptor, int fd) {
    for (size_t i = 0; i < REFUSALS_AWAITED; i++) {
        struct refusal *refusal = &acceptor->refusals[i];
        if (refusal->acceptor)
            continue;
        *refusal = (struct refusal){acceptor, {fd, request_arrived}, {refusal_timed_out}};
        loop_watch(acceptor->worker->loop, &refusal->watch, EPOLLIN);
        loop_start_timer(acceptor->worker->loop, &refusal->timeout, REFUSAL_WAIT_MS);
        return;
    }
    send_refusal(acceptor->listener, fd);
}

static void assign_to_worker(struct acceptor *acceptor, int fd, const struct address *peer) {
    struct listener *listener = acceptor->listener;
    const struct server *server = listener->server;
    // Count the connection now, so that those not yet taken over by a worker cannot pass the limit.
    if (server->connections->open++ >= server->connections->limit) {
        server->connections->open--;
        refuse_connection(acceptor, fd);
        return;
    }
    struct worker *worker = &server->workers[listener->assigned++ % server->worker_count];
    struct handoff *handoff = memory_alloc(sizeof *handoff);
    *handoff = (struct handoff){{adopt_on_worker}, listener->adopt, worker, fd, *peer};
    loop_post(worker->loop, &handoff->task);
}

static void accept_some(struct watch *watch, uint32_t events) {
    struct acceptor *acceptor = CONTAINER_OF(watch, struct acceptor, watch);
    for (int i = 0; i < ACCEPTS_PER_EVENT; i++) {
        struct address peer = {.len = sizeof peer.socket};
        int fd = accept4(watch->fd, (struct sockaddr *)&peer.socket, &peer.len,
                         SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            assign_to_worker(acceptor, fd, &peer);
            continue;
        }
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            // The connection stays in the kernel's accept queue, so watching on would spin.
            loop_watch(acceptor->worker->loop, watch, 0);
            loop_start_timer(acceptor->worker->loop, &acceptor->pause, PAUSE_MS);
        }
        return;
    }
}

static void resume_accepting(struct timer *pause) {
    struct acceptor *acceptor = CONTAINER_OF(pause, struct acceptor, pause);
    loop_watch(acceptor->worker->loop, &acceptor->watch, ACCEPT_EVENTS);
}

struct listener *listener_open(struct server *server, struct address *address,
                               connection_adopter *adopt, connection_refuser *refuse,
                               struct failure *failure) {
    int fd = address_listen(address, failure);
    if (fd < 0)
        return NULL;

    struct listener *listener =
        memory_alloc(sizeof *listener + server->worker_count * sizeof(struct acceptor));
    *listener = (struct listener){
        .server = server, .address = *address, .fd = fd, .adopt = adopt, .refuse = refuse};
    for (size_t i = 0; i < server->worker_count; i++) {
        listener->acceptors[i] =
            (struct acceptor){listener, &server->workers[i], {fd, accept_some}, {resume_accepting}};
        resume_accepting(&listener->acceptors[i].pause);
    }
    return listener;
}

void listener_close(struct listener *listener) {
    if (!listener)
        return;
    for (size_t i = 0; i < listener->server->worker_count; i++)
        for (size_t j = 0; j < REFUSALS_AWAITED; j++)
            if (listener->acceptors[i].refusals[j].acceptor)
                close(listener->acceptors[i].refusals[j].watch.fd);
    address_stop_listening(&listener->address, listener->fd);
    memory_free(listener);
}
