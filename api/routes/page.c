#include "api/routes/page.h"

#include "base/base64.h"

const struct param param_start = {"start", PARAM_INTEGER};
const struct param param_stop = {"stop", PARAM_INTEGER};

int64_t page_limit(const struct request *request) {
    bool lifted = request_argument(request, &param_stop);
    return request_integer(request, &param_limit, lifted ? PAGE_UNLIMITED : PAGE_DEFAULT_LIMIT);
}

// A cursor is the count of its numbers, the numbers and the bytes, in base64's URL alphabet.

bool page_read_cursor(struct request *request, size_t count, struct cursor *cursor) {
    struct slice text = request_text(request, &param_cursor), packed;
    size_t numbers_len = count * sizeof *cursor->numbers;
    if (!text.len)
        return false;
    if (!base64_parse(text, request->arena, &packed) || packed.len <= numbers_len ||
        (size_t)packed.data[0] != count)
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "'cursor' must be the 'next' of an earlier page of this request.");
    memcpy(cursor->numbers, packed.data + 1, numbers_len);
    cursor->bytes = slice_skip(packed, 1 + numbers_len);
    return true;
}

void page_write_next(struct request *request, size_t count, const struct cursor *cursor) {
    JSON_WRITE_NAME(&request->json, "next");
    if (!cursor) {
        json_write_null(&request->json);
        return;
    }
    struct buffer packed = {0}, text = {0};
    buffer_append_byte(&packed, (char)count);
    buffer_append(&packed,
                  (struct slice){(const char *)cursor->numbers, count * sizeof *cursor->numbers});
    buffer_append(&packed, cursor->bytes);
    base64_append(&text, buffer_slice(&packed));
    while (text.data[text.len - 1] == '=')
        text.len--;
    for (char *digit = text.data; digit < text.data + text.len; digit++)
        *digit = *digit == '+' ? '-' : *digit == '/' ? '_' : *digit;
    json_write_text(&request->json, buffer_slice(&text));
    buffer_free(&packed);
    buffer_free(&text);
}

static int64_t rank_argument(const struct request *request, const struct param *param,
                             int64_t fallback) {
    int64_t rank = request_integer(request, param, fallback);
    return MAX(MIN(rank, PAGE_UNLIMITED / 2), -PAGE_UNLIMITED / 2);
}

struct window window_of(const struct request *request) {
    return (struct window){.start = rank_argument(request, &param_start, 0),
                           .stop = rank_argument(request, &param_stop, -1),
                           .limit = page_limit(request)};
}

static int64_t first_rank(const struct window *window, int64_t size) {
    return window->start < 0 ? MAX(size + window->start, 0) : window->start;
}

int64_t window_span(const struct window *window, int64_t size) {
    int64_t last = window->stop < 0 ? size + window->stop : MIN(window->stop, size - 1);
    return MAX(last + 1 - first_rank(window, size), 0);
}

// The size is not known until the steps have run. A start that counts from the end may turn out to
// lie before the beginning, and the window then begins elsewhere: so both places are fetched.
static bool has_two_places(const struct window *window) {
    return window->start < 0 && (window->offset || window->limit < -window->start);
}

// A last rank that covers the window from `from`, and may overshoot `stop`.
static int64_t fetch_end(const struct window *window, int64_t from) {
    int64_t end = from + window->limit - 1;
    if (window->limit >= PAGE_UNLIMITED)
        return window->stop;
    if ((from < 0) == (window->stop < 0))
        return MIN(end, window->stop);
    return from < 0 ? MIN(end, -1) : end;
}

void window_bind(struct request *request, const struct window *window, struct slice command,
                 const struct slice *options, size_t option_count) {
    for (size_t i = 0; i <= has_two_places(window); i++) {
        int64_t place = (i ? 0 : window->start) + window->offset;
        struct slice from = arena_integer(request->arena, place);
        struct slice to = arena_integer(request->arena, fetch_end(window, place));
        struct step *step = request_step(request, SLICE_LIST(command, request->key, from, to));
        step_add(request->unit, step, options, option_count);
    }
}

struct window_items window_read(const struct window *window, int64_t size,
                                struct reply_reader reply) {
    if (has_two_places(window) && size + window->start < 0)
        reply_skip(&reply);
    reply_read_count(&reply);
    int64_t left = MAX(window_span(window, size) - window->offset, 0);
    return (struct window_items){reply, first_rank(window, size) + window->offset,
                                 MIN(left, window->limit), left > window->limit};
}
