// Clients of the RESP listener of a server in the test's own process.
#pragma once

#include "tests/support/http.h"
#include "tests/support/resp_client.h"

struct resp_test {
    struct http *http;
    struct port port;
    struct resp_client a, b;
};

// Opens a server with a RESP listener added to the config, and connects both clients.
struct resp_test *resp_test_open(struct config config);
void resp_test_close(struct resp_test *test);

// For cmocka: `*state` is a new resp_test.
int resp_setup(void **state);
int resp_teardown(void **state);
#define RESP_TEST(test) cmocka_unit_test_setup_teardown(test, resp_setup, resp_teardown)

// Sends a line that is spelled as for session_ask, without waiting for the reply.
void resp_send(struct resp_client *client, const char *line);
void resp_send_raw(struct resp_client *client, struct slice bytes);
// The next reply, as reply_describe spells it. Valid until the next call.
struct slice resp_next(struct resp_client *client);

#define assert_next(client, expected) assert_slice_is(resp_next(client), expected)
#define assert_resp(client, line, expected)                                                        \
    do {                                                                                           \
        resp_send(client, line);                                                                   \
        assert_next(client, expected);                                                             \
    } while (0)
#define assert_hung_up(client) assert_next(client, "-" RESP_CLIENT_CLOSED)
