// Union, intersection and difference. A plain set may be an input, with every score 1.
#include <math.h>
#include <stdlib.h>

#include "base/digest.h"
#include "base/memory.h"
#include "commands/zset/result.h"
#include "containers/table.h"
#include "types/set.h"

enum operation { UNION, INTERSECTION, DIFFERENCE };
enum output { TO_REPLY, TO_KEY, TO_COUNT };
enum aggregate { AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX, AGGREGATE_COUNT };

struct input {
    const struct value *value;
    size_t size, position;
    double weight;
};

struct algebra {
    struct call *call;
    enum operation operation;
    enum output output;
    struct input *inputs;
    size_t input_count;
    enum aggregate aggregate;
    bool with_scores;
    int64_t limit; // of a count; 0 is none

    const struct input *current; // the one that is being walked
    struct table merged;         // of `struct zset_entry`
    struct buffer kept;          // of `struct zset_entry`
    size_t count;
};

typedef void algebra_step(struct algebra *algebra, struct zset_entry entry);

static bool open_inputs(struct algebra *algebra, size_t count_at) {
    struct call *call = algebra->call;
    int64_t count;
    if (!argument_integer(call, count_at, NULL, &count))
        return false;
    if (count < 1)
        return reply_error(call->reply, "ERR at least 1 input key is needed for '%s' command",
                           call->command->name);
    if ((size_t)count >= call->argc - count_at)
        return call_fail(call, ERROR_SYNTAX);
    algebra->input_count = (size_t)count;
    algebra->inputs = ARENA_ARRAY(call->scratch, struct input, algebra->input_count);
    for (size_t i = 0; i < algebra->input_count; i++) {
        const struct key *key = call_read(call, call->argv[count_at + 1 + i], TYPE_NONE);
        if (key->exists && key->value.type != TYPE_ZSET && key->value.type != TYPE_SET)
            return call_fail_as(call, ERROR_WRONG_TYPE, TEXT_WRONG_TYPE);
        algebra->inputs[i] = (struct input){&key->value, value_size(&key->value), i, 1};
    }
    return true;
}

static bool parse_aggregate(struct algebra *algebra, size_t at) {
    static const char *const names[] = {"sum", "min", "max", "count"};
    for (algebra->aggregate = 0; algebra->aggregate < COUNT_OF(names); algebra->aggregate++)
        if (argument_is(algebra->call, at, names[algebra->aggregate]))
            return true;
    return call_fail(algebra->call, ERROR_SYNTAX);
}

static bool parse_options(struct algebra *algebra, size_t at) {
    struct call *call = algebra->call;
    bool weighs = algebra->operation != DIFFERENCE && algebra->output != TO_COUNT;
    for (; at < call->argc; at++) {
        size_t left = call->argc - at - 1;
        if (weighs && left >= algebra->input_count && argument_is(call, at, "weights")) {
            for (size_t i = 0; i < algebra->input_count; i++)
                if (!argument_double(call, ++at, "ERR weight value is not a float",
                                     &algebra->inputs[i].weight))
                    return false;
        } else if (weighs && left && argument_is(call, at, "aggregate")) {
            if (!parse_aggregate(algebra, ++at))
                return false;
        } else if (algebra->output == TO_REPLY && argument_is(call, at, "withscores")) {
            algebra->with_scores = true;
        } else if (algebra->output == TO_COUNT && left && argument_is(call, at, "limit")) {
            if (!argument_count(call, ++at, "ERR LIMIT can't be negative", &algebra->limit))
                return false;
        } else {
            return call_fail(call, ERROR_SYNTAX);
        }
    }
    return true;
}

// NaN if it lacks the member.
static double score_in(const struct input *input, struct slice member) {
    if (input->value->type == TYPE_SET)
        return set_contains(input->value->set, member) ? 1 : NAN;
    return zset_score(input->value->zset, member);
}

static bool has_enough(const struct algebra *algebra) {
    return (algebra->limit && algebra->count == (size_t)algebra->limit) || memory_exhausted();
}

struct set_walk {
    struct algebra *algebra;
    algebra_step *step;
};

static void step_in_set(void *context, struct slice member) {
    const struct set_walk *walk = context;
    if (!has_enough(walk->algebra))
        walk->step(walk->algebra, (struct zset_entry){member, 1});
}

static void walk(struct algebra *algebra, const struct input *input, algebra_step *step) {
    algebra->current = input;
    if (input->value->type == TYPE_SET) {
        struct set_walk context = {algebra, step};
        uint64_t cursor = 0;
        do
            cursor = set_scan(input->value->set, cursor, step_in_set, &context);
        while (cursor && !has_enough(algebra));
        return;
    }
    struct zset_reader reader;
    zset_reader_start(&reader, input->value->zset, 0, input->size, false);
    for (const struct zset_entry *entry;
         !has_enough(algebra) && (entry = zset_reader_next(&reader));)
        step(algebra, *entry);
}

// A plain set may format an integer member into a temporary buffer, so its members are copied.
static struct slice stable_member(const struct algebra *algebra, struct slice member) {
    bool fleeting = algebra->current->value->type == TYPE_SET;
    return fleeting ? arena_copy(algebra->call->scratch, member) : member;
}

static void keep(struct algebra *algebra, struct slice member, double score) {
    struct zset_entry entry = {member, score + 0.0}; // -0 + 0 is 0
    buffer_append(&algebra->kept, (struct slice){(const char *)&entry, sizeof entry});
    algebra->count++;
}

static double zero_if_nan(double score) {
    return isnan(score) ? 0 : score;
}

static double weighted(const struct algebra *algebra, const struct input *input, double score) {
    return algebra->aggregate == AGGREGATE_COUNT ? input->weight : input->weight * score;
}

static double combined(const struct algebra *algebra, double so_far, double score) {
    if (algebra->aggregate == AGGREGATE_MIN)
        return score < so_far ? score : so_far;
    if (algebra->aggregate == AGGREGATE_MAX)
        return score > so_far ? score : so_far;
    return zero_if_nan(so_far + score);
}

static struct slice member_of(const void *entry) {
    return ((const struct zset_entry *)entry)->member;
}

static void merge(struct algebra *algebra, struct zset_entry entry) {
    double score = zero_if_nan(weighted(algebra, algebra->current, entry.score));
    uint64_t hash = digest_keyed(entry.member);
    struct zset_entry *merged = table_find(&algebra->merged, entry.member, hash);
    if (merged) {
        merged->score = combined(algebra, merged->score, score);
        return;
    }
    merged = ARENA_NEW(algebra->call->scratch, struct zset_entry);
    *merged = (struct zset_entry){stable_member(algebra, entry.member), score};
    table_insert(&algebra->merged, merged, hash);
}

static void union_inputs(struct algebra *algebra) {
    table_reserve(&algebra->merged, algebra->inputs[algebra->input_count - 1].size);
    for (size_t i = 0; i < algebra->input_count; i++)
        walk(algebra, &algebra->inputs[i], merge);
    struct table_iterator iterator = {&algebra->merged};
    for (const struct zset_entry *entry; !has_enough(algebra) && (entry = table_next(&iterator));)
        keep(algebra, entry->member, entry->score);
}

static void keep_if_in_all(struct algebra *algebra, struct zset_entry entry) {
    double total = zero_if_nan(weighted(algebra, algebra->inputs, entry.score));
    for (size_t i = 1; i < algebra->input_count; i++) {
        double score = score_in(&algebra->inputs[i], entry.member);
        if (isnan(score))
            return;
        total = combined(algebra, total, weighted(algebra, &algebra->inputs[i], score));
    }
    if (algebra->output == TO_COUNT)
        algebra->count++;
    else
        keep(algebra, stable_member(algebra, entry.member), total);
}

static void keep_if_in_no_other(struct algebra *algebra, struct zset_entry entry) {
    for (size_t i = 1; i < algebra->input_count; i++)
        if (!isnan(score_in(&algebra->inputs[i], entry.member)))
            return;
    keep(algebra, stable_member(algebra, entry.member), entry.score);
}

static void keep_if_not_merged(struct algebra *algebra, struct zset_entry entry) {
    if (!table_find(&algebra->merged, entry.member, digest_keyed(entry.member)))
        keep(algebra, stable_member(algebra, entry.member), entry.score);
}

// Asks every other input about each member, unless merging the others is less work.
static void subtract(struct algebra *algebra) {
    size_t others = 0;
    for (size_t i = 1; i < algebra->input_count; i++)
        others += algebra->inputs[i].size;
    bool merges = algebra->inputs->size * (algebra->input_count - 1) > 2 * others;
    for (size_t i = 1; merges && i < algebra->input_count; i++)
        walk(algebra, &algebra->inputs[i], merge);
    walk(algebra, algebra->inputs, merges ? keep_if_not_merged : keep_if_in_no_other);
}

// Scores are summed in this order, as in Redis, because the order can change the last digit.
static int smallest_first(const void *left, const void *right) {
    const struct input *a = left, *b = right;
    return (a->size != b->size ? a->size < b->size : a->position < b->position) ? -1 : 1;
}

static void deliver(struct algebra *algebra) {
    struct call *call = algebra->call;
    struct zset_entry *entries = (struct zset_entry *)algebra->kept.data;
    if (algebra->output == TO_COUNT) {
        reply_integer(call->reply, (int64_t)algebra->count);
    } else if (algebra->output == TO_KEY) {
        store_zset_entries(call, call->argv[1], entries, algebra->count);
    } else {
        zset_sort(entries, algebra->count);
        reply_zset_entries(call->reply, algebra->count, algebra->with_scores);
        for (size_t i = 0; i < algebra->count; i++)
            reply_zset_entry(call->reply, entries[i], algebra->with_scores);
    }
}

static void run(struct call *call, enum operation operation, enum output output) {
    struct algebra algebra = {call, operation, output};
    size_t count_at = output == TO_KEY ? 2 : 1;
    if (!open_inputs(&algebra, count_at) ||
        !parse_options(&algebra, count_at + 1 + algebra.input_count))
        return;
    table_init(&algebra.merged, member_of);
    if (operation != DIFFERENCE)
        qsort(algebra.inputs, algebra.input_count, sizeof *algebra.inputs, smallest_first);
    if (operation == UNION)
        union_inputs(&algebra);
    else if (operation == INTERSECTION)
        walk(&algebra, algebra.inputs, keep_if_in_all);
    else
        subtract(&algebra);
    if (!memory_exhausted())
        deliver(&algebra);
    table_free(&algebra.merged, NULL);
    buffer_free(&algebra.kept);
}

static void combine(struct call *call) {
    run(call, call->command->variant, call->command->flags & COMMAND_WRITES ? TO_KEY : TO_REPLY);
}

static void zintercard(struct call *call) {
    run(call, INTERSECTION, TO_COUNT);
}

#define STORES (COMMAND_WRITES | COMMAND_GROWS)
#define OF_ALL "O(N + M log M), N in all inputs"
#define OF_SMALLEST "O(K N + M log M), N in the smallest input"

static const struct command zset_algebra_commands[] = {
    {"zunion", combine, -3, 0, KEYS_COUNTED(1), TYPE_ZSET, OF_ALL, .variant = UNION},
    {"zinter", combine, -3, 0, KEYS_COUNTED(1), TYPE_ZSET, OF_SMALLEST, .variant = INTERSECTION},
    {"zdiff", combine, -3, 0, KEYS_COUNTED(1), TYPE_ZSET, OF_ALL, .variant = DIFFERENCE},
    {"zintercard", zintercard, -3, 0, KEYS_COUNTED(1), TYPE_ZSET,
     "O(K N), N in the smallest input"},
    {"zunionstore", combine, -4, STORES, KEYS_ONE_AND_COUNTED(2), TYPE_ZSET, OF_ALL,
     .variant = UNION},
    {"zinterstore", combine, -4, STORES, KEYS_ONE_AND_COUNTED(2), TYPE_ZSET, OF_SMALLEST,
     .variant = INTERSECTION},
    {"zdiffstore", combine, -4, STORES, KEYS_ONE_AND_COUNTED(2), TYPE_ZSET, OF_ALL,
     .variant = DIFFERENCE},
};
REGISTER_COMMANDS(zset_algebra_commands);
