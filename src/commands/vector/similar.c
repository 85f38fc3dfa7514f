// VSIM: the members that are most like a vector, or like one of them.
#include "commands/vector/shared.h"
#include "types/vector/search.h"

#define DEFAULT_LIMIT 10
#define DEFAULT_EFFORT 200

struct request {
    struct vector_query query;
    bool with_scores, with_attributes;
};

static bool parse_subject(struct call *call, const struct vector_set *set, size_t *at,
                          struct vector_argument *vector) {
    if (!argument_is(call, *at, "ele"))
        return argument_vector(call, at, vector) &&
               (!set || vector_argument_fits(call, *vector, set));
    const struct vector_member *member = vector_set_find(set, call->argv[*at + 1]);
    *at += 2;
    if (member)
        *vector = vector_argument_of(call, set, member);
    return member || !set || call_fail_as(call, ERROR_NO_VECTOR, "ERR element not found in set");
}

static bool parse_size(struct call *call, size_t at, int64_t max, const char *error, size_t *size) {
    int64_t value;
    if (!argument_between(call, at, 1, max, error, &value))
        return false;
    *size = (size_t)value;
    return true;
}

static bool parse_epsilon(struct call *call, size_t at, struct vector_query *query) {
    double epsilon;
    if (!number_parse_double(call->argv[at], &epsilon) || epsilon <= 0)
        return call_fail(call, "ERR invalid EPSILON");
    query->least_score = 1 - epsilon;
    return true;
}

static bool parse_filter(struct call *call, size_t at, struct vector_query *query) {
    struct slice error;
    query->filter = filter_compile(call->argv[at], call->scratch, &error);
    if (!query->filter)
        reply_error(call->reply, "ERR %s", error.data);
    return query->filter;
}

static bool parse_options(struct call *call, size_t at, struct request *request) {
    struct vector_query *query = &request->query;
    for (bool good = true; good; at++) {
        bool has_value = at + 1 < call->argc;
        if (at == call->argc)
            return true;
        if (argument_is(call, at, "withscores"))
            request->with_scores = true;
        else if (argument_is(call, at, "withattribs"))
            request->with_attributes = true;
        else if (argument_is(call, at, "truth"))
            query->exact = true;
        else if (has_value && argument_is(call, at, "count"))
            good = parse_size(call, ++at, INT64_MAX, "ERR invalid COUNT", &query->limit);
        else if (has_value && argument_is(call, at, "ef"))
            good =
                parse_size(call, ++at, LARGEST_EFFORT_ARGUMENT, "ERR invalid EF", &query->effort);
        else if (has_value && argument_is(call, at, "filter-ef"))
            good = parse_size(call, ++at, INT64_MAX, "ERR invalid FILTER-EF", &query->most_effort);
        else if (has_value && argument_is(call, at, "epsilon"))
            good = parse_epsilon(call, ++at, query);
        else if (has_value && argument_is(call, at, "filter"))
            good = parse_filter(call, ++at, query);
        else if (!argument_is(call, at,
                              "nothread")) // accepted and ignored: no search uses a thread
            good = call_fail(call, "ERR syntax error in VSIM command");
    }
    return false;
}

static void reply_hits(struct reply *reply, const struct request *request,
                       const struct vector_hit *hits, size_t count) {
    size_t extras = request->with_scores + request->with_attributes;
    static const enum reply_kind kinds[] = {REPLY_ARRAY, REPLY_MAP, REPLY_TRIPLES};
    reply_container(reply, kinds[extras], count * (1 + extras));
    for (size_t i = 0; i < count; i++) {
        reply_bytes(reply, vector_member_name(hits[i].member));
        if (request->with_scores)
            reply_double(reply, hits[i].score);
        if (request->with_attributes)
            reply_attributes(reply, hits[i].member);
    }
}

static void vsim(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_VECTOR);
    struct request request = {{.limit = DEFAULT_LIMIT, .effort = DEFAULT_EFFORT}};
    struct vector_argument vector = {0};
    size_t at = 2;
    if (!key || !parse_subject(call, key->value.vectors, &at, &vector) ||
        !parse_options(call, at, &request))
        return;
    request.query.values = vector.values;
    struct buffer hits = {0};
    size_t count = key->exists ? vector_search(key->value.vectors, &request.query, &hits) : 0;
    reply_hits(call->reply, &request, (const struct vector_hit *)hits.data, count);
    buffer_free(&hits);
}

// The options follow ELE member or FP32 bytes, which is how the route gives the subject.
static const char *check_filter(const struct slice *argv, size_t argc, struct arena *arena) {
    struct slice error;
    for (size_t at = 4; at + 1 < argc; at++)
        if (slice_is(argv[at], "filter"))
            return filter_compile(argv[at + 1], arena, &error) ? NULL : error.data;
    return NULL;
}

static const struct command vector_similar_commands[] = {
    {"vsim", vsim, -4, 0, KEYS_ONE, TYPE_VECTOR, "O(log N); O(N) if exact or few pass the filter",
     check_filter},
};
REGISTER_COMMANDS(vector_similar_commands);
