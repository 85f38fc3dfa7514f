// Subscriptions. PUBLISH and PUBSUB are ordinary commands.
#include "api/redis/connection_command.h"
#include "base/glob.h"

#define MAX_SUBSCRIPTIONS 100000
#define LONGEST_TOPIC (4 * KIB)
// A payload this long is sent from the message, which its subscribers share, and is not copied.
#define MIN_SHARED_PAYLOAD (16 * KIB)

static void wake(struct subscriber *subscriber) {
    struct resp_connection *connection =
        CONTAINER_OF(subscriber, struct resp_connection, subscriber);
    loop_post(connection->worker->loop, &connection->resume);
}

void resp_unsubscribe_all(struct resp_connection *connection) {
    if (connection->subscribed)
        subscriber_stop(&connection->subscriber);
    connection->subscribed = false;
}

static void write_message(struct resp_connection *connection, const struct message *message) {
    struct buffer *out = &connection->output;
    bool matched = message->kind == TOPIC_CHANNELS;
    resp_write_push(out, matched ? 4 : 3, connection->version);
    resp_write_bytes(out, matched            ? SLICE("pmessage")
                          : message->sharded ? SLICE("smessage")
                                             : SLICE("message"));
    if (matched)
        resp_write_bytes(out, message->topic);
    resp_write_bytes(out, message->name);
    struct slice payload = blob_slice(message->payload);
    if (payload.len < MIN_SHARED_PAYLOAD || connection->zero_copy.len) {
        resp_write_bytes(out, payload);
    } else {
        connection->sending = message_retain(message);
        connection->zero_copy = payload;
        connection->zero_copy_at = resp_write_around_bytes(out, payload.len);
    }
    resp_hold_until_commit(connection, message->position);
}

bool resp_deliver(struct resp_connection *connection, bool all) {
    struct subscriber *subscriber = &connection->subscriber;
    for (const struct message *message; (message = subscriber_peek(subscriber));) {
        if (!all && resp_is_backed_up(connection))
            return true;
        write_message(connection, message);
        subscriber_pop(subscriber);
    }
    if (subscriber_fell_behind(subscriber) && !connection->closing)
        resp_hang_up(connection, "this subscriber has fallen too far behind");
    return false;
}

// Shard channels are counted apart from channels and patterns.
static size_t count_subscriptions(const struct resp_connection *connection, enum topic_kind kind) {
    if (!connection->subscribed)
        return 0;
    size_t sharded = connection->subscriber.subscriptions[TOPIC_SHARD_CHANNEL].size;
    return kind == TOPIC_SHARD_CHANNEL ? sharded
                                       : subscriber_count(&connection->subscriber) - sharded;
}

// Sends the command's name, the topic, and the number of subscriptions that the connection now has.
static void confirm(struct connection_call *call, enum topic_kind kind, struct slice topic) {
    struct resp_connection *connection = call->connection;
    struct buffer *out = &connection->output;
    resp_write_push(out, 3, connection->version);
    resp_write_bytes(out, slice_of(call->command->name));
    if (topic.data)
        resp_write_bytes(out, topic);
    else
        resp_write_null(out, connection->version);
    resp_write_integer(out, (int64_t)count_subscriptions(connection, kind));
}

// A pattern needs no permission: it brings only the channels that the token may see.
static const char *subscription_error(const struct connection_call *call, enum topic_kind kind) {
    const struct resp_connection *connection = call->connection;
    size_t held = connection->subscribed ? subscriber_count(&connection->subscriber) : 0;
    if (kind == TOPIC_SHARD_CHANNEL && !database_is_embedded(connection->worker->server->database))
        return "ERR SSUBSCRIBE needs the embedded engine; use SUBSCRIBE";
    if (held + call->argc - 1 > MAX_SUBSCRIPTIONS)
        return "ERR a connection may have at most 100,000 subscriptions";
    for (size_t i = 1; i < call->argc; i++) {
        if (call->argv[i].len > LONGEST_TOPIC)
            return "ERR a channel or pattern may be at most 4 KB long";
        if (kind == TOPIC_CHANNELS && !glob_is_bounded(call->argv[i]))
            return ERROR_GLOB_TOO_LARGE;
        if (kind != TOPIC_CHANNELS && !access_may_see(resp_access(connection), call->argv[i]) &&
            !notifications_use_channel(call->argv[i]))
            return "NOPERM this token's key patterns do not cover one of the channels";
    }
    return NULL;
}

static void run_subscribe(struct connection_call *call) {
    enum topic_kind kind = call->command->variant;
    struct resp_connection *connection = call->connection;
    const char *refusal = subscription_error(call, kind);
    if (refusal) {
        reply_error(call->reply, "%s", refusal);
        return;
    }
    if (!connection->subscribed) {
        connection->subscriber = (struct subscriber){wake, resp_access(connection)};
        subscriber_start(&connection->subscriber, server_hub(connection->worker->server));
        connection->subscribed = true;
    }
    size_t len = slices_len(call->argv + 1, call->argc - 1);
    if (!subscriber_has_room(&connection->subscriber, call->argc - 1, len)) {
        reply_error_as(
            call->reply, ERROR_UNAVAILABLE,
            "UNAVAILABLE clients hold too much of --max-buffered for more subscriptions");
        if (!subscriber_count(&connection->subscriber))
            resp_unsubscribe_all(connection);
        return;
    }
    for (size_t i = 1; i < call->argc; i++) {
        subscriber_add(&connection->subscriber, kind, call->argv[i]);
        confirm(call, kind, call->argv[i]);
    }
}

static void unsubscribe_one(struct connection_call *call, enum topic_kind kind,
                            struct slice topic) {
    struct resp_connection *connection = call->connection;
    if (connection->subscribed && topic.data) {
        subscriber_remove(&connection->subscriber, kind, topic);
        // Send the topic's queued messages now, since none may follow the confirmation.
        resp_deliver(connection, true);
        if (!subscriber_count(&connection->subscriber))
            resp_unsubscribe_all(connection);
    }
    confirm(call, kind, topic);
}

static struct slice any_topic(struct connection_call *call, enum topic_kind kind) {
    struct slice topic = {0};
    if (call->connection->subscribed)
        topic = subscriber_any_topic(&call->connection->subscriber, kind);
    return topic.data ? arena_copy(call->arena, topic) : topic;
}

static void run_unsubscribe(struct connection_call *call) {
    enum topic_kind kind = call->command->variant;
    for (size_t i = 1; i < call->argc; i++)
        unsubscribe_one(call, kind, call->argv[i]);
    if (call->argc > 1)
        return;
    struct slice topic = any_topic(call, kind);
    do
        unsubscribe_one(call, kind, topic);
    while ((topic = any_topic(call, kind)).data);
}

static const struct connection_command subscription_commands[] = {
    {"ssubscribe", run_subscribe, -2, ALLOW_SUBSCRIBED, .variant = TOPIC_SHARD_CHANNEL},
    {"sunsubscribe", run_unsubscribe, -1, ALLOW_SUBSCRIBED, .variant = TOPIC_SHARD_CHANNEL},
    {"subscribe", run_subscribe, -2, ALLOW_SUBSCRIBED, .variant = TOPIC_CHANNEL},
    {"psubscribe", run_subscribe, -2, ALLOW_SUBSCRIBED, .variant = TOPIC_CHANNELS},
    {"unsubscribe", run_unsubscribe, -1, ALLOW_SUBSCRIBED, .variant = TOPIC_CHANNEL},
    {"punsubscribe", run_unsubscribe, -1, ALLOW_SUBSCRIBED, .variant = TOPIC_CHANNELS},
};
REGISTER_CONNECTION_COMMANDS(subscription_commands);
