// Failovers under load through two front ends, on a cluster and, over TLS, under Sentinels. Every
// other one first cuts the primary off from its replica. FAILOVERS and SEED make a longer run.
#include <signal.h>

#include "api/server/server.h"
#include "base/random.h"
#include "base/thread.h"
#include "tests/support/certificate.h"
#include "tests/support/nodes.h"

#define CLUSTER_PRIMARIES 3
#define SENTINELS 3
#define WRITERS 6
#define TAG "{f}" // a slot of the cluster's first primary
#define TLS_PORT 2

// The shard that fails is `primary` and `replica`, which swap places each time.
static struct deployment {
    struct node nodes[2 + SENTINELS];
    size_t count;
    struct node *primary, *replica;
    void (*restart_replica)(void);
    long unreplicated_shards;
    struct certificate certificate;
    char url[256];
} deployment;

static struct http *fronts[2];

// Writers. Each stores 0, 1, 2... in a key of its own, through both front ends in turn.

enum retry {
    RETRY_WITH_KEY, // a push, repeated with its Idempotency-Key
    RETRY_NEVER,    // a push that goes on to the next number after a failure
    RETRY_PLAINLY,  // adding to a set, which changes nothing when it is repeated
    RETRY_COUNT
};

struct writer {
    char key[32];
    enum retry retry;
    struct buffer acknowledged; // a byte for each number
    _Atomic int successes, failures;
    _Atomic bool stops;
    pthread_t thread;
};

static void *write_numbers(void *argument) {
    struct writer *writer = argument;
    struct http_client *clients[] = {http_client_open(fronts[0]->port),
                                     http_client_open(fronts[1]->port)};
    for (size_t turn = 0; !writer->stops; turn++, usleep(NODE_POLL_US)) {
        size_t number = writer->acknowledged.len;
        char request[160];
        int len = snprintf(request, sizeof request,
                           writer->retry == RETRY_PLAINLY ? "POST /set/%s/add {'members':[%zu]}"
                                                          : "POST /list/%s/push {'value':%zu}",
                           writer->key, number);
        if (writer->retry == RETRY_WITH_KEY)
            snprintf(request + len, sizeof request - (size_t)len, "\nIdempotency-Key: %s %zu",
                     writer->key, number);
        http_send(clients[turn % 2], request);
        bool succeeded = http_receive(clients[turn % 2])->status == 200;
        ++*(succeeded ? &writer->successes : &writer->failures);
        if (succeeded || writer->retry == RETRY_NEVER)
            buffer_append_byte(&writer->acknowledged, (char)succeeded);
    }
    http_client_close(clients[0]);
    http_client_close(clients[1]);
    return NULL;
}

static void await_progress(struct writer *writers) {
    for (struct writer *writer = writers; writer < writers + WRITERS; writer++) {
        int before = writer->successes;
        AWAIT(writer->successes >= before + 10);
    }
}

struct damage {
    int acknowledged, failed, lost, repeated;
};

static void stop_and_check(struct writer *writer, struct damage *damage) {
    writer->stops = true;
    pthread_join(writer->thread, NULL);
    const struct http_reply *reply;
    AWAIT((reply = http_askf(fronts[0],
                             writer->retry == RETRY_PLAINLY ? "POST /redis/smembers/%s"
                                                            : "POST /redis/lrange/%s/0/-1",
                             writer->key))
              ->status == 200);
    const json_t *stored = json_object_get(reply->json, "result");
    int *times = calloc(writer->acknowledged.len + 1, sizeof *times);
    for (size_t i = 0; i < json_array_size(stored); i++)
        damage->repeated +=
            times[strtol(json_string_value(json_array_get(stored, i)), NULL, 10)]++ > 0;
    for (size_t i = 0; i < writer->acknowledged.len; i++)
        damage->lost += writer->acknowledged.data[i] && !times[i];
    damage->acknowledged += writer->successes;
    damage->failed += writer->failures;
    free(times);
    buffer_free(&writer->acknowledged);
}

// Failovers.

static void swap_roles(void) {
    struct node *promoted = deployment.replica;
    deployment.replica = deployment.primary;
    deployment.primary = promoted;
}

static void await_replica(void) {
    // An overloaded machine can cause a failover of its own.
    AWAIT(node_says(deployment.replica, "master_link_status:up", "INFO replication") ||
          node_says(deployment.primary, "master_link_status:up", "INFO replication"));
    if (node_says(deployment.primary, "master_link_status:up", "INFO replication"))
        swap_roles();
    for (size_t i = 0; i < COUNT_OF(fronts); i++)
        AWAIT(http_metric(fronts[i], "structd_upstream_unreplicated_shards") ==
              deployment.unreplicated_shards);
}

static void fail_over(struct writer *writers, bool cuts_first, struct random *random) {
    await_replica();
    await_progress(writers);
    usleep((useconds_t)random_below(random, 100000));
    if (cuts_first) {
        // The replica cannot log in again. The front ends have time to see that the primary lost
        // it.
        AWAIT(node_says(deployment.replica, "+OK", "CONFIG SET masterauth cut-off"));
        AWAIT(node_says(deployment.replica, "1", "CLIENT KILL TYPE master"));
        usleep(400000 + (useconds_t)random_below(random, 800000));
    }
    node_kill(deployment.primary);
    AWAIT(node_says(deployment.replica, "role:master", "INFO replication"));
    AWAIT(node_says(deployment.replica, "+OK", "CONFIG SET masterauth \"\""));
    swap_roles();
    await_progress(writers);
    deployment.restart_replica();
}

static struct damage run_failovers(size_t wanted_replicas, long count) {
    static int run;
    struct random random = {strtoull(getenv("SEED") ?: "1", NULL, 10)};
    struct config config = http_config();
    config.upstream = deployment.url;
    config.upstream_ca = *deployment.certificate.path ? deployment.certificate.path : NULL;
    config.upstream_replicas = wanted_replicas;
    for (size_t i = 0; i < COUNT_OF(fronts); i++)
        fronts[i] = http_open(config);
    struct writer writers[WRITERS] = {0};
    for (int i = 0; i < WRITERS; i++) {
        snprintf(writers[i].key, sizeof writers[i].key, TAG "%d-%d", run, i);
        writers[i].retry = i % RETRY_COUNT;
        writers[i].thread = thread_start("writer", write_numbers, &writers[i]);
    }
    run++;
    for (long i = 0; i < count; i++)
        fail_over(writers, i % 2 == 0, &random);
    struct damage damage = {0};
    for (int i = 0; i < WRITERS; i++)
        stop_and_check(&writers[i], &damage);
    for (size_t i = 0; i < COUNT_OF(fronts); i++)
        http_close(fronts[i]);
    print_message("%ld failovers: %d writes acknowledged, %d failed, %d lost, %d applied twice\n",
                  count, damage.acknowledged, damage.failed, damage.lost, damage.repeated);
    return damage;
}

static void no_acknowledged_write_is_lost_or_repeated(void **state) {
    struct damage damage =
        run_failovers(ALL_HEALTHY_REPLICAS, strtol(getenv("FAILOVERS") ?: "2", NULL, 10));
    assert_true(damage.failed > 0);
    assert_int_equal(damage.lost, 0);
    assert_int_equal(damage.repeated, 0);
}

static void without_the_wait_writes_are_lost(void **state) {
    assert_true(run_failovers(0, 1).lost > 0);
}

// The two deployments.

static void rejoin_cluster(void) {
    node_start_in_cluster(deployment.replica);
}

static int start_cluster(void **state) {
    struct node *nodes = deployment.nodes;
    deployment = (struct deployment){.count = CLUSTER_PRIMARIES + 1,
                                     &nodes[0],
                                     &nodes[CLUSTER_PRIMARIES],
                                     rejoin_cluster,
                                     CLUSTER_PRIMARIES - 1};
    cluster_form(nodes, CLUSTER_PRIMARIES, deployment.count);
    snprintf(deployment.url, sizeof deployment.url, "%s,%s", nodes[0].process.ports[0].address,
             nodes[1].process.ports[0].address);
    return 0;
}

static const struct port *tls_port(const struct node *node) {
    return &node->process.ports[TLS_PORT];
}

#define TLS_ARGUMENTS(node)                                                                        \
    "--tls-port", tls_port(node)->text, "--tls-cert-file", deployment.certificate.path,            \
        "--tls-key-file", deployment.certificate.key_path, "--tls-ca-cert-file",                   \
        deployment.certificate.path, "--tls-auth-clients", "no", "--tls-replication", "yes"

static void start_replica(void) {
    node_start(deployment.replica, ARGUMENTS(TLS_ARGUMENTS(deployment.replica), "--replicaof",
                                             "127.0.0.1", tls_port(deployment.primary)->text));
}

static void start_sentinel(struct node *node) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/sentinel.conf", node->process.folder);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fprintf(file,
            "sentinel monitor main 127.0.0.1 %s 2\nsentinel down-after-milliseconds main "
            "1500\nsentinel failover-timeout main 2000\n",
            tls_port(deployment.primary)->text);
    fclose(file);
    process_spawn(&node->process, node_program("VALKEY_SERVER"),
                  ARGUMENTS(path, "--sentinel", "--bind", "127.0.0.1", "--port",
                            node->process.ports[0].text, TLS_ARGUMENTS(node)));
    assert_true(process_await(&node->process, &node->process.ports[0]));
    resp_client_connect(&node->client, &node->process.ports[0]);
}

static int start_sentinels(void **state) {
    struct node *nodes = deployment.nodes, *sentinels = nodes + 2;
    deployment = (struct deployment){.count = 2 + SENTINELS, &nodes[0], &nodes[1], start_replica};
    for (size_t i = 0; i < deployment.count; i++)
        process_open(&nodes[i].process);
    deployment.certificate = certificate_make(nodes[0].process.folder, "nodes", "IP:127.0.0.1");
    node_start(deployment.primary, ARGUMENTS(TLS_ARGUMENTS(deployment.primary)));
    start_replica();
    AWAIT(node_says(deployment.replica, "master_link_status:up", "INFO replication"));
    for (size_t i = 0; i < SENTINELS; i++)
        start_sentinel(&sentinels[i]);
    for (size_t i = 0; i < SENTINELS; i++)
        AWAIT(node_says(&sentinels[i], "slaves=1,sentinels=3", "INFO sentinel"));
    // Nothing listens on the first of these.
    snprintf(deployment.url, sizeof deployment.url, "rediss+sentinel://%s,%s/main/1",
             sentinels[0].process.ports[3].address, tls_port(&sentinels[0])->address);
    return 0;
}

static void sentinels_may_have_a_password_of_their_own(void **state) {
    struct node *sentinel = &deployment.nodes[2];
    struct config config = http_config();
    config.upstream = deployment.url;
    config.upstream_ca = deployment.certificate.path;
    assert_true(node_says(sentinel, "+OK", "ACL SETUSER default >secret"));
    struct failure failure;
    for (const char *const *wrong = ARGUMENTS("", "guess"); *wrong; wrong++) {
        config.sentinel_password = **wrong ? *wrong : NULL;
        assert_null(server_start(&config, &failure));
        assert_non_null(strstr(failure.message, "STRUCTD_SENTINEL_PASSWORD"));
    }
    config.sentinel_password = "secret";
    struct http *http = http_open(config);
    assert_true(node_says(sentinel, "+OK", "ACL SETUSER default nopass"));
    AWAIT(http_ask(http, "PUT /string/k {'value':'first'}")->status == 200);
    http_close(http);
}

static void a_plain_url_finds_the_primary_and_then_the_other_sentinels(void **state) {
    char url[64];
    snprintf(url, sizeof url, "rediss://%s", tls_port(&deployment.nodes[2])->address);
    struct config config = http_config();
    config.upstream = url;
    config.upstream_ca = deployment.certificate.path;
    struct http *http = http_open(config);
    AWAIT(node_says(deployment.replica, "master_link_status:up", "INFO replication"));
    node_kill(&deployment.nodes[2]);
    node_kill(deployment.primary);
    AWAIT(http_ask(http, "PUT /string/k {'value':'v'}")->status == 200);
    AWAIT(node_says(deployment.replica, "\"v\"", "GET k"));
    http_close(http);
}

static int stop_nodes(void **state) {
    for (size_t i = 0; i < deployment.count; i++)
        node_close(&deployment.nodes[i]);
    return 0;
}

int main(void) {
    const struct CMUnitTest on_a_cluster[] = {
        cmocka_unit_test(no_acknowledged_write_is_lost_or_repeated),
        cmocka_unit_test(without_the_wait_writes_are_lost),
    };
    const struct CMUnitTest under_sentinels[] = {
        cmocka_unit_test(no_acknowledged_write_is_lost_or_repeated),
        cmocka_unit_test(without_the_wait_writes_are_lost),
        cmocka_unit_test(sentinels_may_have_a_password_of_their_own),
        cmocka_unit_test(a_plain_url_finds_the_primary_and_then_the_other_sentinels),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(on_a_cluster, start_cluster, stop_nodes) +
           cmocka_run_group_tests(under_sentinels, start_sentinels, stop_nodes);
}
