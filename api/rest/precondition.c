#include "api/rest/precondition.h"

#include "api/rest/condition.h"
#include "api/rest/subject.h"
#include "base/digest.h"

#define ETAG_DIGITS 16

const struct param param_if_value = {"if_value", PARAM_BYTES};

// In its quotes.
static struct slice etag_of(struct arena *arena, struct slice content) {
    uint64_t digest = digest_stable(content, 0);
    char *tag = arena_alloc(arena, ETAG_DIGITS + 3);
#pragma GCC unroll 16
    for (size_t i = ETAG_DIGITS; i; i--, digest >>= 4)
        tag[i] = "0123456789abcdef"[digest & 15];
    tag[0] = tag[ETAG_DIGITS + 1] = '"';
    tag[ETAG_DIGITS + 2] = '\0';
    return (struct slice){tag, ETAG_DIGITS + 2};
}

static bool is_any(struct slice header) {
    return slice_equal(header, SLICE("*"));
}

// Quotes are easily lost in a shell, and a proxy that compresses marks our tags as weak.
static bool lists_etag(struct slice header, struct slice etag) {
    struct slice bare = {etag.data + 1, ETAG_DIGITS};
    while (header.data) {
        struct slice listed = slice_trim(slice_split(&header, ','));
        if (slice_starts_with(listed, SLICE("W/")))
            listed = slice_skip(listed, 2);
        if (slice_equal(listed, etag) || slice_equal(listed, bare))
            return true;
    }
    return false;
}

bool precondition_tag(struct request *request, struct slice content) {
    struct slice wanted = request->headers[HEADER_IF_MATCH];
    struct slice unwanted = request->headers[HEADER_IF_NONE_MATCH];
    if (request->in_batch && !wanted.data && !unwanted.data) // an item answers no headers
        return true;
    struct slice etag = etag_of(request->arena, content);
    request_add_header(request, "ETag", etag.data);
    if (request->method != GET)
        return true;
    if (wanted.data && !is_any(wanted) && !lists_etag(wanted, etag))
        return request_fail(request, PROBLEM_PRECONDITION_FAILED,
                            "The value has changed: its ETag is now %s.", etag.data);
    if (unwanted.data && (is_any(unwanted) || lists_etag(unwanted, etag)))
        request->status = 304;
    return true;
}

static bool names_etags(struct slice header) {
    return header.data && !is_any(header);
}

// The first read tells whether the subject exists. The others, if any, give its content.
static void ask(struct condition *condition, struct unit *unit) {
    const struct request *request = condition->request;
    subject_ask_existence(request, unit);
    if (names_etags(request->headers[HEADER_IF_MATCH]) ||
        names_etags(request->headers[HEADER_IF_NONE_MATCH]) ||
        request_argument(request, &param_if_value))
        subject_ask_content(request, unit);
}

static void judge(struct condition *condition, const struct unit *unit, struct request *verdict) {
    const struct request *request = condition->request;
    struct slice wanted = request->headers[HEADER_IF_MATCH];
    struct slice unwanted = request->headers[HEADER_IF_NONE_MATCH];
    const struct argument *value = request_argument(request, &param_if_value);
    bool exists = subject_exists(condition->reads, unit);
    bool has_content = false, has_value = false;
    bool is_wanted = exists && is_any(wanted), is_unwanted = exists && is_any(unwanted);

    const struct step *read = condition->reads->next;
    for (size_t i = 1; i < condition->read_count; i++, read = read->next) {
        struct reply_item content = reply_peek(step_reply(unit, read));
        if (content.kind != REPLY_BYTES)
            continue;
        struct slice etag = etag_of(verdict->arena, content.bytes);
        has_content = true;
        has_value |= value && slice_equal(value->text, content.bytes);
        is_wanted |= lists_etag(wanted, etag);
        is_unwanted |= lists_etag(unwanted, etag);
    }

    const char *cause = NULL;
    if (((wanted.data && !is_wanted) || (value && !has_value)) && !has_content)
        cause = exists ? "Only a string, a hash field or a JSON document has an ETag or a value"
                       : "It does not exist";
    else if (wanted.data && !is_wanted)
        cause = "Its ETag is not the one in If-Match";
    else if (value && !has_value)
        cause = "Its value is not 'if_value'";
    else if (is_unwanted)
        cause = is_any(unwanted) ? "It exists already" : "Its ETag is the one in If-None-Match";
    if (cause)
        request_fail(verdict, PROBLEM_PRECONDITION_FAILED, "%s, so nothing was changed.", cause);
}

bool precondition_is_given(const struct request *request) {
    return request->headers[HEADER_IF_MATCH].data || request->headers[HEADER_IF_NONE_MATCH].data ||
           request_argument(request, &param_if_value);
}

void precondition_add(struct request *request) {
    if (!subject_is_named(request)) {
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "If-Match and If-None-Match need a path that names a key. For several keys, "
                     "use an atomic batch with 'if'.");
        return;
    }
    struct condition *condition = arena_alloc(request->arena, sizeof *condition);
    *condition = (struct condition){ask, judge, request};
    condition_add(condition);
}

int64_t precondition_wait_ms(const struct request *request) {
    int64_t wait_ms = request_integer(request, &param_wait, 0);
    for (const struct param *const *own = request->route->takes; wait_ms && own && *own; own++)
        if (*own == &param_wait)
            return 0;
    return wait_ms;
}

bool precondition_begin_wait(struct request *request) {
    int64_t wait_ms = precondition_wait_ms(request);
    if (!wait_ms)
        return false;
    if (!precondition_is_given(request))
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "Here 'wait' needs a condition to wait for: If-None-Match, If-Match or "
                            "'if_value'.");
    if (!request_waits(request) || !is_any(request->headers[HEADER_IF_NONE_MATCH]) ||
        request->headers[HEADER_IF_MATCH].data || request_argument(request, &param_if_value) ||
        !subject_is_key(request))
        return false;
    struct step *step =
        REQUEST_STEP(request, "AWAITABSENT", request->key, arena_integer(request->arena, wait_ms));
    request_require(request, step, PROBLEM_PRECONDITION_FAILED,
                    "It exists already, so nothing was changed.");
    request->first_step = NULL; // the route's answers begin after this one
    return true;
}
