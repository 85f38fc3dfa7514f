// GEOSEARCH, and the GEORADIUS commands that came before it.
#include <math.h>

#include "commands/geo/shared.h"
#include "commands/zset/result.h"
#include "types/geo_search.h"

// Where the options of each form begin, in a command that has one key.
enum form { BY_OPTIONS = 2, AROUND_MEMBER = 5, AROUND_POINT = 6 };

struct search_call {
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

static bool parse_member(struct search_call *search_call, size_t at) {
    double score = zset_score(search_call->zset, search_call->call->argv[at]);
    search_call->from_member = true;
    search_call->query.centre = geo_decode(score);
    return !search_call->zset || !isnan(score) ||
           call_fail_as(search_call->call, ERROR_NO_GEO_MEMBER,
                        "ERR could not decode requested zset member");
}

static bool parse_point(struct search_call *search_call, size_t at) {
    search_call->from_point = true;
    return argument_point(search_call->call, at, &search_call->query.centre);
}

static bool parse_radius(struct search_call *search_call, size_t at) {
    struct call *call = search_call->call;
    double radius;
    if (!argument_double(call, at, "ERR need numeric radius", &radius))
        return false;
    if (radius < 0)
        return call_fail(call, "ERR radius cannot be negative");
    if (!argument_unit(call, at + 1, &search_call->unit))
        return false;
    search_call->query.radius = radius * search_call->unit;
    return search_call->by_radius = true;
}

static bool parse_box(struct search_call *search_call, size_t at) {
    struct call *call = search_call->call;
    double width, height;
    if (!argument_double(call, at, "ERR need numeric width", &width) ||
        !argument_double(call, at + 1, "ERR need numeric height", &height))
        return false;
    if (width < 0 || height < 0)
        return call_fail(call, "ERR height or width cannot be negative");
    if (!argument_unit(call, at + 2, &search_call->unit))
        return false;
    search_call->query.width = width * search_call->unit;
    search_call->query.height = height * search_call->unit;
    return search_call->by_box = true;
}

static bool parse_count(struct search_call *search_call, size_t at) {
    int64_t count;
    if (!argument_integer(search_call->call, at, NULL, &count))
        return false;
    search_call->query.limit = (size_t)count;
    return count > 0 || call_fail(search_call->call, "ERR COUNT must be > 0");
}

static bool parse_flag(struct search_call *search_call, struct slice word) {
    if (slice_is(word, "withdist"))
        search_call->with_distance = true;
    else if (slice_is(word, "withhash"))
        search_call->with_hash = true;
    else if (slice_is(word, "withcoord"))
        search_call->with_point = true;
    else if (slice_is(word, "any"))
        search_call->query.any = true;
    else if (slice_is(word, "asc"))
        search_call->query.order = GEO_NEAREST_FIRST;
    else if (slice_is(word, "desc"))
        search_call->query.order = GEO_FARTHEST_FIRST;
    else if (slice_is(word, "storedist") && search_call->form == BY_OPTIONS &&
             search_call->may_store)
        search_call->stores_distance = true;
    else
        return call_fail(search_call->call, ERROR_SYNTAX);
    return true;
}

static bool names_destination(struct slice word) {
    return slice_is(word, "store") || slice_is(word, "storedist");
}

// Returns how many arguments the option takes, its name included, or 0 after an error.
static size_t parse_option(struct search_call *search_call, size_t at) {
    struct slice word = search_call->call->argv[at];
    size_t left = search_call->call->argc - ++at;
    if (left >= 1 && slice_is(word, "count"))
        return parse_count(search_call, at) ? 2 : 0;
    if (search_call->form == BY_OPTIONS) {
        if (left >= 1 && slice_is(word, "frommember") && !search_call->from_point)
            return parse_member(search_call, at) ? 2 : 0;
        if (left >= 2 && slice_is(word, "fromlonlat") && !search_call->from_member)
            return parse_point(search_call, at) ? 3 : 0;
        if (left >= 2 && slice_is(word, "byradius") && !search_call->by_box)
            return parse_radius(search_call, at) ? 3 : 0;
        if (left >= 3 && slice_is(word, "bybox") && !search_call->by_radius)
            return parse_box(search_call, at) ? 4 : 0;
    } else if (left >= 1 && search_call->may_store && names_destination(word)) {
        search_call->destination = &search_call->call->argv[at];
        search_call->stores_distance = slice_is(word, "storedist");
        return 2;
    }
    return parse_flag(search_call, word);
}

static size_t extras_of(const struct search_call *search_call) {
    return search_call->with_distance + search_call->with_hash + search_call->with_point;
}

static bool check(const struct search_call *search_call) {
    struct call *call = search_call->call;
    struct slice name = call->argv[0];
    bool by_options = search_call->form == BY_OPTIONS;
    if (search_call->destination && extras_of(search_call))
        reply_error(call->reply,
                    "ERR %s is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
                    by_options ? "GEOSEARCHSTORE" : "STORE option in GEORADIUS");
    else if (by_options && !search_call->from_member && !search_call->from_point)
        reply_error(call->reply,
                    "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for %.*s",
                    SLICE_ARGS(name));
    else if (by_options && !search_call->by_radius && !search_call->by_box)
        reply_error(call->reply, "ERR exactly one of BYRADIUS and BYBOX can be specified for %.*s",
                    SLICE_ARGS(name));
    else if (search_call->query.any && search_call->query.limit == SIZE_MAX)
        call_fail(call, "ERR the ANY argument requires COUNT argument");
    else
        return true;
    return false;
}

static bool parse(struct search_call *search_call) {
    struct call *call = search_call->call;
    bool destination_first = search_call->form == BY_OPTIONS && search_call->may_store;
    const struct key *key = call_read(call, call->argv[1 + destination_first], TYPE_ZSET);
    if (!key)
        return false;
    search_call->zset = key->value.zset;
    search_call->destination = destination_first ? &call->argv[1] : NULL;
    if (search_call->form == AROUND_POINT &&
        !(parse_point(search_call, 2) && parse_radius(search_call, 4)))
        return false;
    if (search_call->form == AROUND_MEMBER && key->exists &&
        !(parse_member(search_call, 2) && parse_radius(search_call, 3)))
        return false;
    for (size_t at = search_call->form + destination_first, taken; at < call->argc; at += taken)
        if (!(taken = parse_option(search_call, at)))
            return false;
    return check(search_call);
}

static void reply_hits(const struct search_call *search_call, const struct geo_hit *hits,
                       size_t count) {
    struct reply *reply = search_call->call->reply;
    reply_array(reply, count);
    for (const struct geo_hit *hit = hits; count--; hit++) {
        if (extras_of(search_call))
            reply_array(reply, 1 + extras_of(search_call));
        reply_bytes(reply, hit->entry.member);
        if (search_call->with_distance)
            reply_distance(reply, hit->distance / search_call->unit);
        if (search_call->with_hash)
            reply_integer(reply, (int64_t)hit->entry.score);
        if (search_call->with_point)
            reply_point(reply, geo_decode(hit->entry.score));
    }
}

static void store_hits(const struct search_call *search_call, const struct geo_hit *hits,
                       size_t count) {
    struct zset_entry *entries = ARENA_ARRAY(search_call->call->scratch, struct zset_entry, count);
    for (size_t i = 0; i < count; i++) {
        entries[i] = hits[i].entry;
        if (search_call->stores_distance)
            entries[i].score = hits[i].distance / search_call->unit;
    }
    if (!store_zset_entries(search_call->call, *search_call->destination, entries, count))
        return;
    // Distances come from libm, whose last bits differ between systems.
    CALL_EFFECT(search_call->call, SLICE("DEL"), *search_call->destination);
    if (count)
        call_effect_value(search_call->call,
                          call_write(search_call->call, *search_call->destination, TYPE_ZSET));
}

static void search(struct call *call) {
    enum form form = call->command->variant;
    struct search_call search_call = {
        call, form, call->command->flags & COMMAND_WRITES,
        .query = {.radius = INFINITY, .width = INFINITY, .height = INFINITY, .limit = SIZE_MAX}};
    if (!parse(&search_call))
        return;
    struct geo_query *query = &search_call.query;
    if (query->limit != SIZE_MAX && query->order == GEO_UNORDERED && !query->any)
        query->order = GEO_NEAREST_FIRST;
    struct buffer hits = {0};
    size_t count = geo_search(search_call.zset, query, &hits);
    (search_call.destination ? store_hits : reply_hits)(&search_call, (struct geo_hit *)hits.data,
                                                        count);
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
