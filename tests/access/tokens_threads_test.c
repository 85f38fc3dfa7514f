// The tokens file, its reloading, and tickets.
#include <signal.h>
#include <unistd.h>

#include "api/server/server.h"
#include "base/json_reader.h"
#include "tests/support/events.h"
#include "tests/support/guarded.h"

#define SECRET "s3cr3t"
#define POLL_US 10000
#define MOST_POLLS 6000

static bool reload(struct guarded *guarded, const char *text, struct failure *failure) {
    save_json(&guarded->place, "tokens.json", text, &guarded->arena);
    return server_reload_tokens(guarded->http->server, failure);
}

static void assert_reloads(struct guarded *guarded, const char *text) {
    struct failure failure;
    if (!reload(guarded, text, &failure))
        fail_msg("%s: %s", text, failure.message);
}

static void a_token_is_given_whole_as_a_bearer(void **state) {
    struct http *http = ((struct guarded *)*state)->http;
    assert_ok(http, "GET /info\nauthorization: bearer   reader ");
    assert_problem(http, "GET /info", 401, "unauthorized", "Authorization: Bearer");
    assert_slice_is(http_header(http_ask(http, "GET /nowhere"), "WWW-Authenticate"), "Bearer");
    for (const char *const *value = ARGUMENTS("Bearer", "Bearer reade", "Bearer reader2",
                                              "Bearer READER", "reader", "Basic reader");
         *value; value++)
        assert_answer(http_askf(http, "GET /info\nAuthorization: %s", *value), 401, NULL);
    // A connection remembers no token.
    assert_ok(http, "GET /info\nAuthorization: Bearer admin");
    assert_status(http, "GET /info", 401);
}

static void a_bad_escape_beside_a_token_in_the_query_is_named_as_the_fault(void **state) {
    struct http *http = ((struct guarded *)*state)->http;
    assert_status(http, "GET /redis/echo/a?_token=reader", 200);
    assert_status(http, "GET /redis/echo/a?_token=wrong", 401);
    assert_status(http, "GET /redis/echo?100%&_token=reader", 400);
    assert_status(http, "GET /redis/echo?_token=reader&%zz", 400);
}

static void the_file_is_read_as_people_save_it(void **state) {
    struct guarded *guarded = *state;
    static const char *const files[] = {
        "\xef\xbb\xbf[\r\n\t{\r\n\t\t'token': '" SECRET "',\r\n\t\t'role': 'read'\r\n\t}\r\n]\r\n",
        "\n[{'role':'Read','token':' " SECRET "\\n'}]\n\n",
        "[{'name':'the shop','token':'" SECRET "','role':'read','keys':['*']}]",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        assert_reloads(guarded, "[]");
        assert_answer(guarded_ask(guarded, SECRET, "GET /info"), 401, NULL);
        assert_reloads(guarded, files[i]);
        assert_answer(guarded_ask(guarded, SECRET, "GET /string/theirs:text"), 200, NULL);
        assert_answer(guarded_ask(guarded, SECRET, "DELETE /string/theirs:text"), 403, NULL);
    }
    assert_reloads(guarded, "[{'token':'" SECRET "','role':'admin','keys':[]}]");
    assert_answer(guarded_ask(guarded, SECRET, "GET /string/theirs:text"), 403, NULL);
}

static void a_bad_file_is_explained_without_its_secrets_and_changes_nothing(void **state) {
    struct guarded *guarded = *state;
    static const struct {
        const char *text, *mention;
    } files[] = {
        {"", "empty"},
        {"\xff\xfe[]", "UTF-16"},
        {SECRET "\n", "JSON array"},
        {"{'token':'" SECRET "','role':'read'}", "JSON array"},
        {"[{'token':'" SECRET "','role':'read'},\n]", "line 2, column 1; JSON allows no trailing"},
        {"// the shop\n[]", "no comments"},
        {"[{'token' '" SECRET "'}]", "line 1"},
        {"['" SECRET "']", "entry 1: it must be an object"},
        {"[{'token':12345,'role':'read'}]", "must be a string"},
        {"[{'token':'" SECRET "'}]", "\"role\" must be"},
        {"[{'token':'" SECRET "','role':'read','key':['a']}]", "a member other than"},
        {"[{'token':'" SECRET "','role':'read','keys':'a*'}]", "array of globs"},
        {"[{'token':'" SECRET "','role':'read','keys':null}]", "array of globs"},
        {"[{'token':'" SECRET "','role':'read'},{'token':'" SECRET "','role':'admin'}]", "twice"},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct failure failure;
        assert_false(reload(guarded, files[i].text, &failure));
        if (!strstr(failure.message, files[i].mention) || strstr(failure.message, SECRET) ||
            !strstr(failure.message, "tokens.json"))
            fail_msg("%s: %s", files[i].text, failure.message);
        assert_answer(guarded_ask(guarded, "reader", "GET /info"), 200, NULL);
        assert_answer(guarded_ask(guarded, SECRET, "GET /info"), 401, NULL);
    }
}

static void a_reload_hangs_up_on_the_tokens_that_it_removes_or_changes(void **state) {
    struct guarded *guarded = *state;
    struct http *http = guarded->http;
    struct resp_client *listening = &guarded->resp->a, *blocked = &guarded->resp->b;
    struct http_client *kept = events_open(http, guarded_sign(guarded, "admin", "GET /channel/c"));
    struct http_client *removed =
        events_open(http, guarded_sign(guarded, "reader", "GET /channel/c"));
    struct http_client *demoted =
        poll_open(http, guarded_sign(guarded, "writer", "POST /list/jobs/pop {'wait':600}"));
    guarded_log_in(guarded, listening, "reader");
    assert_resp(listening, "SUBSCRIBE c", "[\"subscribe\", \"c\", 1]");
    guarded_log_in(guarded, blocked, "writer");
    resp_send(blocked, "BLPOP jobs 0");
    await_waiters(http, 2);

    assert_reloads(guarded, "[{'token':'admin','role':'admin'},{'token':'writer','role':'read'}]");
    assert_answer(guarded_ask(guarded, "admin", "POST /channel/c {'value':1}"), 200,
                  "{'receivers':1}");
    assert_event(kept, "data: {'channel':'c','value':'1'}");
    assert_hung_up(listening);
    assert_hung_up(blocked);
    assert_true(http_hangs_up(removed));
    assert_true(http_hangs_up(demoted));
    await_waiters(http, 0);
    assert_answer(guarded_ask(guarded, "reader", "GET /info"), 401, NULL);
    assert_answer(guarded_ask(guarded, "writer", "GET /info"), 200, NULL);
    assert_answer(guarded_ask(guarded, "writer", "DELETE /key/a"), 403, NULL);
    http_client_close(kept);
    http_client_close(removed);
    http_client_close(demoted);
}

static const char *new_ticket(struct guarded *guarded, const char *token) {
    const json_t *reply = guarded_ask(guarded, token, "POST /tickets")->json;
    assert_int_equal(json_integer_value(json_object_get(reply, "ttl")), 60);
    return arena_copy(&guarded->arena, json_string_slice(json_object_get(reply, "ticket"))).data;
}

static int status_of_events(struct guarded *guarded, const char *path, const char *ticket) {
    struct http_client *client = http_client_open(guarded->http->port);
    http_send(client, arena_printf(&guarded->arena, "GET %s?ticket=%s\nAccept: text/event-stream",
                                   path, ticket)
                          .data);
    int status = http_receive(client)->status;
    http_client_close(client);
    return status;
}

static void a_ticket_opens_the_events_that_its_token_could(void **state) {
    struct guarded *guarded = *state;
    const char *scoped = new_ticket(guarded, SCOPED_WRITER),
               *reader = new_ticket(guarded, "reader");
    for (const char *const *path = ARGUMENTS("/channel/mine:c", "/channels", "/watch",
                                             "/stream/mine:stream", "/list/mine:list/pop/left");
         *path; path++)
        assert_int_equal(status_of_events(guarded, *path, scoped), 200);
    assert_int_equal(status_of_events(guarded, "/channel/theirs:c", scoped), 403);
    assert_int_equal(status_of_events(guarded, "/list/theirs:list/pop/left", reader), 403);
}

static void a_ticket_opens_nothing_else(void **state) {
    struct guarded *guarded = *state;
    const char *ticket = new_ticket(guarded, "admin");
    assert_int_equal(status_of_events(guarded, "/keys", ticket), 401);
    assert_int_equal(status_of_events(guarded, "/admin/backup", ticket), 401);
    assert_answer(http_askf(guarded->http, "GET /stream/mine:stream?ticket=%s", ticket), 401, NULL);
    assert_answer(
        http_askf(guarded->http, "POST /tickets?ticket=%s\nAccept: text/event-stream", ticket), 401,
        NULL);
    assert_answer(guarded_ask(guarded, ticket, "GET /info"), 401, NULL);
    assert_int_equal(status_of_events(guarded, "/watch", "admin"), 401);
}

static void a_ticket_ends_with_its_minute_or_its_token_and_cannot_be_altered(void **state) {
    struct guarded *guarded = *state;
    char *ticket = (char *)new_ticket(guarded, "reader");
    for (char *digit = ticket; *digit; digit++) {
        char genuine = *digit;
        *digit = genuine == '7' ? '6' : '7';
        assert_int_equal(status_of_events(guarded, "/watch", ticket), 401);
        *digit = genuine;
    }
    http_pass_time(guarded->http, TICKET_LIFETIME_MS);
    assert_int_equal(status_of_events(guarded, "/watch", ticket), 200);
    http_pass_time(guarded->http, 1);
    assert_int_equal(status_of_events(guarded, "/watch", ticket), 401);

    const char *fresh = new_ticket(guarded, "reader");
    assert_reloads(guarded, "[]");
    assert_int_equal(status_of_events(guarded, "/watch", fresh), 401);
}

static void hang_up_and_await(struct process *process, const char *notice, struct buffer *output) {
    kill(process->pid, SIGHUP);
    for (int polls = 0; !memmem(buffer_slice(output).data, output->len, notice, strlen(notice));
         polls++) {
        assert_true(polls < MOST_POLLS);
        usleep(POLL_US);
        output->len = 0;
        process_output(process, output);
    }
}

static void sighup_reloads_the_file_and_no_token_is_logged(void **state) {
    struct process process;
    struct arena arena = {0};
    struct buffer output = {0};
    process_open(&process);
    const char *path = save_json(&process, "t", "[{'token':'" SECRET "1','role':'read'}]", &arena);
    process_start_structd(&process, TEST_STRUCTD, ARGUMENTS("--tokens", path));
    struct http http = {.client = http_client_open(process.ports[0].number)};

    save_json(&process, "t", "[{'token':'" SECRET "2' 'role':'read'}]", &arena);
    hang_up_and_await(&process, "the tokens stay as they were", &output);
    assert_ok(&http, "GET /info\nAuthorization: Bearer " SECRET "1");
    save_json(&process, "t", "[{'token':'" SECRET "2','role':'read'}]", &arena);
    hang_up_and_await(&process, "read the tokens", &output);
    assert_status(&http, "GET /info\nAuthorization: Bearer " SECRET "1", 401);
    assert_ok(&http, "GET /info\nAuthorization: Bearer " SECRET "2");

    http_client_close(http.client);
    assert_int_equal(process_stop(&process, SIGTERM), 0);
    process_output(&process, &output);
    assert_null(memmem(output.data, output.len, SECRET, strlen(SECRET)));
    process_close(&process);
    buffer_free(&output);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(a_token_is_given_whole_as_a_bearer),
        GUARDED_TEST(a_bad_escape_beside_a_token_in_the_query_is_named_as_the_fault),
        GUARDED_TEST(the_file_is_read_as_people_save_it),
        GUARDED_TEST(a_bad_file_is_explained_without_its_secrets_and_changes_nothing),
        GUARDED_TEST(a_reload_hangs_up_on_the_tokens_that_it_removes_or_changes),
        GUARDED_TEST(a_ticket_opens_the_events_that_its_token_could),
        GUARDED_TEST(a_ticket_opens_nothing_else),
        GUARDED_TEST(a_ticket_ends_with_its_minute_or_its_token_and_cannot_be_altered),
        cmocka_unit_test(sighup_reloads_the_file_and_no_token_is_logged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
