// SORT and SORT_RO. Text is ordered by its bytes, whatever the locale.
#include <stdlib.h>

#include "base/memory.h"
#include "commands/arguments.h"
#include "containers/deque.h"
#include "types/hash.h"
#include "types/set.h"
#include "types/zset.h"

// BY and GET patterns can fetch far more than the collection holds, so their total is limited. A
// lookup costs its name and its value, and about this much more.
#define LOOKUP_COST 128
#define MAX_COST GIB

struct item {
    struct slice element;
    struct slice text; // what ALPHA compares; `data` is NULL if a pattern found nothing
    double number;
    size_t position; // where it was in its collection
};

struct sort {
    struct call *call;
    bool descending, alpha, unsorted;
    bool ordered; // the collection has an order of its own
    const struct slice *by, *store;
    int64_t offset, limit;
    struct slice *gets;
    size_t get_count;

    struct item *items;
    size_t count;
    size_t cost;
};

static bool has_star(struct slice pattern) {
    return slice_has(pattern, '*');
}

static struct key_positions find_keys(const struct slice *argv, size_t argc) {
    struct key_positions keys = {.first = 1, .count = 1, .step = 1};
    for (size_t i = 2; i + 1 < argc; i++) {
        if (slice_is(argv[i], "store"))
            keys.extra = ++i;
        else if (slice_is(argv[i], "by") || slice_is(argv[i], "get"))
            keys.undeclared |= has_star(argv[++i]);
    }
    return keys;
}

static bool parse(struct sort *sort) {
    struct call *call = sort->call;
    sort->gets = ARENA_ARRAY(call->scratch, struct slice, call->argc / 2);
    for (size_t i = 2; i < call->argc; i++) {
        size_t left = call->argc - i - 1;
        if (argument_is(call, i, "asc") || argument_is(call, i, "desc")) {
            sort->descending = argument_is(call, i, "desc");
        } else if (argument_is(call, i, "alpha")) {
            sort->alpha = true;
        } else if (argument_is(call, i, "limit") && left >= 2) {
            if (!argument_integer(call, ++i, NULL, &sort->offset) ||
                !argument_integer(call, ++i, NULL, &sort->limit))
                return false;
        } else if (argument_is(call, i, "store") && left && call->command->flags & COMMAND_WRITES) {
            sort->store = &call->argv[++i];
        } else if (argument_is(call, i, "by") && left) {
            sort->by = &call->argv[++i];
            sort->unsorted |= !has_star(*sort->by);
        } else if (argument_is(call, i, "get") && left) {
            sort->gets[sort->get_count++] = call->argv[++i];
        } else {
            return call_fail(call, ERROR_SYNTAX);
        }
    }
    return true;
}

static bool charge_lookup(struct sort *sort, size_t cost) {
    sort->cost += cost;
    if (memory_exhausted())
        return false;
    return sort->cost <= MAX_COST ||
           call_fail(sort->call, "ERR the BY and GET patterns fetch more than 1 GiB; use LIMIT, or "
                                 "sort a smaller collection");
}

// Splits "name->field" at the first arrow that has a field after it.
static struct slice split_field(struct slice *name) {
    const char *arrow = memmem(name->data, name->len, "->", 2);
    if (!arrow || arrow + 2 == name->data + name->len)
        return (struct slice){0};
    struct slice field = slice_skip(*name, (size_t)(arrow + 2 - name->data));
    name->len -= field.len + 2;
    return field;
}

// Finds the string or hash field that the pattern names once its first star is the element.
static bool look_up(struct sort *sort, struct slice pattern, struct slice element,
                    struct slice *found) {
    struct call *call = sort->call;
    *found = slice_equal(pattern, SLICE("#")) ? element : (struct slice){0};
    if (!charge_lookup(sort, LOOKUP_COST + pattern.len + element.len))
        return false;
    struct slice suffix = pattern, prefix = slice_split(&suffix, '*');
    if (!suffix.data)
        return true;
    struct slice field_name = split_field(&suffix);
    struct slice name = arena_join(call->scratch, SLICE_LIST(prefix, element, suffix));
    if (!call_may_see(call, name))
        return call_fail_as(call, ERROR_FORBIDDEN,
                            "NOPERM this token's key patterns do not cover a key that BY or GET "
                            "names");

    const struct value *value = &call_read(call, name, TYPE_NONE)->value;
    struct hash_field field;
    if (!field_name.data && value->type == TYPE_STRING) {
        if (!charge_lookup(sort, string_len(&value->string)) ||
            !string_reserve_bytes(&value->string))
            return false;
        *found = string_bytes(&value->string, call->scratch);
    } else if (field_name.data && value->type == TYPE_HASH &&
               hash_get(value->hash, field_name, &field)) {
        *found = field.value;
        return charge_lookup(sort, field.value.len);
    }
    return true;
}

static void add_item(struct sort *sort, struct slice element) {
    sort->items[sort->count] = (struct item){.element = element, .position = sort->count};
    sort->count++;
}

static void add_set_member(void *context, struct slice member) {
    struct sort *sort = context;
    add_item(sort, arena_copy(sort->call->scratch, member));
}

// Takes a span of a list or a sorted set, counted from the end if `backwards`; or all of a set.
static void gather(struct sort *sort, const struct value *value, struct span span, bool backwards) {
    sort->items = ARENA_ARRAY(sort->call->scratch, struct item, span.count);
    if (span.count == 0)
        return;
    if (value->type == TYPE_SET) {
        set_each(value->set, add_set_member, sort);
    } else if (value->type == TYPE_LIST) {
        struct deque_reader reader =
            deque_reader_at(value->list, backwards ? DEQUE_BACK : DEQUE_FRONT, span.first);
        while (sort->count < span.count)
            add_item(sort, deque_read(&reader));
    } else {
        struct zset_reader reader;
        size_t first = backwards ? value_size(value) - span.first - span.count : span.first;
        zset_reader_start(&reader, value->zset, first, span.count, backwards);
        while (sort->count < span.count)
            add_item(sort, zset_reader_next(&reader)->member);
    }
}

static bool read_sort_keys(struct sort *sort) {
    for (struct item *item = sort->items; item < sort->items + sort->count; item++) {
        item->text = item->element;
        if (sort->by && !look_up(sort, *sort->by, item->element, &item->text))
            return false;
        if (!sort->alpha && item->text.data && !number_parse_double(item->text, &item->number))
            return call_fail(sort->call, "ERR One or more scores can't be converted into double");
    }
    return true;
}

// Ties are never left to a hash table's order, because replay must store the same list.
static int compare_items(const void *left, const void *right, void *context) {
    const struct item *a = left, *b = right;
    const struct sort *sort = context;
    int order;
    if (!sort->alpha)
        order = (a->number > b->number) - (a->number < b->number);
    else if (a->text.data && b->text.data)
        order = slice_compare(a->text, b->text);
    else
        order = (a->text.data != NULL) - (b->text.data != NULL);
    if (order == 0 && sort->alpha && sort->ordered)
        return (a->position > b->position) - (a->position < b->position);
    if (order == 0)
        order = slice_compare(a->element, b->element);
    return sort->descending ? (order < 0) - (order > 0) : order;
}

// Leaves the items that LIMIT selects, in order.
static bool select_items(struct sort *sort, const struct value *value) {
    size_t size = value_size(value), first = MIN((size_t)MAX(sort->offset, 0), size);
    struct span span = {first, MIN((size_t)sort->limit, size - first)};
    sort->ordered = value->type != TYPE_SET;
    // A set's members are copied, and its integers spelled out.
    size_t gathered = sort->unsorted && sort->ordered ? span.count : size;
    size_t copied = sort->ordered ? 0 : value_allocated(value) + size * NUMBER_TEXT_MAX;
    if (!memory_reserve(MEMORY_SCRATCH, gathered * sizeof(struct item) + copied))
        return false;
    if (sort->unsorted && sort->ordered) {
        gather(sort, value, span, sort->descending);
        return true;
    }
    if (sort->unsorted && sort->store) {
        sort->unsorted = false;
        sort->alpha = true;
        sort->by = NULL;
    }
    gather(sort, value, (struct span){0, size}, false);
    if (!sort->unsorted) {
        if (!read_sort_keys(sort))
            return false;
        qsort_r(sort->items, size, sizeof *sort->items, compare_items, sort);
    }
    sort->items += span.first;
    sort->count = span.count;
    return true;
}

// What the GET patterns find for each item, or else its element. NULL after an error.
static struct slice *fetch(struct sort *sort, size_t *count) {
    size_t each = MAX(sort->get_count, 1);
    *count = sort->count * each;
    if ((sort->get_count && !charge_lookup(sort, *count * sizeof(struct slice))) ||
        !memory_reserve(MEMORY_SCRATCH, *count * sizeof(struct slice)))
        return NULL;
    struct slice *results = ARENA_ARRAY(sort->call->scratch, struct slice, *count);
    for (size_t i = 0; i < *count; i++) {
        results[i] = sort->items[i / each].element;
        if (sort->get_count && !look_up(sort, sort->gets[i % each], results[i], &results[i]))
            return NULL;
    }
    return results;
}

static void store_results(struct call *call, struct slice name, const struct slice *results,
                          size_t count) {
    if (!memory_reserve(MEMORY_KEPT, count + slices_len(results, count)))
        return;
    struct deque *list = NULL;
    for (size_t i = 0; i < count; i++)
        deque_push(&list, DEQUE_BACK, results[i]);
    struct key *target = call_write(call, name, TYPE_NONE);
    key_replace(target, (struct value){.type = TYPE_LIST, .list = list});
    key_set_deadline(target, NO_DEADLINE);
    reply_integer(call->reply, (int64_t)count);
}

static void reply_results(struct reply *reply, const struct slice *results, size_t count) {
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) {
        if (results[i].data)
            reply_bytes(reply, results[i]);
        else
            reply_null(reply);
    }
}

static void run_sort(struct call *call) {
    struct sort sort = {.call = call, .limit = -1};
    if (!parse(&sort))
        return;
    const struct value *value = &call_read(call, call->argv[1], TYPE_NONE)->value;
    if (value->type != TYPE_NONE && value->type != TYPE_LIST && value->type != TYPE_SET &&
        value->type != TYPE_ZSET) {
        call_fail_as(call, ERROR_WRONG_TYPE, TEXT_WRONG_TYPE);
        return;
    }
    size_t count;
    struct slice *results = select_items(&sort, value) ? fetch(&sort, &count) : NULL;
    if (results && sort.store)
        store_results(call, *sort.store, results, count);
    else if (results)
        reply_results(call->reply, results, count);
}

static const struct command sort_commands[] = {
    {"sort", run_sort, -2, COMMAND_WRITES | COMMAND_GROWS | COMMAND_RETURNS_DATA,
     KEYS_FOUND_BY(find_keys), TYPE_NONE, "O(N log N)"},
    {"sort_ro", run_sort, -2, 0, KEYS_FOUND_BY(find_keys), TYPE_NONE, "O(N log N)"},
};
REGISTER_COMMANDS(sort_commands);
