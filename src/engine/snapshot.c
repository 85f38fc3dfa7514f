#include "engine/snapshot.h"

#include "base/memory.h"
#include "engine/snapshot_format.h"
#include "engine/snapshot_pace.h"
#include "keyspace/entry.h"
#include "keyspace/reclaimer.h"
#include "keyspace/store.h"
#include "storage/snapshot_file.h"

#define BLOCK_SIZE (256 * KIB)
#define SLICE_BYTES (16 * KIB)
#define SLICE_BUCKETS 24

// Guarded by the stripe's lock.
struct stripe_output {
    _Alignas(64) struct buffer saved;
    uint64_t keys;
    const struct entry *being_saved; // a large value that is saved with the stripe unlocked
};

struct snapshot {
    struct stripe_output outputs[STRIPE_COUNT];
    pthread_mutex_t large_value_lock; // held while that value is read; taken after its stripe
    _Atomic uint64_t savers_started;
    struct snapshot_summary summary;
    // After either, nothing more is saved, but every entry must still get the new epoch.
    _Atomic bool failed, gave_up;
    size_t scratch_to_give_up;
    bool holds_writes;
    struct snapshot_pace pace;

    // Used only by the thread that walks the keyspace.
    struct lock_scope scope;
    struct log *log;
    struct snapshot_writer writer;
    struct buffer block;
    struct failure *failure;
    const _Atomic bool *stop;
    enum key_space space;
    struct stripe_output *output;
    struct buffer gathered; // pointers to entries
    uint64_t savers_finished;
};

static bool has_ended(const struct snapshot *snapshot) {
    return snapshot->failed || snapshot->gave_up;
}

static bool is_wanted(const struct snapshot *snapshot, const struct key *key) {
    return key->deadline >= snapshot->summary.time && !has_ended(snapshot);
}

static void save(struct snapshot *snapshot, struct stripe_output *output, const struct key *key) {
    if (!is_wanted(snapshot, key))
        return;
    snapshot_encode_key(key, &output->saved);
    output->keys += key->space == SPACE_KEYS;
}

static bool is_large(const struct snapshot *snapshot, const struct key *key) {
    return value_allocated(&key->value) > SAVER_LARGE_VALUE && is_wanted(snapshot, key);
}

// False if the value cannot be saved in slices.
static bool start_saver(struct snapshot *snapshot, size_t index, const struct key *key) {
    struct buffer head = {0};
    snapshot_encode_key_head(key, &head);
    struct saver *saver = saver_start(&key->value, buffer_slice(&head));
    buffer_free(&head);
    if (!saver)
        return false;
    saver->entry = key->entry;
    saver->scratch_limit = snapshot->scratch_to_give_up;
    saver->number = snapshot->savers_started++;
    LIST_INSERT_HEAD(&key->scope->keyspace->stripes[index].savers, saver, siblings);
    snapshot->outputs[index].keys += key->space == SPACE_KEYS;
    return true;
}

static void preserve(void *context, const struct key *key) {
    struct snapshot *snapshot = context;
    size_t index = stripe_index(digest_keyed(key->name));
    struct stripe_output *output = &snapshot->outputs[index];
    if (key->entry != output->being_saved) {
        if (output->saved.len && memory_scratch() > snapshot->scratch_to_give_up)
            snapshot->gave_up = true;
        if (!is_large(snapshot, key) || !start_saver(snapshot, index, key))
            save(snapshot, output, key);
        return;
    }
    pthread_mutex_lock(&snapshot->large_value_lock);
    output->being_saved = NULL;
    pthread_mutex_unlock(&snapshot->large_value_lock);
}

bool snapshot_is_behind(const struct lock_scope *scope) {
    const struct keyspace *keyspace = scope->keyspace;
    const struct snapshot *snapshot = keyspace->preserve_context;
    if (snapshot->holds_writes)
        return true;
    bool is_short = memory_scratch() > keyspace->scratch_limit / 4 * 3;
    for (uint64_t left = scope->stripes; left; left &= left - 1) {
        int index = __builtin_ctzll(left);
        const struct saver *saver;
        // A saver's output doubles as it grows, so it must be stopped well before the limit.
        LIST_FOREACH (saver, &keyspace->stripes[index].savers, siblings)
            if (saver->entry && (is_short || saver->out.len > keyspace->scratch_limit / 16))
                return true;
        if ((is_short && snapshot->outputs[index].saved.len) ||
            pace_is_reserved(&snapshot->pace, (size_t)index))
            return true;
    }
    return false;
}

// Unlocks the stripe while it encodes the value, and locks it again. Meanwhile other keys can be
// used and this one can be read; a write to it waits in `preserve`.
static void save_large(struct snapshot *snapshot, struct stripe *stripe, const struct key *key) {
    struct stripe_output *output = snapshot->output;
    output->being_saved = key->entry;
    output->keys += key->space == SPACE_KEYS;
    pthread_mutex_lock(&snapshot->large_value_lock);
    mutex_unlock(&stripe->lock);
    snapshot_encode_key(key, &snapshot->block);
    pthread_mutex_unlock(&snapshot->large_value_lock);
    mutex_lock(&stripe->lock);
    if (output->being_saved)
        key->entry->epoch = snapshot->scope.keyspace->epoch;
    output->being_saved = NULL;
}

static void write_block(struct snapshot *snapshot) {
    if (!has_ended(snapshot) && frame_payload_len(&snapshot->block))
        snapshot->failed =
            !snapshot_writer_add(&snapshot->writer, &snapshot->block, snapshot->failure);
    if (snapshot->block.capacity > 4 * BLOCK_SIZE)
        buffer_free(&snapshot->block);
    frame_begin(&snapshot->block);
}

// Adds what has been saved from a stripe, which must not be locked, to the block.
static void collect(struct snapshot *snapshot, size_t index) {
    struct stripe *stripe = &snapshot->scope.keyspace->stripes[index];
    pace_lock(&snapshot->pace, snapshot->scope.keyspace, index);
    struct buffer saved = snapshot->outputs[index].saved;
    snapshot->outputs[index].saved = (struct buffer){0};
    mutex_unlock(&stripe->lock);
    if (!has_ended(snapshot))
        buffer_append(&snapshot->block, buffer_slice(&saved));
    buffer_free(&saved);
    if (frame_payload_len(&snapshot->block) >= 2 * BLOCK_SIZE)
        write_block(snapshot);
}

// Keys that commands saved are collected with every block, so that they do not pile up in memory.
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
        if (is_large(snapshot, &key)) {
            if (start_saver(snapshot, (size_t)(snapshot->output - snapshot->outputs), &key))
                entries[i]->epoch = epoch;
            else
                save_large(snapshot, stripe, &key);
            return false;
        }
        save(snapshot, snapshot->output, &key);
        entries[i]->epoch = epoch;
        if (snapshot->output->saved.len >= SLICE_BYTES)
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
    pace_lock(&snapshot->pace, snapshot->scope.keyspace, index);
    do
        next = table_scan(&stripe->tables[snapshot->space], next, gather, &snapshot->gathered);
    while (next && ++buckets < SLICE_BUCKETS);
    bool finished = save_gathered(snapshot, stripe);
    mutex_unlock(&stripe->lock);
    if (finished)
        *cursor = next;
    return !finished || next;
}

// One write can leave a saver with much of a value, which must not be copied all at once.
static void add_part(struct snapshot *snapshot, struct snapshot_part part) {
    for (; part.bytes.len > BLOCK_SIZE && !has_ended(snapshot); part.offset += BLOCK_SIZE) {
        struct slice piece = {part.bytes.data, BLOCK_SIZE};
        snapshot_encode_part((struct snapshot_part){part.number, part.offset, piece},
                             &snapshot->block);
        write_block(snapshot);
        part.bytes = slice_skip(part.bytes, BLOCK_SIZE);
    }
    if (!has_ended(snapshot))
        snapshot_encode_part(part, &snapshot->block);
}

// Adds the next part of one of the stripe's large values to the block. False if it has none.
static bool advance_saver(struct snapshot *snapshot, size_t index) {
    struct stripe *stripe = &snapshot->scope.keyspace->stripes[index];
    pace_lock(&snapshot->pace, snapshot->scope.keyspace, index);
    struct saver *saver = LIST_FIRST(&stripe->savers);
    if (!saver) {
        mutex_unlock(&stripe->lock);
        return false;
    }
    bool is_last = has_ended(snapshot) || saver->gave_up || !saver_advance(saver);
    // Checked after the slice, so that a value that was cut short can never pass for a whole one.
    if (saver->gave_up)
        snapshot->gave_up = true;
    struct buffer bytes = saver->out;
    struct snapshot_part part = {saver->number, saver->offset, buffer_slice(&bytes), is_last};
    saver->out = (struct buffer){0};
    saver->offset += bytes.len;
    if (is_last)
        LIST_REMOVE(saver, siblings);
    mutex_unlock(&stripe->lock);

    add_part(snapshot, part);
    buffer_free(&bytes);
    if (is_last) {
        if (saver->owns_value)
            reclaim_value(snapshot->scope.keyspace->reclaimer, &saver->value);
        saver_free(saver);
        snapshot->savers_finished++;
    }
    return true;
}

static void after_slice(struct snapshot *snapshot) {
    if (frame_payload_len(&snapshot->block) >= BLOCK_SIZE)
        collect_and_write(snapshot);
    if (memory_scratch() <= snapshot->scope.keyspace->scratch_limit / 2)
        pace_pause(&snapshot->pace, log_appended(snapshot->log));
    if (*snapshot->stop && !snapshot->failed)
        snapshot->failed = !failure_set(snapshot->failure, "the server is stopping");
}

// Savers come before the rest of the walk, because their before-images grow while they last.
static void finish_savers(struct snapshot *snapshot) {
    for (size_t turn = 0; snapshot->savers_finished < snapshot->savers_started; turn++)
        if (advance_saver(snapshot, turn % STRIPE_COUNT))
            after_slice(snapshot);
}

static void walk_table(struct snapshot *snapshot, size_t index, enum key_space space) {
    snapshot->output = &snapshot->outputs[index];
    snapshot->space = space;
    uint64_t cursor = 0;
    for (bool more = true; more;) {
        more = walk_slice(snapshot, index, &cursor);
        collect(snapshot, index);
        after_slice(snapshot);
        finish_savers(snapshot);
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
    outcome->position = snapshot->pace.log_position = cut(snapshot);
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
        outcome->keys += snapshot->outputs[index].keys;
    outcome->gave_up = snapshot->gave_up && !snapshot->failed;
    if (outcome->gave_up)
        failure_set(snapshot->failure, "its copies of changed data did not fit in working memory");
    return !has_ended(snapshot) && log_await_switch(snapshot->log, snapshot->failure) &&
           snapshot_writer_finish(&snapshot->writer, snapshot->failure);
}

bool snapshot_take(struct keyspace *keyspace, struct log *log, struct disk *disk,
                   const _Atomic bool *stop, bool holds_writes, struct snapshot_outcome *outcome,
                   struct failure *failure) {
    *outcome = (struct snapshot_outcome){.generation = log_prepare_switch(log, failure)};
    struct snapshot_writer writer;
    if (!outcome->generation || !snapshot_writer_start(&writer, disk, outcome->generation, failure))
        return false;
    struct snapshot *snapshot = memory_alloc_aligned(_Alignof(struct snapshot), sizeof *snapshot);
    *snapshot = (struct snapshot){
        .large_value_lock = PTHREAD_MUTEX_INITIALIZER,
        .scratch_to_give_up =
            holds_writes ? SIZE_MAX : MIN(keyspace->scratch_limit, SIZE_MAX / 2) / 4 * 5,
        .holds_writes = holds_writes,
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
