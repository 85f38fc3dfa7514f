// Every route's example, with its lists repeated and its values made large, against the formula for
// peak memory. A new route is tried as soon as openapi.yaml has its example.
#include <jansson.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "tests/support/http_client.h"
#include "tests/support/limited_server.h"

struct trial {
    struct limited_server *server;
    const struct example *example;
    struct slice method, target;
    struct buffer request;
};

enum change { AS_IT_IS, LONG_LISTS, LARGE_NUMBERS, LARGE_STRINGS, CHANGE_COUNT };

static const char *const change_names[] = {"as it is", "with long lists", "with large numbers",
                                           "with large strings"};

// Takes the reference. Only the outermost lists grow, and only about half of the strings.
static json_t *changed(struct random *random, json_t *value, enum change change) {
    if (change == LARGE_NUMBERS && json_is_integer(value))
        json_integer_set(value, 300000);
    if (change == LARGE_STRINGS && json_is_string(value) && random_below(random, 2))
        json_string_setn(value, large_value().data, LARGE_LEN / 4);
    if (change == LONG_LISTS && json_array_size(value)) {
        for (size_t i = 0; i < REPEATS; i++)
            json_array_append(value, json_array_get(value, json_array_size(value) - 1));
        return value;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        changed(random, json_array_get(value, i), change);
    JSON_MEMBERS_FOREACH (member, value)
        changed(random, json_object_iter_value(member), change);
    return value;
}

static void write_request(struct trial *trial, struct slice method, struct slice target,
                          const json_t *body) {
    struct buffer text = {0};
    if (body)
        json_write_tree(&(struct json_writer){.out = &text}, body);
    trial->request.len = 0;
    buffer_printf(&trial->request,
                  "%.*s %.*s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                  "Content-Length: %zu\r\n\r\n",
                  SLICE_ARGS(method), SLICE_ARGS(target), text.len);
    buffer_append(&trial->request, buffer_slice(&text));
    buffer_free(&text);
}

static void send_request(struct trial *trial, const char *how, bool is_batch) {
    static char ignored[MIB];
    struct limited_server *server = trial->server;
    struct slice request = buffer_slice(&trial->request);
    int fd = port_connect(&server->process.ports[0]);
    send(fd, request.data, request.len, MSG_NOSIGNAL);
    size_t received = 0;
    for (ssize_t got; (got = recv(fd, ignored, sizeof ignored, 0)) > 0;)
        received += (size_t)got;
    close(fd);
    limited_server_check(server, trial->example->text, how);
    if (received > LARGE_LEN && random_below(&server->random, is_batch ? 12 : 2) == 0)
        limited_server_ignore_replies(server, &server->process.ports[0], request,
                                      trial->example->text);
    if (trial->example->role != ROLE_READ)
        limited_server_refill(server);
}

static void send_in_batch(struct trial *trial, json_t *body, bool atomic) {
    json_t *items = json_pack("[{s:s%,s:s%,s:O*}]", "method", trial->method.data, trial->method.len,
                              "path", trial->target.data, trial->target.len, "body", body);
    json_t *batch = json_pack("{s:b,s:o}", "atomic", atomic, "requests",
                              changed(&trial->server->random, items, LONG_LISTS));
    write_request(trial, SLICE("POST"), SLICE("/batch"), batch);
    json_decref(batch);
    send_request(trial, atomic ? "in an atomic batch" : "in a batch", true);
}

static void try_example(struct limited_server *server, const struct example *example) {
    struct slice rest = example_spell(example->text, "", &server->arena);
    struct slice line = slice_split(&rest, '\n');
    struct trial trial = {server, example, slice_split(&line, ' '), slice_split(&line, ' ')};
    for (size_t i = 0; i < line.len; i++)
        ((char *)line.data)[i] = http_requote(line.data[i]);
    for (enum change change = 0; change < (line.len ? CHANGE_COUNT : 1); change++) {
        json_t *body = line.len ? json_loadb(line.data, line.len, JSON_DECODE_ANY, NULL) : NULL;
        if (json_object_get(body, "wait"))
            json_object_del(body, "wait");
        write_request(&trial, trial.method, trial.target, changed(&server->random, body, change));
        send_request(&trial, change_names[change], false);
        for (int atomic = 0; change == AS_IT_IS && atomic < 2; atomic++)
            send_in_batch(&trial, body, atomic);
        json_decref(body);
    }
    buffer_free(&trial.request);
}

static void no_route_takes_the_server_past_its_peak(void **state) {
    struct limited_server *server = *state;
    EXAMPLES_FOREACH (example, example_requests()) {
        if (!strstr(example->text, "text/event-stream"))
            try_example(server, example);
        arena_reset(&server->arena);
    }
}

#define FOLLOW(target)                                                                             \
    "GET " target " HTTP/1.1\r\nHost: localhost\r\nAccept: text/event-stream\r\n\r\n"

static void subscribers_that_never_read_stay_within_the_peak(void **state) {
    static const struct {
        size_t port;
        const char *request, *script; // the script sends them ARGV[1]
    } cases[] = {
        {0, FOLLOW("/channel/c"), "redis.call('publish', 'c', ARGV[1])"},
        {0, FOLLOW("/channels?match=*"), "redis.call('publish', 'c', ARGV[1])"},
        {1, "SUBSCRIBE c\r\n", "redis.call('publish', 'c', ARGV[1])"},
        {0, FOLLOW("/stream/s?after=0"), "redis.call('xadd', 's', 'maxlen', 2, '*', 'a', ARGV[1])"},
        {0, FOLLOW("/string/text"),
         "redis.call('set', 'text', redis.call('incr', 'n') .. ARGV[1])"},
    };
    struct limited_server *server = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int sockets[IDLE_READERS];
        for (size_t j = 0; j < COUNT_OF(sockets); j++) {
            sockets[j] = port_connect(&server->process.ports[cases[i].port]);
            setsockopt(sockets[j], SOL_SOCKET, SO_RCVBUF, &(int){4 * KIB}, sizeof(int));
            send(sockets[j], cases[i].request, strlen(cases[i].request), MSG_NOSIGNAL);
            const char *accepted = cases[i].port ? "*3\r\n" : "HTTP/1.1 200";
            char start[16] = "";
            recv(sockets[j], start, strlen(accepted), MSG_WAITALL);
            assert_string_equal(start, accepted);
        }
        size_t sent = 0;
        for (size_t j = 0; j < REPEATS; j++) {
            struct reply_reader reply =
                resp_client_run(&server->admin, SLICE_LIST(SLICE("EVAL"), slice_of(cases[i].script),
                                                           SLICE("0"), large_value()));
            sent += reply_peek(reply).kind != REPLY_ERROR;
        }
        assert_true(sent > REPEATS / 2);
        limited_server_check(server, cases[i].request, "for subscribers that never read");
        for (size_t j = 0; j < COUNT_OF(sockets); j++)
            close(sockets[j]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(subscribers_that_never_read_stay_within_the_peak,
                                        limited_server_setup, limited_server_teardown),
        cmocka_unit_test_setup_teardown(no_route_takes_the_server_past_its_peak,
                                        limited_server_setup, limited_server_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
