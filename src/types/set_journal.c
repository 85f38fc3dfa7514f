// The set's value mutators and its savers: see journal.h.
#include "base/digest.h"
#include "base/memory.h"
#include "types/journal.h"
#include "types/set_encoding.h"

struct set_saver {
    struct saver saver;
    size_t left; // members to save
    // Of a table. Members are saved in any order, so one that is about to go is saved at once. The
    // images are empty, and name the members that the scan must skip.
    uint64_t cursor;
    // Of an intset, whose members are saved in order.
    int64_t next, last_saved;
    struct intset *added, *removed;
};

static void save_member(struct set_saver *self, struct slice member) {
    encode_bytes(&self->saver.out, member);
    self->left--;
}

static void save_unless_changed(void *self, struct slice member) {
    if (!saver_find(self, member, NULL))
        save_member(self, member);
}

static bool save_table_slice(struct saver *saver) {
    struct set_saver *self = (struct set_saver *)saver;
    for (size_t slots = 0; self->left && !saver_slice_is_full(saver, slots); slots += 8)
        self->cursor = set_scan(saver->value.set, self->cursor, save_unless_changed, self);
    return self->left;
}

static bool save_integers_slice(struct saver *saver) {
    struct set_saver *self = (struct set_saver *)saver;
    struct intset_reader live_reader, removed_reader;
    int64_t live = 0, removed = 0;
    intset_reader_start(&live_reader, (const struct intset *)saver->value.set, self->next);
    intset_reader_start(&removed_reader, self->removed, self->next);
    bool has_live = intset_reader_next(&live_reader, &live);
    bool has_removed = intset_reader_next(&removed_reader, &removed);
    for (size_t seen = 0; self->left && !saver_slice_is_full(saver, seen / 4); seen++) {
        bool was_removed = has_removed && (!has_live || removed <= live);
        int64_t member = was_removed ? removed : live;
        if (was_removed || !intset_contains(self->added, member)) {
            encode_unsigned(&saver->out, (uint64_t)member - (uint64_t)self->last_saved);
            self->last_saved = member;
            self->left--;
        }
        self->next = member + (member < INT64_MAX);
        if (has_live && live == member)
            has_live = intset_reader_next(&live_reader, &live);
        if (was_removed)
            has_removed = intset_reader_next(&removed_reader, &removed);
    }
    return self->left;
}

static void free_saver(struct saver *saver) {
    intset_free(((struct set_saver *)saver)->added);
    intset_free(((struct set_saver *)saver)->removed);
}

struct saver *set_start_saver(const struct value *value) {
    enum set_encoding encoding = set_encoding_of(value->set);
    if (encoding == SET_PACKED)
        return NULL;
    struct set_saver *self = saver_new(
        sizeof *self, encoding == SET_TABLE ? save_table_slice : save_integers_slice, free_saver);
    self->left = set_size(value->set);
    self->next = self->last_saved = INT64_MIN;
    set_save_header(value->set, &self->saver.out);
    return &self->saver;
}

static void keep_member(struct saver *saver, const struct set *set, struct slice member,
                        bool exists) {
    struct set_saver *self = (struct set_saver *)saver;
    int64_t number;
    if (set_encoding_of(set) == SET_TABLE) {
        if (self->left &&
            !table_scan_has_passed(set_table_of(set), self->cursor, digest_keyed(member)) &&
            saver_keep(saver, member, SLICE("")) && exists)
            save_member(self, member);
    } else if (number_parse_integer(member, &number) && number >= self->next &&
               !intset_contains(exists ? self->added : self->removed, number) &&
               saver_has_room(saver, 0)) {
        enum memory_use use = memory_set_use(MEMORY_SCRATCH);
        intset_add(exists ? &self->removed : &self->added, number);
        memory_set_use(use);
    }
}

struct member_change {
    struct set **set;
    struct slice member;
    bool existed;
};

static void revert_member(void *payload) {
    const struct member_change *change = payload;
    (change->existed ? set_add : set_remove)(change->set, change->member);
}

// The member is about to be added or, if it `exists`, removed.
static void record_member(struct value *value, struct slice member, bool exists) {
    struct journal *journal = value->journal;
    enum set_encoding encoding = set_encoding_of(value->set);
    if (encoding == SET_INTEGERS && !number_parse_integer(member, &(int64_t){0})) {
        // The set is about to be rewritten in another encoding, which costs more than a copy.
        journal_detach(value, (struct value){TYPE_SET, .object = intset_copy(value->object)});
        return;
    }
    bool is_small = encoding == SET_PACKED ||
                    (encoding == SET_INTEGERS && set_size(value->set) <= INTSET_CHUNK_MAX);
    if (!journal_wants_records(value, is_small))
        return;
    if (journal->saver)
        keep_member(journal->saver, value->set, member, exists);
    if (journal->undo)
        UNDO_PUSH(journal->undo, revert_member, NULL, struct member_change, &journal->value.set,
                  undo_copy(journal->undo, member), exists);
}

bool set_value_add(struct value *value, struct slice member) {
    if (UNLIKELY(value->journal) && !set_contains(value->set, member))
        record_member(value, member, false);
    return set_add(&value->set, member);
}

bool set_value_remove(struct value *value, struct slice member) {
    if (UNLIKELY(value->journal) && set_contains(value->set, member))
        record_member(value, member, true);
    return set_remove(&value->set, member);
}
