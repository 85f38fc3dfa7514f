#include "api/backend/upstream/filtered_search.h"

#include "base/memory.h"
#include "base/number.h"
#include "types/vector/filter.h"

#define DEFAULT_LIMIT 10
#define GROWTH 8
#define MAX_CANDIDATES 65536
#define ADDED_ARGC 4 // WITHSCORES WITHATTRIBS COUNT n

enum { HIT_NAME, HIT_SCORE, HIT_ATTRIBUTES, HIT_LEN };

struct filtered_search {
    const struct filter *filter;
    bool with_scores, with_attributes;
    size_t limit, candidates;
    size_t argc;
    struct slice argv[]; // those that go to the upstream
};

// After ELE name, FP32 bytes, or VALUES and its counted numbers.
static size_t first_option(const struct step *step) {
    int64_t count;
    bool is_counted = slice_is(step->argv[2], "values") &&
                      number_parse_integer(step->argv[3], &count) && count > 0;
    return MIN(4 + (is_counted ? (size_t)count : 0), step->argc);
}

bool filtered_search_is(const struct step *step) {
    if (step->command->type != TYPE_VECTOR || strcmp(step->command->name, "vsim") != 0)
        return false;
    for (size_t i = first_option(step); i + 1 < step->argc; i++)
        if (slice_is(step->argv[i], "filter"))
            return true;
    return false;
}

struct filtered_search *filtered_search_new(const struct step *step, struct arena *arena,
                                            const char **refusal) {
    struct filtered_search *search =
        arena_alloc(arena, sizeof *search + (step->argc + ADDED_ARGC) * sizeof(struct slice));
    *search = (struct filtered_search){.limit = DEFAULT_LIMIT, .argc = first_option(step)};
    memcpy(search->argv, step->argv, search->argc * sizeof(struct slice));
    for (size_t i = search->argc; i < step->argc && !*refusal; i++) {
        struct slice option = step->argv[i], error;
        bool has_value = i + 1 < step->argc;
        int64_t number = 0;
        if (slice_is(option, "withscores")) {
            search->with_scores = true;
        } else if (slice_is(option, "withattribs")) {
            search->with_attributes = true;
        } else if (has_value && (slice_is(option, "count") || slice_is(option, "filter-ef"))) {
            bool is_count = slice_is(option, "count");
            if (!number_parse_integer(step->argv[++i], &number) || number < 1)
                *refusal = is_count ? "ERR invalid COUNT" : "ERR invalid FILTER-EF";
            search->limit = is_count ? (size_t)number : search->limit;
        } else if (has_value && slice_is(option, "filter")) {
            search->filter = filter_compile(step->argv[++i], arena, &error);
            if (!search->filter)
                *refusal = arena_printf(arena, "ERR %s", error.data).data;
        } else {
            search->argv[search->argc++] = option;
        }
    }
    if (!search->filter && !*refusal)
        *refusal = "ERR syntax error in VSIM command";
    search->candidates = MIN(search->limit, MAX_CANDIDATES);
    return *refusal ? NULL : search;
}

void filtered_search_ask(struct filtered_search *search, struct node_request *request) {
    char digits[NUMBER_TEXT_MAX];
    search->candidates = MIN(GROWTH * search->candidates, MAX_CANDIDATES);
    struct slice added[ADDED_ARGC] = {SLICE("WITHSCORES"), SLICE("WITHATTRIBS"), SLICE("COUNT"),
                                      number_format_unsigned(search->candidates, digits)};
    memcpy(search->argv + search->argc, added, sizeof added);
    node_request_add(request, search->argv, search->argc + ADDED_ARGC);
}

static bool accepts(const struct filter *filter, const struct resp_value *text) {
    struct json_fault fault;
    struct attributes *attributes = text->len ? attributes_parse(link_text(text), &fault) : NULL;
    bool accepted = filter_accepts(filter, attributes);
    memory_free(attributes);
    return accepted;
}

bool filtered_search_answer(const struct filtered_search *search, const struct resp_value *nearest,
                            struct reply *to) {
    static const enum reply_kind kinds[] = {REPLY_ARRAY, REPLY_MAP, REPLY_TRIPLES};
    size_t extras = search->with_scores + search->with_attributes,
           received = nearest->elements / HIT_LEN, found = 0;
    size_t mark = reply_mark(to), opened = reply_open(to, kinds[extras]);
    for (size_t i = 0; i < received && found < search->limit; i++) {
        struct resp_value **hit = nearest->element + i * HIT_LEN;
        double score = 0;
        if (!accepts(search->filter, hit[HIT_ATTRIBUTES]))
            continue;
        found++;
        reply_bytes(to, link_text(hit[HIT_NAME]));
        number_parse_double(link_text(hit[HIT_SCORE]), &score);
        if (search->with_scores)
            reply_double(to, score);
        if (search->with_attributes)
            reply_bytes(to, link_text(hit[HIT_ATTRIBUTES]));
    }
    reply_close(to, opened, found * (1 + extras));
    if (found == search->limit || received < search->candidates)
        return true;
    reply_rewind(to, mark);
    if (search->candidates < MAX_CANDIDATES)
        return false;
    reply_error_as(to, ERROR_UNSUPPORTED,
                   "UNSUPPORTED With an upstream, a filter is tried on the nearest %d members, and "
                   "only %zu of them pass. Lower the limit, or use the embedded engine.",
                   MAX_CANDIDATES, found);
    return true;
}
