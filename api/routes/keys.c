// The keyspace as a whole. Both routes work in rounds, so that neither holds it for long.
#include "api/routes/common.h"
#include "api/routes/scan_page.h"

#define DELETED_IN_A_ROUND "1000"

static const struct param param_type = {"type", PARAM_CHOICE, .choices = value_type_names};
static const struct param param_all = {"all", PARAM_BOOLEAN};

static void add_filters(struct request *request, struct step *scan) {
    struct slice match = request_text(request, &param_match),
                 type = request_text(request, &param_type);
    if (match.data)
        STEP_ADD(request->unit, scan, SLICE("MATCH"), match);
    if (type.data)
        STEP_ADD(request->unit, scan, SLICE("TYPE"),
                 slice_of(value_type_redis_name(value_type_parse(type))));
}

struct found_key {
    struct found_key *next;
    struct slice name;
};

// SCAN does not return types, so a last round asks for them.
struct listing {
    struct scan_page page;
    struct found_key *first, **end;
    bool scanned;
};

static void bind_list(struct request *request) {
    struct listing *listing = request->state;
    if (!listing) {
        request->state = listing = ARENA_NEW(request->arena, struct listing);
        listing->end = &listing->first;
        if (!scan_page_start(request, &listing->page))
            return;
    }
    request->unit->divisible = true;
    if (listing->scanned) {
        for (const struct found_key *key = listing->first; key; key = key->next)
            REQUEST_STEP(request, "TYPE", key->name);
        return;
    }
    struct step *scan = request_step(request, SLICE_LIST(SLICE("SCAN")));
    scan_page_bind(request, &listing->page, scan);
    add_filters(request, scan);
}

static void note_key(struct request *request, struct slice name, struct reply_reader rest) {
    struct listing *listing = request->state;
    struct found_key *key = ARENA_NEW(request->arena, struct found_key);
    key->name = arena_copy(request->arena, name);
    *listing->end = key;
    listing->end = &key->next;
}

static void shape_list(struct request *request, struct reply_reader *reply) {
    struct listing *listing = request->state;
    if (!listing->scanned) {
        listing->scanned = scan_page_read(request, &listing->page, reply, 1, note_key);
        request_again(request);
        return;
    }
    struct json_writer *json = &request->json;
    JSON_WRITE_NAME(json, "keys");
    json_write_array_start(json);
    for (const struct found_key *key = listing->first; key; key = key->next) {
        enum value_type type = value_type_parse(reply_read_bytes(reply));
        if (type == TYPE_NONE) // it has gone since
            continue;
        json_write_object_start(json);
        json_add_bytes(json, "key", key->name);
        json_add_text(json, "type", slice_of(value_type_name(type)));
        json_write_object_end(json);
    }
    json_write_array_end(json);
    scan_page_write_next(request, &listing->page);
}

// Each round deletes what the one before found, and scans on.
struct deletion {
    char position[NUMBER_TEXT_MAX];
    bool scanned;
    int64_t deleted;
    // The UNLINK command, and after its arguments their bytes. The arena is not reset between
    // rounds, so this block is reused.
    struct slice *argv;
    size_t argc, capacity;
};

static bool matches_everything(struct slice pattern) {
    while (slice_starts_with(pattern, SLICE("*")))
        pattern = slice_skip(pattern, 1);
    return !pattern.len;
}

static void bind_deletion(struct request *request) {
    struct deletion *deletion = request->state;
    if (!deletion) {
        if (matches_everything(request_text(request, &param_match)) &&
            !request_flag(request, &param_all)) {
            request_fail(request, PROBLEM_BAD_REQUEST,
                         "Give a 'match' that names some keys, or all=true to delete every key.");
            return;
        }
        request->state = deletion = ARENA_NEW(request->arena, struct deletion);
        deletion->position[0] = '0';
    }
    request->unit->divisible = true;
    if (deletion->argc > 1) {
        struct step *unlink = REQUEST_STEP(request, "UNLINK", deletion->argv[1]);
        unlink->argv = deletion->argv;
        unlink->argc = unlink->capacity = deletion->argc;
    }
    if (!deletion->scanned)
        add_filters(request, REQUEST_STEP(request, "SCAN", slice_of(deletion->position),
                                          SLICE("COUNT"), SLICE(DELETED_IN_A_ROUND)));
}

static void keep_names(struct arena *arena, struct deletion *deletion, struct reply_reader names) {
    deletion->argc = 1 + reply_read_count(&names);
    size_t size = deletion->argc * sizeof *deletion->argv;
    struct reply_reader measured = names;
    for (size_t i = 1; i < deletion->argc; i++)
        size += reply_read_bytes(&measured).len;
    if (size > deletion->capacity) {
        deletion->capacity = 2 * size;
        deletion->argv = arena_alloc(arena, deletion->capacity);
    }
    deletion->argv[0] = SLICE("UNLINK");
    char *bytes = (char *)(deletion->argv + deletion->argc);
    for (size_t i = 1; i < deletion->argc; i++) {
        struct slice name = reply_read_bytes(&names);
        deletion->argv[i] = (struct slice){bytes, name.len};
        bytes = slice_copy_to(bytes, name);
    }
}

static void shape_deletion(struct request *request, struct reply_reader *reply) {
    struct deletion *deletion = request->state;
    if (deletion->argc > 1)
        deletion->deleted += reply_read_integer(reply);
    if (deletion->scanned) {
        json_add_integer(&request->json, "deleted", deletion->deleted);
        return;
    }
    reply_read_count(reply);
    struct slice position = slice_head(reply_read_bytes(reply), sizeof deletion->position - 1);
    *slice_copy_to(deletion->position, position) = '\0';
    deletion->scanned = slice_is(position, "0");
    keep_names(request->arena, deletion, *reply);
    request_again(request);
}

// clang-format off
static const struct route keys_routes[] = {
    {GET, "/keys", TYPE_NONE, ROUTE_NO_ATOMIC, bind_list, shape_list,
     .takes = PARAMS(&param_match, &param_type, &param_limit, &param_cursor)},
    {DELETE, "/keys", TYPE_NONE, ROUTE_WRITES | ROUTE_NO_ATOMIC, bind_deletion, shape_deletion,
     .takes = PARAMS(&param_match, &param_all), .role = ROLE_WRITE},
};
// clang-format on

REGISTER_ROUTES(keys_routes);
