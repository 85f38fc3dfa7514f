#include "api/rest/request.h"

#include "api/state/worker.h"
#include "base/memory.h"
#include "base/utf8.h"

// A value costs up to 230 bytes once parsed, so this bounds a body's memory at a few hundred MB.
#define MAX_BODY_VALUES 2000000
#define MAX_BODY_DEPTH 256
// An arena also keeps what the parser has outgrown, which would be too much for a longer text.
#define LONGEST_PARSED_IN_ARENA (256 * KIB)

struct parsed {
    struct parsed *next;
    json_t *json;
};

#define HEADER_NAME(name, text) SLICE_INIT(text),
static const struct slice header_names[] = {HEADERS(HEADER_NAME)};

enum header header_parse(struct slice name) {
    enum header header = 0;
    while (header < HEADER_COUNT &&
           (name.len != header_names[header].len || !slice_is(name, header_names[header].data)))
        header++;
    return header;
}

const char *header_name(enum header header) {
    return header_names[header].data;
}

bool request_header_has(const struct request *request, enum header header, const char *media_type) {
    struct slice rest = request->headers[header];
    while (rest.len >= strlen(media_type)) {
        struct slice item = slice_split(&rest, ',');
        if (slice_is(slice_trim(slice_split(&item, ';')), media_type))
            return true;
    }
    return false;
}

// Its `q`, or 0 if Accept does not name it.
static double accept_weight(const struct request *request, const char *media_type) {
    for (struct slice rest = request->headers[HEADER_ACCEPT]; rest.len >= strlen(media_type);) {
        struct slice item = slice_split(&rest, ',');
        if (!slice_is(slice_trim(slice_split(&item, ';')), media_type))
            continue;
        double weight = 1;
        while (item.data) {
            struct slice value = slice_split(&item, ';');
            if (slice_is(slice_trim(slice_split(&value, '=')), "q") &&
                !number_parse_double(slice_trim(value), &weight))
                weight = 1;
        }
        return weight;
    }
    return 0;
}

bool request_asks_for(const struct request *request, const char *media_type) {
    if (request->headers[HEADER_ACCEPT].len < strlen(media_type))
        return false;
    double weight = accept_weight(request, media_type);
    return weight > 0 &&
           (!request->route->shape || weight >= accept_weight(request, "application/json"));
}

bool request_is_for_gateway(const struct request *request) {
    return slice_equal(request->path, SLICE("/redis")) ||
           slice_starts_with(request->path, SLICE("/redis/"));
}

bool request_has_raw_body(const struct request *request) {
    return request_header_has(request, HEADER_CONTENT_TYPE, "application/octet-stream");
}

bool request_has_body(const struct request *request) {
    return request->document ||
           (request->body.len && slice_trim(utf8_skip_mark(request->body)).len);
}

static bool fail_for_memory(struct request *request, const char *what, bool could_ever_fit) {
    if (could_ever_fit)
        return request_fail(request, PROBLEM_UNAVAILABLE,
                            "Clients hold too much of --max-buffered to parse this %s. Nothing "
                            "was changed; try again.",
                            what);
    return request_fail(
        request, PROBLEM_TOO_LARGE,
        "Once parsed, this %s takes more memory than --max-buffered allows. Split it.", what);
}

static const json_t *own(struct request *request, json_t *json) {
    if (!json)
        return NULL;
    struct parsed *parsed = arena_alloc(request->arena, sizeof *parsed);
    struct request *owner = request->batch ? request->batch : request;
    *parsed = (struct parsed){owner->parsed, json};
    owner->parsed = parsed;
    return json;
}

static void fail_for_fault(struct request *request, const char *what,
                           const struct json_fault *fault) {
    request_fail(request, fault->too_large ? PROBLEM_TOO_LARGE : PROBLEM_BAD_REQUEST,
                 "Cannot read the %s as JSON: %s", what, fault->message);
}

const json_t *request_try_json(struct request *request, struct slice text, const char *what,
                               struct json_fault *fault) {
    size_t limit = quota_scratch_limit(request->worker->server->buffered);
    struct memory_limits limits = {{[MEMORY_KEPT] = SIZE_MAX, [MEMORY_SCRATCH] = limit}};
    struct memory_guard guard;
    json_t *spellings = NULL;
    memory_guard_begin(&guard, &limits);
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    bool in_arena = text.len <= LONGEST_PARSED_IN_ARENA;
    json_use_arena(in_arena ? request->arena : NULL);
    json_t *json = json_read_spelled(text, (struct json_limits){MAX_BODY_VALUES, MAX_BODY_DEPTH},
                                     &spellings, fault);
    json_use_arena(NULL);
    memory_set_use(use);
    memory_guard_end();
    if (spellings)
        request->spellings = in_arena ? spellings : own(request, spellings);
    if (UNLIKELY(guard.gave_up))
        fail_for_memory(request, what, guard.shortage.wanted < limit / 2);
    else if (!json && !fault->unsupported)
        fail_for_fault(request, what, fault);
    return in_arena ? json : own(request, json);
}

const json_t *request_read_json(struct request *request, struct slice text, const char *what) {
    struct json_fault fault;
    const json_t *json = request_try_json(request, text, what, &fault);
    if (!json)
        fail_for_fault(request, what, &fault);
    return json;
}

const json_t *request_document(struct request *request) {
    if (!request->document)
        request->document = request_read_json(
            request, request_has_body(request) ? request->body : SLICE("{}"), "body");
    return request->document;
}

void request_release(struct request *request) {
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    for (; request->parsed; request->parsed = request->parsed->next)
        json_decref(request->parsed->json);
    memory_set_use(use);
}

struct step *request_step(struct request *request, const struct slice *argv, size_t argc) {
    struct step *step = unit_add(request->unit, &request->unit->steps, argv, argc);
    step->expects = request->route->type;
    step->tag = request;
    if (!request->first_step)
        request->first_step = step;
    return step;
}

void request_require(struct request *request, struct step *step, enum problem problem,
                     const char *detail) {
    step->test = GUARD_ABOVE;
    struct requirement *added = arena_alloc(request->arena, sizeof *added);
    *added = (struct requirement){request->requirements, step, problem, detail};
    request->requirements = added;
}

void request_again(struct request *request) {
    request->again = true;
}

bool request_fail(struct request *request, enum problem problem, const char *format, ...) {
    if (request->problem)
        return false;
    va_list arguments;
    va_start(arguments, format);
    request->problem = problem;
    request->detail = arena_vprintf(request->arena, format, arguments);
    va_end(arguments);
    return false;
}

void request_fail_for_item(struct request *batch, const struct request *item, enum problem problem,
                           struct slice detail, size_t applied) {
    batch->problem_members =
        arena_printf(batch->arena, "\"index\":%zu,\"applied\":%zu", item->index, applied);
    request_fail(batch, problem, "%s[%zu]: %.*s", item->is_condition ? "if" : "requests",
                 item->index, SLICE_ARGS(detail));
}

void request_add_header(struct request *request, const char *name, const char *value) {
    struct response_header *header = arena_alloc(request->arena, sizeof *header);
    *header = (struct response_header){request->response_headers, name, value};
    request->response_headers = header;
}
