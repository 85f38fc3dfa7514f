// The real program, on the allocator that ships and with small limits, filled with the example keys
// at a large size. Its resident memory is held to the formula in docs/operations.md.
#pragma once

#include "base/random.h"
#include "tests/support/examples/examples.h"
#include "tests/support/resp_client.h"

// A large value, repeated this often, is more than the server may use.
#define LARGE_LEN (400 * KIB)
#define REPEATS 250
#define IDLE_READERS 32

struct limited_server {
    struct process process;
    struct resp_client admin;
    size_t peak; // by the formula
    struct random random;
    struct arena arena;
    struct buffer refill; // RESP that makes the keys again
    size_t refill_count;
};

int limited_server_setup(void **state);
int limited_server_teardown(void **state);

// Zeros, which JSON spells in six bytes each.
struct slice large_value(void);
// Fails the test if the server has ever passed its peak, or does not serve a small request.
void limited_server_check(struct limited_server *server, const char *example, const char *how);
void limited_server_refill(struct limited_server *server);
// Sends the bytes on many connections that never read, then checks and hangs up.
void limited_server_ignore_replies(struct limited_server *server, const struct port *port,
                                   struct slice request, const char *example);
