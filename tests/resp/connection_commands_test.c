#include "tests/support/resp.h"

static bool answer_contains(struct resp_client *client, const char *line, const char *wanted) {
    resp_send(client, line);
    struct slice answer = resp_next(client);
    return memmem(answer.data, answer.len, wanted, strlen(wanted));
}

static enum reply_kind kind_of_answer(struct resp_client *client, const char *line) {
    resp_send(client, line);
    return reply_peek(resp_client_receive(client)).kind;
}

static void hello_chooses_the_protocol(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    assert_int_equal(kind_of_answer(a, "HELLO"), REPLY_ARRAY);
    assert_int_equal(kind_of_answer(a, "LPOP none 1"), REPLY_NULL_ARRAY);
    assert_resp(a, "HELLO 4", "-NOPROTO unsupported protocol version");
    assert_resp(a, "HELLO 3 SETNAME", "-ERR Syntax error in HELLO option 'SETNAME'");
    assert_int_equal(kind_of_answer(a, "HELLO 3 SETNAME worker"), REPLY_MAP);
    assert_int_equal(kind_of_answer(a, "LPOP none 1"), REPLY_NULL);
    assert_resp(a, "CLIENT GETNAME", "\"worker\"");
    assert_resp(a, "RESET", "+RESET");
    assert_int_equal(kind_of_answer(a, "LPOP none 1"), REPLY_NULL_ARRAY);
}

static void with_a_token_set_nothing_runs_before_auth(void **state) {
    struct config config = http_config();
    config.token = "0123456789abcdef0123456789abcdef";
    struct resp_test *test = resp_test_open(config);
    const char *const lines[] = {"PING", "SET k v", "BLPOP q 0", "MULTI",
                                 "INFO", "HELLO 3", "what"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_true(answer_contains(&test->a, lines[i], "-NOAUTH "));
    assert_true(answer_contains(&test->a, "AUTH wrong", "-WRONGPASS "));
    assert_true(answer_contains(&test->a, "HELLO 3 AUTH default wrong", "-WRONGPASS "));
    assert_resp(&test->a, "AUTH 0123456789abcdef0123456789abcdef", "+OK");
    assert_resp(&test->a, "GET k", "nil");
    assert_resp(&test->a, "RESET", "+RESET");
    assert_resp(&test->a, "GET k", "-NOAUTH Authentication required.");
    assert_true(
        answer_contains(&test->a, "HELLO 3 AUTH me 0123456789abcdef0123456789abcdef", "structd"));
    assert_resp(&test->a, "GET k", "nil");

    resp_send_raw(&test->b, SLICE("*2\r\n$4\r\nAUTH\r\n$1000000\r\n"));
    assert_next(
        &test->b,
        "-ERR Protocol error: invalid bulk length; only short commands may come before AUTH");
    resp_test_close(test);
}

static void clients_name_themselves_and_see_each_other(void **state) {
    struct resp_test *test = *state;
    assert_resp(&test->a, "CLIENT SETNAME first", "+OK");
    assert_resp(&test->a, "CLIENT SETINFO lib-name mine", "+OK");
    assert_resp(&test->a, "CLIENT SETNAME \"x\\nid=9\"",
                "-ERR Client names cannot contain spaces, newlines or special characters.");
    assert_int_equal(kind_of_answer(&test->a, "CLIENT ID"), REPLY_INTEGER);
    assert_true(answer_contains(&test->a, "CLIENT INFO", " lib-name=mine "));
    assert_true(answer_contains(&test->b, "CLIENT LIST", " name=first "));
    assert_resp(&test->a, "CLIENT", "-ERR wrong number of arguments for 'client' command");
    assert_resp(&test->a, "CLIENT ID 1", "-ERR wrong number of arguments for 'client|id' command");
    assert_resp(&test->a, "client pause", "-ERR unknown subcommand 'pause'. Try CLIENT HELP.");
}

static void info_reports_the_sections_asked_for(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    assert_resp(a, "SET k v EX 100", "+OK");
    assert_resp(a, "INFO keyspace", "\"# Keyspace\\x0d\\ndb0:keys=1,expires=1\\x0d\\n\"");
    assert_true(answer_contains(a, "INFO", "loading:0"));
    assert_resp(a, "ROLE", "[\"master\", 0, []]");
}

static void config_does_not_pretend(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    assert_resp(a, "CONFIG GET Databases append*y",
                "[\"appendonly\", \"no\", \"databases\", \"1\"]");
    assert_resp(a, "CONFIG GET hz", "-ERR structd has no setting 'hz'");
    assert_int_equal(kind_of_answer(a, "CONFIG SET timeout 5"), REPLY_ERROR);
}

static void command_describes_the_declarations(void **state) {
    struct resp_client *a = &((struct resp_test *)*state)->a;
    assert_resp(a, "COMMAND INFO MSET nothing",
                "[[\"mset\", -3, [+write, +denyoom], 1, -1, 2, [], [], [], []], nil]");
    assert_true(answer_contains(a, "COMMAND INFO object", "[\"object|encoding\", 3, [+readonly]"));
    assert_true(answer_contains(a, "COMMAND LIST", "\"multi\""));
    assert_resp(a, "COMMAND GETKEYS LMPOP 2 a b LEFT", "[\"a\", \"b\"]");
    resp_send(a, "COMMAND COUNT");
    int64_t count = reply_peek(resp_client_receive(a)).integer;
    resp_send(a, "COMMAND");
    assert_int_equal(reply_peek(resp_client_receive(a)).count, count);
    assert_resp(a, "PING", "+PONG");
}

static void after_a_refused_select_nothing_reaches_database_0(void **state) {
    struct resp_test *test = *state;
    resp_send_raw(
        &test->a,
        SLICE("SET before 1\r\nSELECT 1\r\nSET k v\r\nFLUSHDB\r\nEVAL return 0\r\nPING\r\n"));
    assert_next(&test->a, "+OK");
    assert_next(&test->a, "-ERR DB index is out of range: structd has only database 0");
    for (int i = 0; i < 3; i++)
        assert_true(
            slice_starts_with(resp_next(&test->a), SLICE("-ERR an earlier SELECT was refused")));
    assert_next(&test->a, "+PONG");
    assert_resp(&test->a, "SELECT 0", "+OK");
    assert_resp(&test->a, "MULTI", "+OK");
    assert_resp(&test->a, "SET k v", "+QUEUED");
    assert_int_equal(kind_of_answer(&test->a, "SELECT 2"), REPLY_ERROR);
    assert_int_equal(kind_of_answer(&test->a, "EXEC"), REPLY_ERROR);
    assert_resp(&test->a, "RESET", "+RESET");
    assert_resp(&test->a, "KEYS *", "[\"before\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        RESP_TEST(after_a_refused_select_nothing_reaches_database_0),
        RESP_TEST(hello_chooses_the_protocol),
        cmocka_unit_test(with_a_token_set_nothing_runs_before_auth),
        RESP_TEST(clients_name_themselves_and_see_each_other),
        RESP_TEST(info_reports_the_sections_asked_for),
        RESP_TEST(config_does_not_pretend),
        RESP_TEST(command_describes_the_declarations),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
