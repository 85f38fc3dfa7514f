// The list's value mutators and its saver: see journal.h.
#include "base/memory.h"
#include "types/journal.h"
#include "types/list.h"

// Every change to the list visits all of a saver's runs, so short ones are copied instead.
#define MOST_RUNS 1024
#define SHORTEST_RUN 64

// Original items that are still side by side in the list, and copies of those that followed them.
struct run {
    size_t start, len; // the start is an index in the list as it is now
    size_t original_start;
    struct deque *copies;
    struct run *next;
};

// The original items are those already saved, and then those of the runs.
struct list_saver {
    struct saver saver; // its images are replaced items, by their original index
    size_t saved, shortest_run;
    struct run first;
};

static void save_item(struct list_saver *self, struct slice item) {
    saver_find(&self->saver, SAVER_INDEX(self->saved++), &item);
    encode_bytes(&self->saver.out, item);
}

static void shorten_front(struct run *run, size_t count) {
    run->start += count;
    run->original_start += count;
    run->len -= count;
}

// Returns false if it was the last.
static bool drop_first_run(struct list_saver *self) {
    struct run *next = self->first.next;
    deque_free(self->first.copies);
    self->first = next ? *next : (struct run){0};
    memory_free(next);
    return next != NULL;
}

static bool save_slice(struct saver *saver) {
    struct list_saver *self = (struct list_saver *)saver;
    struct run *run = &self->first;
    size_t left = run->len ?: deque_size(run->copies), count = 0;
    if (!left)
        return drop_first_run(self);
    struct deque_reader reader = run->len
                                     ? deque_reader_at(saver->value.list, DEQUE_FRONT, run->start)
                                     : deque_reader_at(run->copies, DEQUE_FRONT, 0);
    for (; count < left && !saver_slice_is_full(saver, count); count++)
        save_item(self, deque_read(&reader));
    if (run->len)
        shorten_front(run, count);
    else
        deque_drop(&run->copies, DEQUE_FRONT, count);
    return true;
}

static void free_saver(struct saver *saver) {
    while (drop_first_run((struct list_saver *)saver))
        continue;
}

struct saver *list_start_saver(const struct value *value) {
    struct list_saver *self = saver_new(sizeof *self, save_slice, free_saver);
    self->first.len = deque_size(value->list);
    self->shortest_run = MAX(self->first.len / MOST_RUNS, SHORTEST_RUN);
    encode_unsigned(&self->saver.out, self->first.len);
    return &self->saver;
}

static void split_run(struct run *run, size_t len) {
    struct run *rest = memory_alloc(sizeof *rest);
    *rest = *run;
    shorten_front(rest, len);
    run->len = len;
    run->copies = NULL;
    run->next = rest;
}

// `previous` is NULL for the first run, whose items can be saved at once.
static void copy_front(struct list_saver *self, const struct deque *list, struct run *previous,
                       struct run *run, size_t count) {
    if (!count)
        return;
    struct deque_reader reader = deque_reader_at(list, DEQUE_FRONT, run->start);
    for (size_t i = 0; i < count && saver_has_room(&self->saver, 0); i++) {
        if (previous)
            deque_push(&previous->copies, DEQUE_BACK, deque_read(&reader));
        else
            save_item(self, deque_read(&reader));
    }
    shorten_front(run, count);
}

static void copy_back(struct saver *saver, const struct deque *list, struct run *run,
                      size_t count) {
    struct deque_reader reader =
        deque_reader_at(list, DEQUE_BACK, deque_size(list) - (run->start + run->len));
    for (size_t i = 0; i < count && saver_has_room(saver, 0); i++)
        deque_push(&run->copies, DEQUE_FRONT, deque_read(&reader));
    run->len -= count;
}

// `removed` items from `index` are about to give way to `added` others. A run that this would break
// is split, or if one part would be short, loses that part.
static void keep_runs_whole(struct saver *saver, const struct deque *list, size_t index,
                            size_t removed, size_t added) {
    struct list_saver *self = (struct list_saver *)saver;
    enum memory_use use = memory_set_use(MEMORY_SCRATCH);
    for (struct run *previous = NULL, *run = &self->first; run; previous = run, run = run->next) {
        size_t start = run->start, end = start + run->len;
        if (!run->len || index >= end)
            continue;
        if (index >= start + self->shortest_run && index + removed + self->shortest_run <= end) {
            end = index + removed;
            split_run(run, end - start);
        }
        size_t front = MIN(MAX(index + removed, start), end) - start;
        size_t back = end - MAX(index, start);
        if (front <= back) {
            copy_front(self, list, previous, run, front);
            run->start += added - removed;
        } else {
            copy_back(saver, list, run, back);
        }
    }
    memory_set_use(use);
}

static void keep_replaced(struct saver *saver, size_t index, struct slice item) {
    for (const struct run *run = &((struct list_saver *)saver)->first; run; run = run->next)
        if (index - run->start < run->len)
            saver_keep(saver, SAVER_INDEX(run->original_start + index - run->start), item);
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
        keep_runs_whole(value->journal->saver, value->list, change->index, 1, 0);
    deque_remove(&value->list, change->index);
}

static void record_insert(const struct value *value, size_t index) {
    struct journal *journal = value->journal;
    if (journal->saver)
        keep_runs_whole(journal->saver, value->list, index, 0, 1);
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
        keep_runs_whole(journal->saver, value->list, end == DEQUE_FRONT ? 0 : kept, count, 0);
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
        struct slice old = deque_at(value->list, DEQUE_FRONT, index);
        if (journal->saver)
            keep_replaced(journal->saver, index, old);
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

// Items to be removed that lie too close together to have a run between them.
struct cluster {
    size_t low, high, matches;
};

static void add_match(const struct saver *saver, struct buffer *clusters, size_t index) {
    size_t reach = ((const struct list_saver *)saver)->shortest_run;
    struct cluster *last =
        clusters->len ? (struct cluster *)(clusters->data + clusters->len) - 1 : NULL;
    if (last && index + reach >= last->low && index < last->high + reach)
        *last =
            (struct cluster){MIN(last->low, index), MAX(last->high, index + 1), last->matches + 1};
    else
        buffer_append(clusters, (struct slice){(const char *)&(struct cluster){index, index + 1, 1},
                                               sizeof *last});
}

// They were found from `end`. Going from the back, each one's indexes are still true in its turn.
static void keep_clusters(const struct value *value, enum deque_end end, struct buffer *clusters) {
    size_t count = clusters->len / sizeof(struct cluster);
    for (size_t i = 0; i < count; i++) {
        struct cluster cluster =
            ((struct cluster *)clusters->data)[end == DEQUE_BACK ? i : count - 1 - i];
        size_t len = cluster.high - cluster.low;
        keep_runs_whole(value->journal->saver, value->list, cluster.low, len,
                        len - cluster.matches);
    }
    buffer_free(clusters);
}

// Recorded as if the matches were removed one at a time, starting from `end`.
static void record_remove_equal(const struct value *value, enum deque_end end, struct slice item,
                                size_t limit) {
    struct journal *journal = value->journal;
    size_t size = deque_size(value->list), matches = 0;
    struct buffer clusters = {0};
    struct deque_reader reader = deque_reader_at(value->list, end, 0);
    if (journal->undo)
        item = undo_copy(journal->undo, item);
    for (size_t skipped = 0; skipped < size && matches < limit; skipped++) {
        if (!slice_equal(deque_read(&reader), item))
            continue;
        size_t index = end == DEQUE_FRONT ? skipped : size - 1 - skipped;
        if (journal->saver)
            add_match(journal->saver, &clusters, index);
        if (journal->undo)
            UNDO_PUSH(journal->undo, revert_remove, NULL, struct item_change, &journal->value,
                      end == DEQUE_FRONT ? index - matches : index, item);
        matches++;
    }
    keep_clusters(value, end, &clusters);
}

size_t list_value_remove_equal(struct value *value, enum deque_end end, struct slice item,
                               size_t limit) {
    if (value->list && wants_records(value))
        record_remove_equal(value, end, item, limit);
    return deque_remove_equal(&value->list, end, item, limit);
}
