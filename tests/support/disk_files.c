#include "tests/support/disk_files.h"

#include <stdio.h>

#include "storage/file.h"
#include "tests/support/test.h"

struct listing {
    struct file_name names[32];
    size_t count;
};

static void add_name(void *context, const char *name) {
    struct listing *listing = context;
    if (*name != '.' && listing->count < COUNT_OF(listing->names))
        snprintf(listing->names[listing->count++].text, sizeof listing->names->text, "%s", name);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(a, b);
}

void assert_files_are(struct disk *disk, const char *expected) {
    struct listing listing = {0};
    struct buffer joined = {0};
    assert_int_equal(disk->list(disk, add_name, &listing), 0);
    qsort(listing.names, listing.count, sizeof *listing.names, compare_names);
    for (size_t i = 0; i < listing.count; i++)
        buffer_printf(&joined, "%s%s", i ? " " : "", listing.names[i].text);
    assert_slice_is(buffer_slice(&joined), expected);
    buffer_free(&joined);
}

struct buffer disk_load(struct disk *disk, const char *name) {
    struct buffer bytes = {0};
    int handle = disk->open(disk, name, DISK_READ);
    assert_true(handle >= 0);
    size_t size = disk->size(disk, handle);
    assert_int_equal(disk->read(disk, handle, buffer_reserve(&bytes, size), size, 0), 0);
    bytes.len = size;
    disk->close(disk, handle);
    return bytes;
}

void disk_store(struct disk *disk, const char *name, struct slice bytes) {
    int handle = disk->open(disk, name, DISK_CREATE);
    assert_true(handle >= 0);
    assert_int_equal(disk->write(disk, handle, bytes, 0), 0);
    assert_int_equal(disk->sync(disk, handle), 0); // or a simulated power cut could garble it
    assert_int_equal(disk->sync_folder(disk), 0);
    disk->close(disk, handle);
}

void disk_flip_bit(struct disk *disk, const char *name, uint64_t offset) {
    struct buffer bytes = disk_load(disk, name);
    assert_true(offset < bytes.len);
    bytes.data[offset] ^= 1 << offset % 8;
    disk_store(disk, name, buffer_slice(&bytes));
    buffer_free(&bytes);
}
