// An operation's example is the one in openapi.yaml, moved onto the example keys: a path under
// /set/ gets the key "@set", its other sources are "@set2", and its destination is "@new".
#include "api/rest/request.h"
#include "base/json_reader.h"
#include "tests/support/examples/examples.h"
#include "tests/support/openapi.h"

#define EVENTS "\nAccept: text/event-stream"
#define MOST_EXAMPLES 512

// These replace their operation's published example, where that cannot work on the example keys or
// does not name every kind of key that the operation can take.
static const struct example replacements[] = {
    {ROLE_READ, "GET /assets/main.js"},
    {ROLE_READ, "POST /tickets"},
    {ROLE_READ, "POST /tickets {'read':['a*'],'subject':'u'}"},
    {ROLE_READ, "GET /keys?match=*&type=string&limit=100"},
    {ROLE_WRITE, "DELETE /keys?match=*t"},
    {ROLE_READ, "POST /strings/get {'keys':['@string','@text']}"},
    {ROLE_WRITE, "POST /strings/set {'values':{'@string':'a','@new':'b'}}"},
    {ROLE_WRITE, "POST /list/@list/pop {'with':['@list2'],'count':2}"},
    {ROLE_WRITE, "POST /list/@list/pop {'move_to':'@list2'}"},
    {ROLE_WRITE, "GET /list/@list/pop/left?count=all&with=@list2" EVENTS},
    {ROLE_WRITE, "GET /list/@list/pop/left?count=all&move_to=@list2" EVENTS},
    {ROLE_WRITE, "POST /list/@list/trim {'start':1,'stop':2}"},
    {ROLE_WRITE, "POST /list/@list/remove {'value':'1'}"},
    {ROLE_WRITE, "POST /list/@list/insert {'value':'a','before':'1'}"},
    {ROLE_READ, "GET /set/@set/1"},
    {ROLE_WRITE, "DELETE /set/@set/1"},
    {ROLE_WRITE, "POST /set/@set/remove {'members':['1']}"},
    {ROLE_WRITE, "POST /zset/@zset/pop {'side':'max','with':['@zset2']}"},
    {ROLE_WRITE, "GET /zset/@zset/pop/min?count=all&with=@zset2" EVENTS},

    {ROLE_WRITE, "POST /stream/@stream {'fields':{'item':'tea'}}"},
    {ROLE_READ, "GET /stream/@stream?after=1-1&limit=1"},
    {ROLE_READ, "GET /stream/@stream" EVENTS},
    {ROLE_WRITE, "GET /stream/@stream?group=g&consumer=d&claim_after=9&max_deliveries=1"
                 "&dead_letter=@new" EVENTS},
    {ROLE_WRITE, "POST /stream/@stream {'fields':{'a':1}}"},
    {ROLE_WRITE, "POST /stream/@stream {'fields':{'a':1},'max_len':1}"},
    {ROLE_WRITE, "POST /stream/@stream/trim {'max_len':1}"},
    {ROLE_WRITE, "PUT /stream/@stream/groups/h {'start':'$'}"},
    {ROLE_WRITE, "POST /stream/@stream/groups/g/read "
                 "{'consumer':'d','claim_after':9,'max_deliveries':1,'dead_letter':'@new'}"},
    {ROLE_WRITE, "PUT /bitmap/@bitmap/9 {'bit':1}"},
    {ROLE_READ, "GET /hll/@hll?with=@hll2"},
    {ROLE_WRITE, "POST /json/@json/incr {'pointer':'/n'}"},

    {ROLE_WRITE, "POST /channel/@channel {'value':'a'}"},
    {ROLE_READ, "GET /channels?match=*" EVENTS},
    {ROLE_READ, "GET /events?a=/hash/@hash" EVENTS},
    {ROLE_READ, "GET /hll/@hll?with=@hll2" EVENTS},
    {ROLE_READ, "GET /watch?match=*" EVENTS},
    {ROLE_READ, "POST /redis/psubscribe/*" EVENTS},
    {ROLE_READ, "POST /batch {'atomic':true,'if':[{'path':'/key/@text','status':200}],"
                "'requests':[{'method':'GET','path':'/key/@list'}]}"},
    {ROLE_WRITE, "POST /batch {'atomic':true,'requests':[{'method':'DELETE','path':'/key/@text'},"
                 "{'method':'DELETE','path':'/key/@list'}]}"},
    {ROLE_READ, "POST /redis ['GET','@text']"},
    {ROLE_READ, "POST /redis/ ['GET','@text']"},
    {ROLE_READ, "POST /redis/pipeline [['GET','@text']]"},
    {ROLE_WRITE, "POST /redis/pipeline [['DEL','@text']]"},
    {ROLE_READ, "POST /redis/multi-exec [['GET','@string'],['GET','@text']]"},
    {ROLE_WRITE, "POST /redis/multi-exec [['DEL','@string'],['DEL','@text']]"},
    {ROLE_READ, "GET /redis/get/@text"},
    {ROLE_WRITE, "POST /redis/set/@text 1"},
    {0},
};

static struct arena arena;
static struct example examples[MOST_EXAMPLES + 1];
static size_t count;

static void add(enum role role, const char *text) {
    assert_true(count < MOST_EXAMPLES);
    examples[count++] = (struct example){role, text};
}

static const char *text_of(const json_t *value) {
    if (json_is_string(value))
        return json_string_value(value);
    char text[1024];
    size_t len = json_dumpb(value, text, sizeof text, JSON_COMPACT | JSON_ENCODE_ANY);
    assert_in_range(len, 1, sizeof text);
    return arena_copy(&arena, (struct slice){text, len}).data;
}

// Adds the parameters of a path or an operation to `found`, by name.
static void gather_parameters(json_t *found, const json_t *owner) {
    json_t *parameters = json_object_get(owner, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        json_t *parameter = openapi_resolve(json_array_get(parameters, i));
        json_object_set(found, text_of(json_object_get(parameter, "name")), parameter);
    }
}

static const char *fill_target(struct slice template, const char *key, const json_t *parameters) {
    const char *target = "", *separator = "?";
    for (struct slice rest = slice_skip(template, 1); rest.data;) {
        struct slice segment = slice_split(&rest, '/');
        if (slice_is(segment, "{key}") || slice_is(segment, "{name}") ||
            slice_is(segment, "{channel}"))
            segment = slice_of(key);
        else if (slice_starts_with(segment, SLICE("{")))
            segment = slice_of(text_of(json_object_get(
                json_object_getn(parameters, segment.data + 1, segment.len - 2), "example")));
        target = arena_printf(&arena, "%s/%.*s", target, SLICE_ARGS(segment)).data;
    }
    JSON_MEMBERS_FOREACH (each, parameters) {
        json_t *parameter = json_object_iter_value(each);
        json_t *value = json_object_get(parameter, "example");
        if (value && strcmp(text_of(json_object_get(parameter, "in")), "query") == 0) {
            target = arena_printf(&arena, "%s%s%s=%s", target, separator,
                                  json_object_iter_key(each), text_of(value))
                         .data;
            separator = "&";
        }
    }
    return target;
}

static void add_published(const char *method, struct slice template, const json_t *path_item,
                          const json_t *operation) {
    struct slice rest = slice_skip(template, 1), type = slice_split(&rest, '/');
    const char *key =
        slice_is(type, "key") ? "@string" : arena_printf(&arena, "@%.*s", SLICE_ARGS(type)).data;
    json_t *parameters = json_object();
    gather_parameters(parameters, path_item);
    gather_parameters(parameters, operation);
    const char *line =
        arena_printf(&arena, "%s %s", method, fill_target(template, key, parameters)).data;
    // A write to a key takes this header, and no read does.
    bool writes = json_object_get(parameters, "Idempotency-Key");
    enum role role = slice_is(type, "admin") ? ROLE_ADMIN : writes ? ROLE_WRITE : ROLE_READ;
    json_decref(parameters);

    json_t *request = openapi_resolve(json_object_get(operation, "requestBody"));
    json_t *media = json_object_iter_value(json_object_iter(json_object_get(request, "content")));
    json_t *body = json_deep_copy(json_object_get(media, "example"));
    if (!body) {
        json_t *success = openapi_success(operation);
        bool streams = json_object_get(success, "text/event-stream");
        add(role, arena_printf(&arena, "%s%s", line, streams ? EVENTS : "").data);
        return;
    }
    if (json_object_get(body, "with"))
        json_object_set_new(body, "with", json_pack("[s+]", key, "2"));
    if (json_object_get(body, "to"))
        json_object_set_new(body, "to", json_string("@new"));
    // An operation that can store its result only reads unless it is told to.
    json_t *schema = openapi_resolve(json_object_get(media, "schema"));
    if (json_object_get(json_object_get(schema, "properties"), "store")) {
        if (!json_object_get(body, "store"))
            add(ROLE_READ, arena_printf(&arena, "%s %s", line, text_of(body)).data);
        json_object_set_new(body, "store", json_string("@new"));
    }
    add(role, arena_printf(&arena, "%s %s", line, text_of(body)).data);
    json_decref(body);
}

static bool is_replaced(const json_t *operation) {
    EXAMPLES_FOREACH (example, replacements)
        if (openapi_operation(slice_of(example->text)) == operation)
            return true;
    return false;
}

const struct example *example_requests(void) {
    if (count)
        return examples;
    static const char *const methods[][2] = {
        {"get", "GET"}, {"put", "PUT"}, {"post", "POST"}, {"patch", "PATCH"}, {"delete", "DELETE"}};
    EXAMPLES_FOREACH (example, replacements)
        add(example->role, example->text);
    JSON_MEMBERS_FOREACH (path, json_object_get(openapi_document(), "paths")) {
        const json_t *path_item = json_object_iter_value(path);
        for (size_t i = 0; i < COUNT_OF(methods); i++) {
            const json_t *operation = json_object_get(path_item, methods[i][0]);
            if (operation && !is_replaced(operation))
                add_published(methods[i][1], json_member_name(path), path_item, operation);
        }
    }
    return examples;
}

const struct route *example_route(const char *text, struct arena *scratch) {
    struct slice lines = slice_of(text), first = slice_split(&lines, '\n');
    struct request request = {.arena = scratch, .method = method_parse(slice_split(&first, ' '))};
    struct slice target = slice_split(&first, ' ');
    request.path = slice_split(&target, '?');
    if (!route_find(&request))
        fail_msg("%s has no route", text);
    return request.route;
}
