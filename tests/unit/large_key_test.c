// Work on one large value that must not be done all at once: expiry of many fields, and a trim past
// many pending entries.
#include "base/random.h"
#include "tests/support/test.h"
#include "types/hash_table.h"
#include "types/stream/awaited.h"

#define FIELDS 5000
#define ENTRIES 5000

static struct slice name_of(int64_t number, char text[static NUMBER_TEXT_MAX]) {
    return number_format_integer(number, text);
}

static void count_field(void *count, const struct hash_field *field) {
    assert_true(field->deadline > 100);
    ++*(size_t *)count;
}

static void assert_has_fields(const struct hash *hash, size_t expected) {
    size_t listed = 0, scanned = 0;
    hash_each(hash, count_field, &listed);
    for (uint64_t cursor = 0; (cursor = hash_scan(hash, cursor, count_field, &scanned));)
        continue;
    assert_int_equal(hash_size(hash), expected);
    assert_int_equal(listed, expected);
    assert_int_equal(scanned, expected);
    struct random random = {1};
    for (size_t i = 0; i < 20; i++)
        assert_true(hash_random(hash, &random).deadline > 100);
}

static void fields_that_expire_together_are_gone_before_they_are_freed(void **state) {
    struct value value = {TYPE_HASH};
    char text[NUMBER_TEXT_MAX];
    struct hash_field field;
    for (int64_t i = 0; i < FIELDS; i++) {
        int64_t deadline = i < 3 ? NO_DEADLINE : i < 5 ? 200 : 100;
        hash_put(&value.hash, (struct hash_field){name_of(i, text), SLICE("v"), deadline});
    }
    value_expire(&value, 101, 10);
    assert_int_equal(value_blocks(&value), FIELDS - 10);
    assert_has_fields(value.hash, 5);
    assert_false(hash_get(value.hash, SLICE("999"), &field));
    assert_false(hash_remove(&value.hash, SLICE("998")));
    assert_true(
        hash_put(&value.hash, (struct hash_field){SLICE("997"), SLICE("w"), HASH_KEEP_DEADLINE}));
    assert_true(hash_put(&value.hash, (struct hash_field){SLICE("996"), SLICE("w"), 300}));
    assert_true(hash_get(value.hash, SLICE("997"), &field) && field.deadline == NO_DEADLINE);
    assert_has_fields(value.hash, 7);

    struct value copy = value_copy(&value, NULL);
    assert_int_equal(value_blocks(&copy), 7);
    value_free(&copy);
    while (value_next_deadline(&value) < 101)
        value_expire(&value, 101, 1000);
    assert_int_equal(value_blocks(&value), 7);
    assert_has_fields(value.hash, 7);
    value_free(&value);
}

static struct stream_id id_of(uint64_t ms) {
    return (struct stream_id){ms, 0};
}

// Two groups have read everything. The first has it all pending.
static struct value stream_with_backlog(struct stream_group *groups[static 2]) {
    struct stream *stream = stream_new();
    for (size_t i = 0; i < 2; i++) {
        groups[i] = stream_group_add(stream, i ? SLICE("b") : SLICE("a"));
        groups[i]->last_delivered = STREAM_ID_MAX;
    }
    for (uint64_t ms = 1; ms <= ENTRIES; ms++) {
        stream_add(stream, id_of(ms), (struct slice[]){SLICE("f"), SLICE("v")}, 1);
        stream_pending_add(groups[0], id_of(ms), &groups[0]->unowned, STREAM_RELEASED);
    }
    return (struct value){TYPE_STREAM, .stream = stream};
}

static size_t trim(struct stream *stream, size_t count) {
    return stream_trim(stream, (struct stream_prefix){count}, STREAM_ACKED);
}

// A trim looks up only these.
static size_t count_unindexed(const struct stream *stream) {
    size_t count = 0;
    struct stream_cursor cursor;
    stream_cursor_start(&cursor, &stream->entries, STREAM_ID_ZERO, STREAM_ID_MAX, false);
    for (struct stream_entry entry; stream_cursor_next(&cursor, &entry);) {
        bool indexed = stream_awaited_find(stream, entry.id);
        assert_true(!indexed || stream_is_awaited(stream, entry.id));
        count += !indexed;
    }
    return count;
}

static void a_backlog_is_one_range_from_the_start_and_after_loading(void **state) {
    struct stream_group *groups[2];
    struct value value = stream_with_backlog(groups), loaded = value_copy(&value, NULL);
    assert_int_equal(value.stream->awaited.size, 1);
    assert_in_range(count_unindexed(value.stream), 0, 2048);
    assert_int_equal(loaded.stream->awaited.size, 1);
    assert_int_equal(count_unindexed(loaded.stream), 0);

    for (uint64_t ms = 1; ms <= ENTRIES; ms++) { // the second group keeps up
        stream_pending_remove(groups[1], stream_pending_add(groups[1], id_of(ms),
                                                            &groups[1]->unowned, STREAM_RELEASED));
        if (ms % 2)
            stream_pending_remove(groups[0], stream_pending_find(groups[0], id_of(ms)));
    }
    assert_int_equal(trim(value.stream, SIZE_MAX), ENTRIES / 2);
    assert_int_equal(trim(value.stream, SIZE_MAX), 0);
    assert_int_equal(value.stream->awaited.size, 1);
    assert_int_equal(count_unindexed(value.stream), 0);
    value_free(&value);
    value_free(&loaded);
}

static void change_at_random(struct stream *stream, struct stream_group *group,
                             struct random *random) {
    struct stream_id id = id_of(1 + random_below(random, ENTRIES));
    struct stream_pending *pending = stream_pending_find(group, id);
    uint64_t choice = random_below(random, 20);
    if (choice == 0)
        trim(stream, random_below(random, 9));
    else if (choice < 4)
        stream_delete(stream, id);
    else if (pending)
        stream_pending_remove(group, pending);
    else
        stream_pending_add(group, id, &group->unowned, STREAM_RELEASED);
}

static void a_range_never_hides_an_acknowledged_entry(void **state) {
    struct stream_group *groups[2];
    struct value value = stream_with_backlog(groups);
    struct undo_log undo = {0};
    struct random random = {1};
    for (size_t round = 0; round < 100; round++) {
        value_share_journal(&value, &(struct journal){&undo});
        for (size_t i = 0; i < 60; i++)
            change_at_random(value.stream, groups[random_below(&random, 2)], &random);
        value_share_journal(&value, NULL);
        (round % 2 ? undo_revert : undo_release)(&undo);
        count_unindexed(value.stream);
    }
    trim(value.stream, SIZE_MAX);
    assert_int_equal(count_unindexed(value.stream), 0);
    arena_free(&undo.arena);
    value_free(&value);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fields_that_expire_together_are_gone_before_they_are_freed),
        cmocka_unit_test(a_backlog_is_one_range_from_the_start_and_after_loading),
        cmocka_unit_test(a_range_never_hides_an_acknowledged_entry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
