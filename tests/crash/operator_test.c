// What an operator does with a real folder: backup, restore, check and repair.
#include <stdio.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "engine/state.h"
#include "tests/support/disk_files.h"
#include "tests/support/durable.h"
#include "tests/support/http.h"
#include "tests/support/process.h"

#define LOG_1 "log-0000000001"

struct site {
    struct process process; // its folder holds the data folders and the backups
    struct disk *files;     // that folder
    char data[PATH_MAX];
    struct buffer output;
};

static int site_setup(void **state) {
    struct site *site = *state = memory_alloc_zeroed(sizeof *site);
    process_open(&site->process);
    site->files = disk_open(site->process.folder, DISK_WRITE, &(struct failure){0});
    return 0;
}

static int site_teardown(void **state) {
    struct site *site = *state;
    disk_close(site->files);
    process_close(&site->process);
    buffer_free(&site->output);
    memory_free(site);
    return 0;
}

#define SITE_TEST(test) cmocka_unit_test_setup_teardown(test, site_setup, site_teardown)

static struct http *serve(struct site *site, const char *folder) {
    snprintf(site->data, sizeof site->data, "%s/%s", site->process.folder, folder);
    struct config config = http_config();
    config.ephemeral = false;
    config.data = site->data;
    struct http *http = http_open(config);
    while (http_ask(http, "GET /health")->status == 503)
        continue;
    return http;
}

static void assert_said(const struct site *site, const char *words) {
    if (!memmem(site->output.data, site->output.len, words, strlen(words)))
        fail_msg("\"%s\" is not in: %.*s", words, SLICE_ARGS(buffer_slice(&site->output)));
}

static void assert_run(struct site *site, const char *const *arguments, int status,
                       const char *words) {
    site->files->remove(site->files, "output.txt");
    process_spawn(&site->process, TEST_STRUCTD, arguments);
    int actual = process_stop(&site->process, 0);
    site->output.len = 0;
    process_output(&site->process, &site->output);
    assert_said(site, words);
    assert_int_equal(actual, status);
}

static void assert_file_is(struct site *site, const char *name, struct buffer expected) {
    struct buffer actual = disk_load(site->files, name);
    assert_true(slice_equal(buffer_slice(&actual), buffer_slice(&expected)));
    buffer_free(&actual);
}

static void make_backup(struct site *site) {
    struct http *http = serve(site, "data");
    assert_ok(http, "PUT /string/before {'value':'1'}");
    assert_answer(http_askf(http, "PUT /string/large {'value':'%01000000d'}", 7), 200, NULL);
    const struct http_reply *reply = http_ask(http, "GET /admin/backup");
    assert_int_equal(reply->status, 200);
    assert_slice_is(http_header(reply, "Content-Type"), "application/octet-stream");
    disk_store(site->files, "backup", reply->body);
    assert_ok(http, "PUT /string/after {'value':'2'}");
    http_close(http);
}

static void a_backup_restores_the_data_of_its_moment(void **state) {
    struct site *site = *state;
    make_backup(site);
    assert_run(site, ARGUMENTS("restore", "backup", "--data", "new/copy"), 0, "now holds 2 keys");
    struct http *http = serve(site, "new/copy");
    assert_http(http, "GET /string/before", "{'value':'1'}");
    assert_http(http, "GET /redis/strlen/large", "{'result':1000000}");
    assert_not_found(http, "GET /string/after");
    assert_http(http, "POST /admin/snapshot", "{'ok':true}");
    http_close(http);
}

static void restore_never_replaces_data_or_accepts_a_bad_file(void **state) {
    struct site *site = *state;
    make_backup(site);
    assert_run(site, ARGUMENTS("restore", "backup"), 1, "holds data already");
    assert_run(site, ARGUMENTS("restore", "nothing", "--data", "copy"), 1, "cannot open nothing");

    struct buffer backup = disk_load(site->files, "backup");
    disk_store(site->files, "cut", slice_head(buffer_slice(&backup), backup.len / 2));
    disk_store(site->files, "problem", SLICE("{\"status\":401}"));
    buffer_free(&backup);
    assert_run(site, ARGUMENTS("restore", "cut", "--data", "copy"), 1, "cut short");
    assert_run(site, ARGUMENTS("restore", "problem", "--data", "copy"), 1,
               "problem is damaged at offset 0: it does not begin as structd's files do");
    assert_run(site, ARGUMENTS("restore", "backup", "--data", "copy"), 0, "now holds 2 keys");
}

static void a_client_may_leave_in_the_middle_of_a_backup(void **state) {
    struct http *http = serve(*state, "data");
    assert_answer(http_askf(http, "PUT /string/large {'value':'%08000000d'}", 7), 200, NULL);
    for (int wait_ms = 0; wait_ms <= 5000; wait_ms += 5000) {
        struct http_client *client = http_client_open(http->port);
        http_send(client, "GET /admin/backup");
        http_arrives(client, wait_ms);
        http_client_close(client);
    }
    assert_ok(http, "POST /admin/snapshot");
    http_close(http);
}

static void an_ephemeral_server_says_that_it_takes_no_snapshots(void **state) {
    assert_problem(*state, "POST /admin/snapshot", 409, "conflict", "keeps nothing on disk");
    assert_problem(*state, "GET /admin/backup", 409, "conflict", "keeps nothing on disk");
    assert_status(*state, "POST /redis/save", 400);
}

static void one_process_uses_a_folder_and_only_its_owner_can_read_it(void **state) {
    struct site *site = *state;
    struct http *http = serve(site, "data");
    assert_ok(http, "POST /admin/snapshot");
    assert_run(site, ARGUMENTS("--listen", "127.0.0.1:0"), 1, "data is in use by another process");
    assert_run(site, ARGUMENTS("check"), 1, "in use");
    http_close(http);

    const char *names[] = {".", "log-0000000002", "snapshot-0000000002"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char path[2 * PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/%s", site->data, names[i]);
        assert_int_equal(stat(path, &status), 0);
        assert_int_equal(status.st_mode & (S_IRWXG | S_IRWXO), 0);
    }
}

// Without the last snapshot that a server takes, so that the writes stay in the log.
static struct session *open_engine(struct site *site) {
    snprintf(site->data, sizeof site->data, "%s/data", site->process.folder);
    return session_open((struct engine_options){.durability = {.folder = site->data}});
}

static struct buffer write_five_keys(struct site *site) {
    struct session *session = open_engine(site);
    for (int i = 1; i <= 5; i++) {
        session_ask(session, "SET k%d \"value %d\"", i, i);
        session_await_commit(session);
    }
    session_close(session);
    return disk_load(site->files, "data/" LOG_1);
}

static void check_reports_a_torn_tail_and_leaves_it(void **state) {
    struct site *site = *state;
    struct buffer log = write_five_keys(site);
    assert_run(site, ARGUMENTS("check"), 0, "data is sound. It holds 5 keys, as of 2027-01-15");
    log.len = (const char *)memmem(log.data, log.len, "value 5", 7) - log.data;
    disk_store(site->files, "data/" LOG_1, buffer_slice(&log));
    assert_run(site, ARGUMENTS("check"), 0, "It holds 4 keys");
    assert_said(site, "unfinished write");
    assert_run(site, ARGUMENTS("repair", "--yes"), 0, "needs no repair");
    assert_file_is(site, "data/" LOG_1, log);
    assert_run(site, ARGUMENTS("check", "--data", "typo"), 1, "cannot open the data folder typo");
    buffer_free(&log);
}

static void repair_says_what_it_drops_and_keeps_the_original(void **state) {
    struct site *site = *state;
    struct buffer log = write_five_keys(site);
    *(char *)memmem(log.data, log.len, "value 3", 7) ^= 1;
    disk_store(site->files, "data/" LOG_1, buffer_slice(&log));

    assert_run(site, ARGUMENTS("--listen", "127.0.0.1:0"), 1,
               "data/" LOG_1 " is damaged at offset");
    assert_said(site, "structd repair");
    assert_run(site, ARGUMENTS("check"), 1, "is damaged at offset");
    assert_run(site, ARGUMENTS("repair"), 1, "and 2 later ones.\nIt leaves 2 keys");
    assert_said(site, "nothing was changed");
    assert_file_is(site, "data/" LOG_1, log);

    assert_run(site, ARGUMENTS("repair", "--yes"), 0, "data/" LOG_1 ".original-1");
    assert_file_is(site, "data/" LOG_1 ".original-1", log);
    struct session *session = open_engine(site);
    assert_reply(session, "MGET k2 k3", "[\"value 2\", nil]");
    session_close(session);

    disk_flip_bit(site->files, "data/" LOG_1, 0);
    assert_run(site, ARGUMENTS("repair", "--yes"), 0, "data/" LOG_1 ".original-2");
    assert_file_is(site, "data/" LOG_1 ".original-1", log);
    assert_run(site, ARGUMENTS("check"), 0, "It holds 0 keys");
    buffer_free(&log);
}

static void log_without_running(struct session *session, const struct slice *argv, size_t argc) {
    worker_begin(session->worker, ALL_STRIPES);
    call_effect(&(struct call){.dispatch = &session->worker->dispatch}, argv, argc);
    worker_commit(session->worker);
}

static void a_command_that_fails_in_replay_stops_the_server_until_repair_skips_it(void **state) {
    struct site *site = *state;
    struct session *session = open_engine(site);
    assert_reply(session, "SET text a", "+OK");
    log_without_running(session, SLICE_LIST(SLICE("INCR"), SLICE("text")));
    log_without_running(session, SLICE_LIST(SLICE("NOSUCHCOMMAND")));
    assert_reply(session, "SET later b", "+OK");
    session_close(session);
    struct buffer log = disk_load(site->files, "data/" LOG_1);

    assert_run(site, ARGUMENTS("--listen", "127.0.0.1:0"), 1,
               "a logged INCR text fails: ERR value");
    assert_said(site, "structd repair");
    assert_run(site, ARGUMENTS("check"), 1, "cannot replay data/" LOG_1 " at offset");
    assert_run(site, ARGUMENTS("repair"), 1, "fail, 2 in all");
    assert_said(site, "a logged NOSUCHCOMMAND");
    assert_file_is(site, "data/" LOG_1, log);

    assert_run(site, ARGUMENTS("repair", "--yes"), 0, "It leaves 2 keys");
    assert_file_is(site, "data/" LOG_1 ".original-1", log);
    session = open_engine(site);
    assert_reply(session, "MGET text later", "[\"a\", \"b\"]");
    session_close(session);
    buffer_free(&log);
}

static void fsync_takes_only_its_two_words(void **state) {
    assert_run(*state, ARGUMENTS("--fsync", "no"), 2, "--fsync must be always or everysec");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SITE_TEST(a_backup_restores_the_data_of_its_moment),
        SITE_TEST(restore_never_replaces_data_or_accepts_a_bad_file),
        SITE_TEST(a_client_may_leave_in_the_middle_of_a_backup),
        HTTP_TEST(an_ephemeral_server_says_that_it_takes_no_snapshots),
        SITE_TEST(one_process_uses_a_folder_and_only_its_owner_can_read_it),
        SITE_TEST(check_reports_a_torn_tail_and_leaves_it),
        SITE_TEST(repair_says_what_it_drops_and_keeps_the_original),
        SITE_TEST(a_command_that_fails_in_replay_stops_the_server_until_repair_skips_it),
        SITE_TEST(fsync_takes_only_its_two_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
