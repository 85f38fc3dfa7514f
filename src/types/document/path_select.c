// Evaluates a JSONPath depth first. Nodes live on the stack, and only matches and their ancestors
// are copied out, so a filter allocates nothing. Each walking function returns whether to go on.
#include "base/buffer.h"
#include "base/utf8.h"
#include "types/document/path_syntax.h"

struct visit {
    struct document_node node; // its `up` is not set
    struct visit *up;
    struct document_node *kept;
};

struct walk {
    struct document_work *work;
    json_t *root;
    bool vacant;
    struct buffer *matches; // of pointers to nodes; NULL in a filter, which needs only these:
    size_t count, enough;
    struct buffer *values; // if not NULL, gets a pointer to each value
    json_t *first;
};

static bool apply_segments(struct walk *walk, const struct segment *segment, struct visit *at);
static bool test(const struct walk *walk, struct expression *expression, json_t *current);

static struct document_node *keep(struct document_work *work, struct visit *visit) {
    if (visit && !visit->kept) {
        visit->kept = ARENA_ARRAY(work->arena, struct document_node, 1);
        *visit->kept = visit->node;
        visit->kept->up = keep(work, visit->up);
        work->steps += DOCUMENT_STEPS_TO_KEEP / 2;
    }
    return visit ? visit->kept : NULL;
}

static bool found(struct walk *walk, struct visit *at) {
    if (walk->values) {
        buffer_append(walk->values,
                      (struct slice){(const char *)&at->node.value, sizeof(json_t *)});
        return document_spend(walk->work, DOCUMENT_STEPS_TO_KEEP / 2);
    }
    if (!walk->matches) {
        if (walk->count++ == 0)
            walk->first = at->node.value;
        return walk->count != walk->enough;
    }
    struct document_node *node = keep(walk->work, at);
    buffer_append(walk->matches, (struct slice){(const char *)&node, sizeof node});
    return document_spend(walk->work, DOCUMENT_STEPS_TO_KEEP / 2);
}

static struct visit member_of(struct visit *up, struct slice name, json_t *value) {
    return (struct visit){{.value = value, .name = name, .depth = up->node.depth + 1}, up};
}

static struct visit element_of(struct visit *up, size_t index) {
    json_t *value = json_array_get(up->node.value, index);
    return (struct visit){{.value = value, .index = index, .depth = up->node.depth + 1}, up};
}

// Applies `segment` to each child, or to each that passes `filter`.
static bool apply_to_children(struct walk *walk, const struct segment *segment, struct visit *at,
                              struct expression *filter) {
    json_t *container = at->node.value;
    void *member = json_object_iter(container);
    for (size_t i = 0, count = document_child_count(container); i < count; i++) {
        struct visit child =
            member ? member_of(at, json_member_name(member), json_object_iter_value(member))
                   : element_of(at, i);
        member = json_object_iter_next(container, member);
        if ((!filter || test(walk, filter, child.node.value)) &&
            !apply_segments(walk, segment, &child))
            return false;
        if (walk->work->fault)
            return false;
    }
    return true;
}

static int64_t slice_bound(int64_t index, int64_t size, int64_t lowest) {
    index += index < 0 ? size : 0;
    return MAX(lowest, MIN(index, size + lowest));
}

static bool apply_slice(struct walk *walk, const struct selector *slice, const struct segment *next,
                        struct visit *at) {
    int64_t size = (int64_t)json_array_size(at->node.value), step = slice->step;
    int64_t lowest = step > 0 ? 0 : -1;
    int64_t start = step > 0 ? 0 : size - 1, end = step > 0 ? size : -1;
    if (slice->has_start)
        start = slice_bound(slice->start, size, lowest);
    if (slice->has_end)
        end = slice_bound(slice->end, size, lowest);
    for (int64_t i = start; step > 0 ? i < end : step < 0 && i > end; i += step) {
        struct visit child = element_of(at, (size_t)i);
        if (!apply_segments(walk, next, &child))
            return false;
    }
    return true;
}

static bool apply_selector(struct walk *walk, const struct segment *segment,
                           const struct selector *selector, struct visit *at) {
    json_t *container = at->node.value;
    struct visit child;
    switch (selector->kind) {
    case SELECT_NAME: {
        struct slice name = selector->name;
        child = member_of(at, name, json_object_getn(container, name.data, name.len));
        if (!child.node.value && walk->vacant && json_is_object(container) && !segment->next &&
            !segment->descends && !segment->selectors->next)
            return found(walk, &child);
        break;
    }
    case SELECT_INDEX: {
        size_t from_end = selector->start < 0 ? json_array_size(container) : 0;
        child = element_of(at, (size_t)selector->start + from_end);
        break;
    }
    case SELECT_SLICE:
        return apply_slice(walk, selector, segment->next, at);
    default:
        return apply_to_children(walk, segment->next, at, selector->filter);
    }
    return !child.node.value || apply_segments(walk, segment->next, &child);
}

static bool apply_segments(struct walk *walk, const struct segment *segment, struct visit *at) {
    if (!document_spend(walk->work, 1))
        return false;
    if (!segment)
        return found(walk, at);
    if (!json_is_object(at->node.value) && !json_is_array(at->node.value))
        return true;
    for (const struct selector *each = segment->selectors; each; each = each->next) {
        if (!document_spend(walk->work, 1 + each->name.len / DOCUMENT_BYTES_PER_STEP) ||
            !apply_selector(walk, segment, each, at))
            return false;
    }
    return !segment->descends || apply_to_children(walk, segment, at, NULL);
}

// Filters

// Stops at `enough` nodes, unless that is 0.
static struct walk run_query(const struct walk *outer, const struct expression *query,
                             json_t *current, size_t enough) {
    struct walk walk = {.work = outer->work, .root = outer->root, .enough = enough};
    struct visit start = {.node.value = query->from_root ? outer->root : current};
    apply_segments(&walk, query->segments, &start);
    return walk;
}

static json_t *length_of(struct document_work *work, const json_t *value) {
    if (json_is_object(value) || json_is_array(value))
        return json_integer((json_int_t)document_child_count(value));
    struct slice text = json_string_slice(value);
    if (!json_is_string(value) || !document_spend(work, text.len / DOCUMENT_BYTES_PER_STEP))
        return NULL;
    return json_integer((json_int_t)utf8_count(text));
}

// Whether value_of returns a new number for this expression, which the caller must release.
static bool is_computed(const struct expression *expression) {
    return expression->kind == EXPRESSION_LENGTH || expression->kind == EXPRESSION_COUNT;
}

static void release(const struct expression *expression, json_t *value) {
    if (is_computed(expression))
        json_decref(value);
}

// NULL is the RFC's Nothing.
static json_t *value_of(const struct walk *walk, const struct expression *expression,
                        json_t *current) {
    const struct expression *argument = expression->operands;
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        return expression->literal;
    case EXPRESSION_LENGTH: {
        json_t *value = value_of(walk, argument, current), *length = length_of(walk->work, value);
        release(argument, value);
        return length;
    }
    case EXPRESSION_COUNT:
        return json_integer((json_int_t)run_query(walk, argument, current, 0).count);
    case EXPRESSION_VALUE: {
        struct walk nodes = run_query(walk, argument, current, 2);
        return nodes.count == 1 ? nodes.first : NULL;
    }
    default:
        return run_query(walk, expression, current, 1).first;
    }
}

static bool is_equal(struct document_work *work, const json_t *a, const json_t *b) {
    return a && b ? document_equal(work, a, b) : a == b;
}

static bool is_less(struct document_work *work, const json_t *a, const json_t *b) {
    if (json_is_number(a) && json_is_number(b))
        return document_compare_numbers(a, b) < 0;
    if (!json_is_string(a) || !json_is_string(b))
        return false;
    struct slice x = json_string_slice(a), y = json_string_slice(b);
    return document_spend(work, MIN(x.len, y.len) / DOCUMENT_BYTES_PER_STEP) &&
           slice_compare(x, y) < 0;
}

static bool fits_pattern(struct document_work *work, struct expression *expression,
                         const json_t *text, const json_t *source) {
    if (!json_is_string(text) || !json_is_string(source))
        return false;
    if (expression->source != source) {
        pattern_free(expression->compiled);
        expression->compiled = pattern_new(work, json_string_slice(source), expression->use);
        expression->source = source;
    }
    return pattern_test(expression->compiled, json_string_slice(text));
}

static bool values_compare(struct document_work *work, struct expression *expression,
                           const json_t *a, const json_t *b) {
    enum expression_kind kind = expression->kind;
    if (kind == EXPRESSION_PATTERN)
        return fits_pattern(work, expression, a, b);
    return (kind != EXPRESSION_EQUAL && is_less(work, a, b)) ||
           (kind != EXPRESSION_LESS && is_equal(work, a, b));
}

// One side of a comparison: a value, or in RedisJSON's dialect all that a path selects.
struct side {
    json_t *only;
    json_t **values;
    size_t count;
    struct buffer selected;
};

static void evaluate_side(const struct walk *outer, const struct expression *operand,
                          json_t *current, struct side *side) {
    *side = (struct side){.values = &side->only, .count = 1};
    if (LIKELY(operand->kind != EXPRESSION_QUERY || operand->singular)) {
        side->only = value_of(outer, operand, current);
        return;
    }
    struct walk walk = {.work = outer->work, .root = outer->root, .values = &side->selected};
    apply_segments(&walk, operand->segments,
                   &(struct visit){.node.value = operand->from_root ? outer->root : current});
    side->values = (json_t **)side->selected.data;
    side->count = side->selected.len / sizeof(json_t *);
}

static void release_side(const struct expression *operand, struct side *side) {
    release(operand, side->only);
    if (side->selected.data)
        buffer_free(&side->selected);
}

static bool compare(const struct walk *walk, struct expression *expression, json_t *current) {
    const struct expression *left = expression->operands, *right = left->next;
    struct side a, b;
    evaluate_side(walk, left, current, &a);
    evaluate_side(walk, right, current, &b);
    bool holds = false;
    // The first pair is part of the test's own step.
    for (size_t i = 0; i < a.count * b.count && !holds && document_spend(walk->work, i > 0); i++)
        holds =
            values_compare(walk->work, expression, a.values[i / b.count], b.values[i % b.count]);
    release_side(left, &a);
    release_side(right, &b);
    return holds;
}

static bool test(const struct walk *walk, struct expression *expression, json_t *current) {
    if (!document_spend(walk->work, 1))
        return false;
    switch (expression->kind) {
    case EXPRESSION_QUERY:
        return run_query(walk, expression, current, 1).count;
    case EXPRESSION_NOT:
        return !test(walk, expression->operands, current);
    case EXPRESSION_AND:
    case EXPRESSION_OR: {
        bool decisive = expression->kind == EXPRESSION_OR;
        for (struct expression *each = expression->operands; each; each = each->next) {
            if (test(walk, each, current) == decisive)
                return decisive;
        }
        return !decisive;
    }
    default:
        return compare(walk, expression, current);
    }
}

struct document_matches document_path_select(struct document_work *work,
                                             const struct document_path *path, json_t *root,
                                             bool vacant) {
    struct buffer nodes = {0};
    struct walk walk = {.work = work, .root = root, .vacant = vacant, .matches = &nodes};
    if (root || vacant)
        apply_segments(&walk, path->segments, &(struct visit){.node.value = root});
    for (struct expression *each = path->patterns; each; each = each->next_pattern) {
        pattern_free(each->compiled);
        each->compiled = NULL;
        each->source = NULL;
    }
    struct document_matches matches = {0};
    if (!work->fault) {
        matches.nodes = (struct document_node **)arena_copy(work->arena, buffer_slice(&nodes)).data;
        matches.count = nodes.len / sizeof *matches.nodes;
    }
    buffer_free(&nodes);
    return matches;
}
