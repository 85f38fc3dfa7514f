// The real server on a real disk, killed again and again under concurrent HTTP writers.
#include <glob.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "base/thread.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define WRITERS 6
#define KILLS 8
#define KILLS_DURING_SNAPSHOTS 3
#define MOST_KILLS 60
#define PATIENCE_MS 60000

// Each request sets a pair of keys to the next number, in one transaction.
struct writer {
    const struct port *port;
    size_t index;
    int64_t sent;
    _Atomic int64_t acknowledged;
    pthread_t thread;
};

// http_client fails the test when the server hangs up, which here is the point.
static bool write_once(struct writer *writer, int fd) {
    char body[160], text[1024];
    int64_t number = ++writer->sent;
    int len = snprintf(body, sizeof body,
                       "[[\"INCR\",\"count:%zu\"],[\"SET\",\"twin:%zu\",\"%" PRId64 "\"]]",
                       writer->index, writer->index, number);
    len = snprintf(text, sizeof text,
                   "POST /redis/multi-exec HTTP/1.1\r\nHost: localhost\r\n"
                   "Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
                   len, body);
    if (send(fd, text, len, MSG_NOSIGNAL) != len)
        return false;
    size_t received = 0;
    while (!memmem(text, received, "]\n", 2)) {
        ssize_t got = recv(fd, text + received, sizeof text - received, 0);
        if (got <= 0)
            return false;
        received += got;
    }
    return slice_starts_with((struct slice){text, received}, SLICE("HTTP/1.1 200"));
}

static void *write_until_killed(void *argument) {
    struct writer *writer = argument;
    int fd = port_connect(writer->port);
    while (write_once(writer, fd))
        writer->acknowledged = writer->sent;
    close(fd);
    return NULL;
}

static const struct http_reply *ask(struct http_client *client, const char *request) {
    http_send(client, request);
    return http_receive(client);
}

static int64_t read_number(struct http_client *client, const char *name, size_t index) {
    char request[64];
    snprintf(request, sizeof request, "GET /redis/get/%s:%zu", name, index);
    const struct http_reply *reply = ask(client, request);
    assert_int_equal(reply->status, 200);
    const char *text = json_string_value(json_object_get(reply->json, "result"));
    return text ? strtoll(text, NULL, 10) : 0;
}

static struct http_client *start(struct process *process, const char *fsync) {
    process_start_structd(process, TEST_STRUCTD, ARGUMENTS("--threads", "2", "--fsync", fsync));
    struct http_client *client = http_client_open(process->ports[0].number);
    for (int waited = 0; ask(client, "GET /health")->status != 200; waited++) {
        assert_true(waited < PATIENCE_MS);
        usleep(1000);
    }
    return client;
}

static void audit(struct http_client *client, struct writer *writer) {
    int64_t count = read_number(client, "count", writer->index);
    assert_in_range(count, writer->acknowledged, writer->sent);
    assert_int_equal(read_number(client, "twin", writer->index), count);
    writer->acknowledged = writer->sent = count;
}

static bool has_draft_of_snapshot(const struct process *process) {
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "%s/data/snapshot-*.draft", process->folder);
    glob_t found;
    bool has = glob(pattern, 0, NULL, &found) == 0;
    globfree(&found);
    return has;
}

static void start_writer(struct writer *writer) {
    int64_t before = writer->acknowledged;
    writer->thread = thread_start("writer", write_until_killed, writer);
    for (int waited = 0; writer->acknowledged == before; waited++) {
        assert_true(waited < PATIENCE_MS);
        usleep(1000);
    }
}

// So that a snapshot takes a while.
static void add_ballast(struct http_client *client) {
    for (int i = 0; i < 16; i++) {
        char request[64];
        snprintf(request, sizeof request, "POST /redis/setrange/ballast:%d/500000/x", i);
        assert_int_equal(ask(client, request)->status, 200);
    }
}

static void kill_repeatedly(const char *fsync) {
    struct process process;
    process_open(&process);
    struct writer writers[WRITERS];
    for (size_t i = 0; i < WRITERS; i++)
        writers[i] = (struct writer){&process.ports[0], i};
    struct random dice = {1};
    struct http_client *client = start(&process, fsync);
    add_ballast(client);

    size_t kills = 0, during_snapshots = 0;
    for (; kills < KILLS || during_snapshots < KILLS_DURING_SNAPSHOTS; kills++) {
        assert_true(kills < MOST_KILLS);
        for (size_t i = 0; i < WRITERS; i++)
            start_writer(&writers[i]);
        usleep(random_below(&dice, 30000));
        if (kills % 3) {
            http_send(client, "POST /admin/snapshot");
            while (!(kills % 3 == 1 && has_draft_of_snapshot(&process)) && !http_arrives(client, 0))
                usleep(100);
            usleep(random_below(&dice, 2000));
        }
        assert_int_equal(process_stop(&process, SIGKILL), 128 + SIGKILL);
        during_snapshots += has_draft_of_snapshot(&process);
        for (size_t i = 0; i < WRITERS; i++)
            pthread_join(writers[i].thread, NULL);

        http_client_close(client);
        client = start(&process, fsync);
        for (size_t i = 0; i < WRITERS; i++)
            audit(client, &writers[i]);
        assert_answer(ask(client, "GET /redis/strlen/ballast:15"), 200, "{'result':500001}");
    }
    print_message("%zu kills, %zu during snapshots\n", kills, during_snapshots);
    http_client_close(client);
    assert_int_equal(process_stop(&process, SIGTERM), 0);
    process_close(&process);
}

static void no_acknowledged_write_is_lost_or_split(void **state) {
    kill_repeatedly("always");
}

static void nor_is_one_under_everysec(void **state) {
    kill_repeatedly("everysec");
}

// Even rounds are killed after the write has taken effect, and odd ones at any moment.
static void a_retry_of_a_request_whose_reply_was_lost_counts_once(void **state) {
    struct process process;
    process_open(&process);
    struct random dice = {2};
    struct http_client *client = start(&process, "always");
    for (int64_t round = 1; round <= KILLS; round++) {
        char request[96], answer[32];
        snprintf(request, sizeof request,
                 "POST /string/count:0/incr\nIdempotency-Key: round-%" PRId64, round);
        struct http_client *unread = http_client_open(process.ports[0].number);
        http_send(unread, request);
        for (int waited = 0; round % 2 == 0 && read_number(client, "count", 0) < round; waited++)
            assert_true(waited < PATIENCE_MS);
        usleep(random_below(&dice, 300));
        process_stop(&process, SIGKILL);
        http_client_close(unread);
        http_client_close(client);

        client = start(&process, "always");
        snprintf(answer, sizeof answer, "{'value':%" PRId64 "}", round);
        assert_answer(ask(client, request), 200, answer);
        assert_int_equal(read_number(client, "count", 0), round);
    }
    http_client_close(client);
    process_close(&process);
}

static void a_second_signal_ends_the_stop_and_loses_nothing(void **state) {
    struct process process;
    process_open(&process);
    struct http_client *client = start(&process, "always");
    assert_answer(ask(client, "POST /string/count:0/incr"), 200, "{'value':1}");
    // It is paused, so that both signals are pending however fast it would have stopped.
    kill(process.pid, SIGSTOP);
    waitid(P_PID, process.pid, &(siginfo_t){0}, WSTOPPED);
    kill(process.pid, SIGINT);
    kill(process.pid, SIGTERM);
    assert_int_equal(process_stop(&process, SIGCONT), EXIT_FAILURE);
    http_client_close(client);

    client = start(&process, "always");
    assert_int_equal(read_number(client, "count", 0), 1);
    http_client_close(client);
    process_close(&process);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_acknowledged_write_is_lost_or_split),
        cmocka_unit_test(nor_is_one_under_everysec),
        cmocka_unit_test(a_retry_of_a_request_whose_reply_was_lost_counts_once),
        cmocka_unit_test(a_second_signal_ends_the_stop_and_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
