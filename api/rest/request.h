// One REST request and its response, whether it came over HTTP or as an item of a batch.
#pragma once

#include "api/rest/problem.h"
#include "api/rest/route.h"

// How much of a client's words an error repeats.
#define REQUEST_LONGEST_QUOTE 200

// Under /redis, a token may be given in the query under this name.
#define GATEWAY_TOKEN_PARAMETER "_token"

// clang-format off
#define HEADERS(X) \
    X(ACCEPT, "Accept") \
    X(AUTHORIZATION, "Authorization") \
    X(CONTENT_ENCODING, "Content-Encoding") \
    X(CONTENT_LENGTH, "Content-Length") \
    X(CONTENT_RANGE, "Content-Range") \
    X(CONTENT_TYPE, "Content-Type") \
    X(FORWARDED, "Forwarded") \
    X(HOST, "Host") \
    X(IDEMPOTENCY_KEY, "Idempotency-Key") \
    X(IF_MATCH, "If-Match") \
    X(IF_NONE_MATCH, "If-None-Match") \
    X(LAST_EVENT_ID, "Last-Event-ID") \
    X(ORIGIN, "Origin") \
    X(SEC_FETCH_MODE, "Sec-Fetch-Mode") \
    X(SEC_FETCH_SITE, "Sec-Fetch-Site") \
    X(TRANSFER_ENCODING, "Transfer-Encoding") \
    X(UPSTASH_ENCODING, "Upstash-Encoding") \
    X(UPSTASH_RESPONSE_FORMAT, "Upstash-Response-Format") \
    X(VIA, "Via") \
    X(X_FORWARDED_FOR, "X-Forwarded-For")
// clang-format on

#define HEADER_ENUMERATOR(name, text) HEADER_##name,
enum header { HEADERS(HEADER_ENUMERATOR) HEADER_COUNT };

struct response_header {
    struct response_header *next;
    const char *name, *value;
};

// The problem to answer if this step does not pass its test.
struct requirement {
    struct requirement *next;
    const struct step *step;
    enum problem problem;
    const char *detail;
};

struct request {
    // Whoever makes the request fills these in, and zeroes the rest. All are borrowed.
    struct worker *worker;
    struct arena *arena;
    struct unit *unit;       // which may hold other requests' steps too
    struct json_writer json; // the response's body goes at the end of its buffer
    enum method method;
    bool is_head;
    bool in_batch, one_round; // the latter in an atomic batch: request_again is not possible
    bool is_condition;        // an item of a batch's `if`
    struct request *batch;    // the atomic batch that it is an item of
    size_t index;             // in that batch
    bool streams_body;        // `body` stays empty: the route takes it from the exchange
    struct slice path, query, body;
    const json_t *document;             // the body, once parsed
    struct slice headers[HEADER_COUNT]; // `data` is NULL for one that was not sent

    const struct route *route;
    size_t route_index;
    struct slice *captures; // the {segments} of the path, decoded
    size_t capture_count;
    struct slice key, member; // the first two
    struct argument *arguments;
    const json_t *spellings; // of the body's integers beyond 64 bits, or NULL
    struct parsed *parsed;   // JSON to free
    void *state;             // the route's, from the arena

    struct step *first_step;
    // Set by a `bind`: a step whose answer shows a running time, and so never repeats. A condition
    // is guarded by its other steps instead.
    struct step *timed_step;
    struct requirement *requirements;
    struct condition *conditions, *last_condition;
    size_t idempotency_item,
        idempotency_round;            // number the units under one Idempotency-Key
    const struct load_progress *load; // of the bulk load that it is a line of, if that has a key
    bool handles_ttl;                 // set by a `bind` that has dealt with `ttl` and `initial_ttl`
    bool records_empty; // set by a `bind`: its Idempotency-Key holds even if it finds nothing
    bool again, body_begun;
    bool is_rate_counted; // against its ticket, so that later rounds are not
    size_t body_start;

    int status;                // 0 means 200
    const char *content_type;  // NULL means JSON
    const char *cache_control; // NULL means no-store
    struct slice raw; // if `data` is not NULL, the body instead; it must outlive the request
    struct response_header *response_headers;
    enum problem problem;
    struct slice detail;
    struct slice problem_members; // extra members of the problem, as JSON without spaces
};

// For routes.

// Adds a command to the request's unit. More arguments may follow with STEP_ADD.
struct step *request_step(struct request *request, const struct slice *argv, size_t argc);
#define REQUEST_STEP(request, name, ...) request_step(request, SLICE_LIST(SLICE(name), __VA_ARGS__))

// Stops the unit with this problem unless the step answers an integer above 0. The caller may then
// give the step another test.
void request_require(struct request *request, struct step *step, enum problem problem,
                     const char *detail);

// Adds the step that gives `key` the request's `ttl` or `initial_ttl`, if it has one. That happens
// to the path's key after the last step, unless `bind` has called this.
void request_expire(struct request *request, struct slice key);
// Whether replacing a whole value should leave the key's deadline alone.
bool request_keeps_ttl(const struct request *request);
// Lets the unit wait if the request has a `wait` above 0, and says whether it does.
bool request_waits(struct request *request);
// From `shape`: bind and run once more, after other clients have had a turn. The body so far stays.
void request_again(struct request *request);

// Only the first failure counts. It replaces whatever has been written. Returns false.
PRINTF_LIKE(3)
bool request_fail(struct request *request, enum problem problem, const char *format, ...);
// Fails an atomic batch because of one item, after `applied` others have taken effect.
void request_fail_for_item(struct request *batch, const struct request *item, enum problem problem,
                           struct slice detail, size_t applied);
// Both strings must outlive the request.
void request_add_header(struct request *request, const char *name, const char *value);
// Answers "value", or the bare bytes to a client that accepts application/octet-stream.
void request_answer_value(struct request *request, struct slice value);

// Whether the header names this media type, with any parameters and among any others.
bool request_header_has(const struct request *request, enum header header, const char *media_type);
// Whether Accept names this media type with a weight above 0, and does not prefer JSON where the
// route can answer that.
bool request_asks_for(const struct request *request, const char *media_type);
// Whether it is under /redis, where Upstash's conventions hold.
bool request_is_for_gateway(const struct request *request);
bool request_has_raw_body(const struct request *request);
// Whether there is more to the body than white space.
bool request_has_body(const struct request *request);
// These return JSON that the request owns, or NULL after failing it. `what` names the text.
const json_t *request_document(struct request *request);
const json_t *request_read_json(struct request *request, struct slice text, const char *what);
// The same, except that it leaves the request as it is if the fault is `unsupported`.
const json_t *request_try_json(struct request *request, struct slice text, const char *what,
                               struct json_fault *fault);

// For whoever drives a request: route_find, params_read, then these.

// HEADER_COUNT for one that we do not read.
enum header header_parse(struct slice name);
const char *header_name(enum header header);
// These two return false if the request has failed.
bool request_has_role(struct request *request);
bool request_bind(struct request *request);
// Fails the request unless its access allows the steps that it has bound. A backend checks this
// itself, so it is for steps that will not be submitted, or must be judged sooner.
bool request_check_access(struct request *request);
// Once the unit has run.
void request_shape(struct request *request);
// Completes the status and the body, of a request that failed at any point too.
void request_finish(struct request *request);
// Frees what the arena does not hold.
void request_release(struct request *request);
