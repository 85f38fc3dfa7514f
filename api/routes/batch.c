#include "api/batch/atomic.h"
#include "api/batch/plain.h"
#include "api/rest/idempotency.h"

// An atomic batch holds its keys until it ends, and every batch holds its responses.
#define MAX_ITEMS 100000

static const struct param param_requests = {"requests", PARAM_TREE};
static const struct param param_atomic = {"atomic", PARAM_BOOLEAN};
static const struct param param_if = {"if", PARAM_TREE};

static bool is_list_of_items(struct request *request, const struct param *param) {
    const json_t *items = request_tree(request, param);
    if (!json_is_array(items))
        return request_fail(
            request, PROBLEM_BAD_REQUEST,
            "'%s' must be an array like [{\"method\":\"GET\",\"path\":\"/string/k\"}]. "
            "For one request a line, send Content-Type: application/x-ndjson.",
            param->name);
    return json_array_size(items) <= MAX_ITEMS ||
           request_fail(request, PROBLEM_TOO_LARGE,
                        "A batch has at most %d items. Split it, or send application/x-ndjson.",
                        MAX_ITEMS);
}

static bool is_well_formed(struct request *request) {
    if (request_argument(request, &param_encoding))
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "Give 'encoding' to each item, not to the batch.");
    if (request->streams_body)
        return !request->arguments ||
               request_fail(request, PROBLEM_BAD_REQUEST,
                            "JSON Lines run as they arrive, so they take no '%s'.",
                            request->arguments->param->name);
    bool conditional = request_argument(request, &param_if);
    if (conditional && !request_flag(request, &param_atomic))
        return request_fail(request, PROBLEM_BAD_REQUEST, "'if' needs \"atomic\":true.");
    return is_list_of_items(request, &param_requests) &&
           (!conditional || is_list_of_items(request, &param_if));
}

static void bind_batch(struct request *request) {
    if (request->streams_body && request->headers[HEADER_IDEMPOTENCY_KEY].data)
        idempotency_bind_load(request);
    else if (request_flag(request, &param_atomic))
        atomic_bind(request, request_tree(request, &param_requests),
                    request_tree(request, &param_if));
}

static void shape_batch(struct request *request, struct reply_reader *reply) {
    if (request_flag(request, &param_atomic))
        atomic_shape(request);
    else if (request->unit->outcome != UNIT_DONE)
        problem_from_unit(request, request->unit);
}

static void serve_batch(struct exchange *exchange) {
    struct request *request = &exchange->request;
    if (!is_well_formed(request))
        exchange_answer(exchange);
    else if (request->streams_body)
        lines_serve(exchange);
    else if (request_flag(request, &param_atomic))
        exchange_run(exchange);
    else
        plain_serve(exchange, request_tree(request, &param_requests));
}

static const struct route batch_routes[] = {
    {POST, "/batch", TYPE_NONE, ROUTE_MAY_WRITE | ROUTE_LINES | ROUTE_OWN_ERRORS | ROUTE_NO_BATCH,
     bind_batch, shape_batch, .takes = PARAMS(&param_requests, &param_atomic, &param_if),
     .serve = serve_batch},
};

REGISTER_ROUTES(batch_routes);
