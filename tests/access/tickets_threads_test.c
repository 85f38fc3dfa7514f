// Scoped tickets, beyond what the matrix shows. Those that a backend would sign are signed here
// without libjwt.
#include <nettle/base64.h>
#include <nettle/hmac.h>

#include "api/server/server.h"
#include "tests/support/events.h"
#include "tests/support/guarded.h"

#define HS256 "{'alg':'HS256','typ':'JWT','kid':'shop'}"
#define FRESH "'exp':1800000100"

static const char *base64url(struct arena *arena, struct slice bytes) {
    char *text = arena_alloc(arena, BASE64_ENCODE_RAW_LENGTH(bytes.len) + 1);
    struct base64_encode_ctx encoder;
    base64url_encode_init(&encoder);
    size_t len = base64_encode_update(&encoder, text, bytes.len, (const uint8_t *)bytes.data);
    text[len + base64_encode_final(&encoder, text + len)] = '\0';
    text[strcspn(text, "=")] = '\0';
    return text;
}

static const char *encode_json(struct arena *arena, const char *json) {
    struct slice copy = arena_copy(arena, slice_of(json));
    for (char *at = (char *)copy.data; *at; at++)
        *at = http_requote(*at);
    return base64url(arena, copy);
}

static const char *sign(struct guarded *guarded, const char *secret, const char *header,
                        const char *claims) {
    struct arena *arena = &guarded->arena;
    struct slice text =
        arena_printf(arena, "%s.%s", encode_json(arena, header), encode_json(arena, claims));
    char digest[SHA512_DIGEST_SIZE];
    size_t len = strstr(header, "HS512") ? SHA512_DIGEST_SIZE : SHA256_DIGEST_SIZE;
    const struct nettle_hash *hash = len == SHA512_DIGEST_SIZE ? &nettle_sha512 : &nettle_sha256;
    struct sha512_ctx outer, inner, state;
    hmac_set_key(&outer, &inner, &state, hash, strlen(secret), (const uint8_t *)secret);
    hmac_update(&state, hash, text.len, (const uint8_t *)text.data);
    hmac_digest(&outer, &inner, &state, hash, len, (uint8_t *)digest);
    return arena_printf(arena, "%s.%s", text.data, base64url(arena, (struct slice){digest, len}))
        .data;
}

static void load_tokens(struct guarded *guarded, const char *tokens) {
    save_json(&guarded->place, "tokens.json", tokens, &guarded->arena);
    assert_true(server_reload_tokens(guarded->http->server, &(struct failure){0}));
}

#define assert_with(ticket, request, status)                                                       \
    assert_answer(guarded_ask(guarded, ticket, request), status, NULL)

static void a_backend_can_sign_a_ticket_by_itself(void **state) {
    struct guarded *guarded = *state;
    load_tokens(guarded, "[{'name':'shop','token':'old','role':'write'},"
                         " {'name':'shop','token':'new','role':'read','keys':['mine:*']}]");
    const char *claims = "{" FRESH ",'iat':1,'sub':42,'read':['*'],'append':['mine:log']}";
    const char *ticket = sign(guarded, "old", HS256, claims);
    assert_with(ticket, "POST /stream/mine:log {'fields':{'a':'b'}}", 200);
    assert_non_null(strstr(guarded_ask(guarded, ticket, "GET /stream/mine:log")->body.data,
                           "{\"a\":\"b\",\"$by\":\"42\"}"));

    ticket = sign(guarded, "new", HS256, claims);
    assert_with(ticket, "GET /string/mine:text", 200);
    assert_with(ticket, "GET /string/theirs:text", 403);
    assert_with(ticket, "POST /stream/mine:log {'fields':{'a':'b'}}", 403);
    assert_with("new", "POST /tickets {'append':['mine:log']}", 403);
}

static void only_a_fresh_ticket_in_hs256_is_accepted(void **state) {
    static const char *const cases[][4] = {
        {"wrong", HS256, "{" FRESH ",'read':['*']}", "not signed"},
        {"other", HS256, "{" FRESH ",'read':['*']}", "not signed"},
        {"secret", "{'alg':'HS256'}", "{" FRESH ",'read':['*']}", "not signed"},
        {"secret", "{'alg':'HS512','kid':'shop'}", "{" FRESH ",'read':['*']}"},
        {"secret", "{'alg':'none','kid':'shop'}", "{" FRESH ",'read':['*']}"},
        {"secret", "{'alg':'RS256','kid':'shop'}", "{" FRESH ",'read':['*']}"},
        {"secret", "{'alg':'HS256','kid':'shop','crit':['x']}", "{" FRESH ",'read':['*']}"},
        {"secret", "{'kid':'shop'}", "{" FRESH ",'read':['*']}"},
        {"secret", "[]", "{" FRESH ",'read':['*']}"},
        {"secret", HS256, "[]"},
        {"secret", HS256, "{'read':['*']}", "exp"},
        {"secret", HS256, "{'exp':'1900000000','read':['*']}", "exp"},
        {"secret", HS256, "{'exp':1800000000,'read':['*']}", "expired"},
        {"secret", HS256, "{" FRESH ",'nbf':1800000001,'read':['*']}", "not valid yet"},
        {"secret", HS256, "{" FRESH ",'read':'*'}", "arrays"},
        {"secret", HS256, "{" FRESH ",'read':[1]}", "arrays"},
        {"secret", HS256, "{" FRESH ",'read':['*'],'sub':{}}", "sub"},
        {"secret", HS256, "{" FRESH ",'read':['*'],'rate':0}", "rate"},
    };
    struct guarded *guarded = *state;
    load_tokens(guarded, "[{'name':'shop','token':'secret','role':'admin'},"
                         " {'name':'other','token':'other','role':'admin'}]");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *ticket = (char *)sign(guarded, cases[i][0], cases[i][1], cases[i][2]);
        assert_answer_problem(guarded_ask(guarded, ticket, "GET /string/mine:text"), 401,
                              "unauthorized", cases[i][3]);
        strrchr(ticket, '.')[1] = '\0';
        assert_with(ticket, "GET /string/mine:text", 401);
    }

    char *ticket = (char *)sign(guarded, "secret", HS256, "{" FRESH ",'read':['*']}");
    for (char *at = ticket; *at; at++) {
        char was = *at;
        *at = was == 'A' ? 'g' : 'A';
        assert_with(ticket, "GET /string/mine:text", 401);
        *at = was;
    }
    assert_with(ticket, "GET /string/mine:text", 200);
}

static void append_allows_nothing_that_removes_expires_or_blocks(void **state) {
    struct guarded *guarded = *state;
    const char *ticket =
        guarded_ticket(guarded, "writer", "{'append':['*'],'subject':'ana','rate':1000}");
    static const char *const refused[] = {
        "POST /stream/s {'fields':{'a':1},'max_len':1}",
        "POST /stream/s {'fields':{'a':1},'delay':1,'max_len':1}",
        "POST /stream/s {'fields':{'a':1},'ttl':1}",
        "POST /stream/s {'fields':{'a':1},'initial_ttl':1}",
        "POST /stream/s {'fields':{'a':1},'id':'9-*'}",
        "POST /stream/s {'fields':{'a':1},'delay':1,'id':'9-9'}",
        "POST /stream/s {'fields':{'$by':'ben'}}",
        "POST /stream/s {'fields':{'JGJ5':'YmVu'},'encoding':'base64'}",
        "POST /stream/s {'fields':{'/w==':'YQ=='},'encoding':'base64'}",
        "POST /stream/s {'fields':{'a':1}}\nIf-None-Match: *",
        "POST /list/l/push {'value':1,'max_len':1}",
        "POST /list/l/push {'value':1,'ttl':1}",
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_with(ticket, refused[i], 403);
    assert_answer(guarded_ask(guarded, "admin", "POST /redis/exists/s/l"), 200, "{'result':0}");

    assert_with(ticket, "POST /stream/s {'fields':{'a':1},'delay':1}", 200);
    assert_non_null(
        strstr(guarded_ask(guarded, "admin", "GET /stream/s")->body.data, "\"$by\":\"ana\""));
    assert_with(guarded_ticket(guarded, "writer", "{'write':['*']}"),
                "POST /stream/s {'fields':{'$by':'ben'}}", 403);
}

static void writes_are_limited_in_rate(void **state) {
    struct guarded *guarded = *state;
    const char *ticket = guarded_ticket(guarded, "writer", "{'write':['n']}");
    for (size_t i = 0; i < 20; i++)
        assert_with(ticket, "POST /string/n/incr", 200);
    const struct http_reply *reply = guarded_ask(guarded, ticket, "POST /string/n/incr");
    assert_answer_problem(reply, 429, "rate_limited", "20");
    assert_slice_is(http_header(reply, "Retry-After"), "1");
    assert_answer(guarded_ask(guarded, ticket, "GET /string/n"), 200, "{'value':'20'}");
    assert_with(guarded_ticket(guarded, "writer", "{'write':['n']}"), "POST /string/n/incr", 200);

    http_pass_time(guarded->http, 50);
    reply =
        guarded_ask(guarded, ticket,
                    "POST /batch {'atomic':true,'requests':[{'method':'DELETE','path':'/key/n'},"
                    "{'method':'DELETE','path':'/key/n'}]}");
    assert_answer(reply, 429, NULL);
    assert_slice_is(http_header(reply, "Retry-After"), "1");
    http_pass_time(guarded->http, 50);
    assert_answer(guarded_ask(guarded, ticket, "POST /string/n/incr"), 200, "{'value':22}");

    ticket = guarded_ticket(guarded, "writer", "{'write':['n'],'rate':0.1}");
    assert_with(ticket, "POST /string/n/incr", 200);
    assert_slice_is(http_header(guarded_ask(guarded, ticket, "DELETE /key/n"), "Retry-After"),
                    "10");
}

static void writes_are_limited_in_size(void **state) {
    struct guarded *guarded = *state;
    const char *ticket = guarded_ticket(guarded, "writer", "{'write':['k']}");
    const char *raw = "PUT /string/k\nContent-Type: application/octet-stream";
    for (int len = 65536; len <= 65537; len++) {
        const char *body = arena_printf(&guarded->arena, "%0*d", len, 0).data;
        http_send_bytes(guarded->http->client, guarded_sign(guarded, ticket, raw), slice_of(body));
        assert_answer(http_receive(guarded->http->client), len == 65536 ? 200 : 413, NULL);
    }
    assert_with(ticket, "PUT /bitmap/k/4000000000 {'bit':1}", 413);
    ticket = guarded_ticket(guarded, "writer", "{'write':['k'],'max_bytes':4}");
    assert_with(ticket, "PUT /string/k?value=1234", 200);
    assert_with(ticket, "PUT /string/k?value=12345", 413);
}

static void nothing_is_copied_for_a_ticket(void **state) {
    static const char *const copies[] = {
        "POST /key/k/copy {'to':'k:copy'}",
        "POST /bitmap/k/not {'store':'k:not'}",
        "POST /set/k:set/union {'with':['k:none'],'store':'k:union'}",
        "POST /zset/k:zset/diff {'with':['k:none'],'store':'k:diff'}",
        "POST /stream/k:jobs/groups/g/read {'max_deliveries':1,'dead_letter':'k:dead'}",
        ("GET /stream/k:jobs?group=g&max_deliveries=1&dead_letter=k:dead\n"
         "Accept: text/event-stream"),
        "PATCH /json/k:doc [{'op':'copy','from':'','path':'/a'}]",
        "PATCH /json/k:doc [{'op':'remove','path':'/n'},{'op':'\\u0063opy','from':'','path':'/a'}]",
    };
    struct guarded *guarded = *state;
    const char *ticket = guarded_ticket(guarded, "writer", "{'write':['k*'],'rate':1e6}");
    assert_with(ticket, "PUT /string/k {'value':'v'}", 200);
    assert_with(ticket, "PUT /json/k:doc {'n':1}", 200);
    assert_with(ticket, "PUT /stream/k:jobs/groups/g", 200);
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        assert_answer_problem(guarded_ask(guarded, ticket, copies[i]), 403, "forbidden", "copy");
    assert_answer(guarded_ask(guarded, ticket, "GET /json/k:doc"), 200, "{'n':1}");

    assert_with(ticket, "POST /key/k/rename {'to':'k:moved'}", 200);
    assert_with(ticket, "POST /set/k:set/union {'with':['k:none']}", 200);
    assert_with(ticket, "POST /stream/k:jobs/groups/g/read {'consumer':'deadletter'}", 200);
    assert_with(ticket, "PATCH /json/k:doc [{'op':'move','from':'/n','path':'/copy'}]", 200);
}

static void each_line_of_a_bulk_load_is_limited(void **state) {
    static const char *const lines[] = {
        "{\"method\":\"PUT\",\"path\":\"/string/k\",\"body\":{\"value\":\"%0200d\"}}\n",
        "{\"method\":\"PUT\",\"path\":\"/string/k%0200d?value=1\"}\n",
        ("{\"method\":\"PUT\",\"path\":\"/string/k\",\"body\":\"%0200d\","
         "\"headers\":{\"Content-Type\":\"application/octet-stream\"}}\n"),
    };
    struct guarded *guarded = *state;
    const char *ticket =
        guarded_ticket(guarded, "writer", "{'write':['k*'],'max_bytes':199,'rate':1}");
    const char *load =
        guarded_sign(guarded, ticket, "POST /batch\nContent-Type: application/x-ndjson");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        http_send_bytes(guarded->http->client, load, arena_printf(&guarded->arena, lines[i], 0));
        assert_non_null(strstr(http_receive(guarded->http->client)->body.data, "'max_bytes', 199"));
    }
    http_send_bytes(guarded->http->client, load,
                    SLICE("{\"method\":\"POST\",\"path\":\"/string/k/incr\"}\n"
                          "{\"method\":\"POST\",\"path\":\"/string/k/incr\"}\n"));
    assert_non_null(
        strstr(http_receive(guarded->http->client)->body.data, "[{\"line\":2,\"status\":429"));
    assert_answer(guarded_ask(guarded, ticket, "GET /string/k"), 200, "{'value':'1'}");
}

static void users_do_not_share_idempotency_keys(void **state) {
    struct guarded *guarded = *state;
    const char *rights[] = {"{'write':['n'],'subject':'a'}", "{'write':['n'],'subject':'b'}",
                            "{'write':['n'],'subject':'a'}"};
    const char *answers[] = {"{'value':1}", "{'value':2}", "{'value':1}"};
    for (size_t i = 0; i < COUNT_OF(rights); i++)
        assert_answer(guarded_ask(guarded, guarded_ticket(guarded, "writer", rights[i]),
                                  "POST /string/n/incr\nIdempotency-Key: k"),
                      200, answers[i]);
}

static struct http_client *open_with(struct guarded *guarded, const char *target,
                                     const char *ticket) {
    return events_open(guarded->http,
                       arena_printf(&guarded->arena, "GET %sticket=%s", target, ticket).data);
}

static void a_subscription_outside_the_ticket_fails_alone(void **state) {
    struct guarded *guarded = *state;
    const char *ticket = guarded_ticket(guarded, "writer", "{'read':['a'],'append':['b']}");
    struct http_client *events =
        open_with(guarded, "/events?b=/stream/b&c=/channel/b&all=/watch&", ticket);
    for (size_t i = 0; i < 2; i++)
        assert_non_null(strstr(http_receive_event(events), "problem\ndata: {\"status\":403"));
    assert_with("admin", "POST /stream/b {'fields':{'a':1}}", 200);
    assert_with("admin", "PUT /string/a {'value':1}", 200);
    assert_event(events, "event: all\ndata: {'key':'a','type':'string','change':'created'}");
    http_client_close(events);
    assert_answer(http_askf(guarded->http, "GET /string/a?ticket=%s", ticket), 401, NULL);
}

static void what_a_ticket_waits_for_ends_when_it_expires(void **state) {
    struct guarded *guarded = *state;
    const char *ticket = guarded_ticket(guarded, "writer", "{'write':['*'],'ttl':0.05}");
    struct http_client *streams[] = {open_with(guarded, "/events?c=/channel/c&", ticket),
                                     open_with(guarded, "/list/q/pop/left?", ticket)};
    await_waiters(guarded->http, 1);
    struct http_client *poll =
        poll_open(guarded->http, guarded_sign(guarded, ticket, "POST /list/q/pop?wait=60"));
    http_pass_time(guarded->http, 50);
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        assert_non_null(strstr(http_receive_event(streams[i]), "problem\ndata: {\"status\":401"));
        assert_event(streams[i], "retry: 1000");
        assert_event(streams[i], NULL);
        http_client_close(streams[i]);
    }
    assert_answer_problem(http_receive(poll), 401, "unauthorized", "expired");
    http_client_close(poll);
}

static void a_ticket_ends_with_its_token(void **state) {
    struct guarded *guarded = *state;
    const char *ticket = guarded_ticket(guarded, "writer", "{'read':['*']}");
    struct http_client *events = open_with(guarded, "/string/k?", ticket);
    assert_event(events, "data: null");
    load_tokens(guarded, "[{'token':'admin','role':'admin'}]");
    assert_true(http_hangs_up(events));
    http_client_close(events);
    assert_with(ticket, "GET /info", 401);
}

static void a_ticket_that_could_not_work_is_not_made(void **state) {
    struct guarded *guarded = *state;
    assert_with("writer", "POST /tickets {'subject':'a'}", 400);
    assert_with("writer", "POST /tickets {'read':['*'],'rate':0}", 400);
    assert_with("writer", "POST /tickets?read=%FF", 400);
    assert_with("writer",
                arena_printf(&guarded->arena, "POST /tickets {'read':['%03100d']}", 0).data, 413);
    struct http *open = http_open(http_config());
    assert_problem(open, "POST /tickets {'read':['*']}", 409, "conflict", "STRUCTD_TOKEN");
    http_close(open);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(a_backend_can_sign_a_ticket_by_itself),
        GUARDED_TEST(only_a_fresh_ticket_in_hs256_is_accepted),
        GUARDED_TEST(append_allows_nothing_that_removes_expires_or_blocks),
        GUARDED_TEST(writes_are_limited_in_rate),
        GUARDED_TEST(writes_are_limited_in_size),
        GUARDED_TEST(nothing_is_copied_for_a_ticket),
        GUARDED_TEST(each_line_of_a_bulk_load_is_limited),
        GUARDED_TEST(users_do_not_share_idempotency_keys),
        GUARDED_TEST(a_subscription_outside_the_ticket_fails_alone),
        GUARDED_TEST(what_a_ticket_waits_for_ends_when_it_expires),
        GUARDED_TEST(a_ticket_ends_with_its_token),
        GUARDED_TEST(a_ticket_that_could_not_work_is_not_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
