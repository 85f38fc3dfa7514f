// Intersection, union and difference. Sets of integers are merged in order, without being formatted
// as text.
#include <stdlib.h>

#include "base/memory.h"
#include "types/set_encoding.h"

// Passes on the members of one set that are in all of the others, or in none.
struct filter {
    const struct set **others;
    size_t other_count;
    bool keeps_shared;
    set_visitor *visit;
    void *context;
    size_t passed, enough;
    bool done;
};

static void filter_member(void *context, struct slice member) {
    struct filter *filter = context;
    for (size_t i = 0; i < filter->other_count; i++)
        if (set_contains(filter->others[i], member) != filter->keeps_shared)
            return;
    if (filter->visit)
        filter->visit(filter->context, member);
    filter->done = ++filter->passed == filter->enough;
}

static int compare_sizes(const void *a, const void *b) {
    size_t first = set_size(*(const struct set *const *)a);
    size_t second = set_size(*(const struct set *const *)b);
    return (first > second) - (first < second);
}

// Smallest first: that bounds an intersection's work, and rejects members earliest.
static void put_in_order(const struct set **sets, size_t count, enum merge_rule rule) {
    if (rule == MERGE_INTERSECTION)
        qsort(sets, count, sizeof *sets, compare_sizes);
}

static bool all_are_integers(const struct set **sets, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (set_encoding_of(sets[i]) != SET_INTEGERS)
            return false;
    return true;
}

// Whether looking up each member of the first set is cheaper than building the result.
static bool should_filter(const struct set **sets, size_t count, enum merge_rule rule) {
    if (rule == MERGE_UNION || all_are_integers(sets, count))
        return false;
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        total += set_size(sets[i]);
    return rule == MERGE_INTERSECTION || set_size(sets[0]) * (count - 1) <= total * 4;
}

static void add_member(void *set, struct slice member) {
    if (!memory_exhausted())
        set_add(set, member);
}

static void remove_member(void *set, struct slice member) {
    set_remove(set, member);
}

static struct set *merge_integers(const struct set **sets, size_t count, enum merge_rule rule) {
    struct intset *result = intset_copy((const struct intset *)sets[0]);
    for (size_t i = 1; i < count; i++)
        intset_merge(&result, (const struct intset *)sets[i], rule);
    return (struct set *)result;
}

// With room for the largest table that it draws from, which saves most of the resizing.
static struct set *empty_result(const struct set **sources, size_t count) {
    size_t largest = 0;
    for (size_t i = 0; i < count; i++)
        if (set_encoding_of(sources[i]) == SET_TABLE)
            largest = MAX(largest, set_size(sources[i]));
    struct set *result = NULL;
    if (largest > packing_limits.set.items)
        set_make_table(&result, largest);
    return result;
}

// Gives back the room that was not needed.
static struct set *fit_result(struct set *result) {
    if (set_encoding_of(result) != SET_TABLE)
        return result;
    if (set_size(result) > packing_limits.set.items) {
        table_rehash(set_table_of(result), SIZE_MAX);
        return result;
    }
    struct set *small = NULL;
    set_each(result, add_member, &small);
    set_free(result);
    return small;
}

struct set *set_merge(const struct set **sets, size_t count, enum merge_rule rule) {
    put_in_order(sets, count, rule);
    if (all_are_integers(sets, count))
        return merge_integers(sets, count, rule);
    struct set *result = empty_result(sets, rule == MERGE_UNION ? count : 1);
    if (should_filter(sets, count, rule)) {
        set_merge_each(sets, count, rule, SIZE_MAX, add_member, &result);
    } else {
        for (size_t i = 0; i < count; i++)
            set_each(sets[i], i == 0 || rule == MERGE_UNION ? add_member : remove_member, &result);
    }
    return fit_result(result);
}

size_t set_merge_each(const struct set **sets, size_t count, enum merge_rule rule, size_t enough,
                      set_visitor *visit, void *context) {
    put_in_order(sets, count, rule);
    if (count == 1 || should_filter(sets, count, rule) ||
        (rule == MERGE_INTERSECTION && enough < set_size(sets[0]) / 64)) {
        struct filter filter = {sets + 1, count - 1, rule == MERGE_INTERSECTION,
                                visit,    context,   .enough = enough};
        set_each_until(sets[0], &filter.done, filter_member, &filter);
        return filter.passed;
    }
    struct set *result = set_merge(sets, count, rule);
    size_t size = set_size(result);
    if (visit)
        set_each(result, visit, context);
    set_free(result);
    return size;
}
