#include "api/batch/plain.h"

#include "api/batch/item.h"
#include "api/batch/sequence.h"
#include "api/state/worker.h"

struct plain {
    struct sequence sequence;
    const json_t *items;
};

static void begin(struct sequence *sequence) {
    struct json_writer *json = &sequence->exchange->request.json;
    JSON_WRITE_NAME(json, "responses");
    json_write_array_start(json);
}

static enum source_state next(struct sequence *sequence, struct request *item) {
    const struct request *batch = &sequence->exchange->request;
    const json_t *items = CONTAINER_OF(sequence, struct plain, sequence)->items;
    const json_t *json = json_array_get(items, sequence->count);
    if (!json)
        return SOURCE_ENDED;
    items_prefetch(batch, items, sequence->count);
    if (batch->json.out->len > batch->worker->server->config.engine.max_reply)
        request_fail(item, PROBLEM_TOO_LARGE,
                     "The batch's reply has reached --max-reply, so this request was not run.");
    else if (!exchange_hold(sequence->exchange))
        request_fail(item, PROBLEM_UNAVAILABLE,
                     "Clients hold all of --max-buffered, so this request was not run.");
    else
        item_read(item, batch, json, NULL);
    return SOURCE_READY;
}

static bool report(struct sequence *sequence, struct request *item) {
    return item_respond(item, &sequence->exchange->request.json);
}

static void end(struct sequence *sequence) {
    struct json_writer *json = &sequence->exchange->request.json;
    json_write_array_end(json);
    json_add_integer(json, "failed", (int64_t)sequence->failed);
}

void plain_serve(struct exchange *exchange, const json_t *items) {
    static const struct source source = {begin, next, report, end};
    struct plain *plain = ARENA_NEW(&exchange->arena, struct plain);
    plain->sequence.source = &source;
    plain->sequence.exchange = exchange;
    plain->items = items;
    sequence_start(&plain->sequence);
}
