#include "tests/fuzz/files.h"

#include "engine/recovery.h"
#include "engine/state.h"
#include "storage/frame.h"
#include "tests/support/contents.h"
#include "tests/support/disk_files.h"
#include "tests/support/durable.h"

#define SEPARATOR SLICE("<frame>")

// Of a new folder's first file of that kind.
static uint64_t generation_of(enum file_kind kind) {
    return kind == FILE_LOG ? 1 : 2;
}

static void seed_from(struct disk *disk, enum file_kind kind) {
    struct file file;
    assert_int_equal(
        file_open(&file, disk, kind, generation_of(kind), DISK_READ, &(struct failure){0}),
        FILE_OK);
    struct buffer seed = {0}, whole = disk_load(disk, file.name.text);
    struct frame_reader reader = {&file};
    struct frame frame;
    struct slice payload;
    uint64_t end = FILE_HEADER_SIZE;
    buffer_append_byte(&seed, 'P');
    for (; frame_read_header(&reader, end, &frame) && frame_read_payload(&reader, &frame, &payload);
         end = frame_end(&frame)) {
        buffer_append(&seed, payload);
        buffer_append(&seed, SEPARATOR);
    }
    fuzz_seed(buffer_slice(&seed));
    buffer_reset(&seed);
    buffer_append_byte(&seed, 'F');
    buffer_append(&seed, slice_head(buffer_slice(&whole), end));
    fuzz_seed(buffer_slice(&seed));
    frame_reader_free(&reader);
    file_close(&file);
    buffer_free(&seed);
    buffer_free(&whole);
}

void fuzz_seed_files(enum file_kind kind) {
    for (const char *const *lines = example_keys; *lines; lines++) {
        struct disk *disk = simulated_disk_new();
        struct session *session = session_open(durable_options(disk));
        example_run_lines(session, *lines, "");
        if (kind == FILE_SNAPSHOT)
            session_take_snapshot(session);
        session_close(session);
        seed_from(disk, kind);
        simulated_disk_free(disk);
    }
}

static void store_payloads(struct disk *disk, enum file_kind kind, struct slice payloads) {
    struct file file;
    struct failure failure;
    struct buffer frame = {0};
    assert_true(file_create(&file, disk, kind, generation_of(kind), &failure));
    for (const char *end;
         (end = memmem(payloads.data, payloads.len, SEPARATOR.data, SEPARATOR.len));) {
        size_t len = (size_t)(end - payloads.data);
        frame_begin(&frame);
        buffer_append(&frame, slice_head(payloads, len));
        payloads = slice_skip(payloads, len + SEPARATOR.len);
        bool is_last = kind == FILE_SNAPSHOT && !payloads.len;
        frame_finish(&frame, &file, is_last ? FRAME_LAST : FRAME_DATA, file.size, file.size);
        assert_true(file_write(&file, buffer_slice(&frame), file.size, &failure));
        file.size += frame.len;
    }
    assert_true(file_publish(&file, &failure));
    file_close(&file);
    buffer_free(&frame);
}

static bool load_snapshot(struct recovery *recovery, struct failure *failure) {
    struct file file;
    if (file_open(&file, recovery->disk, FILE_SNAPSHOT, generation_of(FILE_SNAPSHOT), DISK_READ,
                  failure) != FILE_OK)
        return false;
    bool loaded = recovery_load_snapshot(recovery, &file, failure);
    file_close(&file);
    return loaded;
}

void fuzz_recover(enum file_kind kind, struct slice input) {
    if (!input.len)
        return;
    struct disk *disk = simulated_disk_new();
    if (input.data[0] == 'F')
        disk_store(disk, file_name(kind, generation_of(kind), "").text, slice_skip(input, 1));
    else
        store_payloads(disk, kind, slice_skip(input, 1));

    struct test_clock clock;
    test_clock_init(&clock, TEST_CLOCK_START);
    struct engine engine = {.keyspace = keyspace_new(&clock.clock)};
    struct recovery recovery = {engine.keyspace, disk};
    struct failure failure = {0};
    struct buffer contents = {0};
    if (kind == FILE_LOG ? recovery_run(&recovery, &failure) : load_snapshot(&recovery, &failure))
        contents_describe(&engine, &contents);
    else
        assert_true(*failure.message);
    buffer_free(&contents);
    keyspace_free(engine.keyspace);
    simulated_disk_free(disk);
}
