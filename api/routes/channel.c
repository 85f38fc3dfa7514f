// Channels and changes to keys: publishing, and subscriptions as events in our form or Upstash's.
#include "api/http/events.h"
#include "api/routes/common.h"
#include "api/state/worker.h"
#include "base/glob.h"

static const struct param param_match = {"match", PARAM_TEXT};

struct listening {
    struct events events;
    struct subscriber subscriber;
    struct task woken;
    enum topic_kind kind;
    struct slice topic;
    bool as_upstash, greeted;
};

static struct listening *listening_of(struct events *events) {
    return CONTAINER_OF(events, struct listening, events);
}

static void wake(struct subscriber *subscriber) {
    struct listening *listening = CONTAINER_OF(subscriber, struct listening, subscriber);
    loop_post(listening->events.request->worker->loop, &listening->woken);
}

static void woken(struct task *task) {
    struct listening *listening = CONTAINER_OF(task, struct listening, woken);
    if (!subscriber_fell_behind(&listening->subscriber)) {
        events_advance(&listening->events);
        return;
    }
    request_fail(listening->events.request, PROBLEM_TOO_SLOW,
                 "This client fell more than %zu MiB behind, and has missed events. Reconnect, or "
                 "use a stream, which waits for its readers.",
                 SUBSCRIBER_MAX_BACKLOG / MIB);
    events_fail(&listening->events);
}

// The round has no steps. It only waits for the log to reach the oldest message.
static bool bind_messages(struct events *events) {
    struct listening *listening = listening_of(events);
    const struct message *oldest = subscriber_peek(&listening->subscriber);
    if (oldest)
        events->job->position = MAX(events->job->position, oldest->position);
    return oldest || !listening->greeted;
}

static void send_as_upstash(struct events *events, const struct message *message) {
    struct slice comma = SLICE(","), payload = blob_slice(message->payload);
    if (message->kind == TOPIC_CHANNEL)
        events_send_text(events, SLICE_LIST(SLICE("message,"), message->name, comma, payload));
    else
        events_send_text(events, SLICE_LIST(SLICE("pmessage,"), message->topic, comma,
                                            message->name, comma, payload));
}

static void write_change(struct json_writer *json, const struct message *message) {
    if (message->name.data) {
        JSON_WRITE_NAME(json, "key");
        json_write_bytes(json, message->name);
        JSON_WRITE_NAME(json, "type");
        if (message->type)
            json_write_text(json, slice_of(value_type_name(message->type)));
        else // an upstream does not always tell
            json_write_null(json);
    } else {
        json_write_raw(json, SLICE("\"key\":null,\"type\":null"));
    }
    JSON_WRITE_NAME(json, "change");
    json_write_text(json, slice_of(message->change));
}

static void send_as_json(struct events *events, const struct message *message) {
    struct json_writer *json = events_begin(events, NULL, SLICE(""));
    if (message->change) {
        write_change(json, message);
    } else {
        JSON_WRITE_NAME(json, "channel");
        json_write_bytes(json, message->name);
        JSON_WRITE_NAME(json, "value");
        json_write_bytes(json, blob_slice(message->payload));
    }
    events_finish(events);
}

static void shape_messages(struct events *events, struct reply_reader *reply) {
    struct listening *listening = listening_of(events);
    if (!listening->greeted && listening->as_upstash)
        events_send_text(events, SLICE_LIST(listening->kind == TOPIC_CHANNEL ? SLICE("subscribe,")
                                                                             : SLICE("psubscribe,"),
                                            listening->topic, SLICE(",1")));
    listening->greeted = true;
    for (const struct message *message;
         !events_are_backed_up(events) && (message = subscriber_peek(&listening->subscriber)) &&
         backend_has_committed(events->request->worker->backend, message->position);
         subscriber_pop(&listening->subscriber))
        (listening->as_upstash ? send_as_upstash : send_as_json)(events, message);
}

static void release(struct events *events) {
    struct listening *listening = listening_of(events);
    subscriber_stop(&listening->subscriber);
    loop_cancel(events->request->worker->loop, &listening->woken);
}

static void check_channel(struct request *request, struct slice name) {
    if (!access_may_see(request->unit->access, name))
        problem_from_error(request, ERROR_FORBIDDEN, SLICE(ERROR_CHANNEL_DENIED));
}

static void listen_to(struct exchange *exchange, enum topic_kind kind, struct slice topic,
                      bool as_upstash) {
    static const struct event_source source = {bind_messages, shape_messages, release};
    struct request *request = &exchange->request;
    struct listening *listening = arena_alloc(request->arena, sizeof *listening);
    *listening = (struct listening){.subscriber = {wake, request->unit->access},
                                    .woken = {woken},
                                    .kind = kind,
                                    .topic = topic.data ? topic : SLICE("*"),
                                    .as_upstash = as_upstash};
    const struct upstream *upstream = database_upstream(request->worker->server->database);
    if (kind == TOPIC_KEYS && upstream && !upstream_status(upstream).notifies)
        request_fail(request, PROBLEM_NOT_IMPLEMENTED,
                     "Watching keys needs the upstream's keyspace notifications. Set "
                     "notify-keyspace-events to KAn on every node, and let its user PSUBSCRIBE.");
    if (kind == TOPIC_CHANNEL)
        check_channel(request, topic);
    if (kind != TOPIC_CHANNEL && !glob_is_bounded(topic))
        problem_from_error(request, ERROR_TOO_LARGE, SLICE(ERROR_GLOB_TOO_LARGE));
    if (!events_accept(&listening->events, exchange))
        return;
    subscriber_start(&listening->subscriber, server_hub(request->worker->server));
    subscriber_add(&listening->subscriber, kind, listening->topic);
    events_start(&listening->events, &source);
}

static void serve_channel(struct exchange *exchange) {
    listen_to(exchange, TOPIC_CHANNEL, exchange->request.key, false);
}

static void serve_channels(struct exchange *exchange) {
    listen_to(exchange, TOPIC_CHANNELS, request_text(&exchange->request, &param_match), false);
}

static void serve_watch(struct exchange *exchange) {
    listen_to(exchange, TOPIC_KEYS, request_text(&exchange->request, &param_match), false);
}

static void serve_subscribe(struct exchange *exchange) {
    listen_to(exchange, TOPIC_CHANNEL, exchange->request.key, true);
}

static void serve_psubscribe(struct exchange *exchange) {
    listen_to(exchange, TOPIC_CHANNELS, exchange->request.key, true);
}

// PUBLISH checks too, but by then an atomic batch would have run its earlier items.
static void bind_publish(struct request *request) {
    check_channel(request, request->key);
    REQUEST_STEP(request, "PUBLISH", request->key, request_text(request, &param_value));
}

static void shape_publish(struct request *request, struct reply_reader *reply) {
    write_integer(&request->json, "receivers", reply_read_integer(reply));
}

// Serves events whatever the Accept header says. Setting serve_events lets the route take a ticket.
#define ALWAYS_EVENTS(function) .serve = (function), .serve_events = (function)
#define UPSTASH (ROUTE_NO_BATCH | ROUTE_OWN_BODY | ROUTE_OWN_QUERY)

static const struct route channel_routes[] = {
    {POST, "/channel/{name}", TYPE_NONE, ROUTE_RAW_BODY, bind_publish, shape_publish,
     .needs = PARAMS(&param_value)},
    {GET, "/channel/{name}", TYPE_NONE, ROUTE_NO_BATCH, ALWAYS_EVENTS(serve_channel)},
    {GET, "/channels", TYPE_NONE, ROUTE_NO_BATCH, .takes = PARAMS(&param_match),
     ALWAYS_EVENTS(serve_channels)},
    {GET, "/watch", TYPE_NONE, ROUTE_NO_BATCH, .takes = PARAMS(&param_match),
     ALWAYS_EVENTS(serve_watch)},
    {POST, "/redis/subscribe/{channel}", TYPE_NONE, UPSTASH, .serve = serve_subscribe},
    {POST, "/redis/psubscribe/{pattern}", TYPE_NONE, UPSTASH, .serve = serve_psubscribe},
};

REGISTER_ROUTES(channel_routes);
