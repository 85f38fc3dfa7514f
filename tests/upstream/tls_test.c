// TLS to a Redis, for a front end and for structd export.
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

static void an_export_reads_over_tls(void **state) {
    assert_true(node_says(&redis, "+OK", "SET exported over-tls"));
    struct process export;
    struct buffer output = {0};
    process_open(&export);
    process_spawn(&export, TEST_STRUCTD,
                  ARGUMENTS("export", config_for("rediss", "localhost", 1).upstream,
                            "--upstream-ca", own.path, "--upstream-cert", own.path,
                            "--upstream-key", own.key_path));
    assert_int_equal(process_stop(&export, 0), 0);
    process_output(&export, &output);
    assert_non_null(memmem(output.data, output.len, "over-tls", strlen("over-tls")));
    buffer_free(&output);
    process_close(&export);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_authority_and_the_name_are_verified),
        cmocka_unit_test(a_mistake_in_the_settings_is_named),
        cmocka_unit_test(a_large_value_goes_there_and_back),
        cmocka_unit_test(an_export_reads_over_tls),
    };
    signal(SIGPIPE, SIG_IGN);
    return cmocka_run_group_tests(tests, setup, teardown);
}
