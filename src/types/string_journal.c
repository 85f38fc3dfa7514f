// The string's value mutators and its saver: see journal.h.
#include "base/memory.h"
#include "containers/sparse_bitmap.h"
#include "types/journal.h"

#define PAGE_BYTES (4 * KIB)

struct string_saver {
    struct saver saver; // its images are pages, by number
    size_t len, saved;
};

static struct slice page_of(const struct string_saver *self, const struct blob *blob, size_t at) {
    return (struct slice){blob->data + at, MIN(PAGE_BYTES, self->len - at)};
}

static bool save_slice(struct saver *saver) {
    struct string_saver *self = (struct string_saver *)saver;
    for (; self->saved < self->len && !saver_slice_is_full(saver, 0); self->saved += PAGE_BYTES) {
        struct slice page = page_of(self, saver->value.string.blob, self->saved);
        saver_find(saver, SAVER_INDEX(self->saved / PAGE_BYTES), &page);
        buffer_append(&saver->out, page);
    }
    return self->saved < self->len;
}

struct saver *string_start_saver(const struct value *value) {
    if (value->string.form != STRING_RAW)
        return NULL;
    struct string_saver *self = saver_new(sizeof *self, save_slice, NULL);
    self->len = value->string.blob->len;
    string_save_header(self->len, &self->saver.out);
    return &self->saver;
}

static void keep_pages(struct saver *saver, const struct blob *blob, size_t from, size_t to) {
    const struct string_saver *self = (struct string_saver *)saver;
    for (size_t at = MAX(from - from % PAGE_BYTES, self->saved); at < MIN(to, self->len);
         at += PAGE_BYTES)
        saver_keep(saver, SAVER_INDEX(at / PAGE_BYTES), page_of(self, blob, at));
}

struct overwrite {
    struct string *string;
    size_t offset, old_len, old_size;
    struct slice old_bytes;
};

static void revert_overwrite(void *payload) {
    const struct overwrite *change = payload;
    struct string *string = change->string;
    if (string->form == STRING_SPARSE) {
        sparse_bitmap_truncate(string->sparse, change->old_len);
        sparse_bitmap_write(string->sparse, change->offset, change->old_bytes);
        return;
    }
    char *bytes = string_edit(string, 0);
    if (change->old_bytes.len)
        slice_copy_to(bytes + change->offset, change->old_bytes);
    string->blob->len = (uint32_t)change->old_len;
    if (memory_size(string->blob) > change->old_size)
        string->blob = memory_resize(string->blob, change->old_size);
}

static void record_overwrite(struct value *value, size_t offset, size_t len) {
    struct journal *journal = value->journal;
    const struct string *string = &value->string;
    if (!journal_wants_records(value, string_allocated(string) <= JOURNAL_COPY_LIMIT))
        return;
    if (journal->saver)
        keep_pages(journal->saver, string->blob, offset, offset + len);
    if (!journal->undo)
        return;
    size_t old_len = string_len(string), kept = offset < old_len ? MIN(len, old_len - offset) : 0;
    struct overwrite *change =
        undo_push(journal->undo, revert_overwrite, NULL, sizeof *change + kept);
    *change = (struct overwrite){&journal->value.string,
                                 offset,
                                 old_len,
                                 string_allocated(string),
                                 {(char *)(change + 1), kept}};
    string_read(string, offset, kept, (char *)(change + 1));
}

// A change of form costs as much as a copy, so the journal then keeps the value whole.
void string_value_write(struct value *value, size_t offset, struct slice bytes) {
    struct string *string = &value->string;
    if (UNLIKELY(value->journal)) {
        if (string_write_turns_sparse(string, offset, bytes.len))
            journal_detach_copy(value);
        else
            record_overwrite(value, offset, bytes.len);
    }
    if (LIKELY(!value->journal || string->form != STRING_SPARSE)) {
        string_write(string, offset, bytes);
        return;
    }
    sparse_bitmap_extend(string->sparse, offset + bytes.len);
    sparse_bitmap_write(string->sparse, offset, bytes);
    if (string_has_filled_up(string)) {
        journal_detach_copy(value);
        string_edit(string, 0);
    }
}

char *string_value_edit(struct value *value) {
    if (UNLIKELY(value->journal))
        journal_detach_copy(value);
    return string_edit(&value->string, 0);
}
