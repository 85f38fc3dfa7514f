#include "api/backend/upstream/replica_wait.h"

#include "api/backend/upstream/hidden_key.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"

#define TIMEOUT_NS (3000 * NS_PER_MS)
// Each WAIT gives up after this many milliseconds, and is sent again for the quorum of that moment.
#define ATTEMPT_MS "100"

// `why` is NULL for success.
static void finish_writes(struct replica_wait *wait, const char *why) {
    struct failure error;
    if (why)
        failure_set(&error,
                    "UNAVAILABLE The upstream did not confirm that its replicas have this write "
                    "(%s). It may or may not have been applied.",
                    why);
    for (struct unconfirmed_write *write; (write = TAILQ_FIRST(&wait->writes));) {
        TAILQ_REMOVE(&wait->writes, write, siblings);
        if (why)
            wait->topology->unconfirmed_writes++;
        write->done(write, why ? error.message : NULL);
    }
    wait->is_running = false;
}

// NULL if the quorum has been reached.
static const char *shortfall(const struct replica_wait *wait, struct write_quorum quorum) {
    if (wait->lacks_marker)
        return "it accepted no write to a key of structd's own";
    if (wait->reached.replicas < quorum.replicas)
        return "too few answered in time";
    if (wait->reached.primary_logs < quorum.primary_logs ||
        wait->reached.replica_logs < quorum.replica_logs)
        return "an append-only file was not synced in time";
    return NULL;
}

static void on_marked(struct link *link, const struct resp_value *reply, void *context) {
    struct replica_wait *wait = context;
    if (!reply || reply->type != REPLY_ERROR)
        return;
    if (link_error_is(reply, "OOM ") || link_is_redirection(reply))
        wait->lacks_marker = true;
    else
        failure_set(&wait->refusal, "%.*s", SLICE_ARGS(link_text(reply)));
}

// From Redis 7.2 on, WAIT covers only this connection's last change. But a write that changed
// nothing, such as the retry of an unconfirmed SADD or of an Idempotency-Key, vouches for what is
// there already. A change of our own, the marker, makes WAIT cover all that the primary has.
static void send_marker(struct replica_wait *wait) {
    bool is_retry = wait->lacks_marker, is_cluster = wait->topology->mode == MODE_CLUSTER;
    wait->lacks_marker = false;
    if (is_retry && is_cluster) {
        struct slot_map *map = topology_copy(wait->topology, &(uint64_t){0});
        wait->slot = slot_map_next_slot(map, &wait->link->endpoint, wait->slot);
        memory_free(map);
    }
    if (is_cluster && wait->slot < 0)
        return;
    if (is_retry)
        hidden_key_force_touch(wait->link, wait->slot, on_marked, wait);
    else
        hidden_key_touch(wait->link, wait->slot, on_marked, wait);
}

static link_callback on_reply;

static void send_attempt(struct replica_wait *wait, struct write_quorum quorum) {
    char digits[NUMBER_TEXT_MAX];
    wait->awaited = 1 + (size_t)quorum.primary_logs;
    LINK_ASK(wait->link, on_reply, wait, SLICE("WAIT"),
             number_format_integer(quorum.replicas, digits), SLICE(ATTEMPT_MS));
    if (quorum.primary_logs)
        LINK_ASK(wait->link, on_reply, wait, SLICE("WAITAOF"), SLICE("1"),
                 number_format_integer(quorum.replica_logs, digits), SLICE(ATTEMPT_MS));
}

static void on_reply(struct link *link, const struct resp_value *reply, void *context) {
    struct replica_wait *wait = context;
    if (!reply)
        return;
    if (reply->type == REPLY_ERROR) {
        failure_set(&wait->refusal, "%.*s", SLICE_ARGS(link_text(reply)));
    } else if (reply->elements == 2) {
        wait->reached.primary_logs = (int)reply->element[0]->integer;
        wait->reached.replica_logs = (int)reply->element[1]->integer;
    } else {
        wait->reached.replicas = (int)reply->integer;
    }
    if (--wait->awaited)
        return;
    struct write_quorum quorum = wait->quorum(wait);
    bool is_refused = *wait->refusal.message;
    const char *why = is_refused ? wait->refusal.message : shortfall(wait, quorum);
    if (why && wait->reached.replicas < quorum.replicas)
        topology_request_refresh(wait->topology);
    if (why && !is_refused && !TAILQ_EMPTY(&wait->writes) &&
        clock_monotonic_ns() < wait->deadline_ns) {
        if (wait->lacks_marker)
            send_marker(wait);
        send_attempt(wait, quorum);
        return;
    }
    finish_writes(wait, why);
    wait->ended(wait);
}

static void start(struct task *task) {
    struct replica_wait *wait = CONTAINER_OF(task, struct replica_wait, start);
    wait->is_scheduled = false;
    wait->is_running = true;
    wait->deadline_ns = clock_monotonic_ns() + TIMEOUT_NS;
    wait->reached = (struct write_quorum){0};
    *wait->refusal.message = '\0';
    wait->lacks_marker = false;
    send_marker(wait);
    send_attempt(wait, wait->quorum(wait));
}

bool replica_wait_schedule(struct replica_wait *wait, int slot) {
    if (slot >= 0)
        wait->slot = slot;
    if (wait->is_scheduled)
        return true;
    if (!wait->quorum(wait).replicas)
        return false;
    wait->is_scheduled = !wait->is_running;
    if (wait->is_scheduled)
        loop_post(wait->link->loop, &wait->start);
    return true;
}

// Nothing is sent behind a WAIT, so a reply that arrives while one runs is of a write before it.
bool replica_wait_add(struct replica_wait *wait, struct unconfirmed_write *write, int slot) {
    if (!replica_wait_schedule(wait, slot))
        return false;
    TAILQ_INSERT_TAIL(&wait->writes, write, siblings);
    return true;
}

void replica_wait_abort(struct replica_wait *wait, const char *why) {
    loop_cancel(wait->link->loop, &wait->start);
    wait->is_scheduled = false;
    finish_writes(wait, why);
}

void replica_wait_init(struct replica_wait *wait) {
    wait->slot = -1;
    wait->start.run = start;
    TAILQ_INIT(&wait->writes);
}
