// TLS on the RESP port, and renewing the certificate of both ports. The clients use OpenSSL.
#include <signal.h>

#include "tests/support/certificate.h"
#include "tests/support/nodes.h"

static struct process server;
static struct certificate served;

static int setup(void **state) {
    process_open(&server);
    served = certificate_make(server.folder, "served", "IP:127.0.0.1");
    process_start_structd(&server, TEST_STRUCTD,
                          ARGUMENTS("--ephemeral", "--resp-listen", server.ports[1].address,
                                    "--resp-tls", "--request-timeout", "2", "--tls-cert",
                                    served.path, "--tls-key", served.key_path));
    assert_true(process_await(&server, &server.ports[1]));
    return 0;
}

static int teardown(void **state) {
    int status = process_stop(&server, SIGTERM);
    process_close(&server);
    return status;
}

// Runs a shell command in the server's folder, where `cli` and `get` reach its two ports.
static bool succeeds(const char *command) {
    char script[1024];
    snprintf(script, sizeof script,
             "cd %s; cli() { redis-cli -e --tls --cacert served.pem -p %s \"$@\"; }; "
             "get() { curl -q -fsS --noproxy '*' --cacert served.pem https://%s$1; }; %s",
             server.folder, server.ports[1].text, server.ports[0].address, command);
    struct process shell;
    process_open(&shell);
    process_spawn(&shell, "sh", ARGUMENTS("-c", script));
    int status = process_stop(&shell, 0);
    process_close(&shell);
    return status == 0;
}

static bool has_logged(const char *text) {
    struct buffer output = {0};
    process_output(&server, &output);
    bool found = memmem(output.data, output.len, text, strlen(text));
    buffer_free(&output);
    return found;
}

static void large_values_and_waits_pass_through_the_resp_port(void **state) {
    assert_true(succeeds("head -c 9000000 /dev/urandom >value && cli -x set k <value && "
                         "cli get k | head -c 9000000 | cmp - value"));
    assert_true(succeeds("cli blpop q 0 | grep job & cli rpush q job; wait $!"));
}

static void a_plain_client_and_a_silent_one_are_dropped(void **state) {
    struct resp_client plain, silent;
    resp_client_connect(&silent, &server.ports[1]);
    resp_client_connect(&plain, &server.ports[1]);
    assert_int_equal(reply_peek(resp_client_run(&plain, SLICE_LIST(SLICE("PING")))).kind,
                     REPLY_ERROR);
    struct reply_reader reply = resp_client_receive(&silent);
    assert_true(slice_is(reply_read_bytes(&reply), RESP_CLIENT_CLOSED));
    resp_client_close(&plain);
    resp_client_close(&silent);
}

static void
sighup_takes_a_renewed_certificate_and_keeps_the_old_one_over_a_broken_one(void **state) {
    assert_true(succeeds("cli ping && get /health"));
    certificate_make(server.folder, "served", "IP:127.0.0.1");
    assert_false(succeeds("cli ping || get /health"));
    kill(server.pid, SIGHUP);
    AWAIT(has_logged("Z info: read the certificates again"));
    assert_true(succeeds("cli ping && get /health && echo broken >served.key"));
    kill(server.pid, SIGHUP);
    AWAIT(has_logged("Z error: ") && has_logged("the old certificate stays in use"));
    assert_true(succeeds("cli ping && get /health"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_values_and_waits_pass_through_the_resp_port),
        cmocka_unit_test(a_plain_client_and_a_silent_one_are_dropped),
        cmocka_unit_test(
            sighup_takes_a_renewed_certificate_and_keeps_the_old_one_over_a_broken_one),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
