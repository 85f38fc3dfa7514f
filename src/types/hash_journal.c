// The hash's value mutators and its saver: see journal.h.
#include "types/hash_table.h"
#include "types/journal.h"

// Fields are saved in any order, so one that is about to change is saved at once.
struct hash_saver {
    struct saver saver; // its images are empty, and name the fields that the scan must skip
    uint64_t cursor;
    size_t left;
    bool timed;
    int64_t expired_before; // at the start; a field that expires later is still saved
};

static void save_field(struct hash_saver *self, const struct hash_field *field) {
    if (field->deadline < self->expired_before)
        return;
    hash_save_field(&self->saver.out, field, self->timed);
    self->left--;
}

static void save_unless_changed(void *self, const struct hash_field *field) {
    if (!saver_find(self, field->name, NULL))
        save_field(self, field);
}

static bool save_slice(struct saver *saver) {
    struct hash_saver *self = (struct hash_saver *)saver;
    for (size_t slots = 0; self->left && !saver_slice_is_full(saver, slots); slots += 8)
        self->cursor = hash_table_scan_stored(hash_as_table(saver->value.hash), self->cursor,
                                              save_unless_changed, self);
    return self->left;
}

struct saver *hash_start_saver(const struct value *value) {
    const struct hash_table *table = hash_as_table(value->hash);
    if (!table)
        return NULL;
    struct hash_saver *self = saver_new(sizeof *self, save_slice, NULL);
    self->left = hash_table_size(table);
    self->expired_before = hash_table_expired_before(table);
    self->timed = hash_save_header(value->hash, &self->saver.out);
    return &self->saver;
}

static void keep_field(struct saver *saver, const struct hash_table *table, struct slice name) {
    struct hash_saver *self = (struct hash_saver *)saver;
    struct hash_field field;
    if (self->left && !hash_table_scan_has_passed(table, self->cursor, name) &&
        saver_keep(saver, name, SLICE("")) && hash_table_get_stored(table, name, &field))
        save_field(self, &field);
}

void hash_before_freeing(void *value, const struct hash_field *field) {
    const struct value *hash = value;
    if (journal_saver(hash->journal))
        keep_field(hash->journal->saver, hash_as_table(hash->hash), field->name);
}

struct field_change {
    struct hash_table *table;
    struct hash_field old;
    bool existed;
};

static void revert_field(void *payload) {
    const struct field_change *change = payload;
    if (change->existed)
        hash_table_put(change->table, change->old);
    else
        hash_table_remove(change->table, change->old.name);
}

static void record_field(struct value *value, struct slice name) {
    struct journal *journal = value->journal;
    struct hash_table *table = hash_as_table(value->hash);
    if (!journal_wants_records(value, !table))
        return;
    if (journal->saver)
        keep_field(journal->saver, table, name);
    if (!journal->undo)
        return;
    struct hash_field old = {0};
    bool existed = hash_table_get(table, name, &old);
    old.name = undo_copy(journal->undo, name);
    old.value = undo_copy(journal->undo, old.value);
    UNDO_PUSH(journal->undo, revert_field, NULL, struct field_change, table, old, existed);
}

bool hash_value_put(struct value *value, struct hash_field field) {
    if (UNLIKELY(value->journal))
        record_field(value, field.name);
    return hash_put(&value->hash, field);
}

bool hash_value_remove(struct value *value, struct slice name) {
    if (UNLIKELY(value->journal))
        record_field(value, name);
    return hash_remove(&value->hash, name);
}

void hash_value_set_deadline(struct value *value, struct slice name, int64_t deadline) {
    if (UNLIKELY(value->journal))
        record_field(value, name);
    hash_set_deadline(&value->hash, name, deadline);
}
