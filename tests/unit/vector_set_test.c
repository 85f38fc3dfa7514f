#include "tests/support/test.h"

#include "base/number.h"
#include "tests/support/clusters.h"
#include "types/vector/search.h"

#define QUERIES 40

static struct slice name_of(size_t index) {
    static char text[NUMBER_TEXT_MAX];
    return number_format_unsigned(index, text);
}

static size_t index_of(const struct vector_member *member) {
    int64_t index;
    assert_true(number_parse_integer(vector_member_name(member), &index));
    return (size_t)index;
}

static void every_kernel_gives_the_exact_dot_product_even_at_the_extremes(void **state) {
    static float values[QUANTISED_MAX_DIMENSIONS];
    static int8_t codes[QUANTISED_MAX_DIMENSIONS];
    static const size_t sizes[] = {1, 31, 32, 33, 100, 768, QUANTISED_MAX_DIMENSIONS};
    struct random random = {1};
    for (size_t round = 0; round < 2 * COUNT_OF(sizes); round++) {
        size_t dimensions = sizes[round / 2];
        for (size_t i = 0; i < dimensions; i++)
            values[i] = round % 2 ? -3e38F : (float)(random_fraction(&random) - 0.5) * 1e-30F;
        quantise(values, dimensions, codes);
        struct probe probe;
        probe_init(&probe, dimensions);
        probe_set_values(&probe, values, dimensions);
        int64_t expected = 0;
        for (size_t i = 0; i < dimensions; i++)
            expected += probe.values[i] * codes[i];
        for (size_t choice = 0; quantised_kernel(choice); choice++)
            assert_int_equal(quantised_kernel(choice)(probe.values, codes, probe.width), expected);
        assert_true(probe_distance(&probe, codes, quantised_inverse_norm(codes, probe.width)) <
                    1e-4);
        probe_free(&probe);
    }
}

// Every link has its entry among the target's sources, and there are no others.
static void check_graph(const struct hnsw *graph) {
    uint64_t *sums = calloc(graph->size + 1, sizeof *sums);
    for (size_t id = 0; id < graph->size; id++) {
        const struct hnsw_node *node = graph->nodes[id];
        assert_true(node->id == id && node->level <= graph->entry->level);
        for (size_t level = 0; level <= node->level; level++) {
            const struct hnsw_links *links = hnsw_links(graph, node, level);
            for (size_t i = 0; i < links->count; i++)
                sums[links->ids[i]] += random_next(&(struct random){id});
        }
        for (size_t i = 0; i < node->source_count; i++)
            sums[id] -= random_next(&(struct random){node->sources[i]});
    }
    for (size_t id = 0; id < graph->size; id++)
        assert_int_equal(sums[id], 0);
    free(sums);
}

static void change_both(struct value *values, struct random *random, bool grows) {
    size_t index = random_below(random, 400);
    bool removes = random_below(random, 10) < (grows ? 2 : 9);
    float vector[6] = {1}; // so few choices that many are equal, and many distances tie
    for (size_t i = 1; i < COUNT_OF(vector); i++)
        vector[i] = (float)random_below(random, 3) - 1;
    for (size_t i = 0; i < 2; i++) {
        struct vector_member *member = vector_set_find(values[i].vectors, name_of(index));
        if (!removes)
            vector_set_put(values[i].vectors, name_of(index), vector, 20);
        else if (member && vector_set_size(values[i].vectors) > 1)
            vector_set_remove(values[i].vectors, member);
    }
}

static void saving_and_loading_between_changes_gives_the_same_graph(void **state) {
    struct value values[2];
    for (size_t i = 0; i < 2; i++)
        values[i] = (struct value){
            TYPE_VECTOR, .vectors = vector_set_new((struct vector_shape){6, HNSW_MIN_DEGREE})};
    struct random random = {3};
    for (size_t round = 0; round < 60; round++) {
        for (size_t step = 0; step < 150; step++)
            change_both(values, &random, round / 15 % 2 == 0);
        check_graph(&values[0].vectors->graph);
        struct buffer saved[2] = {0};
        value_save(&values[0], &saved[0]);
        value_save(&values[1], &saved[1]);
        assert_true(slice_equal(buffer_slice(&saved[0]), buffer_slice(&saved[1])));
        value_free(&values[1]);
        values[1] = value_load(&(struct decoder){buffer_slice(&saved[0])});
        assert_non_null(values[1].vectors);
        buffer_free(&saved[0]);
        buffer_free(&saved[1]);
    }
    value_free(&values[0]);
    value_free(&values[1]);
}

static void a_damaged_graph_is_refused_or_is_safe_to_use(void **state) {
    struct clusters data = clusters_new(3, 40, 0, 10);
    struct value value = {TYPE_VECTOR,
                          .vectors = vector_set_new((struct vector_shape){3, HNSW_MIN_DEGREE})};
    for (size_t i = 0; i < data.count; i++)
        vector_set_put(value.vectors, name_of(i), clusters_vector(&data, i), 10);
    struct buffer saved = {0};
    value_save(&value, &saved);
    value_free(&value);
    struct random random = {5};
    size_t refused = 0;
    for (size_t at = 1; at < saved.len; at++) {
        char good = saved.data[at];
        saved.data[at] = (char)random_below(&random, at % 4 ? 42 : 256);
        value = value_load(&(struct decoder){buffer_slice(&saved)});
        saved.data[at] = good;
        refused += !value.vectors;
        if (value.vectors)
            vector_set_put(value.vectors, SLICE("new"), clusters_vector(&data, 0), 10);
        while (vector_set_size(value.vectors))
            vector_set_remove(value.vectors, vector_set_at(value.vectors, 0));
        value_free(&value);
    }
    assert_in_range(refused, saved.len / 10, saved.len - 100);
    buffer_free(&saved);
    clusters_free(&data);
}

// Members that a filter or a removal has left are those whose index is a multiple of `step`.
static double recall(const struct vector_set *set, const struct clusters *data, size_t step,
                     struct vector_query query) {
    size_t found = 0;
    query.limit = NEIGHBOURS;
    for (size_t i = 0; i < QUERIES; i++) {
        size_t nearest[NEIGHBOURS];
        query.values = clusters_vector(data, data->count + i);
        clusters_nearest(data, query.values, step, nearest);
        struct buffer hits = {0};
        assert_int_equal(vector_search(set, &query, &hits), NEIGHBOURS);
        for (size_t j = 0; j < NEIGHBOURS; j++)
            found +=
                neighbours_include(nearest, index_of(((struct vector_hit *)hits.data)[j].member));
        buffer_free(&hits);
    }
    return (double)found / (QUERIES * NEIGHBOURS);
}

static struct vector_set *set_of(const struct clusters *data, bool keeps_floats) {
    struct vector_set *set =
        vector_set_new((struct vector_shape){data->dimensions, 16, keeps_floats});
    for (size_t i = 0; i < data->count; i++)
        vector_set_put(set, name_of(i), clusters_vector(data, i), 60);
    return set;
}

// The efforts are far below the defaults, at which sets this small would be scanned. The bench
// checks the defaults on large ones.
static void recall_is_high_also_after_half_are_removed(void **state) {
    static const size_t sizes[][2] = {{128, 3000}, {768, 1200}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct clusters data = clusters_new(sizes[i][0], sizes[i][1], QUERIES, 100);
        struct vector_set *set = set_of(&data, false);
        assert_true(recall(set, &data, 1, (struct vector_query){.effort = 50}) >= 0.95);
        for (size_t index = 1; index < data.count; index += 2)
            vector_set_remove(set, vector_set_find(set, name_of(index)));
        check_graph(&set->graph);
        assert_true(recall(set, &data, 2, (struct vector_query){.effort = 50}) >= 0.95);
        vector_set_free(set);
        clusters_free(&data);
    }
}

static void a_filter_gets_its_full_answer_however_few_pass_it(void **state) {
    struct clusters data = clusters_new(24, 3000, QUERIES, 100);
    struct vector_set *set = set_of(&data, true);
    struct arena arena = {0};
    for (size_t i = 0; i < data.count; i++)
        vector_set_put_attributes(
            set, vector_set_find(set, name_of(i)),
            attributes_parse(arena_printf(&arena, "{\"n\":%zu}", i), &(struct json_fault){0}));
    assert_true(recall(set, &data, 1, (struct vector_query){.exact = true}) == 1);
    for (size_t step = 2; step <= 250; step *= 5) {
        struct slice error, text = arena_printf(&arena, ".n %% %zu == 0", step);
        struct vector_query query = {.effort = 20, .filter = filter_compile(text, &arena, &error)};
        assert_true(recall(set, &data, step, query) >= 0.97);
    }
    arena_free(&arena);
    vector_set_free(set);
    clusters_free(&data);
}

static void many_copies_of_a_vector_hide_neither_each_other_nor_the_rest(void **state) {
    struct clusters data = clusters_new(24, 3000, QUERIES, 100);
    struct vector_set *set = vector_set_new((struct vector_shape){24, 16});
    for (size_t i = 0; i < data.count; i++)
        vector_set_put(set, name_of(i), clusters_vector(&data, i % 2 ? i % 6 : i), 60);
    size_t found = 0;
    for (size_t i = 0; i < data.count; i += i < 6 ? 1 : 2) {
        struct vector_query query = {clusters_vector(&data, i), .limit = 30, .effort = 50};
        struct buffer hits = {0};
        assert_int_equal(vector_search(set, &query, &hits), 30);
        const struct vector_hit *hit = (struct vector_hit *)hits.data;
        if (i % 2)
            assert_int_equal(index_of(hit[29].member) % 6, i);
        else
            found += index_of(hit[0].member) == i;
        buffer_free(&hits);
    }
    assert_in_range(found, data.count / 2 * 97 / 100, data.count / 2);
    vector_set_free(set);
    clusters_free(&data);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kernel_gives_the_exact_dot_product_even_at_the_extremes),
        cmocka_unit_test(saving_and_loading_between_changes_gives_the_same_graph),
        cmocka_unit_test(a_damaged_graph_is_refused_or_is_safe_to_use),
        cmocka_unit_test(recall_is_high_also_after_half_are_removed),
        cmocka_unit_test(a_filter_gets_its_full_answer_however_few_pass_it),
        cmocka_unit_test(many_copies_of_a_vector_hide_neither_each_other_nor_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
