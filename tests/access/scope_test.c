// What a token with key patterns can learn of other keys without naming them: nothing.
#include "tests/support/events.h"
#include "tests/support/guarded.h"

static struct resp_client *scoped_client(struct guarded *guarded) {
    guarded_log_in(guarded, &guarded->resp->a, SCOPED_WRITER);
    return &guarded->resp->a;
}

static void keep_one_key_of_mine(struct guarded *guarded) {
    assert_answer(guarded_ask(guarded, SCOPED_WRITER, "DELETE /keys?all=true"), 200, NULL);
    assert_reply(guarded->session, "SET mine:only 1", "+OK");
    assert_reply(guarded->session, "EXISTS theirs:text", "1");
}

static void listings_and_counts_cover_only_its_own_keys(void **state) {
    struct guarded *guarded = *state;
    struct resp_client *client = scoped_client(guarded);
    keep_one_key_of_mine(guarded);
    assert_resp(client, "DBSIZE", "1");
    assert_resp(client, "EVAL \"return redis.call('DBSIZE')\" 0", "1");
    assert_resp(client, "KEYS *", "[\"mine:only\"]");
    assert_resp(client, "KEYS theirs:*", "[]");
    assert_resp(client, "SCAN 0 COUNT 10000", "[\"0\", [\"mine:only\"]]");
    for (int i = 0; i < 20; i++)
        assert_resp(client, "RANDOMKEY", "\"mine:only\"");
    assert_resp(client, "DEL mine:only", "1");
    assert_resp(client, "RANDOMKEY", "nil");
    assert_answer(guarded_ask(guarded, SCOPED_WRITER, "GET /keys"), 200, "{'keys':[],'next':null}");
}

static void the_servers_totals_are_kept_from_it(void **state) {
    struct guarded *guarded = *state;
    assert_non_null(json_object_get(guarded_ask(guarded, "reader", "GET /info")->json, "keys"));
    const json_t *info = guarded_ask(guarded, SCOPED_ADMIN, "GET /info")->json;
    assert_null(json_object_get(info, "keys"));
    assert_null(json_object_get(info, "memory"));

    struct resp_client *client = &guarded->resp->a;
    for (int scoped = 0; scoped <= 1; scoped++) {
        guarded_log_in(guarded, client, scoped ? SCOPED_ADMIN : "reader");
        resp_send(client, "INFO");
        const char *text = arena_copy(&guarded->arena, resp_next(client)).data;
        assert_non_null(strstr(text, "redis_version:"));
        assert_non_null(strstr(text, "loading:0"));
        for (const char *const *total = ARGUMENTS("db0:", "used_memory:", "expired_keys:"); *total;
             total++)
            assert_int_equal(!strstr(text, *total), scoped);
    }
    assert_resp(client, "CLIENT LIST",
                "-NOPERM this needs a token with the admin role and no key patterns");
}

static void a_refusal_is_the_same_whether_or_not_the_key_exists(void **state) {
    struct guarded *guarded = *state;
    static const char *const forms[] = {
        "GET /list/%s",
        "GET /string/%s\nIf-None-Match: *",
        "PUT /string/%s {'value':1}\nIf-None-Match: *",
        "PUT /string/%s {'value':1,'if_value':'10'}",
        "POST /batch {'atomic':true,'if':[{'path':'/key/%s','status':404}],'requests':[]}",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        const char *present = arena_printf(&guarded->arena, forms[i], "theirs:string").data;
        const char *absent = arena_printf(&guarded->arena, forms[i], "theirs:absent").data;
        const struct http_reply *reply = guarded_ask(guarded, SCOPED_WRITER, present);
        assert_answer(reply, 403, NULL);
        struct slice first = arena_copy(&guarded->arena, reply->body);
        assert_slice_equal(guarded_ask(guarded, SCOPED_WRITER, absent)->body, first);
    }
    resp_send(scoped_client(guarded), "WATCH theirs:string");
    assert_true(slice_starts_with(resp_next(&guarded->resp->a), SLICE("-NOPERM")));
}

static void the_patterns_of_sort_find_only_its_own_keys(void **state) {
    struct guarded *guarded = *state;
    struct resp_client *client = scoped_client(guarded);
    example_run_lines(guarded->session, "MSET theirs:1 9 theirs:2 8 theirs:3 7 mine:1 a", "");
    assert_reply(guarded->session, "SORT mine:list BY theirs:*", "[\"3\", \"2\", \"1\"]");
    assert_resp(client, "SORT_RO mine:list LIMIT 0 1 GET mine:*", "[\"a\"]");
    assert_resp(client, "RPUSH mine:names theirs:hash", "1");
    for (const char *const *line = ARGUMENTS(
             "SORT mine:list BY theirs:*", "SORT_RO mine:list GET theirs:*",
             "SORT mine:list GET absent:* STORE mine:new", "SORT mine:names ALPHA GET *->a");
         *line; line++)
        assert_resp(client, *line,
                    "-NOPERM this token's key patterns do not cover a key that BY or GET names");
}

static void it_hears_only_of_its_own_keys_and_channels(void **state) {
    struct guarded *guarded = *state;
    struct http_client *watch =
        events_open(guarded->http, guarded_sign(guarded, SCOPED_WRITER, "GET /watch"));
    struct http_client *channels =
        events_open(guarded->http, guarded_sign(guarded, SCOPED_WRITER, "GET /channels"));
    struct resp_client *client = scoped_client(guarded);
    assert_resp(client, "PSUBSCRIBE *", "[\"psubscribe\", \"*\", 1]");

    example_run_lines(guarded->session, "DEL theirs:text\nPUBLISH theirs:news 1", "");
    assert_answer(guarded_ask(guarded, "admin", "DELETE /key/mine:text"), 200, NULL);
    assert_answer(guarded_ask(guarded, "admin", "POST /channel/mine:news {'value':2}"), 200, NULL);
    assert_event(watch, "data: {'key':'mine:text','type':'string','change':'deleted'}");
    assert_event(channels, "data: {'channel':'mine:news','value':'2'}");
    assert_next(client, "[\"pmessage\", \"*\", \"mine:news\", \"2\"]");
    http_client_close(watch);
    http_client_close(channels);
}

static void pubsub_counts_only_its_own_channels(void **state) {
    struct guarded *guarded = *state;
    struct resp_client *other = &guarded->resp->b, *client = scoped_client(guarded);
    guarded_log_in(guarded, other, "reader");
    for (const char *const *line = ARGUMENTS("SUBSCRIBE theirs:a", "SUBSCRIBE mine:a",
                                             "PSUBSCRIBE theirs:*", "PSUBSCRIBE mine:*");
         *line; line++) {
        resp_send(other, *line);
        resp_next(other);
    }
    assert_reply(guarded->session, "PUBSUB NUMPAT", "2");
    assert_resp(client, "PUBSUB NUMPAT", "1");
    assert_resp(client, "PUBSUB CHANNELS", "[\"mine:a\"]");
    resp_send(client, "SUBSCRIBE mine:a theirs:a");
    assert_true(slice_starts_with(resp_next(client), SLICE("-NOPERM")));
}

static void an_idempotency_key_does_not_recall_another_tokens_reply(void **state) {
    struct guarded *guarded = *state;
    const char *take = "POST /string/theirs:text/take\nIdempotency-Key: 1";
    assert_answer(guarded_ask(guarded, "writer", take), 200, "{'value':'theirs:secret'}");
    assert_answer(guarded_ask(guarded, SCOPED_WRITER, take), 403, NULL);
    assert_answer(
        guarded_ask(guarded, SCOPED_WRITER, "POST /string/mine:text/take\nIdempotency-Key: 1"), 200,
        "{'value':'mine:secret'}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(listings_and_counts_cover_only_its_own_keys),
        GUARDED_TEST(the_servers_totals_are_kept_from_it),
        GUARDED_TEST(a_refusal_is_the_same_whether_or_not_the_key_exists),
        GUARDED_TEST(the_patterns_of_sort_find_only_its_own_keys),
        GUARDED_TEST(it_hears_only_of_its_own_keys_and_channels),
        GUARDED_TEST(pubsub_counts_only_its_own_channels),
        GUARDED_TEST(an_idempotency_key_does_not_recall_another_tokens_reply),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
