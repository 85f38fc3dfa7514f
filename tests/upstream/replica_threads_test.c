// What a write waits for, on a primary with one replica.
#include <signal.h>

#include "api/server/server.h"
#include "base/file.h"
#include "tests/support/nodes.h"

#define UNREPLICATED "structd_upstream_unreplicated_shards"

static struct node primary, replica;
static struct http *http;
static char url[64];

static struct config config_of(const char *credentials) {
    struct config config = http_config();
    snprintf(url, sizeof url, "redis://%s%s", credentials, primary.process.ports[0].address);
    config.upstream = url;
    return config;
}

static int setup(void **state) {
    process_open(&primary.process);
    process_open(&replica.process);
    node_start(&primary, NULL);
    node_start(&replica, ARGUMENTS("--replicaof", "127.0.0.1", primary.process.ports[0].text));
    AWAIT(node_says(&primary, "+OK", "SET first 1") && node_says(&primary, "1", "WAIT 1 100"));
    http = http_open(config_of(""));
    return 0;
}

static int teardown(void **state) {
    http_close(http);
    node_close(&replica);
    node_close(&primary);
    return 0;
}

static struct http_client *send_apart(const struct http *front_end, const char *request) {
    struct http_client *client = http_client_open(front_end->port);
    http_send(client, request);
    return client;
}

static void a_write_is_answered_once_the_replica_has_it_and_reads_go_on(void **state) {
    kill(replica.process.pid, SIGSTOP);
    struct http_client *writers[] = {send_apart(http, "PUT /string/a {'value':'1'}"),
                                     send_apart(http, "PUT /string/b {'value':'2'}")};
    AWAIT(node_says(&primary, "2", "EXISTS a b") ||
          node_says(&primary, "blocked_clients:1", "INFO clients"));
    assert_http(http, "GET /string/first", "{'value':'1'}");
    assert_false(http_arrives(writers[0], 0) || http_arrives(writers[1], 0));
    kill(replica.process.pid, SIGCONT);
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        assert_answer(http_receive(writers[i]), 200, NULL);
        http_client_close(writers[i]);
    }
    assert_true(node_says(&replica, "2", "EXISTS a b"));
}

static void writes_share_a_wait_and_a_pipeline_keeps_its_order(void **state) {
    struct buffer commands = {0};
    for (int i = 0; i < 50; i++)
        buffer_printf(&commands, "['incr','n'],");
    assert_true(node_says(&primary, "+OK", "CONFIG RESETSTAT"));
    const struct http_reply *reply =
        http_askf(http, "POST /redis/pipeline [%s['get','n']]", commands.data);
    assert_non_null(strstr(reply->body.data, "{\"result\":50},{\"result\":\"50\"}]"));
    assert_true(node_says(&primary, "cmdstat_del:calls=1,", "INFO commandstats"));
    assert_true(node_says(&primary, "2", "DBSIZE"));
    buffer_free(&commands);
}

// The repeats change nothing, and each comes on a connection that has never written.
static void an_unconfirmed_write_is_a_503_and_so_are_its_repeats(void **state) {
    static const char *const writes[] = {"POST /string/n/incr\nIdempotency-Key: k",
                                         "POST /set/s/add {'members':['a']}"};
    struct http *others[] = {http_open(config_of("")), http_open(config_of(""))};
    struct http_client *clients[4];
    kill(replica.process.pid, SIGSTOP);
    for (size_t i = 0; i < COUNT_OF(writes); i++) {
        clients[i] = send_apart(http, writes[i]);
        AWAIT(node_says(&primary, "1", "EXISTS %s", i ? "s" : "n"));
        clients[2 + i] = send_apart(others[i], writes[i]);
    }
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        assert_answer_problem(http_receive(clients[i]), 503, "unavailable",
                              "may or may not have been applied");
        http_client_close(clients[i]);
    }
    assert_int_equal(http_metric(http, "structd_upstream_unconfirmed_writes_total"), 2);
    kill(replica.process.pid, SIGCONT);
    assert_http(others[0], writes[0], "{'value':1}");
    http_close(others[0]);
    http_close(others[1]);
}

// The marker that makes WAIT cover another connection's write is a SET, which can be refused too.
static void a_repeat_is_not_confirmed_by_a_primary_that_refuses_writes(void **state) {
    static const char *const settings[][2] = {{"maxmemory 1", "too few answered"},
                                              {"min-replicas-to-write 2", "NOREPLICAS"}};
    const char *write = "POST /string/n/incr\nIdempotency-Key: k";
    kill(replica.process.pid, SIGSTOP);
    struct http_client *first = send_apart(http, write);
    AWAIT(node_says(&primary, "1", "EXISTS n"));
    struct http *other = http_open(config_of(""));
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        assert_true(node_says(&primary, "+OK", "CONFIG SET %s", settings[i][0]));
        assert_problem(other, write, 503, "unavailable", settings[i][1]);
        assert_true(node_says(&primary, "+OK", "CONFIG SET maxmemory 0 min-replicas-to-write 0"));
    }
    kill(replica.process.pid, SIGCONT);
    assert_true(node_says(&primary, "+OK", "CONFIG SET maxmemory 1"));
    assert_ok(other, "DELETE /key/first");
    assert_true(node_says(&replica, "0", "EXISTS first"));
    http_client_close(first);
    http_close(other);
}

static void an_unconfirmed_pop_is_put_back(void **state) {
    assert_ok(http, "POST /redis/pipeline [['rpush','l','a','b','c','d','e','f'],['sadd','s','a'],"
                    "['zadd','z',1.5,'a',2,'b',3,'c']]");
    kill(replica.process.pid, SIGSTOP);
    struct http *other = http_open(config_of(""));
    struct http_client *waiter = send_apart(other, "POST /list/l/pop?wait=60&side=right");
    const struct http_reply *reply = http_ask(
        http, "POST /redis/pipeline [['lpop','l'],['lpop','l',2],['lmpop',1,'l','left'],"
              "['spop','s'],['spop','none'],['zpopmin','z',2],['zmpop',1,'z','max'],['lpop','z']]");
    assert_non_null(strstr(reply->body.data, "may or may not have been applied"));
    assert_answer_problem(http_receive(waiter), 503, "unavailable", "may or may not");
    kill(replica.process.pid, SIGCONT);
    AWAIT(node_says(&replica, "6", "LLEN l") && node_says(&replica, "3", "ZCARD z") &&
          node_says(&replica, "1", "SCARD s"));
    assert_http(http, "POST /redis/lrange/l/0/-1", "{'result':['a','b','c','d','e','f']}");
    assert_http(http, "POST /redis/zscore/z/a", "{'result':'1.5'}");
    assert_true(node_says(&primary, "0", "EXISTS none"));
    http_client_close(waiter);
    http_close(other);
}

static void a_primary_with_no_replica_goes_on_unless_a_number_is_asked_for(void **state) {
    struct config config = config_of("");
    config.upstream_replicas = 1;
    struct http *strict = http_open(config);
    assert_int_equal(http_metric(http, UNREPLICATED), 0);
    node_kill(&replica);
    assert_ok(http, "PUT /string/k {'value':'v'}");
    assert_int_equal(http_metric(http, UNREPLICATED), 1);
    assert_problem(strict, "PUT /string/k {'value':'v'}", 503, "unavailable", "may or may not");
    http_close(strict);
}

static void with_zero_replicas_nothing_waits(void **state) {
    struct config config = config_of("");
    config.upstream_replicas = 0;
    struct http *eager = http_open(config);
    kill(replica.process.pid, SIGSTOP);
    assert_ok(eager, "PUT /string/k {'value':'v'}");
    http_close(eager);
}

static void turn_log_on(struct node *node) {
    assert_true(node_says(node, "+OK", "CONFIG SET appendfsync always appendonly yes"));
    AWAIT(node_says(node, "aof_rewrite_in_progress:0", "INFO persistence"));
}

static void logs_are_waited_for_under_appendfsync_always(void **state) {
    if (node_says(&primary, "unknown command", "WAITAOF 0 0 1"))
        skip(); // it came with Redis 7.2
    static const char *const waits[] = {"\"WAITAOF\", \"1\", \"0\"", "\"WAITAOF\", \"1\", \"1\""};
    assert_true(node_says(&primary, "+OK", "CONFIG SET slowlog-log-slower-than 0"));
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        turn_log_on(i ? &replica : &primary);
        AWAIT(http_ask(http, "POST /string/n/incr")->status == 200 &&
              node_says(&primary, waits[i], "SLOWLOG GET 20"));
    }
    // Redis would make each write wait for the next second's sync.
    assert_true(node_says(&primary, "+OK", "CONFIG SET appendfsync everysec"));
    struct http *later = http_open(config_of(""));
    assert_true(node_says(&primary, "+OK", "CONFIG RESETSTAT"));
    assert_ok(later, "POST /string/n/incr");
    assert_false(node_says(&primary, "cmdstat_waitaof", "INFO commandstats"));
    http_close(later);
}

static void the_manuals_permissions_suffice_and_a_missing_one_is_named(void **state) {
    struct buffer manual = {0};
    struct failure failure;
    assert_true(file_read("docs/scaling.md", &manual, &failure));
    const char *rule = strstr(manual.data, "ACL SETUSER structd");
    assert_non_null(rule);
    assert_true(node_says(&primary, "+OK", "%.*s", (int)strcspn(rule, "\n"), rule));
    buffer_free(&manual);
    struct config config = config_of("structd:PASSWORD@");
    struct http *limited = http_open(config);
    assert_ok(limited, "POST /list/l/push?ttl=99 {'value':'v'}\nIdempotency-Key: k");
    assert_ok(limited, "GET /key/l");
    assert_ok(limited, "POST /list/none/pop?wait=0.2");
    assert_ok(limited, "POST /redis/pipeline [['keys','*'],['publish','c','m'],['flushall']]");
    assert_true(node_says(&primary, "[]", "ACL LOG"));
    http_close(limited);
    for (const char *const *lost = ARGUMENTS("+info", "+set", "+wait"); *lost; lost++) {
        assert_true(node_says(&primary, "+OK", "ACL SETUSER structd +info +set -%s", *lost + 1));
        assert_null(server_start(&config, &failure));
        assert_non_null(strstr(failure.message, *lost));
    }
}

#define REPLICA_TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void) {
    const struct CMUnitTest tests[] = {
        REPLICA_TEST(a_write_is_answered_once_the_replica_has_it_and_reads_go_on),
        REPLICA_TEST(writes_share_a_wait_and_a_pipeline_keeps_its_order),
        REPLICA_TEST(an_unconfirmed_write_is_a_503_and_so_are_its_repeats),
        REPLICA_TEST(a_repeat_is_not_confirmed_by_a_primary_that_refuses_writes),
        REPLICA_TEST(an_unconfirmed_pop_is_put_back),
        REPLICA_TEST(a_primary_with_no_replica_goes_on_unless_a_number_is_asked_for),
        REPLICA_TEST(with_zero_replicas_nothing_waits),
        REPLICA_TEST(logs_are_waited_for_under_appendfsync_always),
        REPLICA_TEST(the_manuals_permissions_suffice_and_a_missing_one_is_named),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
