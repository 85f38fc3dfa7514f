#include "engine/snapshot.h"

#include <unistd.h>

#include "base/memory.h"
#include "engine/snapshot_format.h"
#include "keyspace/entry.h"
#include "keyspace/store.h"
#include "storage/snapshot_file.h"

#define BLOCK_SIZE (256 * KIB)
#define SLICE_BYTES (16 * KIB)
#define SLICE_BUCKETS 24
// A value that occupies more is saved with its stripe unlocked.
#define LARGE_VALUE (64 * KIB)
// While writes go on, the walk leaves the processor to them between shifts.
#define SHIFT_NS 200000
#define REST_US 800

// Guarded by the stripe's lock.
struct stripe_share {
    _Alignas(64) struct buffer saved;
    uint64_t keys;
    const struct entry *lent; // the walk is saving it, or has just done so
};

struct snapshot {
    struct stripe_share shares[STRIPE_COUNT];
    pthread_mutex_t lent_lock; // held while a lent value is read; taken after its stripe
    struct snapshot_summary summary;
    _Atomic bool failed; // nothing more is saved, but every entry must still get the new epoch

    // The walk's own.
    struct lock_scope scope;
    struct log *log;
    struct snapshot_writer writer;
    struct buffer block;
    struct failure *failure;
    const _Atomic bool *stop;
    enum key_space space;
    struct stripe_share *share;
    struct buffer gathered; // pointers to entries
    int64_t shift_ends;
    uint64_t shift_position;
};

static bool is_wanted(const struct snapshot *snapshot, const struct key *key) {
    return key->deadline >= snapshot->summary.time && !snapshot->failed;
}

static void save(struct snapshot *snapshot, struct stripe_share *share, const struct key *key) {
    if (!is_wanted(snapshot, key))
        return;
    snapshot_encode_key(key, &share->saved);
    share->keys += key->space == SPACE_KEYS;
}

static void preserve(void *context, const struct key *key) {
    struct snapshot *snapshot = context;
    struct stripe_share *share = &snapshot->shares[stripe_index(digest_keyed(key->name))];
    if (key->entry != share->lent) {
        save(snapshot, share, key);
        return;
    }
    pthread_mutex_lock(&snapshot->lent_lock);
    share->lent = NULL;
    pthread_mutex_unlock(&snapshot->lent_lock);
}

// Called with the stripe locked, and returns so. Meanwhile other keys are free, and this one can be
// read; whoever would change it waits in `preserve`.
static void save_large(struct snapshot *snapshot, struct stripe *stripe, const struct key *key) {
    struct stripe_share *share = snapshot->share;
    share->lent = key->entry;
    share->keys += key->space == SPACE_KEYS;
    pthread_mutex_lock(&snapshot->lent_lock);
    pthread_mutex_unlock(&stripe->lock);
    snapshot_encode_key(key, &snapshot->block);
    pthread_mutex_unlock(&snapshot->lent_lock);
    pthread_mutex_lock(&stripe->lock);
    if (share->lent)
        key->entry->epoch = snapshot->scope.keyspace->epoch;
    share->lent = NULL;
}

static void write_block(struct snapshot *snapshot) {
    if (!snapshot->failed && frame_payload_len(&snapshot->block))
        snapshot->failed =
            !snapshot_writer_add(&snapshot->writer, &snapshot->block, snapshot->failure);
    if (snapshot->block.capacity > 4 * BLOCK_SIZE)
        buffer_free(&snapshot->block);
    frame_begin(&snapshot->block);
}

// Adds what has been saved from a stripe, which must not be locked, to the block.
static void collect(struct snapshot *snapshot, size_t index) {
    struct stripe *stripe = &snapshot->scope.keyspace->stripes[index];
    pthread_mutex_lock(&stripe->lock);
    struct buffer saved = snapshot->shares[index].saved;
    snapshot->shares[index].saved = (struct buffer){0};
    pthread_mutex_unlock(&stripe->lock);
    buffer_append(&snapshot->block, buffer_slice(&saved));
    buffer_free(&saved);
    if (frame_payload_len(&snapshot->block) >= 2 * BLOCK_SIZE)
        write_block(snapshot);
}

// What commands have saved is taken with every block, so that it never piles up.
static void collect_and_write(struct snapshot *snapshot) {
    for (size_t index = 0; index < STRIPE_COUNT; index++)
        collect(snapshot, index);
    write_block(snapshot);
}

static void gather(void *entries, void *entry) {
    buffer_append(entries, (struct slice){(const char *)&entry, sizeof entry});
}

// Returns false if it stopped early, because the stripe has been held for long enough.
static bool save_gathered(struct snapshot *snapshot, struct stripe *stripe) {
    bool epoch = snapshot->scope.keyspace->epoch;
    struct entry **entries = (struct entry **)snapshot->gathered.data;
    for (size_t i = 0; i < snapshot->gathered.len / sizeof *entries; i++) {
        if (entries[i]->epoch == epoch)
            continue;
        struct key key = store_view(&snapshot->scope, snapshot->space, entries[i]);
        if (value_allocated(&key.value) > LARGE_VALUE && is_wanted(snapshot, &key)) {
            save_large(snapshot, stripe, &key);
            return false;
        }
        save(snapshot, snapshot->share, &key);
        entries[i]->epoch = epoch;
        if (snapshot->share->saved.len >= SLICE_BYTES)
            return false;
    }
    return true;
}

// Entries are gathered before any is read, so that their cache misses overlap. Returns false once
// the table is done.
static bool walk_slice(struct snapshot *snapshot, size_t index, uint64_t *cursor) {
    struct stripe *stripe = &snapshot->scope.keyspace->stripes[index];
    uint64_t next = *cursor;
    size_t buckets = 0;
    snapshot->gathered.len = 0;
    pthread_mutex_lock(&stripe->lock);
    do
        next = table_scan(&stripe->tables[snapshot->space], next, gather, &snapshot->gathered);
    while (next && ++buckets < SLICE_BUCKETS);
    bool finished = save_gathered(snapshot, stripe);
    pthread_mutex_unlock(&stripe->lock);
    if (finished)
        *cursor = next;
    return !finished || next;
}

static void give_way(struct snapshot *snapshot) {
    if (clock_monotonic_ns() < snapshot->shift_ends)
        return;
    if (log_appended(snapshot->log) != snapshot->shift_position)
        usleep(REST_US);
    snapshot->shift_position = log_appended(snapshot->log);
    snapshot->shift_ends = clock_monotonic_ns() + SHIFT_NS;
}

static void walk_table(struct snapshot *snapshot, size_t index, enum key_space space) {
    snapshot->share = &snapshot->shares[index];
    snapshot->space = space;
    uint64_t cursor = 0;
    for (bool more = true; more;) {
        if (*snapshot->stop && !snapshot->failed)
            snapshot->failed = !failure_set(snapshot->failure, "the server is stopping");
        more = walk_slice(snapshot, index, &cursor);
        collect(snapshot, index);
        if (frame_payload_len(&snapshot->block) >= BLOCK_SIZE)
            collect_and_write(snapshot);
        give_way(snapshot);
    }
}

// Returns the log's position.
static uint64_t cut(struct snapshot *snapshot) {
    struct keyspace *keyspace = snapshot->scope.keyspace;
    lock_scope_begin(&snapshot->scope, ALL_STRIPES);
    snapshot->summary.time = snapshot->scope.now;
    for (size_t i = 0; i < STRIPE_COUNT; i++)
        for (size_t space = 0; space < SPACE_COUNT; space++)
            snapshot->summary.counts[space] += table_size(&keyspace->stripes[i].tables[space]);
    keyspace->epoch = !keyspace->epoch;
    keyspace->preserve = preserve;
    keyspace->preserve_context = snapshot;
    uint64_t position = log_switch(snapshot->log);
    lock_scope_end(&snapshot->scope);
    return position;
}

static void stop_preserving(struct snapshot *snapshot) {
    lock_scope_begin(&snapshot->scope, ALL_STRIPES);
    snapshot->scope.keyspace->preserve = NULL;
    lock_scope_end(&snapshot->scope);
}

static bool write_all(struct snapshot *snapshot, struct snapshot_outcome *outcome) {
    outcome->position = cut(snapshot);
    outcome->time = snapshot->summary.time;
    frame_begin(&snapshot->block);
    snapshot_encode_summary(&snapshot->summary, &snapshot->block);
    write_block(snapshot);
    for (size_t index = 0; index < STRIPE_COUNT; index++)
        for (enum key_space space = 0; space < SPACE_COUNT; space++)
            walk_table(snapshot, index, space);
    stop_preserving(snapshot);
    collect_and_write(snapshot);
    for (size_t index = 0; index < STRIPE_COUNT; index++)
        outcome->keys += snapshot->shares[index].keys;
    return !snapshot->failed && log_await_switch(snapshot->log, snapshot->failure) &&
           snapshot_writer_finish(&snapshot->writer, snapshot->failure);
}

bool snapshot_take(struct keyspace *keyspace, struct log *log, struct disk *disk,
                   const _Atomic bool *stop, struct snapshot_outcome *outcome,
                   struct failure *failure) {
    *outcome = (struct snapshot_outcome){.generation = log_prepare_switch(log, failure)};
    struct snapshot_writer writer;
    if (!outcome->generation || !snapshot_writer_start(&writer, disk, outcome->generation, failure))
        return false;
    struct snapshot *snapshot = memory_alloc_aligned(_Alignof(struct snapshot), sizeof *snapshot);
    *snapshot = (struct snapshot){
        .lent_lock = PTHREAD_MUTEX_INITIALIZER,
        .scope = {.keyspace = keyspace},
        .log = log,
        .writer = writer,
        .failure = failure,
        .stop = stop,
    };
    bool taken = write_all(snapshot, outcome);
    outcome->bytes = snapshot->writer.file.size;
    (taken ? file_close : file_discard)(&snapshot->writer.file);
    buffer_free(&snapshot->block);
    buffer_free(&snapshot->gathered);
    lock_scope_free(&snapshot->scope);
    memory_free(snapshot);
    return taken;
}
