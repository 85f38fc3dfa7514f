// A server in the test's own process, reached over real sockets, with a clock that stands still
// until the test moves it. Requests are spelled as http_client.h says. In an expected body, as in
// a request's, ' stands for ".
#pragma once

#include "api/config/config.h"
#include "tests/support/http_client.h"
#include "tests/support/session.h"

struct http {
    struct test_clock clock;
    struct server *server;
    int port;                   // for more clients: http_client_open(http->port)
    struct http_client *client; // the one that the functions below use
};

// If set, every server gets an empty upstream that goes by its clock: see tests/upstream/routes.c.
extern const struct http_upstream {
    const char *(*empty)(void); // returns the URL
    void (*set_time)(int64_t now);
} * http_upstream;

// Two threads, a free port and nothing on disk. Change it and hand it to http_open.
struct config http_config(void);
struct http *http_open(struct config config);
void http_close(struct http *http);

// For cmocka: `*state` is a new server.
int http_setup(void **state);
int http_teardown(void **state);
#define HTTP_TEST(test) cmocka_unit_test_setup_teardown(test, http_setup, http_teardown)

void http_pass_time(struct http *http, int64_t milliseconds);

// These replies are valid until the next request.
const struct http_reply *http_ask(struct http *http, const char *request);
PRINTF_LIKE(2) const struct http_reply *http_askf(struct http *http, const char *format, ...);
// Sends exactly these bytes, on a new connection.
const struct http_reply *http_ask_raw(struct http *http, struct slice bytes);

// Follows `next` from "GET /set/k?limit=7" to the end, and returns the member called `name` of
// all the pages, joined. No page may have more than `limit` items. The caller frees the result.
json_t *http_walk(struct http *http, const char *request, const char *name, size_t limit);

void http_expect(const struct http_reply *reply, int status, const char *body, const char *file,
                 int line);
void http_expect_problem(const struct http_reply *reply, int status, const char *code,
                         const char *mention, const char *file, int line);

// About a reply in hand.
#define assert_answer(reply, status, body) http_expect(reply, status, body, __FILE__, __LINE__)
#define assert_answer_problem(reply, status, code, mention)                                        \
    http_expect_problem(reply, status, code, mention, __FILE__, __LINE__)

// assert_http(http, "POST /string/n/incr {'by':2}", "{'value':2}"): a 200 with exactly that line.
#define assert_http(http, request, body) assert_answer(http_ask(http, request), 200, body)
#define assert_status(http, request, status) assert_answer(http_ask(http, request), status, NULL)
#define assert_ok(http, request) assert_status(http, request, 200)
// The problem's detail must contain `mention`, unless that is NULL.
#define assert_problem(http, request, status, code, mention)                                       \
    assert_answer_problem(http_ask(http, request), status, code, mention)
#define assert_bad_request(http, request, mention)                                                 \
    assert_problem(http, request, 400, "bad_request", mention)
#define assert_not_found(http, request) assert_problem(http, request, 404, "not_found", NULL)
#define assert_wrong_type(http, request) assert_problem(http, request, 409, "wrong_type", NULL)
