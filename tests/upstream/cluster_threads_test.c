// Two front ends on a cluster of three primaries, each with a replica. The tests share the
// cluster, and the last one kills a primary.
#include <signal.h>
#include <unistd.h>

#include "api/backend/upstream/slot.h"
#include "api/server/server.h"
#include "base/thread.h"
#include "tests/support/events.h"
#include "tests/support/nodes.h"
#include "tests/support/resp.h"

#define PRIMARIES 3
#define NODES (2 * PRIMARIES)

#define KEY_COUNT 100
// The slots of these two are the first primary's, and that of the third is the last's.
#define MOVING "{b}"
#define DOOMED "{f}"
#define STEADY "{a}"

static struct node nodes[NODES];
static struct http *fronts[2];

static int setup(void **state) {
    cluster_form(nodes, PRIMARIES, NODES);
    for (size_t i = 0; i < COUNT_OF(fronts); i++) {
        struct config config = http_config();
        config.upstream = nodes[i].process.ports[0].address;
        fronts[i] = http_open(config);
    }
    return 0;
}

static int teardown(void **state) {
    for (size_t i = 0; i < COUNT_OF(fronts); i++)
        http_close(fronts[i]);
    for (size_t i = 0; i < NODES; i++)
        node_close(&nodes[i]);
    return 0;
}

// Writers, each of which pushes 0, 1, 2... to a list of its own, through both front ends in turn.

struct writer {
    const char *key;
    const char *query;
    bool retries; // with an Idempotency-Key; otherwise it goes on to the next number
    _Atomic int acknowledged, failed;
    _Atomic bool stops;
    int sent;
    pthread_t thread;
};

static void *write_numbers(void *argument) {
    struct writer *writer = argument;
    struct http_client *clients[] = {http_client_open(fronts[0]->port),
                                     http_client_open(fronts[1]->port)};
    for (size_t turn = 0; !writer->stops; turn++, usleep(NODE_POLL_US)) {
        char request[160];
        int len = snprintf(request, sizeof request, "POST /list/%s/push%s {'value':%d}",
                           writer->key, writer->query, writer->sent);
        if (writer->retries)
            snprintf(request + len, sizeof request - (size_t)len, "\nIdempotency-Key: %s %d",
                     writer->key, writer->sent);
        http_send(clients[turn % 2], request);
        bool succeeded = http_receive(clients[turn % 2])->status == 200;
        ++*(succeeded ? &writer->acknowledged : &writer->failed);
        writer->sent += succeeded || !writer->retries;
    }
    http_client_close(clients[0]);
    http_client_close(clients[1]);
    return NULL;
}

static void await_progress(struct writer *writers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        int before = writers[i].acknowledged;
        AWAIT(writers[i].acknowledged >= before + 10);
    }
}

static void start_writers(struct writer *writers, size_t count) {
    for (size_t i = 0; i < count; i++)
        writers[i].thread = thread_start("writer", write_numbers, &writers[i]);
    await_progress(writers, count);
}

// Checks that no number is there twice, and returns how many there are.
static int stop_writer(struct writer *writer) {
    writer->stops = true;
    pthread_join(writer->thread, NULL);
    const struct http_reply *reply =
        http_askf(fronts[0], "POST /redis ['lrange','%s',0,-1]", writer->key);
    assert_answer(reply, 200, NULL);
    const json_t *numbers = json_object_get(reply->json, "result");
    long previous = -1;
    for (size_t i = 0; i < json_array_size(numbers); i++) {
        long number = strtol(json_string_value(json_array_get(numbers, i)), NULL, 10);
        assert_true(number > previous);
        previous = number;
    }
    return (int)json_array_size(numbers);
}

static void slots_are_the_clusters_own(void **state) {
    static const char *const keys[] = {"plain", "{a}b", "x{a}{b}", "{}a", "a{", "a}{b", "{{a}}"};
    char answer[16];
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        snprintf(answer, sizeof answer, "%d", slot_of(slice_of(keys[i])));
        assert_true(node_says(&nodes[0], answer, "CLUSTER KEYSLOT %s", keys[i]));
    }
}

static void listings_and_pipelines_span_the_nodes(void **state) {
    struct buffer commands = {0};
    for (int i = 0; i < KEY_COUNT; i++)
        buffer_printf(&commands, "['set','k%d',%d],", i, i);
    assert_answer(http_askf(fronts[0], "POST /redis/pipeline [%s['ping']]", commands.data), 200,
                  NULL);
    buffer_free(&commands);
    assert_http(fronts[1], "POST /redis/pipeline [['incr','k1'],['dbsize'],['get','k2']]",
                "[{'result':2},{'result':100},{'result':'2'}]");
    json_t *keys = http_walk(fronts[1], "GET /keys?limit=7", "keys", 7);
    // SCAN may repeat keys while a node resizes its table.
    json_t *distinct = json_object();
    for (size_t i = 0; i < json_array_size(keys); i++)
        json_object_set(distinct,
                        json_string_value(json_object_get(json_array_get(keys, i), "key")),
                        json_true());
    assert_int_equal(json_object_size(distinct), KEY_COUNT);
    json_decref(distinct);
    json_decref(keys);
    const struct http_reply *reply = http_ask(fronts[0], "POST /redis ['keys','k?']");
    assert_int_equal(json_array_size(json_object_get(reply->json, "result")), 10);
    assert_http(fronts[0], "DELETE /keys?match=k??", "{'deleted':90}");
    assert_http(fronts[0], "DELETE /keys?match=k[1-9]", "{'deleted':9}");
    assert_http(fronts[1], "POST /redis/randomkey", "{'result':'k0'}");
    assert_http(fronts[1], "POST /redis/pipeline [['flushall'],['dbsize']]",
                "[{'result':'OK'},{'result':0}]");
}

#define TRANSFER(from, to)                                                                         \
    "POST /batch {'atomic':true,'if':[{'path':'/string/" from "','status':404}],'requests':["      \
    "{'method':'POST','path':'/string/" from "/incr'},{'method':'POST','path':'/string/" to        \
    "/incr'}]}"

static void a_unit_is_atomic_within_a_slot_and_refused_across_slots(void **state) {
    assert_ok(fronts[0], TRANSFER("{u}1", "{u}2") "\nIdempotency-Key: t");
    assert_ok(fronts[1], TRANSFER("{u}1", "{u}2") "\nIdempotency-Key: t");
    assert_status(fronts[1], TRANSFER("{u}1", "{u}2"), 412);
    assert_http(fronts[0], "GET /string/{u}2", "{'value':'1'}");
    assert_problem(fronts[0], TRANSFER("a", "b"), 501, "not_implemented", "hash tag");
    assert_not_found(fronts[0], "GET /string/a");
}

#define WORKERS "/stream/{q}jobs/groups/g"
#define TAKE "POST " WORKERS "/read {'wait':60,'max_deliveries':2,'dead_letter':'{q}dead'"

static void a_job_is_delayed_retried_and_dead_lettered(void **state) {
    assert_ok(fronts[0], "PUT " WORKERS);
    assert_ok(fronts[0], "POST /stream/{q}jobs {'id':'1','fields':{'n':1},'delay':0.02}");
    assert_non_null(strstr(http_ask(fronts[1], TAKE "}")->body.data, "\"deliveries\":1"));
    assert_http(fronts[0], "POST " WORKERS "/extend {'ids':['1-0']}", "{'extended':1}");
    assert_http(fronts[0], "POST " WORKERS "/nack {'ids':['1-0'],'delay':0.02}", "{'released':1}");
    assert_non_null(strstr(http_ask(fronts[1], TAKE "}")->body.data, "\"deliveries\":2"));
    assert_ok(fronts[0], "POST /stream/{q}jobs {'id':'2','fields':{'n':2}}");
    assert_ok(fronts[0], TAKE ",'consumer':'b','claim_after':0,'delete':true}");
    assert_non_null(strstr(http_ask(fronts[1], "GET /stream/{q}dead")->body.data, "1-0"));
    assert_http(fronts[1], "POST " WORKERS "/ack {'consumer':'b','ids':['2-0'],'delete':true}",
                "{'acked':1}");
    assert_not_found(fronts[0], "GET /stream/{q}jobs/entries/1-0");
    assert_not_found(fronts[0], "GET /stream/{q}jobs/entries/2-0");
    assert_problem(fronts[0], "POST " WORKERS "/read {'max_deliveries':2,'dead_letter':'dead'}",
                   501, "not_implemented", "hash tag");
}

static void a_user_who_cannot_ask_for_the_slots_is_refused(void **state) {
    assert_true(
        node_says(&nodes[0], "+OK", "ACL SETUSER blind on nopass ~* &* +@all -cluster|slots"));
    char url[64];
    snprintf(url, sizeof url, "redis://blind:any@%s", nodes[0].process.ports[0].address);
    struct config config = http_config();
    struct failure failure;
    config.upstream = url;
    assert_null(server_start(&config, &failure));
    assert_non_null(strstr(failure.message, "+cluster|slots"));
}

static void a_loaded_script_runs_on_any_node(void **state) {
    assert_http(fronts[0], "POST /redis ['script','load','return 1']",
                "{'result':'e0e1f9fabfc9d4800c877a703b823ac0578ff8db'}");
    for (const char *key = "abc"; *key; key++)
        assert_answer(http_askf(fronts[1],
                                "POST /redis/evalsha/e0e1f9fabfc9d4800c877a703b823ac0578ff8db/1/%c",
                                *key),
                      200, "{'result':1}");
}

static void assert_served(struct http_client *waiter, const char *key) {
    assert_answer(http_askf(fronts[1], "POST /list/%s/push {'value':'job'}", key), 200, NULL);
    assert_non_null(strstr(http_receive(waiter)->body.data, "job"));
    http_client_close(waiter);
}

static void migrate(size_t from, size_t to, const char *key) {
    assert_true(node_says(&nodes[from], "+OK", "MIGRATE 127.0.0.1 %s %s 0 30000",
                          nodes[to].process.ports[0].text, key));
}

static void migrate_the_rest(size_t from, size_t to, int slot) {
    while (!node_says(&nodes[from], "[]", "CLUSTER GETKEYSINSLOT %d 1", slot)) {
        struct reply_reader names = reply_reader_at(&nodes[from].client.reply, 0);
        struct buffer key = {0};
        reply_read_count(&names);
        word_quote(reply_read_bytes(&names), &key);
        buffer_append_byte(&key, '\0');
        migrate(from, to, key.data);
        buffer_free(&key);
    }
}

static void every_write_lands_once_while_its_slot_migrates(void **state) {
    struct writer writers[] = {{MOVING "moved", ""},
                               {MOVING "left", ""},
                               {MOVING "expiring", "?ttl=600"},
                               {MOVING "remembered", "", true}};
    int slot = slot_of(SLICE(MOVING));
    struct http_client *waiter = poll_open(fronts[0], "POST /list/" MOVING "q/pop?wait=60");
    assert_ok(fronts[0], "POST /list/" MOVING "replaced/push {'value':'old'}");
    start_writers(writers, COUNT_OF(writers));

    assert_true(node_says(&nodes[1], "+OK", "CLUSTER SETSLOT %d IMPORTING %s", slot, nodes[0].id));
    assert_true(node_says(&nodes[0], "+OK", "CLUSTER SETSLOT %d MIGRATING %s", slot, nodes[1].id));
    // Half of this, the deletion, could run where the list is now.
    http_send(fronts[0]->client,
              "POST /batch {'atomic':true,'requests':[{'method':'DELETE','path':'/list/" MOVING
              "replaced'},"
              "{'method':'POST','path':'/list/" MOVING "replaced/push','body':{'value':'new'}}]}");
    migrate(0, 1, MOVING "moved");
    await_progress(writers, 2);
    assert_true(node_says(&nodes[0], "errorstat_ASK", "INFO errorstats"));
    AWAIT(node_says(&nodes[0], "errorstat_TRYAGAIN", "INFO errorstats"));
    migrate_the_rest(0, 1, slot);
    assert_true(node_says(&nodes[1], "+OK", "CLUSTER SETSLOT %d NODE %s", slot, nodes[1].id));
    node_says(&nodes[0], "+OK", "CLUSTER SETSLOT %d NODE %s", slot, nodes[1].id);

    assert_answer(http_receive(fronts[0]->client), 200, NULL);
    assert_true(node_says(&nodes[1], "[\"new\"]", "LRANGE " MOVING "replaced 0 -1"));
    await_progress(writers, COUNT_OF(writers));
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        int stored = stop_writer(&writers[i]);
        assert_int_equal(stored, writers[i].acknowledged);
        assert_int_equal(writers[i].failed, 0);
    }
    assert_served(waiter, MOVING "q");
}

// Gaps come first if the front end was subscribed through the node that failed.
static bool message_arrives(struct http_client *listener, const char *message) {
    if (!http_arrives(listener, 0))
        return false;
    const char *event = http_receive_event(listener);
    assert_non_null(event);
    if (strstr(event, "event: gap"))
        return false;
    assert_string_equal(event, message);
    return true;
}

static void a_failover_is_survived_and_repeats_no_write(void **state) {
    struct writer writers[] = {
        {STEADY "list", ""}, {DOOMED "once", ""}, {DOOMED "retried", "", true}};
    struct http_client *listener = events_open(fronts[0], "GET /channel/news");
    assert_http(fronts[0], "POST /string/" DOOMED "n/incr\nIdempotency-Key: n", "{'value':1}");
    start_writers(writers, COUNT_OF(writers));
    assert_true(node_says(&nodes[0], "+OK", "SET " DOOMED "mark 1") &&
                node_says(&nodes[0], "1", "WAIT 1 30000"));

    process_stop(&nodes[0].process, SIGKILL);
    AWAIT(writers[1].failed && writers[2].failed);
    await_progress(writers, COUNT_OF(writers));
    assert_true(node_says(&nodes[PRIMARIES], "role:master", "INFO replication"));

    int stored = stop_writer(&writers[0]);
    assert_int_equal(stored, writers[0].sent);
    for (size_t i = 1; i < COUNT_OF(writers); i++)
        assert_true(stop_writer(&writers[i]) >= 20);
    assert_http(fronts[1], "POST /string/" DOOMED "n/incr\nIdempotency-Key: n", "{'value':1}");
    assert_served(poll_open(fronts[0], "POST /list/" DOOMED "q/pop?wait=60"), DOOMED "q");
    AWAIT(http_ask(fronts[1], "POST /channel/news {'value':'on'}")->status == 200 &&
          message_arrives(listener, "data: {\"channel\":\"news\",\"value\":\"on\"}"));
    http_client_close(listener);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slots_are_the_clusters_own),
        cmocka_unit_test(listings_and_pipelines_span_the_nodes),
        cmocka_unit_test(a_unit_is_atomic_within_a_slot_and_refused_across_slots),
        cmocka_unit_test(a_job_is_delayed_retried_and_dead_lettered),
        cmocka_unit_test(a_user_who_cannot_ask_for_the_slots_is_refused),
        cmocka_unit_test(a_loaded_script_runs_on_any_node),
        cmocka_unit_test(every_write_lands_once_while_its_slot_migrates),
        cmocka_unit_test(a_failover_is_survived_and_repeats_no_write),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, setup, teardown);
}
