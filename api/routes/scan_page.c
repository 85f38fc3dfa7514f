#include "api/routes/scan_page.h"

#include <stdlib.h>

#include "api/routes/common.h"
#include "base/digest.h"

// Bounds how long one round holds its locks.
#define LARGEST_BATCH 10000
// While a filter matches few items, batches double up to this.
#define LARGEST_FILTERED_BATCH 1000

enum { CURSOR_FROM, CURSOR_COUNT, CURSOR_END, CURSOR_DIGEST };

bool scan_page_start(struct request *request, struct scan_page *page) {
    struct cursor cursor = {0};
    *page = (struct scan_page){.room = (size_t)page_limit(request)};
    page->resumed = page_read_cursor(request, CURSOR_NUMBERS, &cursor);
    page->from = cursor.numbers[CURSOR_FROM];
    page->expected_end = cursor.numbers[CURSOR_END];
    page->least_digest = cursor.numbers[CURSOR_DIGEST];
    page->count = page->least_digest ? MAX(cursor.numbers[CURSOR_COUNT], 1) : page->room;
    page->count = MIN(page->count, LARGEST_BATCH);
    return !request->problem;
}

void scan_page_bind(struct request *request, const struct scan_page *page, struct step *step) {
    char *from = arena_alloc(request->arena, NUMBER_TEXT_MAX);
    STEP_ADD(request->unit, step, number_format_unsigned(page->from, from), SLICE("COUNT"),
             arena_integer(request->arena, (int64_t)page->count));
}

// Leaves `*rest` just after the name.
static struct slice read_item(struct reply_reader *batch, size_t width, struct reply_reader *rest) {
    struct slice name = reply_read_bytes(batch);
    *rest = *batch;
    while (--width)
        reply_read(batch);
    return name;
}

static int compare_digests(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

// Where to cut a batch that overflows the page: the least digest that is left for the next page.
// 0 if all its unsent items fit.
static uint64_t find_cut(struct arena *arena, const struct scan_page *page,
                         struct reply_reader batch, size_t count, size_t width) {
    if (count <= page->room)
        return 0;
    uint64_t *digests = ARENA_ARRAY(arena, uint64_t, count);
    size_t unsent = 0;
    for (struct reply_reader rest; count--;) {
        digests[unsent] = digest_stable(read_item(&batch, width, &rest), 0);
        unsent += digests[unsent] >= page->least_digest;
    }
    if (unsent <= page->room)
        return 0;
    qsort(digests, unsent, sizeof *digests, compare_digests);
    // Names that share a digest go out together, or the cursor might never advance.
    for (size_t at = page->room; at < unsent; at++) {
        if (digests[at] > digests[page->room - 1])
            return digests[at];
    }
    return 0;
}

bool scan_page_read(struct request *request, struct scan_page *page, struct reply_reader *reply,
                    size_t width, scan_visitor *visit) {
    reply_read_count(reply);
    uint64_t end;
    number_parse_unsigned(reply_read_bytes(reply), &end);
    size_t count = reply_read_count(reply) / width;
    if (end != page->expected_end)
        page->least_digest = 0;
    uint64_t cut = find_cut(request->arena, page, *reply, count, width);
    for (struct reply_reader rest; count--;) {
        struct slice name = read_item(reply, width, &rest);
        uint64_t digest = cut || page->least_digest ? digest_stable(name, 0) : 0;
        if (digest >= page->least_digest && (!cut || digest < cut)) {
            visit(request, name, rest);
            page->room -= page->room > 0;
        }
    }
    page->least_digest = cut;
    page->expected_end = end;
    if (!cut) {
        page->from = end;
        page->finished = !end;
        size_t doubled = MIN((size_t)1 << MIN(page->rounds, 32), LARGEST_FILTERED_BATCH);
        page->count = MIN(MAX(page->room, doubled), LARGEST_BATCH);
    }
    page->rounds++;
    return page->finished || !page->room;
}

void scan_page_write_next(struct request *request, const struct scan_page *page) {
    struct cursor cursor = {{[CURSOR_FROM] = page->from,
                             [CURSOR_COUNT] = page->count,
                             [CURSOR_END] = page->expected_end,
                             [CURSOR_DIGEST] = page->least_digest}};
    page_write_next(request, CURSOR_NUMBERS, page->finished ? NULL : &cursor);
}

void scan_collection_bind(struct request *request, const char *size_command,
                          const char *scan_command) {
    if (!request->state) {
        request->state = ARENA_NEW(request->arena, struct scan_page);
        if (!scan_page_start(request, request->state))
            return;
    }
    request_step(request, SLICE_LIST(slice_of(size_command), request->key));
    scan_page_bind(request, request->state,
                   request_step(request, SLICE_LIST(slice_of(scan_command), request->key)));
}

void scan_collection_shape(struct request *request, struct reply_reader *reply, const char *name,
                           size_t width, scan_visitor *visit) {
    struct scan_page *page = request->state;
    struct json_writer *json = &request->json;
    bool is_first_round = !page->rounds;
    if (is_first_round) {
        json_write_text_name(json, slice_of(name));
        (width == 2 ? json_write_object_start : json_write_array_start)(json);
    }
    int64_t size = reply_read_integer(reply);
    bool is_complete = scan_page_read(request, page, reply, width, visit);
    // SCAN stops at COUNT items without looking whether any are left.
    if (is_first_round && !page->resumed && page_limit(request) - (int64_t)page->room == size)
        is_complete = page->finished = true;
    if (!is_complete && !request->one_round && !(request->route->flags & ROUTE_WRITES)) {
        request_again(request);
        return;
    }
    (width == 2 ? json_write_object_end : json_write_array_end)(json);
    json_add_integer(json, "size", size);
    scan_page_write_next(request, page);
}
