// structd import and export, as an operator runs them, against real servers.
#include <stdlib.h>

#include "api/transfer/answer.h"
#include "api/transfer/transfer.h"
#include "base/file.h"
#include "base/memory.h"
#include "tests/support/contents.h"
#include "tests/support/resp.h"

// Small enough that many commands have to travel in pieces.
#define MAX_BODY "64KB"

struct peer {
    struct process process;
    struct resp_client client;
};

struct move {
    struct peer source, imported, loaded;
    struct process shell; // its folder holds the data and the export
    struct arena arena;
    const struct slice *features; // for the Lua scripts
    size_t feature_count;
};

static int move_setup(void **state) {
    struct move *move = *state = memory_alloc_zeroed(sizeof *move);
    struct peer *peers[] = {&move->source, &move->imported, &move->loaded};
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        process_open(&peers[i]->process);
        peers[i]->client.fd = -1;
    }
    process_open(&move->shell);
    return 0;
}

static int move_teardown(void **state) {
    struct move *move = *state;
    struct peer *peers[] = {&move->source, &move->imported, &move->loaded};
    for (size_t i = 0; i < COUNT_OF(peers); i++) {
        resp_client_close(&peers[i]->client);
        process_close(&peers[i]->process);
    }
    process_close(&move->shell);
    arena_free(&move->arena);
    memory_free(move);
    return 0;
}

#define MOVE_TEST(test) cmocka_unit_test_setup_teardown(test, move_setup, move_teardown)

static void start_redis(struct peer *peer, const char *program, const char *const *arguments) {
    process_start_redis(&peer->process, program, arguments);
    resp_client_connect(&peer->client, &peer->process.ports[0]);
}

// On a data folder of the shell's. It speaks HTTP on its second port.
static void start_structd(struct move *move, struct peer *peer, const char *folder) {
    const struct port *ports = peer->process.ports;
    const char *data = arena_printf(&move->arena, "%s/%s", move->shell.folder, folder).data;
    process_start_structd(&peer->process, TEST_STRUCTD,
                          ARGUMENTS("--listen", ports[1].address, "--resp-listen", ports[0].address,
                                    "--data", data, "--max-body", MAX_BODY, "--script-time-ms",
                                    "100000"));
    resp_client_connect(&peer->client, &ports[0]);
    do
        resp_send(&peer->client, "DBSIZE");
    while (slice_starts_with(resp_next(&peer->client), SLICE("-LOADING")));
}

static const char *redis8_or_skip(void) {
    const char *program = getenv("REDIS8_SERVER");
    if (!program || !*program) {
        print_message("skipped: this needs REDIS8_SERVER\n");
        skip();
    }
    return program;
}

// The line has $STRUCTD, the source's address in $SOURCE, and the loaded server's in $LOADED.
static void assert_shell(struct move *move, const char *line, int status, const char *words) {
    char program[PATH_MAX];
    assert_non_null(realpath(TEST_STRUCTD, program));
    struct slice script =
        arena_printf(&move->arena, "STRUCTD=$0 SOURCE=$1 LOADED=$2; : >output.txt; %s", line);
    process_spawn(&move->shell, "sh",
                  ARGUMENTS("-c", script.data, program, move->source.process.ports[0].address,
                            move->loaded.process.ports[1].address));
    int actual = process_stop(&move->shell, 0);
    struct buffer output = {0};
    process_output(&move->shell, &output);
    const char *text = arena_copy(&move->arena, buffer_slice(&output)).data;
    buffer_free(&output);
    if (actual != status || !strstr(text, words))
        fail_msg("`%s` should end with %d and say \"%s\"; it ended with %d and said:\n%s", line,
                 status, words, actual, text);
}

static struct slice run_script(struct move *move, struct peer *peer, const char *path) {
    struct buffer script = {0};
    assert_true(file_read(path, &script, &(struct failure){0}));
    struct slice argv[5] = {SLICE("EVAL"), buffer_slice(&script), SLICE("0")};
    for (size_t i = 0; i < move->feature_count; i++)
        argv[3 + i] = move->features[i];
    struct reply_reader reply = resp_client_run(&peer->client, argv, 3 + move->feature_count);
    buffer_free(&script);
    if (reply_peek(reply).kind == REPLY_ERROR)
        fail_msg("%s: %.*s", path, SLICE_ARGS(reply_peek(reply).bytes));
    return arena_copy(&move->arena, reply_read_bytes(&reply));
}

static struct slice describe(struct move *move, struct peer *peer) {
    return run_script(move, peer, "tests/transfer/describe.lua");
}

#define LOAD                                                                                       \
    "curl -sS -X POST -T export.jsonl -H 'Content-Type: application/x-ndjson' $LOADED/batch"

static void assert_round_trip(struct move *move, const char *export, const struct slice *features,
                              size_t feature_count) {
    move->features = features;
    move->feature_count = feature_count;
    run_script(move, &move->source, "tests/transfer/fill.lua");
    struct slice original = describe(move, &move->source);
    assert_true(original.len > 100000);

    // Each is done twice: the second time must replace, not add.
    for (int i = 0; i < 2; i++)
        assert_shell(move, "$STRUCTD import redis://$SOURCE --data imported", 0, "copied 6");
    assert_shell(move, export, 0, "copied 6");
    start_structd(move, &move->imported, "imported");
    assert_same_contents(original, describe(move, &move->imported), "an import");
    start_structd(move, &move->loaded, "loaded");
    for (int i = 0; i < 2; i++)
        assert_shell(move, LOAD, 0, "\"failed\":0,");
    assert_same_contents(original, describe(move, &move->loaded), "a loaded export");
}

#define EXPORT(source) "$STRUCTD export " source " --max-body " MAX_BODY " >export.jsonl"

static void redis_8_survives_import_export_and_load(void **state) {
    struct move *move = *state;
    start_redis(&move->source, redis8_or_skip(), NULL);
    assert_round_trip(move, EXPORT("--data imported"), SLICE_LIST(SLICE("redis8")));
}

static void debians_redis_survives_too_when_exported_directly(void **state) {
    struct move *move = *state;
    start_redis(&move->source, "redis-server", NULL);
    assert_round_trip(move, EXPORT("redis://$SOURCE"), NULL, 0);
}

static void every_type_of_structd_survives_exactly(void **state) {
    struct move *move = *state;
    start_structd(move, &move->source, "source");
    assert_round_trip(move, EXPORT("--data imported"), SLICE_LIST(SLICE("redis8"), SLICE("json")));
}

static void a_source_without_the_newer_commands_still_gives_its_data(void **state) {
    struct move *move = *state;
    start_redis(&move->source, redis8_or_skip(),
                ARGUMENTS("--rename-command", "PEXPIRETIME", "", "--rename-command", "MEMORY", ""));
    assert_resp(&move->source.client, "SET k v EX 100000", "+OK");
    assert_shell(move, "$STRUCTD import redis://$SOURCE", 0, "copied 1 key");
    start_structd(move, &move->imported, "data");
    resp_send(&move->imported.client, "TTL k");
    assert_in_range(word_integer(resp_next(&move->imported.client)), 90000, 100001);
}

static void what_cannot_be_copied_is_listed_and_the_rest_is_kept(void **state) {
    struct move *move = *state;
    struct resp_client *redis = &move->source.client;
    start_redis(&move->source, redis8_or_skip(), NULL);
    assert_resp(redis, "MSET open:a 1 secret 2", "+OK");
    assert_resp(redis, "VADD open:bits VALUES 2 1 2 m BIN", "1");
    assert_resp(redis, "VADD open:odd VALUES 2 1 2 m SETATTR [1]", "1");
    assert_resp(redis, "VADD open:odd VALUES 2 0 0 zero", "1");
    assert_resp(redis, "VADD open:odd VALUES 2 2 1 good SETATTR {}", "1");
    assert_resp(redis, "ACL SETUSER reader on >pass ~open:* +@all", "+OK");
    assert_resp(redis, "COPY open:a elsewhere DB 3", "1");
    static const char *const said[] = {
        "left out \"secret\": TYPE answered NOPERM",
        "left out \"open:bits\": structd has no",
        "left out the attributes of \"m\" in \"open:odd\": ERR attributes must",
        "left out the vector of \"zero\" in \"open:odd\": a vector of zeros",
        "not copying database 3 (keys: 1)",
        "copied 2 keys, and left out the 5"};
    for (size_t i = 0; i < COUNT_OF(said); i++)
        assert_shell(move, "$STRUCTD import redis://reader:pass@$SOURCE", 1, said[i]);
    assert_shell(move, "$STRUCTD import redis://$SOURCE/3 --prefix db3:", 0, "copied 1 key");
    start_structd(move, &move->imported, "data");
    assert_resp(&move->imported.client, "MGET open:a db3:elsewhere", "[\"1\", \"1\"]");
    assert_resp(&move->imported.client, "DBSIZE", "3");
    assert_resp(&move->imported.client, "VRANGE open:odd - +", "[\"good\", \"m\"]");
}

static void a_prefix_goes_before_the_keys_of_every_type_and_nothing_else(void **state) {
    struct move *move = *state;
    start_structd(move, &move->source, "source");
    const struct slice features[] = {SLICE("redis8"), SLICE("json")};
    move->features = features;
    move->feature_count = COUNT_OF(features);
    run_script(move, &move->source, "tests/transfer/fill.lua");
    assert_shell(move, "$STRUCTD import redis://$SOURCE --prefix old:", 0, "copied 6");
    start_structd(move, &move->imported, "data");
    assert_resp(
        &move->imported.client,
        "EVAL \"for _, key in ipairs(redis.call('keys', '*')) do assert(key:sub(1, 4) == 'old:') "
        "redis.call('rename', key, key:sub(5)) end\" 0",
        "nil");
    assert_same_contents(describe(move, &move->source), describe(move, &move->imported),
                         "an import");
}

static void a_user_who_may_only_read_keys_can_import(void **state) {
    struct move *move = *state;
    start_redis(&move->source, "redis-server", NULL);
    assert_resp(&move->source.client, "SET k v", "+OK");
    assert_resp(&move->source.client, "ACL SETUSER reader on >pass ~* +@read -dbsize", "+OK");
    assert_shell(move, "$STRUCTD import redis://reader:pass@$SOURCE", 0, "copied 1 key");
}

static void a_front_ends_own_keys_are_not_copied(void **state) {
    struct move *move = *state;
    start_redis(&move->source, "redis-server", NULL);
    assert_resp(&move->source.client,
                "MSET k v __structd__:{0}record:a v __structd__:{0}group:1:sg:held v", "+OK");
    assert_shell(move, "$STRUCTD import redis://$SOURCE", 0, "copied 1 key");
}

static void an_rdb_file_is_answered_with_the_commands_that_load_it(void **state) {
    struct move *move = *state;
    start_redis(&move->source, "redis-server", NULL);
    assert_resp(&move->source.client, "SET k v", "+OK");
    assert_shell(move, "mkdir \"it's\" && redis-cli -u redis://$SOURCE --rdb \"it's/dump.rdb\"", 0,
                 "");
    static const char *const commands =
        "--dir 'it'\\''s' --dbfilename dump.rdb --save '' --daemonize yes\n"
        "  structd import redis://127.0.0.1:6390 --data ";
    assert_shell(move, "$STRUCTD restore it?s/dump.rdb", 1, commands);
    assert_shell(move, "$STRUCTD import it?s/dump.rdb", 1, commands);
    assert_shell(move, "cat it?s/dump.rdb | $STRUCTD restore -", 1, "the input is an RDB file");
    assert_shell(move, "$STRUCTD --data it?s --listen $SOURCE", 1, commands); // the port is taken
}

static void a_failed_import_leaves_a_new_folder_empty_and_an_old_one_whole(void **state) {
    struct move *move = *state;
    assert_shell(move, "$STRUCTD import redis://$SOURCE; ls data | grep -c -e -", 1,
                 "refused\n0\n");
    start_redis(&move->source, "redis-server", NULL);
    assert_resp(&move->source.client, "SET k v", "+OK");
    assert_shell(move, "$STRUCTD import redis://$SOURCE", 0, "copied 1 key");
    assert_shell(move, "$STRUCTD import redis://:wrong@$SOURCE || $STRUCTD check", 0,
                 "holds 1 key");
}

static void mistakes_are_named(void **state) {
    struct move *move = *state;
    assert_shell(move, "$STRUCTD import redis://$SOURCE", 1, "Connection refused");
    assert_shell(move, "STRUCTD_MAX_MEMROY=1GB $STRUCTD check", 2, "mean STRUCTD_MAX_MEMORY?");
    assert_shell(move, "STRUCTD_PORT=1 $STRUCTD check", 1, "ignoring STRUCTD_PORT");
    assert_shell(move, "$STRUCTD --prefix a:", 1, "only for structd import");
    assert_shell(move, "$STRUCTD import", 1, "usage: structd import redis://");
    assert_shell(move, "$STRUCTD export --data misspelt", 1, "cannot open the data folder");
    start_redis(&move->source, "redis-server", ARGUMENTS("--requirepass", "right"));
    assert_shell(move, "$STRUCTD import redis://$SOURCE", 1, "needs a password");
    assert_shell(move, "$STRUCTD import redis://:wrong@$SOURCE", 1, "does not accept the URL");
    assert_resp(&move->source.client, "AUTH right", "+OK");
    assert_resp(&move->source.client, "SET k v", "+OK");
    assert_shell(move, "$STRUCTD import redis://:right@$SOURCE --ephemeral", 1, "data folder");
    assert_shell(move, "$STRUCTD import redis://:right@$SOURCE --max-memory 1KB", 1, "OOM");
    assert_shell(move, "$STRUCTD export redis://:right@$SOURCE >/dev/full", 1, "No space left");
    start_structd(move, &move->imported, "data");
    assert_shell(move, "$STRUCTD import redis://:right@$SOURCE", 1, "in use by another process");
}

static void start_primary(struct peer *peer, const char *slots) {
    start_redis(
        peer, "redis-server",
        ARGUMENTS("--cluster-enabled", "yes", "--cluster-port", peer->process.ports[1].text));
    resp_send(&peer->client, slots);
    assert_next(&peer->client, "+OK");
}

static void a_cluster_gives_the_keys_of_every_primary(void **state) {
    struct move *move = *state;
    struct peer *first = &move->source, *second = &move->loaded;
    start_primary(first, "CLUSTER ADDSLOTSRANGE 0 8191");
    start_primary(second, "CLUSTER ADDSLOTSRANGE 8192 16383");
    const struct port *ports = second->process.ports;
    struct slice meet =
        arena_printf(&move->arena, "CLUSTER MEET 127.0.0.1 %s %s", ports[0].text, ports[1].text);
    assert_resp(&first->client, meet.data, "+OK");
    assert_shell(move,
                 "for key in a b; do timeout 60 sh -c \"until redis-cli -c -u redis://$SOURCE "
                 "set $key $key | grep OK; do sleep 0.1; done\" || exit; done",
                 0, "OK");
    assert_resp(&first->client, "DBSIZE", "1");
    assert_resp(&first->client, "ACL SETUSER default -info", "+OK");
    assert_shell(move, "$STRUCTD import redis://$SOURCE", 0, "copied 2 keys");
    assert_resp(&first->client, "ACL SETUSER default +info", "+OK");
    assert_shell(move, "$STRUCTD import redis://$SOURCE", 0, "copied 2 keys");
    start_structd(move, &move->imported, "data");
    assert_resp(&move->imported.client, "MGET a b", "[\"a\", \"b\"]");
}

struct gauge {
    struct transfer_sink sink;
    size_t bytes, peak;
};

static enum sink_status measure(struct transfer_sink *sink, const struct slice *argv, size_t argc,
                                struct failure *failure) {
    struct gauge *gauge = CONTAINER_OF(sink, struct gauge, sink);
    for (size_t i = 0; i < argc; i++)
        gauge->bytes += argv[i].len;
    gauge->peak = MAX(gauge->peak, memory_used());
    return SINK_TAKEN;
}

static void memory_does_not_grow_with_a_key(void **state) {
    struct move *move = *state;
    start_redis(&move->source, "redis-server", NULL);
    assert_resp(&move->source.client,
                "EVAL \"for i = 1, 1000 do local v = string.rep('x', 20000) .. i "
                "redis.call('append', 's', v) redis.call('rpush', 'l', v) "
                "redis.call('hset', 'h', i, v) redis.call('sadd', 'set', v) "
                "redis.call('zadd', 'z', i, v) redis.call('xadd', 'x', '*', 'f', v) end\" 0",
                "nil");
    struct failure failure;
    struct redis_url url;
    struct gauge gauge = {{measure}};
    size_t before = memory_used();
    assert_true(redis_url_parse(move->source.process.ports[0].address, &url, &failure));
    assert_true(transfer_from_url(&(struct transfer){&gauge.sink, &failure}, &url));
    assert_true(gauge.bytes > 6 * 1000 * 20000);
    assert_in_range(gauge.peak - before, 0, 4 * MIB);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        MOVE_TEST(redis_8_survives_import_export_and_load),
        MOVE_TEST(debians_redis_survives_too_when_exported_directly),
        MOVE_TEST(every_type_of_structd_survives_exactly),
        MOVE_TEST(a_source_without_the_newer_commands_still_gives_its_data),
        MOVE_TEST(what_cannot_be_copied_is_listed_and_the_rest_is_kept),
        MOVE_TEST(a_prefix_goes_before_the_keys_of_every_type_and_nothing_else),
        MOVE_TEST(a_user_who_may_only_read_keys_can_import),
        MOVE_TEST(a_front_ends_own_keys_are_not_copied),
        MOVE_TEST(an_rdb_file_is_answered_with_the_commands_that_load_it),
        MOVE_TEST(a_failed_import_leaves_a_new_folder_empty_and_an_old_one_whole),
        MOVE_TEST(mistakes_are_named),
        MOVE_TEST(a_cluster_gives_the_keys_of_every_primary),
        MOVE_TEST(memory_does_not_grow_with_a_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
