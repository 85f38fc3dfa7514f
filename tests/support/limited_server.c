#include "tests/support/limited_server.h"

#include <sys/socket.h>
#include <unistd.h>

#include "api/config/memory_budget.h"
#include "base/memory.h"
#include "tests/support/await.h"
#include "tests/support/nodes.h"

#define PROGRAM "build/slabs/structd"
#define LIMITS "--max-memory=16MB", "--max-buffered=4MB", "--max-connections=100", "--threads=2"

// These enlarge the example keys. ARGV[1] is large_value().
static const char *const enlargements[] = {
    "redis.call('set', 'text', ARGV[1])",
    "redis.call('hset', 'hash', 'a', ARGV[1], 'name', ARGV[1])",
    "redis.call('rpush', 'list2', ARGV[1]) redis.call('lpush', 'list', ARGV[1])",
    "redis.call('sadd', 'set2', ARGV[1])",
    "redis.call('sadd', 'set', ARGV[1])",
    "for i = 1, 100000 do redis.call('sadd', 'integers', i) end",
    "redis.call('zadd', 'zset', 0, ARGV[1])",
    "redis.call('xadd', 'stream', '*', 'a', ARGV[1])",
    "redis.call('setbit', 'bitmap2', 4294967295, 1)",
    "redis.call('geoadd', 'geo', 13.4, 52.5, ARGV[1])",
    "redis.call('json.set', 'json', '$.s', cjson.encode(ARGV[1]))",
    "for i = 1, 500 do redis.call('json.arrappend', 'json', '$.a', i) end",
    "redis.call('vsetattr', 'vector', 'a', cjson.encode({s = ARGV[1]:sub(-9000)}))",
};

struct slice large_value(void) {
    static char zeros[LARGE_LEN];
    return (struct slice){zeros, sizeof zeros};
}

static struct reply_reader succeed(struct limited_server *server, const struct slice *argv,
                                   size_t argc) {
    struct reply_reader reply = resp_client_run(&server->admin, argv, argc);
    if (reply_peek(reply).kind != REPLY_ERROR)
        return reply;
    struct buffer output = {0};
    process_output(&server->process, &output);
    fail_msg("%.*s: %.*s\n%.*s", SLICE_ARGS(argv[0]), SLICE_ARGS(reply_peek(reply).bytes),
             SLICE_ARGS(buffer_slice(&output)));
    return reply;
}

static void make_keys(struct limited_server *server) {
    struct arena *arena = &server->arena;
    for (const char *const *lines = example_keys; *lines; lines++) {
        for (struct slice rest = example_spell(*lines, "", arena); rest.data;) {
            struct slice *argv;
            size_t argc = words_split(slice_split(&rest, '\n'), arena, &argv);
            succeed(server, argv, argc);
        }
    }
    for (size_t i = 0; i < COUNT_OF(enlargements); i++)
        succeed(server,
                SLICE_LIST(SLICE("EVAL"), slice_of(enlargements[i]), SLICE("0"), large_value()));
}

static void dump_keys(struct limited_server *server) {
    struct reply names = {0};
    struct reply_reader listed = succeed(server, SLICE_LIST(SLICE("KEYS"), SLICE("*")));
    reply_copy(&names, &listed);
    listed = reply_reader_at(&names, 0);
    resp_encode(&server->refill, SLICE_LIST(SLICE("FLUSHALL"), SLICE("SYNC")));
    server->refill_count = 1 + reply_read_count(&listed);
    for (size_t i = 1; i < server->refill_count; i++) {
        struct slice name = reply_read_bytes(&listed);
        struct slice payload = reply_peek(succeed(server, SLICE_LIST(SLICE("DUMP"), name))).bytes;
        resp_encode(&server->refill, SLICE_LIST(SLICE("RESTORE"), name, SLICE("0"), payload));
    }
    reply_free(&names);
}

static size_t peak_by_formula(void) {
    struct config config = config_defaults();
    struct failure failure;
    char *flags[] = {LIMITS};
    assert_true(config_parse(&config, &(int){COUNT_OF(flags)}, flags, &failure));
    return memory_budget_peak(&config);
}

int limited_server_setup(void **state) {
    struct limited_server *server = *state = memory_alloc_zeroed(sizeof *server);
    struct process *process = &server->process;
    server->peak = peak_by_formula();
    process_open(process);
    process_start_structd(
        process, PROGRAM,
        ARGUMENTS("--resp-listen", process->ports[1].address, "--ephemeral", LIMITS));
    process_await(process, &process->ports[1]);
    resp_client_connect(&server->admin, &process->ports[1]);
    make_keys(server);
    dump_keys(server);
    return 0;
}

int limited_server_teardown(void **state) {
    struct limited_server *server = *state;
    resp_client_close(&server->admin);
    process_close(&server->process);
    arena_free(&server->arena);
    buffer_free(&server->refill);
    memory_free(server);
    return 0;
}

void limited_server_check(struct limited_server *server, const char *example, const char *how) {
    succeed(server, SLICE_LIST(SLICE("SELECT"), SLICE("0"))); // a refused one blocks the connection
    succeed(server, SLICE_LIST(SLICE("EXISTS"), SLICE("string")));
    size_t resident = process_peak_resident(&server->process);
    if (resident > server->peak)
        fail_msg("%s, %s: %zu MiB were resident, and the formula gives %zu", example, how,
                 resident / MIB, server->peak / MIB);
}

// Deleted values are freed in the background, so the first attempt may find memory full.
void limited_server_refill(struct limited_server *server) {
    for (size_t attempts = 0, errors = 1; errors; attempts++) {
        assert_true(attempts < 1000);
        buffer_append(&server->admin.output, buffer_slice(&server->refill));
        errors = 0;
        for (size_t i = 0; i < server->refill_count; i++)
            errors += reply_peek(resp_client_receive(&server->admin)).kind == REPLY_ERROR;
    }
}

void limited_server_ignore_replies(struct limited_server *server, const struct port *port,
                                   struct slice request, const char *example) {
    int sockets[IDLE_READERS];
    for (size_t i = 0; i < IDLE_READERS; i++) {
        sockets[i] = port_connect(port);
        socket_reset_on_close(sockets[i]);
        setsockopt(sockets[i], SOL_SOCKET, SO_RCVBUF, &(int){4 * KIB}, sizeof(int));
        send(sockets[i], request.data, request.len, MSG_NOSIGNAL);
        recv(sockets[i], &(char){0}, 1, MSG_PEEK); // the reply has begun, or the server hung up
    }
    limited_server_check(server, example, "for clients that never read");
    for (size_t i = 0; i < IDLE_READERS; i++)
        close(sockets[i]);
    // Until the server has noticed, they fill --max-buffered and it refuses large requests.
    struct http http = {.client = http_client_open(server->process.ports[0].number)};
    AWAIT(http_metric(&http, "structd_buffered_bytes") == 0);
    http_client_close(http.client);
}
