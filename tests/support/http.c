#include "tests/support/http.h"

#include "api/server/server.h"
#include "base/json_reader.h"
#include "base/memory.h"

// How much of a request or a reply a failure shows.
#define SHOWN 2000

const struct http_upstream *http_upstream;

struct config http_config(void) {
    struct config config = config_defaults();
    config.listen = "127.0.0.1:0";
    config.threads = 2;
    config.ephemeral = true;
    return config;
}

struct http *http_open(struct config config) {
    struct http *http = memory_alloc_zeroed(sizeof *http);
    test_clock_init(&http->clock, TEST_CLOCK_START);
    config.engine.clock = &http->clock.clock;
    if (http_upstream) {
        http_upstream->set_time(http->clock.now);
        config.upstream = http_upstream->empty();
    }
    struct failure failure;
    http->server = server_start(&config, &failure);
    if (!http->server)
        fail_msg("%s", failure.message);
    http->port = server_port(http->server);
    http->client = http_client_open(http->port);
    return http;
}

void http_close(struct http *http) {
    http_client_close(http->client);
    server_stop(http->server);
    memory_free(http);
}

int http_setup(void **state) {
    *state = http_open(http_config());
    return 0;
}

int http_teardown(void **state) {
    http_close(*state);
    return 0;
}

void http_pass_time(struct http *http, int64_t milliseconds) {
    http->clock.now += milliseconds;
    if (http_upstream)
        http_upstream->set_time(http->clock.now);
}

const struct http_reply *http_ask(struct http *http, const char *request) {
    http_send(http->client, request);
    return http_receive(http->client);
}

const struct http_reply *http_askf(struct http *http, const char *format, ...) {
    struct arena arena = {0};
    va_list arguments;
    va_start(arguments, format);
    http_send(http->client, arena_vprintf(&arena, format, arguments).data);
    va_end(arguments);
    arena_free(&arena);
    return http_receive(http->client);
}

const struct http_reply *http_ask_raw(struct http *http, struct slice bytes) {
    http_client_close(http->client);
    http->client = http_client_open(http->port);
    http_send_raw(http->client, bytes);
    return http_receive(http->client);
}

json_t *http_walk(struct http *http, const char *request, const char *name, size_t limit) {
    const struct http_reply *page = http_ask(http, request);
    json_t *all = json_is_object(json_object_get(page->json, name)) ? json_object() : json_array();
    for (;;) {
        assert_answer(page, 200, NULL);
        json_t *items = json_object_get(page->json, name);
        assert_in_range(json_object_size(items) + json_array_size(items), 0, limit);
        assert_false(json_is_object(all) ? json_object_update(all, items)
                                         : json_array_extend(all, items));
        const char *next = json_string_value(json_object_get(page->json, "next"));
        if (!next)
            return all;
        page = http_askf(http, "%s%ccursor=%s", request, strchr(request, '?') ? '&' : '?', next);
    }
}

static void fail_with(const struct http_reply *reply, int status, const char *wanted,
                      const char *file, int line) {
    print_error("%.*s\n  expected %d %s\n  received %d %.*s\n",
                SLICE_ARGS(slice_head(reply->request, SHOWN)), status, wanted ? wanted : "",
                reply->status, SLICE_ARGS(slice_head(reply->body, SHOWN)));
    _fail(file, line);
}

static bool is_line(struct slice body, const char *expected) {
    size_t len = strlen(expected);
    if (body.len != len + 1 || body.data[len] != '\n')
        return false;
    for (size_t i = 0; i < len; i++) {
        if (body.data[i] != http_requote(expected[i]))
            return false;
    }
    return true;
}

void http_expect(const struct http_reply *reply, int status, const char *body, const char *file,
                 int line) {
    if (reply->status != status || (body && !is_line(reply->body, body)))
        fail_with(reply, status, body, file, line);
}

void http_expect_problem(const struct http_reply *reply, int status, const char *code,
                         const char *mention, const char *file, int line) {
    http_expect(reply, status, NULL, file, line);
    if (json_integer_value(json_object_get(reply->json, "status")) != status ||
        !slice_equal(json_string_slice(json_object_get(reply->json, "code")), slice_of(code)))
        fail_with(reply, status, code, file, line);
    if (mention && !strstr(json_string_value(json_object_get(reply->json, "detail")), mention))
        fail_with(reply, status, mention, file, line);
}
