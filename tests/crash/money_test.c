// Clients move money between accounts in atomic batches, some of which fail half way, while the
// server is killed again and again. No money may appear or vanish, and no balance go below zero.
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/random.h"
#include "base/thread.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define CLIENTS 64
#define ACCOUNTS 12
#define OPENING_BALANCE 100
#define KILLS 6
#define REPLIES_BETWEEN_KILLS 600
#define PATIENCE_MS 60000

struct bank {
    struct process server, redis; // the latter only with an upstream
    _Atomic size_t transfers, refusals, surprises, lost_replies;
};

struct client {
    struct bank *bank;
    struct random random;
    pthread_t thread;
};

// An account is a string, a hash field or a score.
static void add_increment(struct buffer *items, size_t account, int by) {
    static const char *const starts[][2] = {
        {"/string/account", "\",\"body\":{"},
        {"/hash/accounts/incr\",\"body\":{\"field\":\"", "\","},
        {"/zset/scores/incr\",\"body\":{\"member\":\"", "\","},
    };
    buffer_printf(items, "{\"method\":\"POST\",\"path\":\"%s%zu%s%s\"by\":%d,\"min\":0}},",
                  starts[account % 3][0], account, account % 3 ? "" : "/incr",
                  starts[account % 3][1], by);
}

// The credit comes first, so a debit that is refused has something to roll back.
static void write_transfer(struct buffer *body, struct random *random) {
    int amount = 1 + (int)random_below(random, OPENING_BALANCE);
    uint64_t failure_at = random_below(random, 6);
    buffer_printf(body, "{\"atomic\":true,\"requests\":[");
    for (size_t i = 0; i < 2; i++) {
        add_increment(body, random_below(random, ACCOUNTS), i ? -amount : amount);
        if (i == failure_at)
            buffer_printf(body, "{\"method\":\"POST\",\"path\":\"/string/word/incr\"},");
    }
    buffer_printf(body, "{\"method\":\"POST\",\"path\":\"/list/receipts/push?value=%d\"}]}",
                  amount);
}

// Returns the status, or 0 once the server has gone. http_client would fail the test instead.
static int post_batch(int fd, struct slice body) {
    char text[2048];
    int len = snprintf(text, sizeof text,
                       "POST /batch HTTP/1.1\r\nHost: localhost\r\nContent-Length: %zu\r\n\r\n%.*s",
                       body.len, SLICE_ARGS(body));
    if (send(fd, text, len, MSG_NOSIGNAL) != len)
        return 0;
    for (size_t received = 0; !memmem(text, received, "}\n", 2);) {
        ssize_t got = recv(fd, text + received, sizeof text - received, 0);
        if (got <= 0)
            return 0;
        received += got;
    }
    return (int)strtol(text + strlen("HTTP/1.1 "), NULL, 10);
}

static void *transfer_until_killed(void *argument) {
    struct client *client = argument;
    struct bank *bank = client->bank;
    struct buffer body = {0};
    int fd = port_connect(&bank->server.ports[0]), status;
    do {
        body.len = 0;
        write_transfer(&body, &client->random);
        status = post_batch(fd, buffer_slice(&body));
        bank->transfers += status == 200;
        bank->refusals += status == 409;
    } while (status == 200 || status == 409);
    bank->surprises += status && !(status == 503 && bank->redis.folder[0]);
    bank->lost_replies++;
    close(fd);
    buffer_free(&body);
    return NULL;
}

static const struct http_reply *ask(struct http_client *client, const char *request) {
    http_send(client, request);
    return http_receive(client);
}

// Checks the balances at one moment, and returns the number of receipts.
static size_t audit(struct http_client *client) {
    const struct http_reply *reply =
        ask(client, "POST /redis/multi-exec [['LLEN','receipts'],"
                    "['MGET','account0','account3','account6','account9'],['HMGET','accounts',1,4,"
                    "7,10],['ZMSCORE','scores',2,5,8,11]]");
    assert_answer(reply, 200, NULL);
    int64_t sum = 0;
    for (size_t i = 0; i < ACCOUNTS; i++) {
        const json_t *balances = json_object_get(json_array_get(reply->json, 1 + i % 3), "result");
        int64_t balance = strtoll(json_string_value(json_array_get(balances, i / 3)), NULL, 10);
        assert_true(balance >= 0);
        sum += balance;
    }
    assert_int_equal(sum, ACCOUNTS * OPENING_BALANCE);
    return json_integer_value(json_object_get(json_array_get(reply->json, 0), "result"));
}

static struct http_client *start(struct bank *bank) {
    char url[64];
    snprintf(url, sizeof url, "redis://%s", bank->redis.ports[0].address);
    if (bank->redis.folder[0] && !bank->redis.pid)
        process_start_redis(&bank->redis, "redis-server",
                            ARGUMENTS("--appendonly", "yes", "--appendfsync", "always"));
    process_start_structd(&bank->server, TEST_STRUCTD,
                          bank->redis.pid ? ARGUMENTS("--threads", "2", "--upstream", url)
                                          : ARGUMENTS("--threads", "2"));
    struct http_client *client = http_client_open(bank->server.ports[0].number);
    for (int waited = 0; ask(client, "GET /key/word")->status == 503; waited++) {
        assert_true(waited < PATIENCE_MS);
        usleep(1000);
    }
    return client;
}

static void open_accounts(struct http_client *client) {
    struct buffer request = {0};
    buffer_printf(&request, "POST /batch {'requests':[");
    for (size_t i = 0; i < ACCOUNTS; i++)
        add_increment(&request, i, OPENING_BALANCE);
    buffer_printf(&request, "{'method':'PUT','path':'/string/word?value=x'}]}%c", '\0');
    assert_answer(ask(client, request.data), 200, NULL);
    buffer_free(&request);
}

static void run_bank(struct bank *bank) {
    struct client clients[CLIENTS];
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = (struct client){bank, {i}};
    process_open(&bank->server);
    struct http_client *auditor = start(bank);
    open_accounts(auditor);
    for (size_t kills = 1; kills <= KILLS; kills++) {
        size_t goal = bank->transfers + bank->refusals + REPLIES_BETWEEN_KILLS;
        for (size_t i = 0; i < CLIENTS; i++)
            clients[i].thread = thread_start("client", transfer_until_killed, &clients[i]);
        while (bank->transfers + bank->refusals < goal &&
               bank->lost_replies == (kills - 1) * CLIENTS)
            audit(auditor);
        if (bank->redis.pid && kills % 2)
            process_stop(&bank->redis, SIGKILL);
        assert_int_equal(process_stop(&bank->server, SIGKILL), 128 + SIGKILL);
        for (size_t i = 0; i < CLIENTS; i++)
            pthread_join(clients[i].thread, NULL);
        assert_int_equal(bank->surprises, 0);
        http_client_close(auditor);
        auditor = start(bank);
        assert_in_range(audit(auditor), bank->transfers, bank->transfers + bank->lost_replies);
    }
    print_message("%zu transfers, %zu rolled back\n", bank->transfers, bank->refusals);
    assert_true(bank->transfers > KILLS * CLIENTS && bank->refusals > KILLS * CLIENTS);
    http_client_close(auditor);
    process_close(&bank->server);
}

static void the_sum_never_changes(void **state) {
    run_bank(&(struct bank){0});
}

static void the_sum_never_changes_with_an_upstream(void **state) {
    struct bank bank = {0};
    process_open(&bank.redis);
    run_bank(&bank);
    process_close(&bank.redis);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sum_never_changes),
        cmocka_unit_test(the_sum_never_changes_with_an_upstream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
