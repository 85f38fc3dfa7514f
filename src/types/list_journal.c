// The list's value mutators and its saver: see journal.h.
#include "base/memory.h"
#include "types/journal.h"
#include "types/list.h"

// The original items are those already saved, then a run that is still in the list, then `tail`.
struct list_saver {
    struct saver saver; // its images are replaced items, by their original index
    size_t saved;
    size_t run_start, run_len; // the start is an index in the list as it is now
    struct deque *tail;
};

static void save_item(struct list_saver *self, struct slice item) {
    saver_find(&self->saver, SAVER_INDEX(self->saved++), &item);
    encode_bytes(&self->saver.out, item);
}

static bool save_slice(struct saver *saver) {
    struct list_saver *self = (struct list_saver *)saver;
    bool in_run = self->run_len;
    size_t left = in_run ? self->run_len : deque_size(self->tail), count = 0;
    if (!left)
        return false;
    struct deque_reader reader =
        in_run ? deque_reader_at(saver->value.list, DEQUE_FRONT, self->run_start)
               : deque_reader_at(self->tail, DEQUE_FRONT, 0);
    for (; count < left && !saver_slice_is_full(saver, count); count++)
        save_item(self, deque_read(&reader));
    if (in_run) {
        self->run_start += count;
        self->run_len -= count;
    } else {
        deque_drop(&self->tail, DEQUE_FRONT, count);
    }
    return true;
}

static void free_saver(struct saver *saver) {
    deque_free(((struct list_saver *)saver)->tail);
}

struct saver *list_start_saver(const struct value *value) {
    struct list_saver *self = saver_new(sizeof *self, save_slice, free_saver);
    self->run_len = deque_size(value->list);
    encode_unsigned(&self->saver.out, self->run_len);
    return &self->saver;
}

// `removed` items from `index` are about to give way to `added` others. If that would break the
// run, it is shortened from whichever end is nearer.
static void keep_run_whole(struct saver *saver, const struct deque *list, size_t index,
                           size_t removed, size_t added) {
    struct list_saver *self = (struct list_saver *)saver;
    size_t start = self->run_start, end = start + self->run_len;
    if (!self->run_len || index >= end)
        return;
    size_t front = MIN(MAX(index + removed, start), end) - start, back = end - MAX(index, start);
    if (front <= back) {
        struct deque_reader reader = deque_reader_at(list, DEQUE_FRONT, start);
        for (size_t i = 0; i < front; i++)
            save_item(self, deque_read(&reader));
        self->run_start += front + added - removed;
        self->run_len -= front;
        return;
    }
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    struct deque_reader reader = deque_reader_at(list, DEQUE_BACK, deque_size(list) - end);
    for (size_t i = 0; i < back; i++)
        deque_push(&self->tail, DEQUE_FRONT, deque_read(&reader));
    self->run_len -= back;
    memory_set_use(use);
}

static bool wants_records(struct value *value) {
    return UNLIKELY(value->journal) &&
           journal_wants_records(value, value->list && deque_is_one_block(value->list) &&
                                            deque_allocated(value->list) <= JOURNAL_COPY_LIMIT);
}

// Changes are reverted through the mutators, because the saver must follow those shifts too.
struct item_change {
    struct value *value;
    size_t index;
    struct slice item;
};

static void revert_insert(void *payload) {
    const struct item_change *change = payload;
    struct value *value = change->value;
    if (value->journal->saver)
        keep_run_whole(value->journal->saver, value->list, change->index, 1, 0);
    deque_remove(&value->list, change->index);
}

static void record_insert(const struct value *value, size_t index) {
    struct journal *journal = value->journal;
    if (journal->saver)
        keep_run_whole(journal->saver, value->list, index, 0, 1);
    if (journal->undo)
        UNDO_PUSH(journal->undo, revert_insert, NULL, struct item_change, &journal->value, index);
}

void list_value_push(struct value *value, enum deque_end end, struct slice item) {
    if (wants_records(value))
        record_insert(value, end == DEQUE_FRONT ? 0 : deque_size(value->list));
    deque_push(&value->list, end, item);
}

void list_value_insert(struct value *value, size_t index, struct slice item) {
    if (wants_records(value))
        record_insert(value, index);
    deque_insert(&value->list, index, item);
}

struct dropped {
    struct value *value;
    enum deque_end end;
    struct slice items; // each with its length before it, from the innermost outwards
};

static void revert_drop(void *payload) {
    const struct dropped *dropped = payload;
    for (struct decoder in = {.rest = dropped->items}; in.rest.len;)
        list_value_push(dropped->value, dropped->end, decode_bytes(&in));
}

static void record_drop(const struct value *value, enum deque_end end, size_t count) {
    struct journal *journal = value->journal;
    size_t kept = deque_size(value->list) - count;
    if (journal->saver)
        keep_run_whole(journal->saver, value->list, end == DEQUE_FRONT ? 0 : kept, count, 0);
    if (!journal->undo)
        return;
    struct buffer items = {0};
    struct deque_reader reader =
        deque_reader_at(value->list, end == DEQUE_FRONT ? DEQUE_BACK : DEQUE_FRONT, kept);
    while (count--)
        encode_bytes(&items, deque_read(&reader));
    UNDO_PUSH(journal->undo, revert_drop, NULL, struct dropped, &journal->value, end,
              undo_copy(journal->undo, buffer_slice(&items)));
    buffer_free(&items);
}

void list_value_drop(struct value *value, enum deque_end end, size_t count) {
    if (!count)
        return;
    if (UNLIKELY(value->journal) && count == deque_size(value->list)) {
        journal_detach(value, (struct value){TYPE_LIST});
        return;
    }
    if (wants_records(value))
        record_drop(value, end, count);
    deque_drop(&value->list, end, count);
}

static void revert_replace(void *payload) {
    const struct item_change *change = payload;
    deque_replace(&change->value->list, change->index, change->item);
}

void list_value_replace(struct value *value, size_t index, struct slice item) {
    if (wants_records(value)) {
        struct journal *journal = value->journal;
        const struct list_saver *saver = (struct list_saver *)journal->saver;
        struct slice old = deque_at(value->list, DEQUE_FRONT, index);
        if (saver && index - saver->run_start < saver->run_len)
            saver_keep(journal->saver, SAVER_INDEX(saver->saved + index - saver->run_start), old);
        if (journal->undo)
            UNDO_PUSH(journal->undo, revert_replace, NULL, struct item_change, &journal->value,
                      index, undo_copy(journal->undo, old));
    }
    deque_replace(&value->list, index, item);
}

static void revert_remove(void *payload) {
    const struct item_change *change = payload;
    list_value_insert(change->value, change->index, change->item);
}

// Recorded as if the matches were removed one at a time, starting from `end`.
static void record_remove_equal(const struct value *value, enum deque_end end, struct slice item,
                                size_t limit) {
    struct journal *journal = value->journal;
    size_t size = deque_size(value->list), matches = 0, low = SIZE_MAX, high = 0;
    struct deque_reader reader = deque_reader_at(value->list, end, 0);
    if (journal->undo)
        item = undo_copy(journal->undo, item);
    for (size_t skipped = 0; skipped < size && matches < limit; skipped++) {
        if (!slice_equal(deque_read(&reader), item))
            continue;
        size_t index = end == DEQUE_FRONT ? skipped : size - 1 - skipped;
        low = MIN(low, index);
        high = MAX(high, index + 1);
        if (journal->undo)
            UNDO_PUSH(journal->undo, revert_remove, NULL, struct item_change, &journal->value,
                      end == DEQUE_FRONT ? index - matches : index, item);
        matches++;
    }
    if (matches && journal->saver)
        keep_run_whole(journal->saver, value->list, low, high - low, high - low - matches);
}

size_t list_value_remove_equal(struct value *value, enum deque_end end, struct slice item,
                               size_t limit) {
    if (value->list && wants_records(value))
        record_remove_equal(value, end, item, limit);
    return deque_remove_equal(&value->list, end, item, limit);
}
