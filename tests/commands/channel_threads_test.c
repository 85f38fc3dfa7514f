#include <sched.h>

#include "base/thread.h"
#include "tests/support/durable.h"

struct listener {
    struct subscriber subscriber;
    _Atomic int wakes;
};

static void count_wake(struct subscriber *subscriber) {
    CONTAINER_OF(subscriber, struct listener, subscriber)->wakes++;
}

static struct subscriber *listen_to(struct session *session, struct listener *listener,
                                    enum topic_kind kind, const char *topic) {
    *listener = (struct listener){{count_wake}};
    subscriber_start(&listener->subscriber, engine_hub(session->engine));
    subscriber_add(&listener->subscriber, kind, slice_of(topic));
    return &listener->subscriber;
}

// Empties the queue. Each message is "name=payload " or "name:change ".
static void assert_heard(struct subscriber *subscriber, const char *expected) {
    struct buffer heard = {0};
    for (const struct message *message; (message = subscriber_peek(subscriber));
         subscriber_pop(subscriber)) {
        struct slice what =
            message->change ? slice_of(message->change) : blob_slice(message->payload);
        buffer_printf(&heard, "%.*s%c%.*s ", SLICE_ARGS(message->name), message->change ? ':' : '=',
                      SLICE_ARGS(what));
    }
    assert_slice_is(buffer_slice(&heard), expected);
    buffer_free(&heard);
}

static void a_message_reaches_names_and_globs(void **state) {
    struct session *session = *state;
    struct listener one, other;
    struct subscriber *named = listen_to(session, &one, TOPIC_CHANNEL, "news");
    struct subscriber *globbed = listen_to(session, &other, TOPIC_CHANNELS, "n*");
    subscriber_add(named, TOPIC_CHANNEL, SLICE("news"));
    subscriber_add(named, TOPIC_CHANNEL, SLICE("art"));
    assert_int_equal(subscriber_count(named), 2);
    assert_reply(session, "PUBLISH news 1", "2");
    assert_reply(session, "PUBLISH notes 2", "1");
    assert_reply(session, "PUBLISH other 3", "0");
    assert_reply(session, "PUBSUB CHANNELS", "[\"art\", \"news\"]");
    assert_reply(session, "PUBSUB CHANNELS n*", "[\"news\"]");
    assert_reply(session, "PUBSUB NUMSUB news notes", "[\"news\", 1, \"notes\", 0]");
    assert_reply(session, "PUBSUB NUMPAT", "1");
    assert_int_equal(reply_peek(session_ask(session, "PUBSUB HELP")).count, 4);
    assert_int_equal(other.wakes, 1);
    assert_slice_is(subscriber_peek(globbed)->topic, "n*");
    assert_heard(named, "news=1 ");
    assert_heard(globbed, "news=1 notes=2 ");

    subscriber_remove(named, TOPIC_CHANNEL, SLICE("news"));
    assert_slice_is(subscriber_any_topic(named, TOPIC_CHANNEL), "art");
    subscriber_stop(globbed);
    assert_reply(session, "PUBLISH news 4", "0");
    subscriber_stop(named);
}

static void a_watcher_hears_each_kind_of_change(void **state) {
    struct session *session = *state;
    struct listener listener;
    assert_false(hub_is_watched(engine_hub(session->engine)));
    struct subscriber *watcher = listen_to(session, &listener, TOPIC_KEYS, "k*");
    const char *lines[] = {"SET k 1", "GET k", "INCR k", "SET other 1", "SET k 1 NX"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        session_ask(session, "%s", lines[i]);
    assert_heard(watcher, "k:created k:updated ");
    session_ask(session, "DEL k");
    session_ask(session, "DEL k");
    session_ask(session, "SET k 1 PX 5");
    session->clock.now += 6;
    session_ask(session, "DEL k");
    session_ask(session, "FLUSHALL");
    assert_heard(watcher, "k:deleted k:created k:expired :flushed ");
    subscriber_stop(watcher);
    assert_false(hub_is_watched(engine_hub(session->engine)));
}

static void a_message_carries_the_position_of_its_transaction(void **state) {
    struct session *session = *state;
    struct listener listener;
    struct subscriber *subscriber = listen_to(session, &listener, TOPIC_CHANNEL, "c");
    subscriber_add(subscriber, TOPIC_KEYS, SLICE("*"));
    struct unit *unit = &session->unit;
    unit_reset(unit);
    UNIT_ADD(unit, "PUBLISH", SLICE("c"), SLICE("before the write"));
    UNIT_ADD(unit, "SET", SLICE("k"), SLICE("v"));
    assert_true(engine_run(session->worker, unit, NULL));
    assert_true(unit->position > 0);
    for (int i = 0; i < 2; i++, subscriber_pop(subscriber))
        assert_int_equal(subscriber_peek(subscriber)->position, unit->position);
    subscriber_stop(subscriber);
}

static void a_token_reaches_only_the_names_that_it_covers(void **state) {
    struct session *session = *state;
    struct access scoped = {ROLE_WRITE, true, SLICE_LIST(SLICE("mine:*"))};
    struct listener listener;
    struct subscriber *subscriber = listen_to(session, &listener, TOPIC_CHANNELS, "*");
    subscriber->access = &scoped;
    subscriber_add(subscriber, TOPIC_KEYS, SLICE("*"));
    subscriber_add(subscriber, TOPIC_CHANNEL, SLICE("theirs"));
    assert_reply(session, "PUBLISH theirs 1", "0");
    assert_reply(session, "MSET theirs 1 mine:k 1", "+OK");
    session->unit.access = &scoped;
    assert_reply(session, "PUBLISH mine:c 2", "1");
    assert_reply(session, "PUBLISH theirs 3", "-" ERROR_CHANNEL_DENIED);
    assert_reply(session, "PUBSUB NUMSUB theirs", "-" ERROR_CHANNEL_DENIED);
    assert_reply(session, "PUBSUB CHANNELS", "[]");
    session->unit.access = NULL;
    assert_heard(subscriber, "mine:k:created mine:c=2 ");
    subscriber_stop(subscriber);
}

static void one_that_takes_nothing_falls_behind_alone(void **state) {
    struct session *session = *state;
    static struct quota quota = {.limit = GIB};
    hub_set_quota(engine_hub(session->engine), &quota);
    struct listener one, other;
    struct subscriber *slow = listen_to(session, &one, TOPIC_CHANNEL, "c");
    struct subscriber *quick = listen_to(session, &other, TOPIC_CHANNEL, "c");
    struct message message = {SLICE("c"), blob_alloc(MIB)};
    for (size_t sent = 0; sent < 2 * SUBSCRIBER_MAX_BACKLOG; sent += MIB) {
        assert_int_equal(subscriber_fell_behind(slow), sent > SUBSCRIBER_MAX_BACKLOG);
        hub_send(engine_hub(session->engine), &message);
        assert_non_null(subscriber_peek(quick));
        subscriber_pop(quick);
    }
    assert_int_equal(one.wakes, 2);
    assert_int_equal(quota_used(&quota) / SUBSCRIBER_MAX_BACKLOG, 1);
    subscriber_stop(slow);
    subscriber_stop(quick);
    assert_int_equal(quota_used(&quota), 0);
    blob_release(message.payload);
}

#define PUBLISHERS 3
#define MESSAGES 5000

struct publisher {
    struct hub *hub;
    char name;
};

static void *publish_numbers(void *argument) {
    struct publisher *publisher = argument;
    for (int i = 0; i < MESSAGES; i++) {
        struct blob *number = blob_new((struct slice){(const char *)&i, sizeof i});
        hub_send(publisher->hub, &(struct message){{&publisher->name, 1}, number});
        blob_release(number);
    }
    return NULL;
}

static void messages_from_several_threads_arrive_once_and_in_order(void **state) {
    struct session *session = *state;
    struct listener steady, fickle;
    struct subscriber *subscriber = listen_to(session, &steady, TOPIC_CHANNELS, "*");
    struct publisher publishers[PUBLISHERS];
    pthread_t threads[PUBLISHERS];
    for (size_t i = 0; i < PUBLISHERS; i++) {
        publishers[i] = (struct publisher){engine_hub(session->engine), (char)i};
        threads[i] = thread_start("publisher", publish_numbers, &publishers[i]);
    }
    int expected[PUBLISHERS] = {0};
    for (int heard = 0; heard < PUBLISHERS * MESSAGES;) {
        subscriber_stop(listen_to(session, &fickle, TOPIC_CHANNELS, "*"));
        if (!atomic_exchange(&steady.wakes, 0)) {
            sched_yield();
            continue;
        }
        for (const struct message *message; (message = subscriber_peek(subscriber)); heard++) {
            int *next = &expected[(size_t)message->name.data[0]];
            assert_memory_equal(message->payload->data, next, sizeof *next);
            ++*next;
            subscriber_pop(subscriber);
        }
    }
    for (size_t i = 0; i < PUBLISHERS; i++)
        pthread_join(threads[i], NULL);
    assert_null(subscriber_peek(subscriber));
    subscriber_stop(subscriber);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_message_reaches_names_and_globs),
        SESSION_TEST(a_watcher_hears_each_kind_of_change),
        SESSION_TEST(a_message_carries_the_position_of_its_transaction),
        SESSION_TEST(a_token_reaches_only_the_names_that_it_covers),
        SESSION_TEST(one_that_takes_nothing_falls_behind_alone),
        SESSION_TEST(messages_from_several_threads_arrive_once_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
