// Connections to a Redis: TLS for a front end, import and export, and the size of a reply.
#include <signal.h>

#include "api/server/server.h"
#include "tests/support/certificate.h"
#include "tests/support/nodes.h"

static struct node redis;
static struct certificate own, stranger;
static char url[64];

static struct config config_for(const char *scheme, const char *host, size_t port) {
    struct config config = http_config();
    snprintf(url, sizeof url, "%s://%s:%s", scheme, host, redis.process.ports[port].text);
    config.upstream = url;
    if (strcmp(scheme, "rediss") == 0) {
        config.upstream_ca = config.upstream_cert = own.path;
        config.upstream_key = own.key_path;
    }
    return config;
}

static int setup(void **state) {
    process_open(&redis.process);
    own = certificate_make(redis.process.folder, "own", "DNS:localhost");
    stranger = certificate_make(redis.process.folder, "stranger", "DNS:localhost");
    node_start(&redis,
               ARGUMENTS("--tls-port", redis.process.ports[1].text, "--tls-cert-file", own.path,
                         "--tls-key-file", own.key_path, "--tls-ca-cert-file", own.path));
    return 0;
}

static int teardown(void **state) {
    node_close(&redis);
    return 0;
}

static void assert_refused(struct config config, const char *mention) {
    struct failure failure;
    assert_null(server_start(&config, &failure));
    if (!strstr(failure.message, mention))
        fail_msg("'%s' lacks '%s'", failure.message, mention);
}

static void the_authority_and_the_name_are_verified(void **state) {
    assert_refused(config_for("rediss", "127.0.0.1", 1), "is not for 127.0.0.1");
    struct config config = config_for("rediss", "localhost", 1);
    config.upstream_ca = stranger.path;
    assert_refused(config, "unknown authority");
    config.upstream_ca = NULL;
    assert_refused(config, "--upstream-ca");
}

static void a_mistake_in_the_settings_is_named(void **state) {
    assert_refused(config_for("redis", "localhost", 1), "rediss://");
    assert_refused(config_for("rediss", "localhost", 0), "TLS");
    struct config config = config_for("rediss", "localhost", 1);
    config.upstream_cert = config.upstream_key = NULL;
    assert_refused(config, "--upstream-cert");
    config = config_for("redis", "localhost", 0);
    config.upstream_ca = own.path;
    assert_refused(config, "rediss://");
}

static void a_large_value_goes_there_and_back(void **state) {
    struct http *http = http_open(config_for("rediss", "localhost", 1));
    struct buffer value = {0};
    while (value.len < 12 * MIB)
        buffer_printf(&value, "%01000zu", value.len);
    http_send_bytes(http->client, "PUT /string/k\nContent-Type: application/octet-stream",
                    buffer_slice(&value));
    assert_answer(http_receive(http->client), 200, NULL);
    assert_true(slice_equal(http_ask(http, "GET /string/k\nAccept: application/octet-stream")->body,
                            buffer_slice(&value)));
    assert_ok(http, "DELETE /string/k");
    buffer_free(&value);
    http_close(http);
}

static bool has_said(const struct process *process, const char *part) {
    struct buffer output = {0};
    process_output(process, &output);
    bool found = output.len && memmem(output.data, output.len, part, strlen(part));
    buffer_free(&output);
    return found;
}

static int transfer(struct process *process, const char *subcommand, const char *authority) {
    process_spawn(process, TEST_STRUCTD,
                  ARGUMENTS(subcommand, config_for("rediss", "localhost", 1).upstream,
                            "--upstream-ca", authority, "--upstream-cert", own.path,
                            "--upstream-key", own.key_path));
    return process_stop(process, 0);
}

static void an_export_and_an_import_read_over_tls(void **state) {
    assert_true(node_says(&redis, "+OK", "SET copied over-tls"));
    for (const char *const *subcommand = ARGUMENTS("export", "import"); *subcommand; subcommand++) {
        struct process process;
        process_open(&process);
        assert_int_not_equal(transfer(&process, *subcommand, stranger.path), 0);
        assert_true(has_said(&process, "unknown authority"));
        assert_int_equal(transfer(&process, *subcommand, own.path), 0);
        if (strcmp(*subcommand, "import") == 0) {
            process_spawn(&process, TEST_STRUCTD, ARGUMENTS("export"));
            assert_int_equal(process_stop(&process, 0), 0);
        }
        assert_true(has_said(&process, "over-tls"));
        process_close(&process);
    }
}

static int status_of(const struct process *front_end, const char *request) {
    struct http_client *client = http_client_open(front_end->ports[0].number);
    http_send(client, request);
    int status = http_receive(client)->status;
    http_client_close(client);
    return status;
}

static void a_reply_far_beyond_the_limit_is_refused_without_being_held(void **state) {
    struct process front_end;
    process_open(&front_end);
    process_start_structd(&front_end, TEST_STRUCTD,
                          ARGUMENTS("--upstream", config_for("redis", "localhost", 0).upstream,
                                    "--max-reply", "1000000", "--threads", "1"));
    assert_true(node_says(&redis, "100000001", "SETRANGE large 100000000 x"));
    size_t before = process_peak_resident(&front_end);
    assert_int_equal(status_of(&front_end, "GET /string/large"), 413);
    assert_int_equal(status_of(&front_end, "POST /redis/mget/large/large"), 413);
    assert_int_equal(status_of(&front_end, "POST /redis/getrange/large/0/900000"), 200);
    assert_in_range(process_peak_resident(&front_end) - before, 0, 60 * MIB);
    assert_true(node_says(&redis, "1", "DEL large"));
    process_close(&front_end);
}

// One certificate is the authority, the server's and the client's, so all three files are renewed.
static void sighup_reads_the_certificates_again(void **state) {
    struct process front_end;
    process_open(&front_end);
    process_start_structd(&front_end, TEST_STRUCTD,
                          ARGUMENTS("--upstream", config_for("rediss", "localhost", 1).upstream,
                                    "--upstream-ca", own.path, "--upstream-cert", own.path,
                                    "--upstream-key", own.key_path));
    certificate_make(redis.process.folder, "own", "DNS:localhost");
    assert_true(node_says(&redis, "+OK", "CONFIG SET tls-session-caching no")); // it reloads too
    assert_int_equal(status_of(&front_end, "PUT /string/k {'value':'v'}"), 503);
    kill(front_end.pid, SIGHUP);
    AWAIT(status_of(&front_end, "PUT /string/k {'value':'v'}") == 200);
    assert_int_equal(process_stop(&front_end, SIGTERM), 0);
    process_close(&front_end);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_authority_and_the_name_are_verified),
        cmocka_unit_test(a_mistake_in_the_settings_is_named),
        cmocka_unit_test(a_large_value_goes_there_and_back),
        cmocka_unit_test(an_export_and_an_import_read_over_tls),
        cmocka_unit_test(a_reply_far_beyond_the_limit_is_refused_without_being_held),
        cmocka_unit_test(sighup_reads_the_certificates_again),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, setup, teardown);
}
