#include "base/undo.h"

struct undo_record {
    struct undo_record *older;
    undo_action *revert, *release;
    char payload[];
};

void *undo_push(struct undo_log *log, undo_action *revert, undo_action *release, size_t size) {
    struct undo_record *record = arena_alloc(&log->arena, sizeof *record + size);
    *record = (struct undo_record){log->newest, revert, release};
    log->newest = record;
    log->bytes += sizeof *record + size;
    return record->payload;
}

struct slice undo_copy(struct undo_log *log, struct slice bytes) {
    log->bytes += bytes.len;
    return arena_copy(&log->arena, bytes);
}

struct saved_bytes {
    void *address;
    size_t size;
    char bytes[];
};

static void restore_bytes(void *payload) {
    const struct saved_bytes *saved = payload;
    memcpy(saved->address, saved->bytes, saved->size);
}

void undo_save(struct undo_log *log, void *address, size_t size) {
    if (!log)
        return;
    struct saved_bytes *saved = undo_push(log, restore_bytes, NULL, sizeof *saved + size);
    *saved = (struct saved_bytes){address, size};
    memcpy(saved->bytes, address, size);
}

void undo_revert(struct undo_log *log) {
    for (; log->newest; log->newest = log->newest->older)
        if (log->newest->revert)
            log->newest->revert(log->newest->payload);
    log->bytes = 0;
}

void undo_release(struct undo_log *log) {
    for (; log->newest; log->newest = log->newest->older)
        if (log->newest->release)
            log->newest->release(log->newest->payload);
    log->bytes = 0;
}
