#include "tests/support/openapi.h"
#include "api/rest/url.h"

#include <pthread.h>
#include <stdio.h>
#include <yaml.h>

#include "base/json_reader.h"
#include "base/notice.h"
#include "tests/support/schema.h"
#include "tests/support/test.h"

static json_t *document;

static json_t *convert(yaml_document_t *yaml, const yaml_node_t *node) {
    json_t *value = NULL;
    if (node->type == YAML_MAPPING_NODE) {
        value = json_object();
        for (yaml_node_pair_t *pair = node->data.mapping.pairs.start;
             pair < node->data.mapping.pairs.top; pair++) {
            const yaml_node_t *name = yaml_document_get_node(yaml, pair->key);
            json_object_set_new(value, (const char *)name->data.scalar.value,
                                convert(yaml, yaml_document_get_node(yaml, pair->value)));
        }
    } else if (node->type == YAML_SEQUENCE_NODE) {
        value = json_array();
        for (yaml_node_item_t *item = node->data.sequence.items.start;
             item < node->data.sequence.items.top; item++)
            json_array_append_new(value, convert(yaml, yaml_document_get_node(yaml, *item)));
    } else {
        const char *text = (const char *)node->data.scalar.value;
        if (node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE)
            value = json_loads(text, JSON_DECODE_ANY, NULL);
        if (!value)
            value = json_string(text);
    }
    return value;
}

static void load(void) {
    FILE *file = fopen("openapi.yaml", "re");
    if (!file)
        notice_fatal("cannot open openapi.yaml: run the tests from the project's root");
    yaml_parser_t parser;
    yaml_document_t yaml;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_file(&parser, file);
    if (!yaml_parser_load(&parser, &yaml))
        notice_fatal("openapi.yaml:%zu: %s", parser.problem_mark.line + 1, parser.problem);
    document = convert(&yaml, yaml_document_get_root_node(&yaml));
    yaml_document_delete(&yaml);
    yaml_parser_delete(&parser);
    fclose(file);
}

json_t *openapi_document(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return document;
}

static json_t *member(const json_t *object, struct slice name) {
    return json_object_getn(object, name.data, name.len);
}

static json_t *look_up(struct slice pointer) {
    json_t *node = openapi_document();
    for (struct slice names = slice_skip(pointer, strlen("#/")); names.data;)
        node = member(node, slice_split(&names, '/'));
    if (!node)
        fail_msg("openapi.yaml has no %.*s", SLICE_ARGS(pointer));
    return node;
}

json_t *openapi_resolve(json_t *node) {
    json_t *reference = json_object_get(node, "$ref");
    return reference ? look_up(json_string_slice(reference)) : node;
}

// How many of the template's segments are literal, or -1 if the path does not fit it.
static int fit(struct slice template, struct slice path) {
    int literals = 0;
    while (template.data && path.data) {
        struct slice wanted = slice_split(&template, '/'), segment = slice_split(&path, '/');
        if (slice_is(wanted, "{command}")) // it takes the rest, which OpenAPI cannot say
            return literals;
        if (slice_equal(wanted, segment))
            literals++;
        else if (!slice_starts_with(wanted, SLICE("{")) || !segment.len)
            return -1;
    }
    return template.data || path.data ? -1 : literals;
}

static struct slice method_of(struct slice request) {
    return slice_head(request, strcspn(request.data, " "));
}

static struct slice path_of(struct slice request) {
    struct slice target = slice_skip(request, MIN(method_of(request).len + 1, request.len));
    const char *path = url_skip_origin(target.data);
    return (struct slice){path, strcspn(path, " ?\n")};
}

json_t *openapi_operation(struct slice request) {
    struct slice method = method_of(request), path = path_of(request);
    json_t *best = NULL;
    int best_fit = -1;
    JSON_MEMBERS_FOREACH (entry, look_up(SLICE("#/paths"))) {
        int literals = fit(json_member_name(entry), path);
        if (literals <= best_fit)
            continue;
        JSON_MEMBERS_FOREACH (operation, json_object_iter_value(entry)) {
            if (slice_is(method, json_object_iter_key(operation))) {
                best = json_object_iter_value(operation);
                best_fit = literals;
            }
        }
    }
    return best;
}

static json_t *find_response(const json_t *operation, int status) {
    char exact[16];
    snprintf(exact, sizeof exact, "%d", status);
    json_t *responses = json_object_get(operation, "responses"),
           *found = json_object_get(responses, exact);
    return openapi_resolve(found || status < 400 ? found : json_object_get(responses, "default"));
}

json_t *openapi_success(const json_t *operation) {
    return json_object_get(find_response(operation, 200), "content");
}

bool openapi_is_live(const json_t *operation) {
    json_t *parameters = json_object_get(operation, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++)
        if (openapi_resolve(json_array_get(parameters, i)) ==
            look_up(SLICE("#/components/parameters/Every")))
            return true;
    return false;
}

void openapi_check(const struct http_reply *reply, struct slice media_type) {
    struct slice method = method_of(reply->request), path = path_of(reply->request);
    json_t *operation = openapi_operation(reply->request), *response;
    // The dashboard's files, preflights and libmicrohttpd's own refusals are outside the document.
    if (!reply->json && (!operation || (reply->status >= 400 && !media_type.len)))
        return;
    if (slice_is(media_type, "text/event-stream") && openapi_is_live(operation))
        return;
    if (operation)
        response = find_response(operation, reply->status);
    else if (slice_equal(path, SLICE("/redis")) || slice_starts_with(path, SLICE("/redis/")))
        response = look_up(SLICE("#/components/responses/RedisError"));
    else
        response = look_up(SLICE("#/components/responses/Problem"));

    json_t *content = member(json_object_get(response, "content"), media_type);
    struct failure why = {"it has no such response"};
    if (!content ||
        (reply->json && !schema_allows(json_object_get(content, "schema"), reply->json, &why)))
        fail_msg("%.*s %.*s answered %d, %.*s: %.*s\nThat is against openapi.yaml: %s",
                 SLICE_ARGS(method), SLICE_ARGS(path), reply->status, SLICE_ARGS(media_type),
                 SLICE_ARGS(slice_head(reply->body, 500)), why.message);
}
