#include "base/random.h"
#include "tests/support/test.h"
#include "types/stream/stream.h"

#define MOST_ENTRIES 3000
#define MOST_FIELDS 3

// The fields of an entry follow from its seed.
struct model {
    struct model_entry {
        struct stream_id id;
        uint64_t seed;
    } entries[MOST_ENTRIES];
    size_t count;
    struct stream *stream;
    struct random random;
    size_t longest_value;
};

static size_t words_of(const struct model *model, uint64_t seed, struct slice *words) {
    static char filler[10000];
    for (size_t i = 0; !filler[sizeof filler - 1]; i++)
        filler[i] = (char)(i % 251 + 1);
    struct random random = {seed};
    bool usual = random_below(&random, 8) > 0;
    size_t count = usual ? 2 : 1 + random_below(&random, MOST_FIELDS);
    for (size_t i = 0; i < count; i++) {
        size_t longest = random_below(&random, 20) ? 4 : model->longest_value;
        words[2 * i] = (struct slice){filler + i, usual ? 3 : random_below(&random, 4)};
        words[2 * i + 1] = (struct slice){filler + seed % 100, random_below(&random, longest)};
    }
    return count;
}

static void assert_entry(const struct model *model, struct stream_entry entry, size_t index) {
    struct slice words[2 * MOST_FIELDS];
    assert_true(stream_id_equal(entry.id, model->entries[index].id));
    assert_int_equal(entry.field_count, words_of(model, model->entries[index].seed, words));
    for (size_t i = 0; i < entry.field_count; i++) {
        struct stream_field field = stream_entry_next_field(&entry);
        assert_slice_equal(field.name, words[2 * i]);
        assert_slice_equal(field.value, words[2 * i + 1]);
    }
}

static void assert_range(const struct model *model, struct stream_id low, struct stream_id high,
                         bool descending) {
    struct stream_cursor cursor;
    struct stream_entry entry;
    stream_cursor_start(&cursor, &model->stream->entries, low, high, descending);
    for (size_t i = 0; i < model->count; i++) {
        size_t index = descending ? model->count - 1 - i : i;
        struct stream_id id = model->entries[index].id;
        if (stream_id_less(id, low) || stream_id_less(high, id))
            continue;
        assert_true(stream_cursor_next(&cursor, &entry));
        assert_entry(model, entry, index);
    }
    assert_false(stream_cursor_next(&cursor, &entry));
}

static void add_one(struct model *model) {
    struct stream_id id = model->stream->last_id;
    id.ms += random_below(&model->random, 3) ? 0 : random_below(&model->random, 1000);
    id.sequence = id.ms == model->stream->last_id.ms ? id.sequence + 1 : id.ms % 3;
    struct slice words[2 * MOST_FIELDS];
    uint64_t seed = random_next(&model->random);
    stream_add(model->stream, id, words, words_of(model, seed, words));
    model->entries[model->count++] = (struct model_entry){id, seed};
}

static void forget(struct model *model, size_t first, size_t count) {
    model->count -= count;
    memmove(model->entries + first, model->entries + first + count,
            (model->count - first) * sizeof *model->entries);
}

static void delete_run(struct model *model, size_t first) {
    for (size_t left = random_below(&model->random, 150); left && first < model->count; left--) {
        struct stream_entry entry;
        struct stream_id id = model->entries[first].id;
        assert_true(stream_entries_find(&model->stream->entries, id, &entry));
        assert_entry(model, entry, first);
        assert_true(stream_delete(model->stream, id));
        assert_false(stream_delete(model->stream, id));
        assert_false(stream_entries_find(&model->stream->entries, id, &entry));
        forget(model, first, 1);
    }
}

static void trim_some(struct model *model, size_t bound) {
    struct stream_prefix prefix = {random_below(&model->random, 400), bound % 2,
                                   model->entries[bound].id};
    size_t expected = MIN(prefix.count, prefix.bounded ? bound : model->count);
    assert_in_range(stream_entries_count_whole_blocks(&model->stream->entries, prefix),
                    expected - MIN(expected, STREAM_BLOCK_MAX_ENTRIES), expected);
    assert_int_equal(stream_trim(model->stream, prefix, STREAM_KEEPREF), expected);
    if (expected)
        assert_true(stream_id_equal(model->stream->max_trimmed, model->entries[expected - 1].id));
    forget(model, 0, expected);
}

static void reload(struct model *model) {
    struct value value = {TYPE_STREAM, .stream = model->stream};
    model->stream = value_copy(&value, NULL).stream;
    value_free(&value);
}

static void change_at_random(struct model *model) {
    uint64_t choice = random_below(&model->random, 10);
    size_t index = random_below(&model->random, model->count);
    if (choice < 5 || !model->count)
        for (size_t left = random_below(&model->random, 200); left && model->count < MOST_ENTRIES;
             left--)
            add_one(model);
    else if (choice < 8)
        delete_run(model, index);
    else if (choice < 9)
        trim_some(model, index);
    else
        reload(model);
}

static void it_agrees_with_an_array(void **state) {
    static struct model model;
    for (uint64_t seed = 0; seed < 3; seed++) {
        size_t longest[] = {4, 300, 9000};
        model = (struct model){
            .stream = stream_new(), .random = {seed}, .longest_value = longest[seed]};
        for (int step = 0; step < 200; step++) {
            change_at_random(&model);
            assert_int_equal(model.stream->entries.count, model.count);
            assert_range(&model, STREAM_ID_ZERO, STREAM_ID_MAX, step % 2);
            struct stream_id low = model.entries[random_below(&model.random, model.count)].id;
            struct stream_id high = model.entries[random_below(&model.random, model.count)].id;
            low.sequence += step % 3;
            high.sequence += step % 5;
            assert_range(&model, low, high, false);
            assert_range(&model, low, high, true);
        }
        stream_free(model.stream);
    }
}

static void small_entries_cost_a_few_bytes_beyond_their_values(void **state) {
    struct stream *stream = stream_new();
    struct slice words[] = {SLICE("temperature"), SLICE("sixteen bytes...")};
    for (uint64_t i = 1; i <= 100000; i++)
        stream_add(stream, (struct stream_id){1800000000000 + i / 300, i % 300}, words, 1);
    assert_in_range(stream->entries.allocated / 100000, 16, 21);
    stream_free(stream);
}

static void a_damaged_stream_is_refused_or_whole(void **state) {
    struct value value = {TYPE_STREAM, .stream = stream_new()};
    struct stream_group *group = stream_group_add(value.stream, SLICE("g"));
    struct stream_consumer *consumer = stream_consumer_add(group, SLICE("c"), 5);
    for (uint64_t i = 1; i < 6; i++) {
        struct slice words[] = {i == 3 ? SLICE("b") : SLICE("a"), SLICE("value")};
        stream_add(value.stream, (struct stream_id){i, 0}, words, 1);
        stream_pending_add(group, (struct stream_id){i, 0}, consumer, 7);
    }
    struct buffer saved = {0}, again = {0};
    value_save(&value, &saved);
    struct random random = {1};
    size_t refused = 0;
    for (int i = 0; i < 20000; i++) {
        size_t at = 1 + random_below(&random, saved.len - 1);
        char original = saved.data[at];
        saved.data[at] = (char)random_next(&random);
        struct decoder in = {buffer_slice(&saved)};
        struct value loaded = value_load(&in);
        refused += in.failed;
        buffer_reset(&again);
        if (!in.failed)
            value_save(&loaded, &again);
        assert_true(in.failed || again.len > 0);
        value_free(&loaded);
        saved.data[at] = original;
    }
    assert_true(refused > 5000);
    value_free(&value);
    buffer_free(&saved);
    buffer_free(&again);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_an_array),
        cmocka_unit_test(small_entries_cost_a_few_bytes_beyond_their_values),
        cmocka_unit_test(a_damaged_stream_is_refused_or_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
