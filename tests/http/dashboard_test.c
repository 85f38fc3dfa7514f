// How the dashboard's files are served. tests/clients/dashboard*.test.js tries the page itself.
#include "tests/support/http.h"

static bool has_header(const struct http_reply *reply, const char *name, const char *part) {
    struct slice value = http_header(reply, name);
    return value.len && memmem(value.data, value.len, part, strlen(part));
}

static void each_file_has_its_type_and_a_strict_policy(void **state) {
    static const char *const files[][3] = {
        {"/", "text/html; charset=utf-8", "<!doctype html>"},
        {"/?from=a-link", "text/html; charset=utf-8", "</html>"},
        {"/assets/main.js", "text/javascript", "import "},
        {"/assets/lib/api.js", "text/javascript", "export "},
        {"/assets/chart.js", "text/javascript", "Chart"},
        {"/assets/style/base.css", "text/css", ":root"},
        {"/assets/icon.svg", "image/svg+xml", "<svg"},
        {"/assets/openapi.json", "application/json", "\"getDashboard\""},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const struct http_reply *reply = http_askf(*state, "GET %s", files[i][0]);
        assert_int_equal(reply->status, 200);
        assert_true(has_header(reply, "Content-Type", files[i][1]));
        assert_non_null(strstr(reply->body.data, files[i][2]));
        assert_true(has_header(reply, "X-Content-Type-Options", "nosniff"));
        assert_true(has_header(reply, "Content-Security-Policy", "default-src 'none'"));
        assert_true(has_header(reply, "Content-Security-Policy", "frame-ancestors 'none'"));
        assert_false(has_header(reply, "Content-Security-Policy", "unsafe"));
    }
}

static void a_browser_asks_again_and_is_spared_the_body(void **state) {
    const struct http_reply *reply = http_ask(*state, "GET /assets/main.js");
    assert_true(has_header(reply, "Cache-Control", "no-cache"));
    char etag[32];
    snprintf(etag, sizeof etag, "%.*s", SLICE_ARGS(http_header(reply, "ETag")));
    reply = http_askf(*state, "GET /assets/main.js\nIf-None-Match: %s", etag);
    assert_int_equal(reply->status, 304);
    assert_int_equal(reply->body.len, 0);
    assert_int_equal(http_askf(*state, "GET /\nIf-None-Match: %s", etag)->status, 200);
}

static void only_the_bundled_files_are_served(void **state) {
    assert_not_found(*state, "GET /assets/missing.js");
    assert_not_found(*state, "GET /assets/lib");
    assert_not_found(*state, "GET /assets/tsconfig.json");
    assert_not_found(*state, "GET /assets/../Makefile");
    assert_status(*state, "PUT /assets/main.js", 405);
}

static void the_files_need_no_token_and_the_data_does(void **state) {
    struct config config = http_config();
    config.token = "a-token-for-this-test";
    struct http *http = http_open(config);
    assert_ok(http, "GET /");
    assert_ok(http, "GET /assets/main.js");
    assert_status(http, "GET /keys", 401);
    http_close(http);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(each_file_has_its_type_and_a_strict_policy),
        HTTP_TEST(a_browser_asks_again_and_is_spared_the_body),
        HTTP_TEST(only_the_bundled_files_are_served),
        cmocka_unit_test(the_files_need_no_token_and_the_data_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
