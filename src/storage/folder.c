#include "storage/folder.h"

#include <stdlib.h>

#include "base/buffer.h"

struct listed {
    enum file_kind kind;
    uint64_t generation;
    bool draft;
};

static struct file_name name_of(struct listed file) {
    return file_name(file.kind, file.generation, file.draft ? FILE_DRAFT_SUFFIX : "");
}

static void collect(void *context, const char *name) {
    const char *dash = strchr(name, '-');
    if (!dash)
        return;
    char *suffix;
    struct listed file = {.kind = *name == 'l' ? FILE_LOG : FILE_SNAPSHOT};
    file.generation = strtoull(dash + 1, &suffix, 10);
    file.draft = *suffix != '\0';
    if (strcmp(name, name_of(file).text) == 0)
        buffer_append(context, (struct slice){(const char *)&file, sizeof file});
}

// The caller frees `files` either way.
static bool list_files(struct disk *disk, struct buffer *files, struct failure *failure) {
    return disk_check(disk, disk->list(disk, collect, files), "list", "", failure);
}

static struct listed listed_at(const struct buffer *files, size_t offset) {
    struct listed file;
    memcpy(&file, files->data + offset, sizeof file);
    return file;
}

bool folder_scan(struct disk *disk, struct folder_contents *contents, struct failure *failure) {
    struct buffer files = {0};
    bool listed = list_files(disk, &files, failure);
    *contents = (struct folder_contents){0};
    for (size_t at = 0; at < files.len; at += sizeof(struct listed)) {
        struct listed file = listed_at(&files, at);
        uint64_t *newest = file.kind == FILE_LOG ? &contents->last_log : &contents->snapshot;
        if (!file.draft)
            *newest = MAX(*newest, file.generation);
    }
    buffer_free(&files);
    return listed;
}

static uint64_t size_of(struct disk *disk, enum file_kind kind, uint64_t generation) {
    int handle = disk->open(disk, file_name(kind, generation, "").text, DISK_READ);
    if (handle < 0)
        return 0;
    int64_t size = disk->size(disk, handle);
    disk->close(disk, handle);
    return MAX(size, 0);
}

uint64_t folder_data_size(struct disk *disk, struct folder_contents contents) {
    uint64_t size = size_of(disk, FILE_SNAPSHOT, contents.snapshot);
    for (uint64_t log = folder_first_log(contents); log <= contents.last_log; log++)
        size += size_of(disk, FILE_LOG, log);
    return size;
}

bool folder_remove_obsolete(struct disk *disk, struct folder_contents keep,
                            struct failure *failure) {
    struct buffer files = {0};
    // The process that renamed the snapshot may have died before it made that durable.
    bool ok = disk_check(disk, disk->sync_folder(disk), "sync", "", failure) &&
              list_files(disk, &files, failure);
    for (size_t at = 0; ok && at < files.len; at += sizeof(struct listed)) {
        struct listed file = listed_at(&files, at);
        struct file_name name = name_of(file);
        if (file.draft || file.generation < keep.snapshot ||
            (file.kind == FILE_LOG && file.generation > keep.last_log))
            ok = disk_check(disk, disk->remove(disk, name.text), "remove", name.text, failure);
    }
    buffer_free(&files);
    return ok;
}
