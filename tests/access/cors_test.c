#include "api/http/cors.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define SHOP "https://shop.example"
#define BEARER "\nAuthorization: Bearer t"
#define FROM(origin) "\nOrigin: " origin "\nSec-Fetch-Site: cross-site"

static struct config config_with(const char *origins, const char *token) {
    struct config config = http_config();
    config.token = token;
    assert_null(setting_listed(origins, &config.cors_origins));
    return config;
}

static void assert_readable_by(const struct http_reply *reply, int status, const char *origin) {
    assert_answer(reply, status, NULL);
    assert_slice_is(http_header(reply, "Access-Control-Allow-Origin"), origin);
}

static void assert_lists(const struct http_reply *reply, const char *header,
                         const char *const *words) {
    struct slice list = http_header(reply, header);
    for (; *words; words++)
        assert_non_null(memmem(list.data, list.len, *words, strlen(*words)));
}

static void a_listed_origin_gets_a_preflight_without_a_token(void **state) {
    struct http *http = http_open(config_with(SHOP, "t"));
    const struct http_reply *reply =
        http_ask(http, "OPTIONS /string/k" FROM(SHOP) "\nAccess-Control-Request-Method: PUT");
    assert_readable_by(reply, 204, SHOP);
    assert_lists(reply, "Access-Control-Allow-Methods", ARGUMENTS("PUT", "PATCH", "DELETE"));
    assert_lists(reply, "Access-Control-Allow-Headers",
                 ARGUMENTS("Authorization", "Content-Type", "Content-Encoding",
                           "Upstash-Telemetry-Retry", "Upstash-Response-Format", "If-Match",
                           "If-None-Match", "Idempotency-Key", "Last-Event-ID"));
    assert_readable_by(http_ask(http, "OPTIONS /string/k" FROM("https://other.example")), 403, "");
    http_close(http);
}

static void a_listed_origin_can_read_replies_errors_and_events(void **state) {
    struct http *http = http_open(config_with(SHOP, "t"));
    assert_readable_by(http_ask(http, "PUT /string/k {'value':1}" FROM(SHOP) BEARER), 200, SHOP);
    const struct http_reply *reply = http_ask(http, "GET /string/k" FROM(SHOP) BEARER);
    assert_lists(reply, "Access-Control-Expose-Headers", ARGUMENTS("ETag"));
    assert_slice_is(http_header(reply, "Vary"), "Origin");
    assert_readable_by(http_ask(http, "GET /string/k" FROM(SHOP)), 401, SHOP);
    assert_readable_by(http_ask(http, "GET /nowhere" FROM(SHOP) BEARER), 404, SHOP);
    assert_readable_by(http_ask(http, "GET /list/k" FROM(SHOP) BEARER), 409, SHOP);
    assert_readable_by(http_ask(http, "GET /string/k\nIf-None-Match: *" FROM(SHOP) BEARER), 304,
                       SHOP);
    assert_readable_by(http_ask(http,
                                "POST /batch\nContent-Type: application/x-ndjson" FROM(SHOP) BEARER
                                "\n\n{\"method\":\"GET\",\"path\":\"/string/k\"}\n"),
                       200, SHOP);
    assert_readable_by(http_ask(http, "GET /watch\nAccept: text/event-stream" FROM(SHOP) BEARER),
                       200, SHOP);
    http_close(http);
}

static void an_origin_that_is_only_like_a_listed_one_is_refused_even_with_a_token(void **state) {
    struct http *http = http_open(config_with(SHOP, "t"));
    for (const char *const *origin = ARGUMENTS("http://shop.example", SHOP ":8443", SHOP ".org",
                                               "https://a.shop.example", "null");
         *origin; origin++)
        assert_readable_by(http_askf(http, "POST /string/n/incr" FROM("%s") BEARER, *origin), 403,
                           "");
    assert_not_found(http, "GET /string/n" BEARER);
    http_close(http);
}

static void origins_are_taken_as_people_type_them(void **state) {
    struct http *http = http_open(
        config_with("HTTPS://Shop.Example/, http://localhost:5173,https://a.example:443", NULL));
    for (const char *const *origin = ARGUMENTS(SHOP, "http://localhost:5173", "https://a.example");
         *origin; origin++)
        assert_readable_by(http_askf(http, "GET /info" FROM("%s"), *origin), 200, *origin);
    http_close(http);

    for (const char *const *text = ARGUMENTS("shop.example", SHOP "/cart", "https://*.example");
         *text; text++) {
        struct failure failure;
        struct config config = config_with(*text, NULL);
        assert_false(cors_check_config(&config, &failure));
        assert_non_null(strstr(failure.message, "must be like"));
    }
}

static void every_origin_may_be_listed_only_with_a_token(void **state) {
    struct config open_to_all = config_with("*", NULL);
    assert_false(cors_check_config(&open_to_all, &(struct failure){0}));
    struct http *http = http_open(config_with("*", "t"));
    assert_readable_by(http_ask(http, "GET /info" FROM(SHOP) BEARER), 200, SHOP);
    assert_readable_by(http_ask(http, "GET /info" FROM(SHOP)), 401, SHOP);
    http_close(http);
}

static void a_request_through_a_proxy_needs_a_server_with_a_token(void **state) {
    struct http *open = http_open(http_config()), *guarded = http_open(config_with(SHOP, "t"));
    for (const char *const *mark = ARGUMENTS(
             "Forwarded: for=192.0.2.1", "x-forwarded-for: 192.0.2.1", "Via: 1.1 a\nVia: 1.1 b");
         *mark; mark++) {
        assert_answer_problem(http_askf(open, "PUT /string/k {'value':1}\n%s", *mark), 403,
                              "forbidden", "Set STRUCTD_TOKEN");
        assert_answer(http_askf(guarded, "PUT /string/k {'value':1}" BEARER "\n%s", *mark), 200,
                      NULL);
    }
    assert_not_found(open, "GET /string/k");
    http_close(open);
    http_close(guarded);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_listed_origin_gets_a_preflight_without_a_token),
        cmocka_unit_test(a_listed_origin_can_read_replies_errors_and_events),
        cmocka_unit_test(an_origin_that_is_only_like_a_listed_one_is_refused_even_with_a_token),
        cmocka_unit_test(a_request_through_a_proxy_needs_a_server_with_a_token),
        cmocka_unit_test(origins_are_taken_as_people_type_them),
        cmocka_unit_test(every_origin_may_be_listed_only_with_a_token),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
