// Channels and changes to keys: publishing, and subscriptions as events in our form or Upstash's.
#include "api/events/subscription.h"
#include "api/routes/common.h"
#include "base/glob.h"
#include "base/memory.h"

// Rendering, which is done once for all the subscribers of a message.

enum form { FORM_JSON, FORM_BASE64, FORM_UPSTASH };

// Upstash's SDK reads "message,CHANNEL,PAYLOAD" from one line, and parses the payload as JSON if it
// can. A comma or a line break in the wrong place would let a publisher forge another message.

static void append_name(struct buffer *out, struct slice name) {
    for (size_t i = 0; i < name.len; i++) {
        if (name.data[i] == ',' || name.data[i] == '\r' || name.data[i] == '\n')
            buffer_printf(out, "%%%02X", name.data[i]);
        else
            buffer_append_byte(out, name.data[i]);
    }
}

static bool is_json(struct slice text) {
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    json_t *tree = json_read(text, (struct json_limits){.values = 50000, .depth = 256},
                             &(struct json_fault){0});
    bool valid = tree;
    json_decref(tree);
    memory_set_use(use);
    return valid;
}

static void append_payload(struct buffer *out, struct slice text) {
    if (!slice_has(text, '\n') && !slice_has(text, '\r')) {
        buffer_append(out, text);
    } else if (is_json(text)) { // then its line breaks are white space
        for (size_t i = 0; i < text.len; i++)
            buffer_append_byte(out,
                               text.data[i] == '\r' || text.data[i] == '\n' ? ' ' : text.data[i]);
    } else {
        json_write_text(&(struct json_writer){out}, text);
    }
}

static void write_change(struct json_writer *json, const struct message *message) {
    if (message->name.data) {
        json_add_bytes(json, "key", message->name);
        JSON_WRITE_NAME(json, "type");
        if (message->type)
            json_write_text(json, slice_of(value_type_name(message->type)));
        else // an upstream does not always tell
            json_write_null(json);
    } else {
        json_write_raw(json, SLICE("\"key\":null,\"type\":null"));
    }
    json_add_text(json, "change", slice_of(message->change));
}

static void render(const struct message *message, size_t form, struct buffer *out) {
    if (form == FORM_UPSTASH) {
        append_name(out, message->name);
        buffer_append_byte(out, ',');
        append_payload(out, blob_slice(message->payload));
        return;
    }
    struct json_writer json = {out, .base64 = form == FORM_BASE64};
    json_write_object_start(&json);
    if (message->change) {
        write_change(&json, message);
    } else {
        json_add_bytes(&json, "channel", message->name);
        json_add_bytes(&json, "value", blob_slice(message->payload));
    }
    json_write_object_end(&json);
}

// Subscribing.

struct listening {
    struct subscription subscription;
    struct subscriber subscriber;
    bool is_subscribed, is_greeted;
    enum form form;
    enum topic_kind kind;
    size_t topic_len;
    char topic[];
};

static struct listening *listening_of(struct subscription *subscription) {
    return CONTAINER_OF(subscription, struct listening, subscription);
}

static struct slice topic_of(const struct listening *listening) {
    return (struct slice){listening->topic, listening->topic_len};
}

static void wake(struct subscriber *subscriber) {
    struct listening *listening = CONTAINER_OF(subscriber, struct listening, subscriber);
    loop_post(listening->subscription.worker->loop, &listening->subscription.woken);
}

static void join_hub(struct listening *listening, const struct access *access) {
    listening->subscriber =
        (struct subscriber){wake, access, .wants_gaps = listening->form != FORM_UPSTASH};
    subscriber_start(&listening->subscriber, server_hub(listening->subscription.worker->server));
    subscriber_add(&listening->subscriber, listening->kind, topic_of(listening));
    listening->is_subscribed = true;
}

static void leave_hub(struct subscription *subscription) {
    struct listening *listening = listening_of(subscription);
    if (listening->is_subscribed)
        subscriber_stop(&listening->subscriber);
    listening->is_subscribed = false;
}

// If the response goes on, the next `pull` subscribes again.
static void report_loss(struct subscription *subscription) {
    leave_hub(subscription);
    subscription_fail(subscription, PROBLEM_TOO_SLOW,
                      SLICE("This client has missed events: it fell 16 MiB behind, or clients hold "
                            "too much of --max-buffered. A stream waits for its readers."),
                      false);
}

static void check_backlog(struct subscription *subscription) {
    struct listening *listening = listening_of(subscription);
    if (listening->is_subscribed && subscriber_fell_behind(&listening->subscriber))
        report_loss(subscription);
}

// As in "message,CHANNEL,PAYLOAD" and "psubscribe,PATTERN,1". `text` is NULL for the greeting.
static void send_as_upstash(struct listening *listening, struct shared_bytes *text) {
    struct exchange *exchange = subscription_events(&listening->subscription)->exchange;
    struct buffer *out = &exchange->output;
    bool is_glob = listening->kind == TOPIC_CHANNELS;
    buffer_printf(out, "data: %s%s,", is_glob ? "p" : "", text ? "message" : "subscribe");
    if (is_glob || !text) {
        append_name(out, topic_of(listening));
        buffer_append(out, text ? SLICE(",") : SLICE(",1"));
    }
    if (text)
        exchange_send_shared(exchange, text, shared_bytes_slice(text));
    buffer_append(out, SLICE("\n\n"));
}

static void send_gap(struct subscription *subscription, enum message_gap gap) {
    json_add_text(subscription_begin_own_event(subscription, "gap", false), "upstream",
                  gap == GAP_BEGINS ? SLICE("lost") : SLICE("restored"));
    subscription_finish_own_event(subscription);
}

static bool pull(struct subscription *subscription) {
    struct listening *listening = listening_of(subscription);
    if (!listening->is_subscribed) {
        join_hub(listening, listening->subscriber.access);
        subscription_recover(subscription);
    }
    if (listening->form == FORM_UPSTASH && !listening->is_greeted)
        send_as_upstash(listening, NULL);
    listening->is_greeted = true;
    const struct message *message = subscriber_peek(&listening->subscriber);
    if (!message || !subscription_is_committed(subscription, message->position))
        return false;
    if (message->gap) {
        send_gap(subscription, message->gap);
        subscriber_pop(&listening->subscriber);
        return true;
    }
    struct shared_bytes *text = message_render(message, listening->form, render);
    if (!text) {
        report_loss(subscription);
        return true;
    }
    if (listening->form == FORM_UPSTASH)
        send_as_upstash(listening, text);
    else
        subscription_send(subscription, text, shared_bytes_slice(text), false);
    subscriber_pop(&listening->subscriber);
    return true;
}

static void check_channel(struct request *request, bool allowed) {
    if (!allowed)
        problem_from_error(request, ERROR_FORBIDDEN, SLICE(ERROR_CHANNEL_DENIED));
}

static struct subscription *listen_to(struct request *request, enum topic_kind kind,
                                      struct slice topic, bool as_upstash) {
    static const struct subscription_type type = {NULL, pull, check_backlog, leave_hub};
    if (!topic.data)
        topic = SLICE("*");
    const struct database *database = request->worker->server->database;
    if (kind == TOPIC_KEYS && !database_is_embedded(database) &&
        !database_upstream_status(database).notifies)
        request_fail(request, PROBLEM_NOT_IMPLEMENTED,
                     "Watching keys needs the upstream's keyspace notifications. Set "
                     "notify-keyspace-events to KAn on every node, and let its user PSUBSCRIBE.");
    if (kind == TOPIC_CHANNEL && !notifications_use_channel(topic))
        check_channel(request, access_may_see(request->unit->access, topic));
    if (kind != TOPIC_CHANNEL && !glob_is_bounded(topic))
        problem_from_error(request, ERROR_TOO_LARGE, SLICE(ERROR_GLOB_TOO_LARGE));
    if (request->problem)
        return NULL;
    struct listening *listening = subscription_new(request, &type, sizeof *listening + topic.len);
    listening->form = as_upstash ? FORM_UPSTASH : request->json.base64 ? FORM_BASE64 : FORM_JSON;
    listening->kind = kind;
    listening->topic_len = topic.len;
    slice_copy_to(listening->topic, topic);
    join_hub(listening, request->unit->access);
    return &listening->subscription;
}

static struct subscription *subscribe_channel(struct request *request) {
    return listen_to(request, TOPIC_CHANNEL, request->key, false);
}

static struct subscription *subscribe_channels(struct request *request) {
    return listen_to(request, TOPIC_CHANNELS, request_text(request, &param_match), false);
}

static struct subscription *subscribe_keys(struct request *request) {
    return listen_to(request, TOPIC_KEYS, request_text(request, &param_match), false);
}

static struct subscription *subscribe_upstash(struct request *request) {
    return listen_to(request, TOPIC_CHANNEL, request->key, true);
}

static struct subscription *psubscribe_upstash(struct request *request) {
    return listen_to(request, TOPIC_CHANNELS, request->key, true);
}

// PUBLISH checks too, but by then an atomic batch would have run its earlier items.
static void bind_publish(struct request *request) {
    check_channel(request, access_may_publish(request->unit->access, request->key));
    REQUEST_STEP(request, "PUBLISH", request->key, request_text(request, &param_value));
}

// Serves events whatever the Accept header says. Setting serve_events lets the route take a ticket.
#define ALWAYS_EVENTS(function)                                                                    \
    .serve = subscription_serve, .serve_events = subscription_serve, .subscribe = (function)
#define UPSTASH (ROUTE_NO_BATCH | ROUTE_OWN_BODY | ROUTE_OWN_QUERY)

static const struct route channel_routes[] = {
    {POST, "/channel/{name}", TYPE_NONE, ROUTE_RAW_BODY, bind_publish, shape_integer,
     .needs = PARAMS(&param_value), .answer = "receivers"},
    {GET, "/channel/{name}", TYPE_NONE, ROUTE_NO_BATCH, ALWAYS_EVENTS(subscribe_channel)},
    {GET, "/channels", TYPE_NONE, ROUTE_NO_BATCH, .takes = PARAMS(&param_match),
     ALWAYS_EVENTS(subscribe_channels)},
    {GET, "/watch", TYPE_NONE, ROUTE_NO_BATCH, .takes = PARAMS(&param_match),
     ALWAYS_EVENTS(subscribe_keys)},
    {POST, "/redis/subscribe/{channel}", TYPE_NONE, UPSTASH, .serve = subscription_serve,
     .subscribe = subscribe_upstash},
    {POST, "/redis/psubscribe/{pattern}", TYPE_NONE, UPSTASH, .serve = subscription_serve,
     .subscribe = psubscribe_upstash},
};

REGISTER_ROUTES(channel_routes);
