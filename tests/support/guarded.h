// A server with a tokens file, reached by HTTP and RESP, and holding the example keys twice: under
// "mine:" and under "theirs:".
#pragma once

#include "tests/support/examples/examples.h"
#include "tests/support/resp.h"

// The tokens "reader", "writer" and "admin" have those roles. These two are limited to "mine:*".
#define SCOPED_WRITER "scoped-writer"
#define SCOPED_ADMIN "scoped-admin"

struct guarded {
    struct process place; // only for its folder
    struct resp_test *resp;
    struct http *http;
    struct session *session; // on the server's engine, and with no token
    struct arena arena;      // lasts as long as the test
};

// For cmocka: `*state` is a new one.
int guarded_setup(void **state);
int guarded_teardown(void **state);
#define GUARDED_TEST(test) cmocka_unit_test_setup_teardown(test, guarded_setup, guarded_teardown)

// Puts the keys back as they were at first.
void guarded_refill(struct guarded *guarded);
// The request with an Authorization header, unless `token` is NULL.
const char *guarded_sign(struct guarded *guarded, const char *token, const char *request);
const struct http_reply *guarded_ask(struct guarded *guarded, const char *token,
                                     const char *request);
// A scoped ticket from POST /tickets with that body. It lasts as long as the test.
const char *guarded_ticket(struct guarded *guarded, const char *token, const char *rights);
// Makes the RESP client a new one, which has the token unless that is NULL.
void guarded_log_in(struct guarded *guarded, struct resp_client *client, const char *token);

// Writes a file in the process's folder, with " for each ', and returns its path.
const char *save_json(const struct process *place, const char *name, const char *text,
                      struct arena *arena);
