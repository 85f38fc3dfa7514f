// The sorted set's value mutators and its saver: see journal.h.
#include <math.h>

#include "base/memory.h"
#include "types/journal.h"
#include "types/zset.h"

// Members are saved in order, so the saver merges the live set with `originals`.
struct zset_saver {
    struct saver saver;     // its images are empty, and name the members that have changed
    struct zset *originals; // those members, with their old scores, until they are saved
    size_t left;
    bool started;
    double last_score; // with `last_member`: every entry up to this one has been seen
    struct buffer last_member;
};

static struct zset_entry last_seen(const struct zset_saver *self) {
    return (struct zset_entry){buffer_slice(&self->last_member), self->last_score};
}

static bool save_slice(struct saver *saver) {
    struct zset_saver *self = (struct zset_saver *)saver;
    const struct zset *live = saver->value.zset;
    size_t first = self->started ? zset_count_through(live, last_seen(self)) : 0, restored = 0;
    struct zset_reader live_reader, original_reader;
    zset_reader_start(&live_reader, live, first, zset_size(live) - first, false);
    zset_reader_start(&original_reader, self->originals, 0, zset_size(self->originals), false);
    const struct zset_entry *next = zset_reader_next(&live_reader);
    const struct zset_entry *original = zset_reader_next(&original_reader);
    struct zset_entry entry = {0};
    size_t seen = 0;
    for (; self->left && (next || original) && !saver_slice_is_full(saver, seen); seen++) {
        bool is_original = original && (!next || zset_entry_compare(original, next) <= 0);
        entry = is_original ? *original : *next;
        if (is_original || !saver_find(saver, entry.member, NULL)) {
            zset_save_entry(&saver->out, entry);
            self->left--;
        }
        restored += is_original;
        if (is_original)
            original = zset_reader_next(&original_reader);
        else
            next = zset_reader_next(&live_reader);
    }
    if (seen) {
        self->started = true;
        self->last_score = entry.score;
        self->last_member.len = 0;
        buffer_append(&self->last_member, entry.member);
    }
    if (restored)
        zset_remove_ranks(&self->originals, 0, restored);
    return self->left;
}

static void free_saver(struct saver *saver) {
    zset_free(((struct zset_saver *)saver)->originals);
    buffer_free(&((struct zset_saver *)saver)->last_member);
}

struct saver *zset_start_saver(const struct value *value) {
    if (zset_is_packed(value->zset))
        return NULL;
    struct zset_saver *self = saver_new(sizeof *self, save_slice, free_saver);
    self->left = zset_size(value->zset);
    encode_unsigned(&self->saver.out, self->left);
    return &self->saver;
}

static void keep_entry(struct saver *saver, struct zset_entry old) {
    struct zset_saver *self = (struct zset_saver *)saver;
    struct zset_entry last = last_seen(self);
    if (!saver_keep(saver, old.member, SLICE("")) || isnan(old.score) ||
        (self->started && zset_entry_compare(&old, &last) <= 0))
        return;
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    zset_put(&self->originals, old.member, &old.score, 0);
    memory_set_use(use);
}

struct entry_change {
    struct zset **zset;
    struct zset_entry old;
};

static void revert_entry(void *payload) {
    struct entry_change *change = payload;
    if (isnan(change->old.score))
        zset_remove(change->zset, change->old.member);
    else
        zset_put(change->zset, change->old.member, &change->old.score, 0);
}

// The score is NaN if the member is absent.
static void record_entry(struct journal *journal, struct zset_entry old) {
    if (journal->saver)
        keep_entry(journal->saver, old);
    if (journal->undo)
        UNDO_PUSH(journal->undo, revert_entry, NULL, struct entry_change, &journal->value.zset,
                  {undo_copy(journal->undo, old.member), old.score});
}

static bool wants_records(struct value *value) {
    return UNLIKELY(value->journal) && journal_wants_records(value, zset_is_packed(value->zset));
}

enum zset_outcome zset_value_put(struct value *value, struct slice member, double *score,
                                 unsigned flags) {
    if (wants_records(value))
        record_entry(value->journal, (struct zset_entry){member, zset_score(value->zset, member)});
    return zset_put(&value->zset, member, score, flags);
}

bool zset_value_remove(struct value *value, struct slice member) {
    size_t rank;
    double score;
    if (LIKELY(!value->journal))
        return zset_remove(&value->zset, member);
    if (!zset_rank(value->zset, member, &rank, &score))
        return false;
    zset_value_remove_ranks(value, rank, 1);
    return true;
}

void zset_value_remove_ranks(struct value *value, size_t first, size_t count) {
    if (UNLIKELY(value->journal) && count == zset_size(value->zset)) {
        journal_detach(value, (struct value){TYPE_ZSET});
        return;
    }
    if (wants_records(value)) {
        struct zset_reader reader;
        zset_reader_start(&reader, value->zset, first, count, false);
        for (const struct zset_entry *entry; (entry = zset_reader_next(&reader));)
            record_entry(value->journal, *entry);
    }
    zset_remove_ranks(&value->zset, first, count);
}
