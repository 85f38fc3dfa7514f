// Loads a snapshot on several threads, each taking one block at a time.
#include <sched.h>

#include "base/thread.h"
#include "engine/recovery.h"
#include "engine/snapshot_parts.h"
#include "keyspace/load.h"
#include "storage/snapshot_file.h"

#define MAX_THREADS 8
#define BYTES_PER_THREAD MIB
#define SMALLEST_KEY 4

struct loading {
    struct recovery *recovery;
    struct snapshot_reader reader;
    struct part_store parts;
    _Atomic bool failed;
    struct failure *failure; // the first thread to fail fills it in
};

static void load_key(struct loader *loader, struct decoder *in) {
    struct key key = snapshot_decode_key(in);
    if (!in->failed)
        loader_add(loader, &key);
}

static bool load_part(struct loading *loading, struct loader *loader, struct snapshot_part part) {
    struct slice whole = {0};
    bool fits = part_store_add(&loading->parts, part, &whole);
    struct decoder in = {
        .rest = whole, .format = loading->reader.file->format, .is_disposable = true};
    if (fits && whole.data)
        load_key(loader, &in);
    memory_discard((char *)whole.data);
    return fits && !in.failed && !in.rest.len;
}

static bool load_block(struct loading *loading, struct loader *loader, struct snapshot_block block,
                       struct failure *failure) {
    struct decoder in = {.rest = block.bytes, .format = loading->reader.file->format};
    while (in.rest.len) {
        struct snapshot_part part;
        if (!snapshot_decode_part(&in, &part))
            load_key(loader, &in);
        else if (in.failed || !load_part(loading, loader, part))
            decoder_fail(&in);
    }
    if (!loader_flush(loader) || in.failed)
        return file_damaged_at(loading->reader.file, block.offset,
                               "a block holds a key that makes no sense", failure);
    return recovery_advance(loading->recovery, block.bytes.len, failure);
}

static void *load_blocks(void *context) {
    struct loading *loading = context;
    struct keyspace *keyspace = loading->recovery->keyspace;
    struct loader loader = {keyspace, keyspace->clock->now(keyspace->clock)};
    struct frame_reader window = {loading->reader.file};
    struct failure failure;
    while (!loading->failed) {
        struct snapshot_block block;
        enum snapshot_step step = snapshot_reader_next(&loading->reader, &window, &block, &failure);
        if (step == SNAPSHOT_END)
            break;
        if ((step == SNAPSHOT_FAILED || !load_block(loading, &loader, block, &failure)) &&
            !atomic_exchange(&loading->failed, true))
            *loading->failure = failure;
    }
    frame_reader_free(&window);
    loader_free(&loader);
    return NULL;
}

static bool load_summary(struct loading *loading) {
    const struct file *file = loading->reader.file;
    struct frame_reader window = {file};
    struct snapshot_block block = {0};
    enum snapshot_step step =
        snapshot_reader_next(&loading->reader, &window, &block, loading->failure);
    struct decoder in = {.rest = step == SNAPSHOT_BLOCK ? block.bytes : SLICE("")};
    struct snapshot_summary summary = snapshot_decode_summary(&in);
    frame_reader_free(&window);
    if (step == SNAPSHOT_FAILED)
        return false;
    if (in.failed)
        return file_damaged_at(file, block.offset, "it has no summary", loading->failure);
    loading->recovery->snapshot_time = summary.time;
    for (enum key_space space = 0; space < SPACE_COUNT; space++)
        load_reserve(loading->recovery->keyspace, space,
                     MIN(summary.counts[space], file->size / SMALLEST_KEY));
    return true;
}

static size_t extra_threads_for(uint64_t bytes) {
    cpu_set_t cpus;
    size_t available = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    return MIN(MIN(available, MAX_THREADS) - 1, bytes / BYTES_PER_THREAD);
}

bool recovery_load_snapshot(struct recovery *recovery, const struct file *file,
                            struct failure *failure) {
    struct loading loading = {
        .recovery = recovery, .parts = {PTHREAD_MUTEX_INITIALIZER}, .failure = failure};
    snapshot_reader_start(&loading.reader, file);
    recovery->snapshot_bytes = file->size;
    if (!load_summary(&loading))
        return false;
    pthread_t threads[MAX_THREADS];
    size_t thread_count = extra_threads_for(file->size);
    for (size_t i = 0; i < thread_count; i++)
        threads[i] = thread_start("loader", load_blocks, &loading);
    load_blocks(&loading);
    for (size_t i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
    if (!part_store_free(&loading.parts) && !loading.failed)
        return file_damaged_at(file, file->size, "a large key lacks some of its parts", failure);
    return !loading.failed;
}
