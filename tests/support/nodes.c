#include "tests/support/nodes.h"

#include <signal.h>

#include "api/backend/upstream/slot.h"
#include "tests/support/resp.h"

const char *node_program(const char *variable) {
    const char *program = getenv(variable);
    return program && *program ? program : "redis-server";
}

void node_start(struct node *node, const char *const *arguments) {
    const char *all[MOST_ARGUMENTS];
    arguments_add(all, arguments_add(all, 0, ARGUMENTS("--repl-diskless-sync-delay", "0")),
                  arguments);
    process_start_redis(&node->process, node_program("VALKEY_SERVER"), all);
    resp_client_connect(&node->client, &node->process.ports[0]);
}

void node_kill(struct node *node) {
    resp_client_close(&node->client);
    process_stop(&node->process, SIGKILL);
}

void node_close(struct node *node) {
    resp_client_close(&node->client);
    process_close(&node->process);
}

bool node_says(struct node *node, const char *part, const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    resp_send(&node->client, line);
    struct slice answer = resp_next(&node->client);
    bool has_part = memmem(answer.data, answer.len, part, strlen(part));
    // A Sentinel disconnects the clients of a node that it reconfigures.
    if (slice_is(answer, "-" RESP_CLIENT_CLOSED)) {
        resp_client_close(&node->client);
        resp_client_connect(&node->client, &node->process.ports[0]);
    }
    return has_part;
}

void node_start_in_cluster(struct node *node) {
    node_start(node, ARGUMENTS("--cluster-enabled", "yes", "--cluster-port",
                               node->process.ports[1].text, "--cluster-node-timeout", "2000",
                               "--cluster-require-full-coverage", "no"));
    struct reply_reader id =
        resp_client_run(&node->client, SLICE_LIST(SLICE("CLUSTER"), SLICE("MYID")));
    slice_copy_to(node->id, slice_head(reply_read_bytes(&id), sizeof node->id - 1));
}

void cluster_form(struct node *nodes, size_t primaries, size_t count) {
    for (size_t i = 0; i < count; i++) {
        process_open(&nodes[i].process);
        node_start_in_cluster(&nodes[i]);
        assert_true(node_says(&nodes[i], "+OK", "CLUSTER SET-CONFIG-EPOCH %zu", i + 1));
        if (i < primaries)
            assert_true(node_says(&nodes[i], "+OK", "CLUSTER ADDSLOTSRANGE %zu %zu",
                                  i * SLOT_COUNT / primaries,
                                  (i + 1) * SLOT_COUNT / primaries - 1));
        for (const struct node *other = nodes; other < nodes + i; other++)
            assert_true(node_says(&nodes[i], "+OK", "CLUSTER MEET 127.0.0.1 %s %s",
                                  other->process.ports[0].text, other->process.ports[1].text));
    }
    for (size_t i = primaries; i < count; i++)
        AWAIT(node_says(&nodes[i], "+OK", "CLUSTER REPLICATE %s", nodes[i - primaries].id));
    for (size_t i = 0; i < count; i++) {
        AWAIT(node_says(&nodes[i], "cluster_slots_ok:16384", "CLUSTER INFO"));
        AWAIT(node_says(&nodes[i], "cluster_state:ok", "CLUSTER INFO"));
        AWAIT(count == primaries ||
              node_says(&nodes[i], nodes[primaries].id, "CLUSTER REPLICAS %s", nodes[0].id));
        AWAIT(i < primaries || node_says(&nodes[i], "master_link_status:up", "INFO replication"));
    }
}

long http_metric(struct http *http, const char *name) {
    char start[128];
    int len = snprintf(start, sizeof start, "\n%s ", name);
    const char *line = strstr(http_ask(http, "GET /metrics")->body.data, start);
    assert_non_null(line);
    return strtol(line + len, NULL, 10);
}
