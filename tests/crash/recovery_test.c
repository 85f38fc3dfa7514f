// What a restart finds, in folders that are sound, torn or damaged.
#include <endian.h>
#include <stdio.h>

#include "base/digest.h"
#include "storage/frame.h"
#include "tests/support/disk_files.h"
#include "tests/support/durable.h"

#define LOG_1 "log-0000000001"
#define LOG_2 "log-0000000002"
#define SNAPSHOT_2 "snapshot-0000000002"

#define DISK_TEST(test) cmocka_unit_test_setup_teardown(test, disk_setup, disk_teardown)

static int disk_setup(void **state) {
    *state = simulated_disk_new();
    return 0;
}

static int disk_teardown(void **state) {
    simulated_disk_free(*state);
    return 0;
}

static struct session *start(struct disk *disk) {
    return session_open(durable_options(disk));
}

// Each in a frame of its own.
static void count_up(struct session *session, int times) {
    for (int i = 0; i < times; i++) {
        session_ask(session, "INCR n");
        session_await_commit(session);
    }
}

static void assert_count_after_restart(struct disk *disk, const char *expected) {
    struct session *session = start(disk);
    assert_reply(session, "GET n", expected);
    session_close(session);
}

static void assert_refused(struct disk *disk, const char *mention) {
    struct engine_options options = durable_options(disk);
    struct failure failure;
    assert_null(engine_open(&options, &failure));
    if (!strstr(failure.message, mention))
        fail_msg("\"%s\" does not mention \"%s\"", failure.message, mention);
}

static void writes_come_back_from_the_log_and_from_a_snapshot(void **state) {
    struct session *session = start(*state);
    count_up(session, 3);
    session_close(session);
    assert_files_are(*state, LOG_1);

    session = start(*state);
    count_up(session, 1);
    assert_reply(session, "SAVE", "+OK");
    count_up(session, 1);
    session_close(session);
    assert_files_are(*state, LOG_2 " " SNAPSHOT_2);
    assert_count_after_restart(*state, "\"5\"");
}

static void deadlines_do_not_restart(void **state) {
    struct session *session = start(*state);
    assert_reply(session, "SET saved 1 PX 10000", "+OK");
    assert_reply(session, "SET renewed 1 PX 1000", "+OK");
    session->clock.now += 500;
    session_take_snapshot(session);
    assert_reply(session, "SET logged 1 PX 10000", "+OK");
    assert_reply(session, "SET gone 1 PX 1000", "+OK");
    assert_reply(session, "PERSIST renewed", "1");
    session_close(session);

    session = session_open_at(durable_options(*state), TEST_CLOCK_START + 7000);
    assert_reply(session, "PTTL saved", "3000");
    assert_reply(session, "PTTL logged", "3500");
    assert_reply(session, "PTTL renewed", "-1");
    assert_reply(session, "PTTL gone", "-2");
    session_close(session);
}

static void a_cut_or_zeroed_tail_is_dropped_and_writing_goes_on(void **state) {
    struct session *session = start(*state);
    count_up(session, 3);
    session_close(session);
    struct buffer whole = disk_load(*state, LOG_1);
    int64_t last = 0;
    for (size_t len = FILE_HEADER_SIZE; len <= whole.len; len += 3) {
        struct buffer torn = {0};
        buffer_append(&torn, slice_head(buffer_slice(&whole), len));
        while (len % 2 && torn.len < whole.len + 100)
            buffer_append_byte(&torn, 0);
        disk_store(*state, LOG_1, buffer_slice(&torn));
        buffer_free(&torn);

        session = start(*state);
        int64_t count = reply_peek(session_ask(session, "INCRBY n 0")).integer;
        assert_in_range(count, MAX(last - 1, 0), last + 1);
        last = count;
        assert_reply(session, "SET n after", "+OK");
        session_close(session);
        assert_count_after_restart(*state, "\"after\"");
    }
    assert_int_equal(last, 3);
    buffer_free(&whole);
}

// The last frame of a log is an empty one, which vouches for the rest.
static void every_flipped_bit_of_a_synced_log_names_its_frame(void **state) {
    struct session *session = start(*state);
    count_up(session, 3);
    session_close(session);
    struct buffer whole = disk_load(*state, LOG_1);
    size_t frame = 0;
    for (size_t at = 0; at < whole.len - FRAME_HEADER_SIZE; at++) {
        if (at >= FILE_HEADER_SIZE &&
            memcmp(whole.data + at, whole.data + FILE_HEADER_SIZE, 4) == 0)
            frame = at;
        char mention[80];
        snprintf(mention, sizeof mention, "simulated/" LOG_1 " is damaged at offset %zu:", frame);
        disk_flip_bit(*state, LOG_1, at);
        assert_refused(*state, mention);
        disk_flip_bit(*state, LOG_1, at);
    }
    assert_count_after_restart(*state, "\"3\"");
    buffer_free(&whole);
}

static void a_snapshot_that_is_changed_or_cut_anywhere_is_refused(void **state) {
    struct session *session = start(*state);
    count_up(session, 3);
    session_take_snapshot(session);
    session_close(session);
    struct buffer whole = disk_load(*state, SNAPSHOT_2);
    for (size_t at = 0; at < whole.len; at++) {
        disk_flip_bit(*state, SNAPSHOT_2, at);
        assert_refused(*state, SNAPSHOT_2 " is damaged at offset");
        disk_store(*state, SNAPSHOT_2, slice_head(buffer_slice(&whole), at));
        assert_refused(*state, SNAPSHOT_2 " is damaged at offset");
        disk_store(*state, SNAPSHOT_2, buffer_slice(&whole));
    }
    assert_count_after_restart(*state, "\"3\"");
    buffer_free(&whole);
}

static void a_missing_file_is_not_taken_for_an_empty_one(void **state) {
    struct disk *disk = *state;
    struct session *session = start(disk);
    session_take_snapshot(session);
    session_close(session);
    disk->rename(disk, LOG_2, "elsewhere");
    assert_refused(disk, LOG_2 " is missing");
    disk->rename(disk, "elsewhere", LOG_2);
    disk->remove(disk, SNAPSHOT_2);
    assert_refused(disk, LOG_1 " is missing");
}

static void a_stored_copy_of_the_log_cannot_make_a_torn_tail_look_like_damage(void **state) {
    struct session *session = start(*state);
    count_up(session, 20);
    session_close(session);
    struct buffer copy = disk_load(*state, LOG_1);
    disk_store(*state, LOG_1, slice_head(buffer_slice(&copy), FILE_HEADER_SIZE));

    session = start(*state);
    session_run(session, SLICE_LIST(SLICE("SET"), SLICE("n"), buffer_slice(&copy)));
    session_close(session);
    struct buffer log = disk_load(*state, LOG_1);
    log.data[FILE_HEADER_SIZE] = 0;
    disk_store(*state, LOG_1, slice_head(buffer_slice(&log), log.len - FRAME_HEADER_SIZE));
    assert_count_after_restart(*state, "nil");
    buffer_free(&copy);
    buffer_free(&log);
}

static void a_newer_format_is_refused_by_name(void **state) {
    struct session *session = start(*state);
    session_take_snapshot(session);
    session_close(session);
    const char *names[] = {LOG_2, SNAPSHOT_2};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct buffer file = disk_load(*state, names[i]);
        file.data[8] = DATA_FORMAT + 1;
        uint64_t sum = htole64(digest_stable(slice_head(buffer_slice(&file), 32), 0));
        memcpy(file.data + 32, &sum, sizeof sum);
        disk_store(*state, names[i], buffer_slice(&file));
        buffer_free(&file);
        char mention[96];
        snprintf(mention, sizeof mention, "%s is in format %d, from a newer structd", names[i],
                 DATA_FORMAT + 1);
        assert_refused(*state, mention);
    }
}

static void drafts_are_removed_and_other_files_are_left_alone(void **state) {
    session_close(start(*state));
    disk_store(*state, SNAPSHOT_2 FILE_DRAFT_SUFFIX, SLICE("half"));
    disk_store(*state, "log-7", SLICE("someone's"));
    disk_store(*state, SNAPSHOT_2 ".bak", SLICE("someone's"));
    session_close(start(*state));
    assert_files_are(*state, LOG_1 " log-7 " SNAPSHOT_2 ".bak");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        DISK_TEST(writes_come_back_from_the_log_and_from_a_snapshot),
        DISK_TEST(deadlines_do_not_restart),
        DISK_TEST(a_cut_or_zeroed_tail_is_dropped_and_writing_goes_on),
        DISK_TEST(every_flipped_bit_of_a_synced_log_names_its_frame),
        DISK_TEST(a_snapshot_that_is_changed_or_cut_anywhere_is_refused),
        DISK_TEST(a_missing_file_is_not_taken_for_an_empty_one),
        DISK_TEST(a_stored_copy_of_the_log_cannot_make_a_torn_tail_look_like_damage),
        DISK_TEST(a_newer_format_is_refused_by_name),
        DISK_TEST(drafts_are_removed_and_other_files_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
