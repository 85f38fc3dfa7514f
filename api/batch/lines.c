#include "api/batch/item.h"
#include "api/batch/plain.h"
#include "api/batch/sequence.h"
#include "api/rest/idempotency.h"
#include "api/rest/ticket_limits.h"
#include "api/state/worker.h"
#include "base/digest.h"
#include "base/utf8.h"

// Beyond these, failures are only counted, so that memory does not grow with the body.
#define MAX_ERRORS_LISTED 1000

struct lines {
    struct sequence sequence;
    struct load_progress progress;
    size_t reached; // how many items an earlier load with this Idempotency-Key is known to have run
    size_t taken;   // bytes of the exchange's input that earlier lines used
    size_t searched; // bytes after those that are known to hold no line end
    size_t number;   // of the last line taken, from 1
    bool too_long;   // the start of this line has been dropped
};

static struct lines *lines_of(struct sequence *sequence) {
    return CONTAINER_OF(sequence, struct lines, sequence);
}

// Each line is a request, so it has the limits of a body.
static size_t longest_line(const struct request *batch) {
    const struct ticket *ticket = request_ticket(batch);
    return MIN(batch->worker->server->config.max_body, ticket ? ticket->max_bytes : SIZE_MAX);
}

// Returns false, after compacting the input, if the next line has not arrived whole.
static bool take_line(struct lines *lines, struct slice *line) {
    struct exchange *exchange = lines->sequence.exchange;
    struct slice rest = slice_skip(buffer_slice(&exchange->input), lines->taken);
    const char *end = memchr(rest.data + lines->searched, '\n', rest.len - lines->searched);
    *line = end ? (struct slice){rest.data, (size_t)(end - rest.data)} : rest;
    lines->too_long |= line->len > longest_line(&exchange->request);
    if (end || (exchange->body_complete && (rest.len || lines->too_long))) {
        lines->taken += line->len + (end != NULL);
        lines->searched = 0;
        lines->number++;
        return true;
    }
    buffer_consume(&exchange->input, lines->too_long ? exchange->input.len : lines->taken);
    lines->taken = 0;
    lines->searched = exchange->input.len;
    return false;
}

static enum source_state end_of_lines(struct lines *lines) {
    if (lines->reached > lines->sequence.count)
        request_fail(&lines->sequence.exchange->request, PROBLEM_KEY_REUSED,
                     "This Idempotency-Key was used for a longer load. Use a new one.");
    return SOURCE_ENDED;
}

static enum source_state next(struct sequence *sequence, struct request *item) {
    struct lines *lines = lines_of(sequence);
    const struct request *batch = &sequence->exchange->request;
    struct slice line;
    do {
        if (!take_line(lines, &line))
            return sequence->exchange->body_complete ? end_of_lines(lines) : SOURCE_STARVED;
    } while (!lines->too_long && !slice_trim(utf8_skip_mark(line)).len);

    if (lines->too_long) {
        lines->too_long = false;
        size_t longest = longest_line(batch);
        request_fail(item, PROBLEM_TOO_LARGE, "The line is longer than %s, %zu bytes.",
                     longest < batch->worker->server->config.max_body ? "this ticket's 'max_bytes'"
                                                                      : "--max-body",
                     longest);
        return SOURCE_READY;
    }
    if (batch->headers[HEADER_IDEMPOTENCY_KEY].data)
        lines->progress.digest = digest_stable(slice_trim(line), lines->progress.digest);
    const json_t *json = request_read_json(item, line, "line");
    if (json)
        item_read(item, batch, json, NULL);
    return SOURCE_READY;
}

// The errors are written as they happen, and the totals are put in front of them at the end.
static void begin(struct sequence *sequence) {
    struct json_writer *json = &sequence->exchange->request.json;
    if (sequence->exchange->request.headers[HEADER_IDEMPOTENCY_KEY].data)
        lines_of(sequence)->progress.id = idempotency_load_id(sequence->exchange->request.unit);
    JSON_WRITE_NAME(json, "errors");
    json_write_array_start(json);
}

// A repeat skips every line before the last one recorded, whose record shows whether they were the
// same lines. So the load must stop at a line that could not run, and when the last recorded line
// differs.
static void note_progress(struct lines *lines, const struct request *item) {
    const struct unit *unit = item->unit;
    struct request *batch = &lines->sequence.exchange->request;
    bool reached_record = item->load && item->idempotency_round && unit->idempotency.key.data &&
                          unit->outcome != UNIT_REFUSED;
    bool was_recorded = lines->sequence.count + 1 == lines->reached;
    if (item->load && item->problem && problem_status(item->problem) >= 500 &&
        item->problem != PROBLEM_NOT_IMPLEMENTED)
        request_fail(batch, item->problem, "Line %zu: %.*s Repeat the request to go on from there.",
                     lines->number, SLICE_ARGS(item->detail));
    else if ((item->load && item->problem == PROBLEM_KEY_REUSED) ||
             (was_recorded && !reached_record))
        request_fail(
            batch, PROBLEM_KEY_REUSED,
            "This Idempotency-Key was used for a load that differs by line %zu. Use a new one.",
            lines->number);
    if (!reached_record)
        return;
    if (unit->outcome == UNIT_ALREADY_RAN)
        lines->reached =
            MAX(lines->reached, (size_t)reply_peek(reply_reader_at(&unit->reply, 0)).integer);
    lines->progress.record += item->problem != PROBLEM_NONE;
}

static bool report(struct sequence *sequence, struct request *item) {
    note_progress(lines_of(sequence), item);
    if (!item->problem || sequence->failed >= MAX_ERRORS_LISTED)
        return item->problem;
    struct json_writer *json = &sequence->exchange->request.json;
    json_write_opening(json, SLICE("{\"line\":"));
    json_write_integer(json, (int64_t)lines_of(sequence)->number);
    json_add_integer(json, "status", problem_status(item->problem));
    json_add_text(json, "detail", item->detail);
    json_write_object_end(json);
    return true;
}

static void end(struct sequence *sequence) {
    struct request *batch = &sequence->exchange->request;
    struct buffer *out = batch->json.out;
    json_write_array_end(&batch->json);
    struct slice errors = arena_copy(batch->arena, slice_skip(buffer_slice(out), strlen("{")));
    out->len = 0;
    buffer_printf(out, "{\"succeeded\":%zu,\"failed\":%zu,", sequence->count - sequence->failed,
                  sequence->failed);
    buffer_append(out, errors);
    if (sequence->failed)
        batch->status = 422; // so that curl --fail notices
}

void lines_serve(struct exchange *exchange) {
    static const struct source source = {begin, next, report, end};
    struct lines *lines = ARENA_NEW(&exchange->arena, struct lines);
    lines->sequence.source = &source;
    lines->sequence.exchange = exchange;
    lines->sequence.load = &lines->progress;
    sequence_start(&lines->sequence);
}
