#include "containers/intset_merge.h"

#include "base/macros.h"

// One lookup costs about as much as this many steps of a merge.
#define LOOKUP_COST 24

struct output {
    struct intset *set;
    size_t count;
    int64_t batch[INTSET_CHUNK_MAX];
};

static void output_flush(struct output *out) {
    intset_append(&out->set, out->batch, out->count);
    out->count = 0;
}

static void output_add(struct output *out, int64_t value) {
    out->batch[out->count++] = value;
    if (out->count == INTSET_CHUNK_MAX)
        output_flush(out);
}

// Runs until a batch ends. It has no branch on the values, which no processor could predict.
static void merge_batches(struct intset_reader *first, struct intset_reader *second,
                          enum merge_rule rule, struct output *out) {
    size_t i = first->taken, j = second->taken, count = out->count;
    size_t first_end = first->filled, second_end = second->filled;
    while (i < first_end && j < second_end && count < INTSET_CHUNK_MAX) {
        int64_t a = first->batch[i], b = second->batch[j];
        size_t in_first = a <= b, in_second = b <= a;
        out->batch[count] = MIN(a, b);
        count += (rule >> (in_first + 2 * in_second)) & 1;
        i += in_first;
        j += in_second;
    }
    first->taken = i;
    second->taken = j;
    out->count = count;
    if (count == INTSET_CHUNK_MAX)
        output_flush(out);
}

void intset_merge(struct intset **set, const struct intset *other, enum merge_rule rule) {
    struct intset_reader first, second;
    int64_t value;
    intset_reader_start(&second, other, INT64_MIN);
    if (rule & MERGE_FIRST_ONLY && intset_size(other) * LOOKUP_COST < intset_size(*set)) {
        while (intset_reader_next(&second, &value))
            (rule == MERGE_UNION ? intset_add : intset_remove)(set, value);
        return;
    }

    struct output out = {0};
    intset_reader_start(&first, *set, INT64_MIN);
    if (rule != MERGE_UNION && intset_size(*set) * LOOKUP_COST < intset_size(other)) {
        while (intset_reader_next(&first, &value))
            if (rule & (intset_contains(other, value) ? MERGE_BOTH : MERGE_FIRST_ONLY))
                output_add(&out, value);
    }
    while (intset_reader_fill(&first) && intset_reader_fill(&second))
        merge_batches(&first, &second, rule, &out);
    while (rule & MERGE_FIRST_ONLY && intset_reader_next(&first, &value))
        output_add(&out, value);
    while (rule & MERGE_SECOND_ONLY && intset_reader_next(&second, &value))
        output_add(&out, value);
    output_flush(&out);
    intset_free(*set);
    *set = out.set;
}
