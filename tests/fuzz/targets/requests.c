// Parameters, JSON bodies and batches, sent to a server in this process. Each reply must be as
// openapi.yaml says, and never a 500. An input is "METHOD TARGET BODY".
#include "api/server/server.h"
#include "tests/fuzz/fuzz.h"
#include "tests/support/http.h"

#define POLL_MS 20

static struct http *http;
static struct session *session;

static void stop(void) {
    session_leave(session);
    http_close(http);
}

void fuzz_start(void) {
    struct config config = http_config();
    config.threads = 1;
    config.engine = fuzz_engine_options();
    http = http_open(config);
    session = session_join(database_engine(http->server->database));
    assert_int_equal(atexit(stop), 0);
    EXAMPLES_FOREACH (example, example_requests()) {
        struct slice lines = example_spell(example->text, "", &fuzz_arena);
        struct slice request = slice_split(&lines, '\n');
        for (char *at = (char *)request.data; *at; at++)
            *at = http_requote(*at);
        fuzz_seed(request);
    }
    FUZZ_SEEDS("POST /batch {\"requests\":[{\"method\":\"PUT\",\"path\":\"/string/text?encoding="
               "base64\",\"headers\":{\"If-Match\":\"*\"},\"body\":{\"value\":\"YQ==\"}}]}",
               "POST /batch \n{\"method\":\"GET\",\"path\":\"/hash/hash\"}\n"
               "{\"method\":\"POST\",\"path\":\"/list/list/pop\",\"body\":{\"count\":2}}\n");
    fuzz_refill(session);
}

// What libmicrohttpd would refuse never reaches our code.
static bool is_word(struct slice text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.data[i] <= ' ' || text.data[i] > '~')
            return false;
    return text.len;
}

// NULL if the request waits for a key.
static const struct http_reply *receive(void) {
    while (!http_arrives(http->client, POLL_MS))
        if (database_totals(http->server->database).waiters)
            return NULL;
    return http_receive(http->client);
}

void fuzz_one(struct slice input) {
    struct slice body = input;
    struct slice method = slice_split(&body, ' '), target = slice_split(&body, ' ');
    if (!is_word(method) || !is_word(target) || !slice_starts_with(target, SLICE("/")))
        return;
    // openapi_check does not decode a path, so it would look for another operation. See url.c.
    struct slice query = target, path = slice_split(&query, '?');
    if (memchr(path.data, '%', path.len))
        return;
    bool has_lines = slice_starts_with(body, SLICE("\n"));
    http_send_bytes(http->client,
                    arena_printf(&fuzz_arena, "%.*s %.*s%s", SLICE_ARGS(method), SLICE_ARGS(target),
                                 has_lines ? "\nContent-Type: application/x-ndjson" : "")
                        .data,
                    body);
    const struct http_reply *reply = receive();
    int status = reply ? reply->status : 0;
    assert_int_not_equal(status, 500);
    if (!reply ||
        slice_starts_with(http_header(reply, "Content-Type"), SLICE("text/event-stream"))) {
        http_client_close(http->client);
        http->client = http_client_open(http->port);
    }
    if (status < 400 && !slice_is(method, "GET"))
        fuzz_refill(session);
}
