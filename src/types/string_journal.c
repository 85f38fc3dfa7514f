// The string's value mutators and its saver: see journal.h.
#include "base/memory.h"
#include "containers/bit_page.h"
#include "containers/sparse_bitmap.h"
#include "types/journal.h"

// Small, or writes all over a large string would soon have copied the whole of it.
#define RAW_PAGE_BYTES 256

// The string keeps its form while it has a saver: see string_value_write.
struct string_saver {
    struct saver saver; // its images are the saved forms of pages, by number
    size_t len, page_bytes, pages, saved;
    size_t blank_pages; // since the last that was saved, if it is sparse
    struct buffer encoded;
};

// Valid until the next call.
static struct slice saved_form_of(struct string_saver *self, const struct string *string,
                                  size_t page) {
    size_t at = page * self->page_bytes;
    if (string->form == STRING_RAW)
        return (struct slice){string->blob->data + at, MIN(self->page_bytes, self->len - at)};
    buffer_reset(&self->encoded);
    sparse_bitmap_save_page(string->sparse, page, &self->encoded);
    return buffer_slice(&self->encoded);
}

static bool save_slice(struct saver *saver) {
    struct string_saver *self = (struct string_saver *)saver;
    const struct string *string = &saver->value.string;
    for (size_t seen = 0; self->saved < self->pages && !saver_slice_is_full(saver, seen);
         seen++, self->saved++) {
        struct slice page;
        if (!saver_find(saver, SAVER_INDEX(self->saved), &page))
            page = saved_form_of(self, string, self->saved);
        if (page.len && string->form == STRING_SPARSE)
            encode_unsigned(&saver->out, self->blank_pages);
        self->blank_pages = page.len ? 0 : self->blank_pages + 1;
        buffer_append(&saver->out, page);
    }
    return self->saved < self->pages;
}

static void free_saver(struct saver *saver) {
    buffer_free(&((struct string_saver *)saver)->encoded);
}

struct saver *string_start_saver(const struct value *value) {
    const struct string *string = &value->string;
    if (string->form != STRING_RAW && string->form != STRING_SPARSE)
        return NULL;
    struct string_saver *self = saver_new(sizeof *self, save_slice, free_saver);
    self->len = string_len(string);
    self->page_bytes = string->form == STRING_RAW ? RAW_PAGE_BYTES : BIT_PAGE_BYTES;
    self->pages = howmany(self->len, self->page_bytes);
    string_save_header(string, &self->saver.out);
    return &self->saver;
}

static void keep_pages(struct saver *saver, const struct string *string, size_t from, size_t to) {
    struct string_saver *self = (struct string_saver *)saver;
    size_t end = MIN(howmany(to, self->page_bytes), self->pages);
    for (size_t page = MAX(from / self->page_bytes, self->saved); page < end; page++)
        if (!saver_find(saver, SAVER_INDEX(page), NULL))
            saver_keep(saver, SAVER_INDEX(page), saved_form_of(self, string, page));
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
        keep_pages(journal->saver, string, offset, offset + len);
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
