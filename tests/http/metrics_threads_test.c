// /info, /metrics, the slow log and the access log.
#include <ctype.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

#include "api/observe/access_log.h"
#include "api/rest/openapi.h"
#include "api/server/server.h"
#include "base/file.h"
#include "base/json_reader.h"
#include "tests/support/openapi.h"
#include "tests/support/resp.h"

#define ADMIN "admin-0123456789abcdef"
#define READER "reader-0123456789abcdef"
#define SCOPED "scoped-0123456789abcdef"
#define AS(token) "\nAuthorization: Bearer " token

static double metric(const struct http_reply *reply, const char *series) {
    char line[256];
    snprintf(line, sizeof line, "\n%s ", series);
    for (char *at = line; *at; at++)
        *at = http_requote(*at);
    const char *found = strstr(reply->body.data, line);
    if (!found)
        print_error("There is no %s", line + 1);
    assert_non_null(found);
    return strtod(found + strlen(line), NULL);
}

static double number(const json_t *object, const char *name) {
    assert_true(json_is_number(json_object_get(object, name)));
    return json_number_value(json_object_get(object, name));
}

#define assert_member(object, name, text)                                                          \
    assert_slice_is(json_string_slice(json_object_get(object, name)), text)

static const char *path_in(const struct process *scratch, const char *name) {
    static char path[512];
    snprintf(path, sizeof path, "%s/%s", scratch->folder, name);
    return path;
}

static void requests_are_counted_by_route_over_all_workers(void **state) {
    struct http *http = *state;
    struct http_client *other = http_client_open(http->port);
    http_send(other, "PUT /string/a {'value':1,'ttl':5}");
    assert_answer(http_receive(other), 200, NULL);
    assert_ok(http, "PUT /string/b {'value':1}");
    assert_not_found(http, "GET /string/c");
    assert_status(http, "GET /nowhere", 404);

    const struct http_reply *reply = http_ask(http, "GET /metrics");
#define PUT_STRING "method='PUT',route='/string/{key}'"
    assert_true(metric(reply, "structd_requests_total{" PUT_STRING ",status='2xx'}") == 2);
    assert_true(metric(reply, "structd_requests_total{" PUT_STRING ",status='4xx'}") == 0);
    assert_true(
        metric(reply, "structd_request_duration_seconds_bucket{" PUT_STRING ",le='+Inf'}") == 2);
    assert_true(metric(reply, "structd_request_duration_seconds_sum{" PUT_STRING "}") > 0);
    assert_true(metric(reply, "structd_requests_total{method='any',route='none',status='4xx'}") ==
                1);
    assert_true(metric(reply, "structd_commands_total{command='get'}") == 1);
    assert_true(metric(reply, "structd_keys") == 2);
    assert_true(metric(reply, "structd_expiring_keys") == 1);
    assert_true(metric(reply, "structd_connections") == 2);

    const json_t *info = http_ask(http, "GET /info")->json;
    assert_true(number(info, "requests") == 5);
    assert_true(number(info, "resident_memory") > MIB);
    assert_member(info, "durability", "ephemeral");
    json_t *schemas = json_object_get(json_object_get(openapi_document(), "components"), "schemas");
    assert_int_equal(json_object_size(info), json_object_size(json_object_get(
                                                 json_object_get(schemas, "Info"), "properties")));
    http_client_close(other);
}

static void a_wait_is_latency_but_not_work(void **state) {
    struct http *http = *state;
    assert_ok(http, "POST /list/q/pop {'wait':0.05}");
    const struct http_reply *reply = http_ask(http, "GET /metrics");
#define POP "{method='POST',route='/list/{key}/pop'}"
    assert_true(metric(reply, "structd_request_duration_seconds_sum" POP) >
                metric(reply, "structd_request_busy_seconds_total" POP));
}

static void syncs_of_the_log_are_timed(void **state) {
    struct process scratch;
    process_open(&scratch);
    struct config config = http_config();
    config.ephemeral = false;
    config.data = path_in(&scratch, "data");
    struct http *http = http_open(config);
    while (http_ask(http, "GET /health")->status != 200)
        sched_yield();
    for (int i = 0; i < 3; i++)
        assert_ok(http, "POST /string/n/incr");
    assert_true(metric(http_ask(http, "GET /metrics"), "structd_fsync_duration_seconds_count{}") >=
                3);
    http_close(http);
    process_close(&scratch);
}

static void a_scoped_token_is_told_no_totals(void **state) {
    struct process scratch;
    process_open(&scratch);
    struct config config = http_config();
    config.tokens = path_in(&scratch, "tokens.json");
    FILE *file = fopen(config.tokens, "we");
    assert_non_null(file);
    fputs("[{\"token\":\"" READER "\",\"role\":\"read\"},"
          "{\"token\":\"" SCOPED "\",\"role\":\"admin\",\"keys\":[\"mine:*\"]}]",
          file);
    fclose(file);
    struct resp_test *test = resp_test_open(config);
    assert_int_equal(json_object_size(http_ask(test->http, "GET /info" AS(SCOPED))->json), 3);
    assert_status(test->http, "GET /metrics" AS(SCOPED), 403);
    assert_status(test->http, "GET /admin/slowlog" AS(SCOPED), 403);
    assert_ok(test->http, "GET /metrics" AS(READER));
    assert_status(test->http, "GET /admin/slowlog" AS(READER), 403);
    assert_resp(&test->a, "AUTH " SCOPED, "+OK");
    assert_resp(&test->a, "INFO keyspace memory stats clients", "\"\"");
    resp_test_close(test);
    process_close(&scratch);
}

static void assert_slow_call(const json_t *entries, size_t index, const char *operation,
                             const char *target, const char *complexity) {
    const json_t *entry = json_array_get(entries, index);
    assert_member(entry, "operation", operation);
    assert_member(entry, "target", target);
    assert_member(entry, "complexity", complexity);
}

static void the_slow_log_names_calls_and_never_values(void **state) {
    struct config config = http_config();
    config.slow_milliseconds = 0;
    struct resp_test *test = resp_test_open(config);
    struct http *http = test->http;
    for (int i = 0; i < 200; i++)
        assert_ok(http, "PUT /string/k?value=secret");
    assert_ok(http, "GET /redis/lrange/list/0/-1");
    assert_ok(http, "POST /redis/pipeline [['get','k'],['lrange','l',0,1],['keys','*']]");
    assert_resp(&test->a, "SET \xff secret", "+OK");

    const json_t *entries = json_object_get(http_ask(http, "GET /admin/slowlog")->json, "entries");
    const char *of_range = command_find(SLICE("lrange"))->complexity;
    char of_both[128];
    snprintf(of_both, sizeof of_both, "%s + %s", of_range, command_find(SLICE("keys"))->complexity);
    assert_int_equal(json_array_size(entries), 128);
    assert_slow_call(entries, 0, "SET", "\uFFFD", "O(1)");
    assert_slow_call(entries, 1, "LRANGE + KEYS", "l", of_both);
    assert_slow_call(entries, 2, "LRANGE", "list", of_range);
    assert_slow_call(entries, 3, "PUT /string/{key}", "/string/k", "O(1)");
    resp_test_close(test);
}

static void a_quick_call_stays_out_of_the_slow_log(void **state) {
    struct config config = http_config();
    config.slow_milliseconds = 60000;
    struct http *http = http_open(config);
    assert_ok(http, "PUT /string/k {'value':1}");
    assert_http(http, "GET /admin/slowlog", "{'entries':[]}");
    http_close(http);
}

static void every_route_finds_its_complexity_in_the_description(void **state) {
    const json_t *paths = json_object_get(openapi_document(), "paths");
    for (size_t i = 0; i < route_count(); i++) {
        const struct route *route = route_at(i);
        char method[8] = "";
        for (size_t at = 0; method_name(route->method)[at]; at++)
            method[at] = (char)tolower(method_name(route->method)[at]);
        char path[128];
        snprintf(path, sizeof path, "%s", route->path);
        char *dots = strstr(path, "...}");
        if (dots)
            memcpy(dots, "}", sizeof "}");
        const json_t *operation = json_object_get(json_object_get(paths, path), method);
        if (operation || !strstr(route->path, "{command"))
            assert_slice_equal(openapi_complexity(route),
                               json_string_slice(json_object_get(operation, "x-complexity")));
    }
}

static json_t *read_lines(const char *path) {
    struct buffer text = {0};
    assert_true(file_read(path, &text, &(struct failure){0}));
    assert_null(strstr(text.data, "secret"));
    assert_null(strstr(text.data, ADMIN));
    json_t *lines = json_array();
    for (struct slice rest = buffer_slice(&text); rest.len;) {
        struct slice line = slice_split(&rest, '\n');
        assert_false(json_array_append_new(lines, json_loadb(line.data, line.len, 0, NULL)));
    }
    buffer_free(&text);
    return lines;
}

static void the_access_log_has_a_line_for_each_request_and_no_secret(void **state) {
    struct process scratch;
    process_open(&scratch);
    struct config config = http_config();
    config.token = ADMIN;
    config.access_log = path_in(&scratch, "access.log");
    struct http *http = http_open(config);
    assert_ok(http, "PUT /string/a\"b%0A?value=secret" AS(ADMIN));
    assert_status(http, "GET /watch?ticket=secret\nAccept: text/event-stream", 401);
    assert_status(http, "GET /watch&ticket=secret" AS(ADMIN), 404);
    assert_ok(http, "POST /redis/set/k/secret" AS(ADMIN));
    http_close(http);

    json_t *lines = read_lines(config.access_log);
    assert_int_equal(json_array_size(lines), 4);
    const json_t *first = json_array_get(lines, 0);
    assert_member(first, "method", "PUT");
    assert_member(first, "path", "/string/a\"b%0A");
    assert_member(first, "route", "/string/{key}");
    assert_true(number(first, "status") == 200 && number(first, "bytes") == 12);
    assert_true(
        slice_starts_with(json_string_slice(json_object_get(first, "peer")), SLICE("127.0.0.1:")));
    assert_member(json_array_get(lines, 1), "code", "unauthorized");
    json_decref(lines);
    process_close(&scratch);
}

static void the_access_log_can_be_rotated(void **state) {
    struct process scratch;
    process_open(&scratch);
    struct config config = http_config();
    config.access_log = path_in(&scratch, "access.log");
    struct http *http = http_open(config);
    assert_false(unlink(config.access_log));
    access_log_reopen(http->server->access_log);
    assert_ok(http, "GET /health");
    http_close(http);
    json_t *lines = read_lines(config.access_log);
    assert_int_equal(json_array_size(lines), 1);
    json_decref(lines);
    process_close(&scratch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(requests_are_counted_by_route_over_all_workers),
        HTTP_TEST(a_wait_is_latency_but_not_work),
        cmocka_unit_test(syncs_of_the_log_are_timed),
        cmocka_unit_test(a_scoped_token_is_told_no_totals),
        cmocka_unit_test(the_slow_log_names_calls_and_never_values),
        cmocka_unit_test(a_quick_call_stays_out_of_the_slow_log),
        cmocka_unit_test(every_route_finds_its_complexity_in_the_description),
        cmocka_unit_test(the_access_log_has_a_line_for_each_request_and_no_secret),
        cmocka_unit_test(the_access_log_can_be_rotated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
