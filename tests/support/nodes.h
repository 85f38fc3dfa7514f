// Redis or Valkey servers for the tests of an upstream: alone, replicated, or as a cluster.
#pragma once

#include "tests/support/await.h"
#include "tests/support/http.h"
#include "tests/support/resp_client.h"

#define NODE_TIMEOUT_US 120000000
#define NODE_POLL_US 2000

struct node {
    struct process process;
    struct resp_client client;
    char id[41]; // in a cluster
};

// The program that the environment variable names, or else Debian's Redis 7.0.
const char *node_program(const char *variable);

// Starts VALKEY_SERVER, in a process that is open and not running.
void node_start(struct node *node, const char *const *arguments);
void node_kill(struct node *node);
void node_close(struct node *node);
// Runs a command, and returns whether its answer has this part in it.
PRINTF_LIKE(3) bool node_says(struct node *node, const char *part, const char *format, ...);

void node_start_in_cluster(struct node *node);
// The first `primaries` share the slots evenly. The rest replicate them, in the same order.
void cluster_form(struct node *nodes, size_t primaries, size_t count);

// The value of a metric that has no labels.
long http_metric(struct http *http, const char *name);
