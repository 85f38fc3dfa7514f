// The packed form of a document, against a jansson tree that gets the same random changes.
#include <math.h>

#include "base/defrag.h"
#include "base/random.h"
#include "tests/support/test.h"
#include "types/document/defrag.h"
#include "types/document/edit.h"
#include "types/document/saved.h"
#include "types/document/text.h"

#define KEPT_VERSIONS 4

struct trial {
    struct random random;
    struct arena arena;
    struct document_work work;
    struct document *root;
    json_t *model;
    uint64_t defrag_cursor;
    size_t names; // how many different ones are in use
};

static size_t below(struct trial *trial, size_t limit) {
    return random_below(&trial->random, limit);
}

static struct slice random_name(struct trial *trial) {
    size_t number = below(trial, trial->names);
    int width = number % 97 == 5 ? 150 : number % 997 == 6 ? 3000 : 0;
    return number ? arena_printf(&trial->arena, "%*zu", width, number) : SLICE("");
}

static json_t *random_value(struct trial *trial, unsigned depth) {
    static const size_t lengths[] = {0, 1, 5, 8, 20, 100, 700, RUN_MAX_BYTES - 4, RUN_MAX_BYTES};
    static const size_t counts[] = {0, 1, 2, 3, 5, 9, RUN_MAX_ITEMS - 1, RUN_MAX_ITEMS + 1};
    int64_t number = (int64_t)random_next(&trial->random) >> below(trial, 64);
    size_t kind = below(trial, depth ? 9 : 6);
    if (kind < 4) {
        return kind == 0   ? json_integer(number)
               : kind == 1 ? json_real((double)number / 100)
               : kind == 2 ? json_boolean(number & 1)
                           : json_null();
    }
    if (kind < 6) {
        size_t len = lengths[below(trial, below(trial, 8) ? 5 : COUNT_OF(lengths))];
        return json_string(arena_printf(&trial->arena, "%*s", (int)len, len ? "é\"" : "").data);
    }
    json_t *container = kind == 6 ? json_array() : json_object();
    size_t count = counts[below(trial, COUNT_OF(counts))];
    for (size_t i = 0; i < count; i++) {
        json_t *child = random_value(trial, count > 9 ? 0 : depth - 1);
        if (json_is_array(container))
            json_array_append_new(container, child);
        else
            json_object_set_new(container, random_name(trial).data, child);
    }
    return container;
}

static void assert_same_text(const struct document *root, const json_t *model) {
    struct buffer ours = {0}, theirs = {0};
    document_write(&(struct json_writer){.out = &ours}, document_root(root));
    json_write_tree(&(struct json_writer){.out = &theirs}, model);
    assert_true(slice_equal(buffer_slice(&ours), buffer_slice(&theirs)));
    buffer_free(&ours);
    buffer_free(&theirs);
}

// Text comes from going through containers in order; this looks up each child instead.
static void assert_same_lookups(struct document_value value, const json_t *model) {
    size_t size = json_array_size(model);
    assert_true(value.data);
    assert_int_equal(document_child_count(value), size + json_object_size(model));
    if (json_is_string(model))
        assert_true(slice_equal(document_string(value), json_string_slice(model)));
    if (json_is_integer(model))
        assert_int_equal(document_integer(value), json_integer_value(model));
    for (size_t i = 0; i < size; i++)
        assert_same_lookups(document_element(value, i), json_array_get(model, i));
    JSON_MEMBERS_FOREACH (member, model)
        assert_same_lookups(document_member(value, json_member_name(member)),
                            json_object_iter_value(member));
    assert_null(document_element(value, size).data);
    assert_null(document_member(value, SLICE("absent")).data);
}

static void assert_loads_as(struct slice saved, const json_t *model) {
    struct decoder in = {.rest = saved};
    struct document *loaded = document_load(&in);
    assert_true(!in.failed && in.rest.len == 0);
    assert_same_text(loaded, model);
    block_release(loaded);
}

static void assert_same(const struct document *root, const json_t *model) {
    assert_same_text(root, model);
    assert_same_lookups(document_root(root), model);
    struct buffer saved = {0};
    document_save(root, &saved);
    assert_loads_as(buffer_slice(&saved), model);
    buffer_free(&saved);
}

// A place in a container, which may be vacant. `*container` becomes the model of that container.
static struct document_node *random_place(struct trial *trial, json_t **container) {
    struct document_node *node = ARENA_NEW(&trial->arena, struct document_node);
    node->value = document_root(trial->root);
    for (*container = trial->model;;) {
        struct document_node *up = node;
        node = ARENA_NEW(&trial->arena, struct document_node);
        json_t *child;
        if (json_is_array(*container)) {
            size_t size = json_array_size(*container), ends = below(trial, 8);
            size_t index = ends == 0 ? 0 : ends == 1 ? size : below(trial, size + 1);
            *node = document_element_node(up, index, document_element(up->value, index));
            child = json_array_get(*container, index);
        } else {
            void *oldest = below(trial, 4) ? NULL : json_object_iter(*container);
            struct slice name =
                oldest ? arena_copy(&trial->arena, json_member_name(oldest)) : random_name(trial);
            *node = document_member_node(up, name, document_member(up->value, name));
            child = json_object_get(*container, name.data);
        }
        assert_int_equal(node->value.data != NULL, child != NULL);
        if (!(json_is_array(child) || json_is_object(child)) || below(trial, 2))
            return node;
        *container = child;
    }
}

static void remove_at(struct trial *trial, struct document_edit *edit,
                      const struct document_node *place, json_t *container) {
    size_t count = 1;
    if (place->is_element && below(trial, 40) == 0) {
        count += below(trial, MIN(json_array_size(container) - place->index, 150));
        assert_true(document_remove_elements(edit, place->up, place->index, count));
    } else {
        assert_true((below(trial, 8) ? document_remove : document_mark_removed)(edit, place));
    }
    if (!place->is_element)
        json_object_del(container, place->name.data);
    while (place->is_element && count--)
        json_array_remove(container, place->index);
}

static void add_at(struct trial *trial, struct document_edit *edit,
                   const struct document_node *place, json_t *container) {
    json_t *value = random_value(trial, below(trial, 10) ? 0 : 2);
    bool inserts = !place->value.data || below(trial, 4);
    assert_true((inserts ? document_insert : document_put)(edit, place,
                                                           document_pack(&trial->work, value)));
    if (place->is_element)
        (inserts ? json_array_insert_new : json_array_set_new)(container, place->index, value);
    else
        json_object_set_new(container, place->name.data, value);
}

static void change(struct trial *trial, unsigned removals_in_ten) {
    trial->work = (struct document_work){.arena = &trial->arena};
    struct document_edit edit = {&trial->work, trial->root, .may_overwrite = true,
                                 .is_last = below(trial, 2)};
    json_t *container;
    const struct document_node *place = random_place(trial, &container);
    if (below(trial, 10) >= removals_in_ten)
        add_at(trial, &edit, place, container);
    else if (place->value.data)
        remove_at(trial, &edit, place, container);
    if (document_edit_end(&edit) && !edit.overwrote)
        block_release(trial->root);
    document_work_end(&trial->work);
    struct value value = {.document = edit.root};
    if (below(trial, 20) == 0)
        trial->defrag_cursor = document_defrag(&value, trial->defrag_cursor);
    trial->root = value.document;
    arena_reset(&trial->arena);
}

static void trial_start(struct trial *trial, uint64_t seed, size_t names) {
    *trial = (struct trial){.random = {seed}, .names = names};
    trial->model = seed % 2 ? json_array() : json_object();
    trial->root = document_hold(pack_constant(seed % 2 ? PACKED_ARRAY : PACKED_OBJECT));
}

static void trial_end(struct trial *trial) {
    assert_same(trial->root, trial->model);
    block_release(trial->root);
    json_decref(trial->model);
    arena_free(&trial->arena);
}

// The document grows, stays level and shrinks, while some of its earlier versions are held.
static void run_trial(uint64_t seed, size_t names, size_t changes) {
    struct trial trial;
    trial_start(&trial, seed, names);
    struct document *roots[KEPT_VERSIONS] = {0};
    json_t *models[KEPT_VERSIONS] = {0};
    for (size_t round = 0; round < 12 + KEPT_VERSIONS; round++) {
        size_t slot = round % KEPT_VERSIONS;
        if (roots[slot])
            assert_same(roots[slot], models[slot]);
        block_release(roots[slot]);
        json_decref(models[slot]);
        if (round >= 12)
            continue;
        roots[slot] = block_retain(trial.root);
        models[slot] = json_deep_copy(trial.model);
        for (size_t i = 0; i < changes; i++)
            change(&trial, round < 4 ? 0 : round < 7 ? 5 : 10);
    }
    trial_end(&trial);
}

static void small_documents_match_the_model_in_every_version(void **state) {
    for (uint64_t seed = 1; seed <= 40; seed++)
        run_trial(seed, 2 * seed, 30);
}

static void large_documents_match_the_model_in_every_version(void **state) {
    for (uint64_t seed = 1; seed <= 2; seed++)
        run_trial(seed, 20000, 1500);
}

static void a_saver_gives_the_document_as_it_was_at_the_start(void **state) {
    for (uint64_t seed = 3; seed <= 4; seed++) {
        struct trial trial;
        trial_start(&trial, seed, 20000);
        for (size_t i = 0; i < 3000; i++)
            change(&trial, 1);
        json_t *start = json_deep_copy(trial.model);
        struct saver *saver = document_start_saver(&(struct value){.document = trial.root});
        struct buffer saved = {0};
        size_t slices = 0;
        for (bool more = true; more; slices++) {
            for (size_t i = 0; i < 100; i++)
                change(&trial, 5);
            more = saver_advance(saver);
            buffer_append(&saved, buffer_slice(&saver->out));
            saver->out.len = 0;
        }
        assert_true(slices > 2);
        assert_loads_as(buffer_slice(&saved), start);
        saver_free(saver);
        buffer_free(&saved);
        json_decref(start);
        trial_end(&trial);
    }
}

static struct document *numbered_object(size_t count) {
    json_t *tree = json_object();
    char text[NUMBER_TEXT_MAX];
    for (size_t i = 0; i < count; i++) {
        struct slice name = number_format_integer((int64_t)i, text);
        json_object_setn_new(tree, name.data, name.len, json_null());
    }
    struct arena arena = {0};
    struct document_work work = {.arena = &arena};
    struct document *root = document_hold(document_pack(&work, tree));
    document_work_end(&work);
    arena_free(&arena);
    json_decref(tree);
    return root;
}

// The blocks that an old version has to itself are all that a rollback or a snapshot pays for.
static void removing_a_member_copies_only_the_blocks_on_its_path(void **state) {
    struct document *before = numbered_object(50000);
    struct document_edit edit = {&(struct document_work){0}, before};
    struct document_node place =
        document_member_node(&(struct document_node){0}, SLICE("7"), NO_VALUE);
    assert_true(document_remove(&edit, &place) && document_edit_end(&edit));
    assert_int_equal(document_child_count(document_root(edit.root)), 49999);
    assert_in_range(block_count_unshared(before, SIZE_MAX), 2, 10);
    block_release(edit.root);
    assert_true(block_count_unshared(before, SIZE_MAX) > 1000);
    block_release(before);
}

static size_t allocated_for(const struct document *block) {
    void *slots[BLOCK_MAX_CHILDREN];
    size_t total = memory_size(block);
    for (size_t i = block_list_children(block, slots); i > 0; i--)
        total += allocated_for(block_in_slot(slots[i - 1]));
    return total;
}

#define SHRINKING_ITEMS 20000

// Item `number` of a container that had them all, and has lost `lost_before` of those before it.
static void shrink_item(struct trial *trial, size_t number, size_t lost_before, bool removes) {
    struct document_edit edit = {&trial->work, trial->root, .may_overwrite = true,
                                 .is_last = number % 2};
    struct document_node root = {document_root(trial->root)};
    struct document_node place =
        document_is(root.value, DOCUMENT_ARRAY)
            ? document_element_node(&root, number - lost_before,
                                    document_element(root.value, number - lost_before))
            : document_find_member(&root, arena_printf(&trial->arena, "%zu", number));
    assert_true(place.value.data);
    assert_true(removes ? document_remove(&edit, &place)
                        : document_put(&edit, &place, pack_string(SLICE("shorter"))));
    if (document_edit_end(&edit) && !edit.overwrote)
        block_release(trial->root);
    trial->root = edit.root;
}

static void add_numbered(struct trial *trial, json_t *container, size_t number, const char *text) {
    if (json_is_array(container))
        json_array_append_new(container, json_string(text));
    else
        json_object_set_new(container, arena_printf(&trial->arena, "%zu", number).data,
                            json_string(text));
}

// Either 49 of each 50 items are removed, or every item gets a much shorter value.
static void check_shrinking(bool is_array, bool backwards, bool removes) {
    struct trial trial = {.work = {.arena = &trial.arena}};
    json_t *full = is_array ? json_array() : json_object();
    trial.model = json_copy(full);
    for (size_t i = 0; i < SHRINKING_ITEMS; i++) {
        const char *text = arena_printf(&trial.arena, "%*zu", removes ? 7 : 600, i).data;
        add_numbered(&trial, full, i, text);
        if (!removes || i % 50 == 0)
            add_numbered(&trial, trial.model, i, removes ? text : "shorter");
    }
    trial.root = document_hold(document_pack(&trial.work, full));
    document_work_end(&trial.work);
    json_decref(full);
    for (size_t i = 0, lost = 0; i < SHRINKING_ITEMS; i++) {
        size_t number = backwards ? SHRINKING_ITEMS - 1 - i : i;
        if (removes && number % 50 == 0)
            continue;
        shrink_item(&trial, number, lost, removes);
        lost += removes && !backwards;
    }
    struct buffer text = {0};
    document_write(&(struct json_writer){.out = &text}, document_root(trial.root));
    assert_in_range(allocated_for(trial.root), 1, 2 * text.len);
    buffer_free(&text);
    trial_end(&trial);
}

static void a_document_that_shrinks_stays_within_twice_its_text(void **state) {
    for (unsigned i = 0; i < 8; i++)
        check_shrinking(i & 1, i & 2, i & 4);
}

static void defragmentation_reaches_every_block_a_few_at_a_time(void **state) {
    struct value value = {.document = numbered_object(20000)};
    size_t allocated = large_of(document_root(value.document))->bytes;
    size_t start = defrag_totals().seen, steps = 0;
    for (uint64_t cursor = 0; (cursor = document_defrag(&value, cursor));)
        steps++;
    assert_in_range(defrag_totals().seen - start, allocated * 3 / 4, allocated * 5 / 4);
    assert_true(steps >= block_count_unshared(value.document, SIZE_MAX) / DEFRAG_STEP_BLOCKS);
    block_release(value.document);
}

static void an_object_that_runs_out_of_positions_takes_new_members(void **state) {
    struct document *root = numbered_object(100);
    struct large *large = large_of(document_root(root));
    large->end = LARGE_MAX_ITEMS - 1; // as if the members in between had come and gone
    const struct slice names[] = {SLICE("a"), SLICE("b"), SLICE("c")};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct document_item item = {names[i], pack_string(names[i])};
        large_splice(large, (struct splice){large->end, 0, &item});
    }
    assert_int_equal(large->end, 103);
    size_t count = 0;
    DOCUMENT_FOREACH(each, large_value(large)) {
        assert_ptr_equal(document_member(large_value(large), each.item.name).data,
                         each.item.value.data);
        assert_true(count < 100 || slice_equal(each.item.name, names[count - 100]));
        count++;
    }
    assert_int_equal(count, 103);
    block_release(root);
}

static void a_real_keeps_every_bit(void **state) {
    struct random random = {1};
    char space[SCALAR_MAX_SIZE];
    for (size_t i = 0; i < 200000; i++) {
        double digits = (double)((int64_t)random_next(&random) >> random_below(&random, 64));
        double number = copysign(digits / pow(10, (double)random_below(&random, 12)), i % 2 - 0.5);
        number = i % 3 ? number : nextafter(number, 1);
        double back = document_real(pack_real(number, space));
        assert_memory_equal(&back, &number, sizeof number);
    }
    assert_int_equal(pack_real(19.99, space).len, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_documents_match_the_model_in_every_version),
        cmocka_unit_test(large_documents_match_the_model_in_every_version),
        cmocka_unit_test(a_saver_gives_the_document_as_it_was_at_the_start),
        cmocka_unit_test(removing_a_member_copies_only_the_blocks_on_its_path),
        cmocka_unit_test(a_document_that_shrinks_stays_within_twice_its_text),
        cmocka_unit_test(defragmentation_reaches_every_block_a_few_at_a_time),
        cmocka_unit_test(an_object_that_runs_out_of_positions_takes_new_members),
        cmocka_unit_test(a_real_keeps_every_bit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
