// Where the server listens, and TLS. The client is curl, so its TLS library is not the server's.
#include <unistd.h>

#include "api/server/server.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define CURL_TLS_REFUSED 35

static struct process place;
static struct arena arena;
static const char *output; // of the last program

static const char *path_of(const char *name) {
    return arena_printf(&arena, "%s/%s", place.folder, name).data;
}

static int run(const char *program, const char *const *arguments) {
    struct buffer text = {0};
    process_output(&place, &text);
    size_t earlier = text.len;
    process_spawn(&place, program, arguments);
    int status = process_stop(&place, 0);
    text.len = 0;
    process_output(&place, &text);
    output = arena_copy(&arena, slice_skip(buffer_slice(&text), earlier)).data;
    buffer_free(&text);
    return status;
}

#define CURL(...)                                                                                  \
    run("curl", ARGUMENTS("-q", "-sS", "--noproxy", "*", "--max-time", "60", "--cacert",           \
                          "server.pem", __VA_ARGS__))

static const char *url_of(const struct server *server, const char *path) {
    return arena_printf(&arena, "%s%s", server->url, path).data;
}

static int make_certificate(const char *certificate, const char *key) {
    return run("openssl",
               ARGUMENTS("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                         "-nodes", "-subj", "/CN=structd", "-addext", "subjectAltName=IP:127.0.0.1",
                         "-out", certificate, "-keyout", key));
}

static int setup(void **state) {
    process_open(&place);
    return make_certificate("server.pem", "server.key") || make_certificate("b.pem", "b.key");
}

static int teardown(void **state) {
    process_close(&place);
    arena_free(&arena);
    return 0;
}

static struct server *start(struct config config) {
    struct failure failure;
    struct server *server = server_start(&config, &failure);
    if (!server)
        fail_msg("%s", failure.message);
    return server;
}

static void assert_refused(struct config config, const char *mention) {
    struct failure failure;
    assert_null(server_start(&config, &failure));
    if (!strstr(failure.message, mention))
        fail_msg("'%s' lacks '%s'", failure.message, mention);
}

// The data folder is opened before any socket, and this one cannot be. So the message shows which
// refusal came first, and nothing is bound even if the one under test is missing.
static void an_address_beyond_loopback_needs_a_token_before_anything_is_opened(void **state) {
    struct config unopenable = http_config();
    unopenable.ephemeral = false;
    unopenable.data = path_of("server.pem/data");
    for (const char *const *address = ARGUMENTS("0.0.0.0:0", "[::]:0"); *address; address++) {
        for (int for_resp = 0; for_resp <= 1; for_resp++) {
            struct config config = unopenable;
            *(for_resp ? &config.resp_listen : &config.listen) = *address;
            assert_refused(config, "export STRUCTD_TOKEN=");
            config.token = "t";
            assert_refused(config, "server.pem/data");
        }
    }
}

static void it_serves_on_the_ipv6_loopback(void **state) {
    struct config config = http_config();
    struct failure failure;
    config.listen = "[::1]:0";
    struct server *server = server_start(&config, &failure);
    if (!server) {
        assert_non_null(strstr(failure.message, "cannot listen on [::1]:0"));
        skip(); // this machine has no IPv6
    }
    assert_int_equal(CURL(url_of(server, "/health")), 0);
    assert_string_equal(output, "{\"ok\":true}\n");
    server_stop(server);
}

static void it_serves_on_a_unix_socket_and_removes_it(void **state) {
    struct config config = http_config();
    config.listen = arena_printf(&arena, "unix:%s", path_of("socket")).data;
    struct server *server = start(config);
    assert_refused(config, "Address already in use");
    assert_int_equal(CURL("--unix-socket", "socket", "http://structd/health"), 0);
    assert_string_equal(output, "{\"ok\":true}\n");
    server_stop(server);
    assert_int_not_equal(access(path_of("socket"), F_OK), 0);

    config.listen = arena_printf(&arena, "unix:%s", path_of("b.pem")).data;
    assert_refused(config, "Address already in use");
    assert_int_equal(access(path_of("b.pem"), F_OK), 0);
}

static struct config tls_config(const char *certificate, const char *key) {
    struct config config = http_config();
    config.tls_cert = certificate ? path_of(certificate) : NULL;
    config.tls_key = key ? path_of(key) : NULL;
    return config;
}

static void tls_is_of_version_1_2_or_later(void **state) {
    struct server *server = start(tls_config("server.pem", "server.key"));
    const char *url = url_of(server, "/health");
    assert_int_equal(CURL("--tlsv1.3", url), 0);
    assert_int_equal(CURL("--tlsv1.2", "--tls-max", "1.2", url), 0);
    assert_string_equal(output, "{\"ok\":true}\n");
    // Without the last option, it is the client that refuses.
    assert_int_equal(CURL("--tlsv1.0", "--tls-max", "1.1", "--ciphers", "DEFAULT@SECLEVEL=0", url),
                     CURL_TLS_REFUSED);
    assert_int_not_equal(CURL(arena_printf(&arena, "http%s", url + strlen("https")).data), 0);
    assert_int_equal(CURL(url), 0);
    server_stop(server);
}

static void large_values_waits_and_events_pass_through_tls(void **state) {
    struct server *server = start(tls_config("server.pem", "server.key"));
    const char *url = url_of(server, "/string/words"), *words = "/usr/share/dict/words";
    assert_int_equal(CURL("-f", "-T", words, "-H", "Content-Type: application/octet-stream", url),
                     0);
    assert_int_equal(CURL("-f", "-H", "Accept: application/octet-stream", "-o", "words", url), 0);
    assert_int_equal(run("cmp", ARGUMENTS(words, "words")), 0);

    assert_int_equal(CURL("-f", "-d", "{\"wait\":0.05}", url_of(server, "/list/jobs/pop")), 0);
    assert_non_null(strstr(output, "\"values\":[]"));
    assert_int_equal(CURL("-f", "-d", "{\"value\":\"j1\"}", url_of(server, "/list/jobs/push")), 0);
    assert_int_equal(CURL("-f", "-H", "Accept: text/event-stream",
                          url_of(server, "/list/jobs/pop/left?wait=0.05")),
                     0);
    assert_non_null(strstr(output, "\"j1\""));
    server_stop(server);
}

static void a_bad_certificate_is_explained_at_the_start(void **state) {
    assert_refused(tls_config("server.pem", NULL), "both --tls-cert and --tls-key");
    assert_refused(tls_config("absent.pem", "server.key"), "absent.pem: No such file");
    assert_refused(tls_config("server.key", "server.pem"), "a PEM certificate and its");
    assert_refused(tls_config("server.pem", "b.key"), "do not match");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_address_beyond_loopback_needs_a_token_before_anything_is_opened),
        cmocka_unit_test(it_serves_on_the_ipv6_loopback),
        cmocka_unit_test(it_serves_on_a_unix_socket_and_removes_it),
        cmocka_unit_test(tls_is_of_version_1_2_or_later),
        cmocka_unit_test(large_values_waits_and_events_pass_through_tls),
        cmocka_unit_test(a_bad_certificate_is_explained_at_the_start),
    };
    return cmocka_run_group_tests(tests, setup, teardown);
}
