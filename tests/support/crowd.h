// Many clients of one server.
#pragma once

#include "tests/support/http.h"

#define CLIENTS 64

struct crowd {
    struct http *http;
    struct http_client *clients[CLIENTS];
    const struct http_reply *replies[CLIENTS]; // each client's latest reply
};

// Only one crowd may be open at a time. crowd_teardown closes it.
struct crowd *crowd_open(struct config config);
// With four workers.
int crowd_setup(void **state);
int crowd_teardown(void **state);
#define CROWD_TEST(test) cmocka_unit_test_setup_teardown(test, crowd_setup, crowd_teardown)
