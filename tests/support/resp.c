#include "tests/support/resp.h"

#include "api/server/server.h"
#include "base/memory.h"

struct resp_test *resp_test_open(struct config config) {
    struct resp_test *test = memory_alloc_zeroed(sizeof *test);
    config.resp_listen = "127.0.0.1:0";
    test->http = http_open(config);
    test->port.number = address_port(&test->http->server->resp_address);
    resp_client_connect(&test->a, &test->port);
    resp_client_connect(&test->b, &test->port);
    return test;
}

void resp_test_close(struct resp_test *test) {
    resp_client_close(&test->a);
    resp_client_close(&test->b);
    if (test->http)
        http_close(test->http);
    memory_free(test);
}

int resp_setup(void **state) {
    *state = resp_test_open(http_config());
    return 0;
}

int resp_teardown(void **state) {
    resp_test_close(*state);
    return 0;
}

void resp_send(struct resp_client *client, const char *line) {
    struct arena arena = {0};
    struct slice *argv;
    size_t argc = words_split(slice_of(line), &arena, &argv);
    resp_encode(&client->output, argv, argc);
    resp_client_flush(client);
    arena_free(&arena);
}

void resp_send_raw(struct resp_client *client, struct slice bytes) {
    buffer_append(&client->output, bytes);
    resp_client_flush(client);
}

struct slice resp_next(struct resp_client *client) {
    struct reply_reader reader = resp_client_receive(client);
    client->text.len = 0;
    reply_describe(&reader, &client->text);
    return buffer_slice(&client->text);
}
