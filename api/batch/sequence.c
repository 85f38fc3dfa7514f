#include "api/batch/sequence.h"

#include "api/state/worker.h"

#define ITEMS_PER_TURN 256
// Waiting for the disk now and then keeps a long batch from piling up in the log's memory.
#define ITEMS_PER_COMMIT 32768

static void clear_item(struct sequence *sequence) {
    request_release(&sequence->item);
    arena_reset(&sequence->arena);
    buffer_reset(&sequence->body);
    sequence->item = (struct request){.worker = sequence->exchange->request.worker,
                                      .arena = &sequence->arena,
                                      .unit = &sequence->run.job.unit,
                                      .json = {.out = &sequence->body}};
}

// So a batch that a crash cut short goes on where it stopped.
static void inherit_idempotency(struct sequence *sequence) {
    struct request *item = &sequence->item;
    struct slice key = sequence->exchange->request.headers[HEADER_IDEMPOTENCY_KEY];
    if (!key.data || item->headers[HEADER_IDEMPOTENCY_KEY].data)
        return;
    item->headers[HEADER_IDEMPOTENCY_KEY] = key;
    item->idempotency_item = sequence->count + 1;
    item->load = sequence->load;
}

// These return false if the sequence is to be continued later, or is over.

static bool take_item(struct sequence *sequence) {
    clear_item(sequence);
    switch (sequence->source->next(sequence, &sequence->item)) {
    case SOURCE_STARVED:
        sequence->busy = false;
        exchange_want_body(sequence->exchange, true);
        return false;
    case SOURCE_ENDED:
        sequence->stage = SEQUENCE_CLOSING;
        return run_await_commit(&sequence->run);
    default:
        sequence->stage = SEQUENCE_ON_ITEM;
        inherit_idempotency(sequence);
        return sequence->item.problem || run_start(&sequence->run, &sequence->item);
    }
}

static bool report_item(struct sequence *sequence) {
    sequence->failed += sequence->source->report(sequence, &sequence->item);
    if (sequence->exchange->request.problem) {
        sequence->stage = SEQUENCE_CLOSING;
        return run_await_commit(&sequence->run);
    }
    sequence->stage = SEQUENCE_BETWEEN;
    if (++sequence->count % ITEMS_PER_COMMIT == 0)
        return run_await_commit(&sequence->run);
    if (sequence->count % ITEMS_PER_TURN != 0)
        return true;
    loop_post(sequence->item.worker->loop, &sequence->turn);
    return false;
}

static bool opened(struct sequence *sequence) {
    struct exchange *exchange = sequence->exchange;
    bool failed = exchange->request.problem;
    sequence->stage = failed ? SEQUENCE_CLOSING : SEQUENCE_BETWEEN;
    if (!failed)
        sequence->source->begin(sequence);
    return !failed || run_await_commit(&sequence->run);
}

static bool answer(struct sequence *sequence) {
    if (!sequence->exchange->request.problem)
        sequence->source->end(sequence);
    exchange_answer(sequence->exchange);
    return false;
}

static void proceed(struct sequence *sequence) {
    static bool (*const stages[])(struct sequence *) = {[SEQUENCE_OPENING] = opened,
                                                        [SEQUENCE_BETWEEN] = take_item,
                                                        [SEQUENCE_ON_ITEM] = report_item,
                                                        [SEQUENCE_CLOSING] = answer};
    sequence->busy = true;
    exchange_want_body(sequence->exchange, false);
    while (stages[sequence->stage](sequence))
        continue;
}

static void run_finished(struct run *run) {
    proceed(CONTAINER_OF(run, struct sequence, run));
}

static void take_turn(struct task *task) {
    struct sequence *sequence = CONTAINER_OF(task, struct sequence, turn);
    int64_t began = clock_monotonic_ns();
    proceed(sequence);
    stopwatch_add(sequence->run.watch, began);
}

static void body_arrived(struct exchange *exchange) {
    struct sequence *sequence = exchange->state;
    if (!sequence->busy)
        proceed(sequence);
}

static void closed(struct exchange *exchange) {
    struct sequence *sequence = exchange->state;
    run_cancel(&sequence->run);
    loop_cancel(exchange->request.worker->loop, &sequence->turn);
    request_release(&sequence->item);
    reply_free(&sequence->run.job.unit.reply);
    arena_free(&sequence->arena);
    buffer_free(&sequence->body);
}

void sequence_start(struct sequence *sequence) {
    static const struct exchange_owner owner = {.body_arrived = body_arrived, .closed = closed};
    struct exchange *exchange = sequence->exchange;
    struct request *batch = &exchange->request;
    exchange->owner = &owner;
    exchange->state = sequence;
    sequence->turn.run = take_turn;
    sequence->run =
        (struct run){.job.unit = {.arena = &sequence->arena, .access = batch->unit->access},
                     .finished = run_finished,
                     .provisional = true,
                     .watch = &exchange->watch};

    // The batch itself runs first, with no commands, so that a reused Idempotency-Key stops it
    // whole.
    batch->unit = &sequence->run.job.unit;
    sequence->busy = true;
    exchange_want_body(exchange, false);
    if (run_start(&sequence->run, batch))
        proceed(sequence);
}
