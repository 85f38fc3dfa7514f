// A stream's entries: adding, reading and removing them.
#include "api/events/subscription.h"
#include "api/rest/subject.h"
#include "api/rest/ticket_limits.h"
#include "api/routes/stream/stream.h"
#include "base/utf8.h"

static const struct param param_id = {"id", PARAM_TEXT};
static const struct param param_max_len = {"max_len", PARAM_INTEGER, 0, INT64_MAX};
static const struct param param_min_id = {"min_id", PARAM_TEXT};

// As XADD takes it: "*" and "5-*" leave all or part of it to the server.
static struct slice new_id(struct request *request) {
    struct slice text = request_text(request, &param_id), sequence = text;
    struct stream_id id;
    if (!text.data || slice_is(text, "*"))
        return SLICE("*");
    struct slice ms = slice_split(&sequence, '-');
    bool partial = slice_is(sequence, "*");
    if (stream_read_id(request, "id", partial ? ms : text, &id) && !partial &&
        stream_id_is_zero(id))
        request_fail(request, PROBLEM_BAD_REQUEST, "'id' must be above 0-0.");
    return text;
}

static void bind_add(struct request *request) {
    const json_t *fields = request_tree(request, &param_fields);
    if (!json_object_size(fields)) {
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "'fields' must be an object with at least one member.");
        return;
    }
    struct step *step =
        request_argument(request, &param_delay)
            ? REQUEST_STEP(request, "XDELAY", request->key, stream_delay_of(request))
            : REQUEST_STEP(request, "XADD", request->key);
    if (request_argument(request, &param_max_len))
        STEP_ADD(request->unit, step, SLICE("MAXLEN"), request_text(request, &param_max_len));
    STEP_ADD(request->unit, step, new_id(request));
    const struct ticket *ticket = request_ticket(request);
    JSON_MEMBERS_FOREACH (member, fields) {
        struct slice name, value;
        if (!object_member(request, &param_fields, member, &name, &value))
            return;
        if (ticket && slice_equal(name, SLICE("$by")))
            request_fail(request, PROBLEM_FORBIDDEN, "Only the server writes '$by' for a ticket.");
        // Such an entry is served in base64, where a reader would not find '$by'.
        if (ticket && ticket->subject.data && !utf8_valid(name))
            request_fail(request, PROBLEM_FORBIDDEN,
                         "A ticket with a subject may give only field names that are UTF-8.");
        STEP_ADD(request->unit, step, name, value);
    }
    if (ticket && ticket->subject.data)
        STEP_ADD(request->unit, step, SLICE("$by"), ticket->subject);
}

static void shape_add(struct request *request, struct reply_reader *reply) {
    json_add_text(&request->json, "id", reply_read_bytes(reply));
}

// One page of the entries above `after`.
struct page {
    enum { PAGE_AFTER_ID, PAGE_AFTER_END } start;
    struct stream_id after;
    int64_t limit;
    bool descending, waits;
};

static struct page *read_page(struct request *request) {
    struct page *page = ARENA_NEW(request->arena, struct page);
    page->limit = page_limit(request);
    page->descending = request_integer(request, &param_stream_order, 0);
    if (!page->descending && request_argument(request, &param_cursor))
        stream_optional_id(request, &param_cursor, &page->after);
    else if (slice_is(request_text(request, &param_after), "$"))
        page->start = PAGE_AFTER_END;
    else
        stream_optional_id(request, &param_after, &page->after);
    return page;
}

// It reads one entry more than the limit, to know whether there is a next page.
static void add_range_step(struct request *request, const struct page *page) {
    bool has_cursor = page->descending && request_argument(request, &param_cursor);
    const struct param *before = has_cursor ? &param_cursor : &param_before;
    struct stream_id low = page->after, high = STREAM_ID_MAX;
    stream_optional_id(request, before, &high);
    if (!stream_id_increment(&low) ||
        (request_argument(request, before) && !stream_id_decrement(&high))) {
        low = STREAM_ID_MAX;
        high = STREAM_ID_ZERO;
    }
    struct slice from = stream_id_text(low, request->arena);
    struct slice to = stream_id_text(high, request->arena);
    struct step *step = page->descending
                            ? REQUEST_STEP(request, "XREVRANGE", request->key, to, from)
                            : REQUEST_STEP(request, "XRANGE", request->key, from, to);
    STEP_ADD(request->unit, step, SLICE("COUNT"), arena_integer(request->arena, page->limit + 1));
}

// "$" takes a round of its own, so that the reply can tell what it meant even after a timeout.
static void bind_page(struct request *request) {
    struct page *page = request->state = request->state ? request->state : read_page(request);
    page->waits = request_waits(request);
    if (page->start == PAGE_AFTER_END) {
        REQUEST_STEP(request, "XBOUNDS", request->key);
        return;
    }
    if (page->waits)
        REQUEST_STEP(request, "XREAD", SLICE("COUNT"), SLICE("1"), SLICE("BLOCK"),
                     arena_integer(request->arena, request_integer(request, &param_wait, 0)),
                     SLICE("STREAMS"), request->key, stream_id_text(page->after, request->arena));
    REQUEST_STEP(request, "XLEN", request->key);
    add_range_step(request, page);
}

static void write_page(struct request *request, int64_t size, struct reply_reader *reply,
                       size_t found) {
    const struct page *page = request->state;
    struct json_writer *json = &request->json;
    size_t count = MIN(found, (size_t)page->limit);
    struct reply_reader first = *reply, last = *reply;
    for (size_t i = 1; i < count; i++)
        reply_skip(&last);
    stream_write_entries(json, reply, count);
    json_add_integer(json, "size", size);
    JSON_WRITE_NAME(json, "next");
    if (found > count)
        json_write_text(json, stream_peek_entry_id(last));
    else
        json_write_null(json);
    json_add_text(json, "last_id",
                  count ? stream_peek_entry_id(page->descending ? first : last)
                        : stream_id_text(page->after, request->arena));
}

static void shape_page(struct request *request, struct reply_reader *reply) {
    struct page *page = request->state;
    if (page->start == PAGE_AFTER_END) {
        struct stream_bounds bounds = stream_reply_bounds(reply);
        page->after = bounds.last;
        page->start = PAGE_AFTER_ID;
        if (page->waits)
            request_again(request);
        else
            write_page(request, bounds.size, reply, 0);
        return;
    }
    if (page->waits)
        reply_skip(reply);
    int64_t size = reply_read_integer(reply);
    write_page(request, size, reply, reply_read_count(reply));
}

// One route reads in both ways, and each has parameters of its own.
static bool reads_as_group(struct request *request) {
    bool grouped = request_argument(request, &param_group);
    if (grouped)
        stream_refuse_params(
            request, PARAMS(&param_after, &param_before, &param_stream_order, &param_cursor),
            "cannot go with 'group', which keeps its own place");
    else
        stream_refuse_params(request,
                             PARAMS(&param_consumer, &param_pending, &param_claim_after,
                                    &param_max_deliveries, &param_dead_letter),
                             "needs 'group'");
    return grouped;
}

static void bind_read(struct request *request) {
    (reads_as_group(request) ? stream_bind_consume : bind_page)(request);
}

static void shape_read(struct request *request, struct reply_reader *reply) {
    (request_argument(request, &param_group) ? stream_shape_consume : shape_page)(request, reply);
}

static void serve_read(struct exchange *exchange) {
    (reads_as_group(&exchange->request) ? stream_serve_consume : subscription_serve)(exchange);
}

static struct subscription *subscribe(struct request *request) {
    if (reads_as_group(request))
        request_fail(request, PROBLEM_BAD_REQUEST,
                     "A group read takes entries, so it needs a connection of its own.");
    return request->problem ? NULL : stream_follow(request);
}

static struct slice id_in_path(struct request *request) {
    struct stream_id id;
    stream_read_id(request, "id", request->member, &id);
    return stream_id_text(id, request->arena);
}

static void bind_get(struct request *request) {
    struct slice id = id_in_path(request);
    REQUEST_STEP(request, "XRANGE", request->key, id, id);
}

static void shape_get(struct request *request, struct reply_reader *reply) {
    if (reply_read_count(reply))
        stream_write_entry(&request->json, reply);
    else
        request_fail(request, PROBLEM_NOT_FOUND, "The stream has no entry with that ID.");
}

static void bind_remove(struct request *request) {
    REQUEST_STEP(request, "XCANCEL", request->key, id_in_path(request));
}

static void bind_trim(struct request *request) {
    struct slice max_len = request_text(request, &param_max_len);
    struct stream_id min_id = STREAM_ID_ZERO;
    if (!has_exactly_one(request, &param_max_len, &param_min_id))
        return;
    if (max_len.data)
        REQUEST_STEP(request, "XTRIM", request->key, SLICE("MAXLEN"), max_len);
    else if (stream_optional_id(request, &param_min_id, &min_id))
        REQUEST_STEP(request, "XTRIM", request->key, SLICE("MINID"),
                     stream_id_text(min_id, request->arena));
}

static const struct route stream_entry_routes[] = {
    {POST, "/stream/{key}", TYPE_STREAM, ROUTE_WRITES, bind_add, shape_add,
     .needs = PARAMS(&param_fields), .takes = PARAMS(&param_id, &param_max_len, &param_delay)},
    {GET, "/stream/{key}", TYPE_STREAM, 0, bind_read, shape_read,
     .takes = PARAMS(&param_after, &param_before, &param_stream_order, &param_wait, &param_limit,
                     &param_cursor, &param_group, &param_consumer, &param_pending,
                     &param_claim_after, &param_max_deliveries, &param_dead_letter),
     .serve_events = serve_read, .subscribe = subscribe},
    {DELETE, "/stream/{key}", TYPE_STREAM, ROUTE_WRITES, bind_delete, shape_deleted},
    {GET, "/stream/{key}/entries/{id}", TYPE_STREAM, 0, bind_get, shape_get},
    {DELETE, "/stream/{key}/entries/{id}", TYPE_STREAM, ROUTE_WRITES, bind_remove, shape_removed},
    {POST, "/stream/{key}/trim", TYPE_STREAM, ROUTE_WRITES, bind_trim, shape_removed,
     .takes = PARAMS(&param_max_len, &param_min_id)},
};

REGISTER_ROUTES(stream_entry_routes);
REGISTER_MEMBER_KIND(TYPE_STREAM, "/{id}", "XRANGE", 2);
