// GEOSEARCH, and the GEORADIUS commands that came before it.
#include <math.h>

#include "commands/geo/terms.h"
#include "commands/zset/result.h"
#include "types/geo_search.h"

// Where the options of each form begin, in a command that has one key.
enum form { BY_OPTIONS = 2, AROUND_MEMBER = 5, AROUND_POINT = 6 };

struct request {
    struct call *call;
    enum form form;
    bool may_store;
    const struct zset *zset;
    struct geo_query query;
    double unit;
    bool from_member, from_point, by_radius, by_box;
    bool with_distance, with_hash, with_point;
    const struct slice *destination;
    bool stores_distance;
};

static bool parse_member(struct request *request, size_t at) {
    double score = zset_score(request->zset, request->call->argv[at]);
    request->from_member = true;
    request->query.centre = geo_decode(score);
    return !request->zset || !isnan(score) ||
           call_fail_as(request->call, ERROR_NO_GEO_MEMBER,
                        "ERR could not decode requested zset member");
}

static bool parse_point(struct request *request, size_t at) {
    request->from_point = true;
    return argument_point(request->call, at, &request->query.centre);
}

static bool parse_radius(struct request *request, size_t at) {
    struct call *call = request->call;
    double radius;
    if (!argument_double(call, at, "ERR need numeric radius", &radius))
        return false;
    if (radius < 0)
        return call_fail(call, "ERR radius cannot be negative");
    if (!argument_unit(call, at + 1, &request->unit))
        return false;
    request->query.radius = radius * request->unit;
    return request->by_radius = true;
}

static bool parse_box(struct request *request, size_t at) {
    struct call *call = request->call;
    double width, height;
    if (!argument_double(call, at, "ERR need numeric width", &width) ||
        !argument_double(call, at + 1, "ERR need numeric height", &height))
        return false;
    if (width < 0 || height < 0)
        return call_fail(call, "ERR height or width cannot be negative");
    if (!argument_unit(call, at + 2, &request->unit))
        return false;
    request->query.width = width * request->unit;
    request->query.height = height * request->unit;
    return request->by_box = true;
}

static bool parse_count(struct request *request, size_t at) {
    int64_t count;
    if (!argument_integer(request->call, at, NULL, &count))
        return false;
    request->query.limit = (size_t)count;
    return count > 0 || call_fail(request->call, "ERR COUNT must be > 0");
}

static bool parse_flag(struct request *request, struct slice word) {
    if (slice_is(word, "withdist"))
        request->with_distance = true;
    else if (slice_is(word, "withhash"))
        request->with_hash = true;
    else if (slice_is(word, "withcoord"))
        request->with_point = true;
    else if (slice_is(word, "any"))
        request->query.any = true;
    else if (slice_is(word, "asc"))
        request->query.order = GEO_NEAREST_FIRST;
    else if (slice_is(word, "desc"))
        request->query.order = GEO_FARTHEST_FIRST;
    else if (slice_is(word, "storedist") && request->form == BY_OPTIONS && request->may_store)
        request->stores_distance = true;
    else
        return call_fail(request->call, ERROR_SYNTAX);
    return true;
}

static bool names_destination(struct slice word) {
    return slice_is(word, "store") || slice_is(word, "storedist");
}

// Returns how many arguments the option takes, its name included, or 0 after an error.
static size_t parse_option(struct request *request, size_t at) {
    struct slice word = request->call->argv[at];
    size_t left = request->call->argc - ++at;
    if (left >= 1 && slice_is(word, "count"))
        return parse_count(request, at) ? 2 : 0;
    if (request->form == BY_OPTIONS) {
        if (left >= 1 && slice_is(word, "frommember") && !request->from_point)
            return parse_member(request, at) ? 2 : 0;
        if (left >= 2 && slice_is(word, "fromlonlat") && !request->from_member)
            return parse_point(request, at) ? 3 : 0;
        if (left >= 2 && slice_is(word, "byradius") && !request->by_box)
            return parse_radius(request, at) ? 3 : 0;
        if (left >= 3 && slice_is(word, "bybox") && !request->by_radius)
            return parse_box(request, at) ? 4 : 0;
    } else if (left >= 1 && request->may_store && names_destination(word)) {
        request->destination = &request->call->argv[at];
        request->stores_distance = slice_is(word, "storedist");
        return 2;
    }
    return parse_flag(request, word);
}

static size_t extras_of(const struct request *request) {
    return request->with_distance + request->with_hash + request->with_point;
}

static bool check(const struct request *request) {
    struct call *call = request->call;
    bool by_options = request->form == BY_OPTIONS;
    if (request->destination && extras_of(request))
        reply_error(call->reply,
                    "ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                    by_options ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    else if (by_options && !request->from_member && !request->from_point)
        reply_error(call->reply,
                    "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %.*s",
                    SLICE_ARGS(call->argv[0]));
    else if (by_options && !request->by_radius && !request->by_box)
        reply_error(call->reply, "ERR exactly one of BYRADIUS and BYBOX can be specified for %.*s",
                    SLICE_ARGS(call->argv[0]));
    else if (request->query.any && request->query.limit == SIZE_MAX)
        call_fail(call, "ERR the ANY argument requires COUNT argument");
    else
        return true;
    return false;
}

static bool parse(struct request *request) {
    struct call *call = request->call;
    bool destination_first = request->form == BY_OPTIONS && request->may_store;
    const struct key *key = call_read(call, call->argv[1 + destination_first], TYPE_ZSET);
    if (!key)
        return false;
    request->zset = key->value.zset;
    request->destination = destination_first ? &call->argv[1] : NULL;
    if (request->form == AROUND_POINT && !(parse_point(request, 2) && parse_radius(request, 4)))
        return false;
    if (request->form == AROUND_MEMBER && key->exists &&
        !(parse_member(request, 2) && parse_radius(request, 3)))
        return false;
    for (size_t at = request->form + destination_first, taken; at < call->argc; at += taken)
        if (!(taken = parse_option(request, at)))
            return false;
    return check(request);
}

static void reply_hits(const struct request *request, const struct geo_hit *hits, size_t count) {
    struct reply *reply = request->call->reply;
    reply_array(reply, count);
    for (const struct geo_hit *hit = hits; count--; hit++) {
        if (extras_of(request))
            reply_array(reply, 1 + extras_of(request));
        reply_bytes(reply, hit->entry.member);
        if (request->with_distance)
            reply_distance(reply, hit->distance / request->unit);
        if (request->with_hash)
            reply_integer(reply, (int64_t)hit->entry.score);
        if (request->with_point)
            reply_point(reply, geo_decode(hit->entry.score));
    }
}

static void store_hits(const struct request *request, const struct geo_hit *hits, size_t count) {
    struct zset_entry *entries = ARENA_ARRAY(request->call->scratch, struct zset_entry, count);
    for (size_t i = 0; i < count; i++) {
        entries[i] = hits[i].entry;
        if (request->stores_distance)
            entries[i].score = hits[i].distance / request->unit;
    }
    if (!store_zset_entries(request->call, *request->destination, entries, count))
        return;
    // Distances come from libm, whose last bits differ between systems.
    CALL_EFFECT(request->call, SLICE("DEL"), *request->destination);
    if (count)
        call_effect_value(request->call,
                          call_write(request->call, *request->destination, TYPE_ZSET));
}

static void search(struct call *call) {
    enum form form = call->command->variant;
    struct request request = {
        call, form, call->command->flags & COMMAND_WRITES,
        .query = {.radius = INFINITY, .width = INFINITY, .height = INFINITY, .limit = SIZE_MAX}};
    if (!parse(&request))
        return;
    struct geo_query *query = &request.query;
    if (query->limit != SIZE_MAX && query->order == GEO_UNORDERED && !query->any)
        query->order = GEO_NEAREST_FIRST;
    struct buffer hits = {0};
    size_t count = geo_search(request.zset, query, &hits);
    (request.destination ? store_hits : reply_hits)(&request, (struct geo_hit *)hits.data, count);
    buffer_free(&hits);
}

static struct key_positions keys_of(const struct slice *argv, size_t argc, enum form form) {
    struct key_positions keys = {.first = 1, .count = 1, .step = 1};
    for (size_t at = form; at + 1 < argc; at++)
        if (names_destination(argv[at]))
            keys.extra = ++at;
    return keys;
}

static struct key_positions point_keys(const struct slice *argv, size_t argc) {
    return keys_of(argv, argc, AROUND_POINT);
}

static struct key_positions member_keys(const struct slice *argv, size_t argc) {
    return keys_of(argv, argc, AROUND_MEMBER);
}

#define STORES (COMMAND_WRITES | COMMAND_GROWS)
#define COST "O(log N + M log M)"

static const struct command geo_search_commands[] = {
    {"geosearch", search, -7, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = BY_OPTIONS},
    {"geosearchstore", search, -8, STORES, KEYS_TWO, TYPE_ZSET, COST, .variant = BY_OPTIONS},
    {"georadius", search, -6, STORES | COMMAND_RETURNS_DATA, KEYS_FOUND_BY(point_keys), TYPE_ZSET,
     COST, .variant = AROUND_POINT},
    {"georadius_ro", search, -6, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = AROUND_POINT},
    {"georadiusbymember", search, -5, STORES | COMMAND_RETURNS_DATA, KEYS_FOUND_BY(member_keys),
     TYPE_ZSET, COST, .variant = AROUND_MEMBER},
    {"georadiusbymember_ro", search, -5, 0, KEYS_ONE, TYPE_ZSET, COST, .variant = AROUND_MEMBER},
};
REGISTER_COMMANDS(geo_search_commands);
