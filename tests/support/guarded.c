#include "tests/support/guarded.h"

#include <stdio.h>

#include "api/server/server.h"
#include "base/json_reader.h"
#include "base/memory.h"

static const char tokens[] = "[{'token':'reader','role':'read'},"
                             " {'token':'writer','role':'write'},"
                             " {'token':'admin','role':'admin'},"
                             " {'token':'" SCOPED_WRITER "','role':'write','keys':['mine:*']},"
                             " {'token':'" SCOPED_ADMIN "','role':'admin','keys':['mine:*']}]";

const char *save_json(const struct process *place, const char *name, const char *text,
                      struct arena *arena) {
    const char *path = arena_printf(arena, "%s/%s", place->folder, name).data;
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    for (; *text; text++)
        fputc(http_requote(*text), file);
    assert_int_equal(fclose(file), 0);
    return path;
}

int guarded_setup(void **state) {
    struct guarded *guarded = *state = memory_alloc_zeroed(sizeof *guarded);
    process_open(&guarded->place);
    struct config config = http_config();
    config.tokens = save_json(&guarded->place, "tokens.json", tokens, &guarded->arena);
    config.data = arena_printf(&guarded->arena, "%s/data", guarded->place.folder).data;
    config.ephemeral = false;
    config.engine.durability.sync_every_second = true;
    guarded->resp = resp_test_open(config);
    guarded->http = guarded->resp->http;
    while (http_ask(guarded->http, "GET /health")->status != 200)
        continue;
    guarded->session = session_join(database_engine(guarded->http->server->database));
    guarded_refill(guarded);
    return 0;
}

int guarded_teardown(void **state) {
    struct guarded *guarded = *state;
    session_leave(guarded->session);
    resp_test_close(guarded->resp);
    process_close(&guarded->place);
    arena_free(&guarded->arena);
    memory_free(guarded);
    return 0;
}

void guarded_refill(struct guarded *guarded) {
    assert_reply(guarded->session, "FLUSHALL", "+OK");
    examples_fill(guarded->session, "mine:");
    examples_fill(guarded->session, "theirs:");
}

const char *guarded_sign(struct guarded *guarded, const char *token, const char *request) {
    return token
               ? arena_printf(&guarded->arena, "%s\nAuthorization: Bearer %s", request, token).data
               : request;
}

const struct http_reply *guarded_ask(struct guarded *guarded, const char *token,
                                     const char *request) {
    return http_ask(guarded->http, guarded_sign(guarded, token, request));
}

void guarded_log_in(struct guarded *guarded, struct resp_client *client, const char *token) {
    resp_client_close(client);
    resp_client_connect(client, &guarded->resp->port);
    if (token)
        assert_resp(client, arena_printf(&guarded->arena, "AUTH %s", token).data, "+OK");
}

const char *guarded_ticket(struct guarded *guarded, const char *token, const char *rights) {
    const struct http_reply *reply =
        guarded_ask(guarded, token, arena_printf(&guarded->arena, "POST /tickets %s", rights).data);
    assert_answer(reply, 200, NULL);
    return arena_copy(&guarded->arena, json_string_slice(json_object_get(reply->json, "ticket")))
        .data;
}
