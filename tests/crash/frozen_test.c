// Data folders that earlier releases wrote (frozen/freeze), which every later build must open to
// the same data.
#include <glob.h>
#include <stdlib.h>

#include "api/server/server.h"
#include "base/file.h"
#include "tests/support/contents.h"
#include "tests/support/disk_files.h"
#include "tests/support/durable.h"
#include "tests/support/http.h"

#define PATIENT_SCRIPT_MS 600000

struct frozen {
    struct disk *disk; // a simulated copy
    struct buffer script, description, retries;
    int64_t time;
    struct slice contents;
};

static struct buffer read_beside(const char *folder, const char *format) {
    struct buffer path = {0}, bytes = {0};
    struct failure failure;
    buffer_printf(&path, format, folder);
    buffer_append_byte(&path, '\0');
    if (!file_read(path.data, &bytes, &failure))
        fail_msg("%s", failure.message);
    buffer_free(&path);
    return bytes;
}

static void copy_file(void *context, const char *name) {
    struct disk **disks = context;
    if (*name == '.')
        return;
    struct buffer bytes = disk_load(disks[0], name);
    disk_store(disks[1], name, buffer_slice(&bytes));
    buffer_free(&bytes);
}

static void for_each_folder(void (*check)(const struct frozen *)) {
    glob_t found;
    assert_int_equal(glob("tests/crash/frozen/format-*/*/", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char *folder = found.gl_pathv[i];
        *strrchr(folder, '/') = '\0';
        print_message("%s\n", folder);
        struct frozen frozen = {simulated_disk_new(), read_beside(folder, "%s/../describe.lua"),
                                read_beside(folder, "%s.txt"), read_beside(folder, "%s.retries")};
        frozen.contents = slice_trim(buffer_slice(&frozen.description));
        frozen.time = strtoll(slice_split(&frozen.contents, '\n').data, NULL, 10);
        struct failure failure;
        struct disk *disks[] = {disk_open(folder, DISK_READ, &failure), frozen.disk};
        assert_int_equal(disks[0]->list(disks[0], copy_file, disks), 0);
        disk_close(disks[0]);
        check(&frozen);
        simulated_disk_free(frozen.disk);
        buffer_free(&frozen.script);
        buffer_free(&frozen.description);
        buffer_free(&frozen.retries);
    }
    globfree(&found);
}

static struct session *open_and_compare(const struct frozen *frozen) {
    struct engine_options options = durable_options(frozen->disk);
    options.script_milliseconds = PATIENT_SCRIPT_MS;
    struct session *session = session_open_at(options, frozen->time);
    struct reply_reader described =
        session_run(session, SLICE_LIST(SLICE("EVAL"), buffer_slice(&frozen->script), SLICE("0"),
                                        SLICE("redis8"), SLICE("json")));
    assert_same_contents(frozen->contents, reply_peek(described).bytes, "this build");
    assert_int_equal(reply_peek(described).bytes.len, frozen->contents.len);
    return session;
}

static void check_data(const struct frozen *frozen) {
    session_close(open_and_compare(frozen));
    struct session *session = open_and_compare(frozen);
    assert_reply(session, "SET upgraded 1", "+OK");
    session_check_recovery(session);
    session_close(session);
}

static void the_data_is_the_same_and_goes_on_in_the_current_format(void **state) {
    for_each_folder(check_data);
}

static void check_retries(const struct frozen *frozen) {
    struct test_clock clock;
    test_clock_init(&clock, frozen->time);
    struct config config = http_config();
    config.engine.clock = &clock.clock;
    config.engine.durability = durable_options(frozen->disk).durability;
    struct server *server = server_start(&config, &(struct failure){0});
    assert_non_null(server);
    struct http_client *client = http_client_open(server_port(server));
    do
        http_send(client, "GET /health");
    while (http_receive(client)->status != 200);

    struct arena arena = {0};
    for (struct slice rest = slice_trim(buffer_slice(&frozen->retries)); rest.data;) {
        struct slice body = slice_split(&rest, '\n'), key = slice_split(&body, ' ');
        struct slice method = slice_split(&body, ' '), path = slice_split(&body, ' ');
        http_send(client, arena_printf(&arena,
                                       "%.*s %.*s\nIdempotency-Key: %.*s\n"
                                       "Content-Type: application/json\n\n%.*s",
                                       SLICE_ARGS(method), SLICE_ARGS(path), SLICE_ARGS(key),
                                       SLICE_ARGS(body))
                              .data);
        const struct http_reply *reply = http_receive(client);
        const char *first_body = arena_copy(&arena, slice_split(&rest, '\n')).data;
        int first_status = (int)strtol(slice_split(&rest, '\n').data, NULL, 10);
        // A later release may word a problem differently.
        assert_answer(reply, first_status, NULL);
        if (first_status == 200)
            assert_slice_is(slice_trim(reply->body), first_body);
    }
    arena_free(&arena);
    http_client_close(client);
    server_stop(server);
    session_close(open_and_compare(frozen));
}

static void a_repeated_request_gets_its_first_answer_and_changes_nothing(void **state) {
    for_each_folder(check_retries);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_data_is_the_same_and_goes_on_in_the_current_format),
        cmocka_unit_test(a_repeated_request_gets_its_first_answer_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
