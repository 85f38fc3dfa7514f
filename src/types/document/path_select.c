// Evaluates a JSONPath depth first. Nodes live on the stack, and only matches and their ancestors
// are copied out, so a filter allocates nothing. Each walking function returns whether to go on.
#include "base/buffer.h"
#include "base/utf8.h"
#include "types/document/compare.h"
#include "types/document/path_syntax.h"

struct visit {
    struct document_node node;
    struct visit *up;
    struct document_node *kept;
};

struct walk {
    struct document_work *work;
    struct document_value root;
    bool vacant;
    struct buffer *matches; // of pointers to nodes; NULL in a filter, which needs only these:
    size_t count, enough;
    struct buffer *values; // if not NULL, gets each value
    struct document_value first;
};

static bool apply_segments(struct walk *walk, const struct segment *segment, struct visit *at);
static bool test(const struct walk *walk, struct expression *expression,
                 struct document_value current);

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
                      (struct slice){(const char *)&at->node.value, sizeof(struct document_value)});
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

static struct visit member_of(struct visit *up, struct slice name, struct document_value value) {
    return (struct visit){document_member_node(&up->node, name, value), up};
}

static struct visit element_of(struct visit *up, size_t index, struct document_value value) {
    return (struct visit){document_element_node(&up->node, index, value), up};
}

// Applies `segment` to each child, or to each that passes `filter`.
static bool apply_to_children(struct walk *walk, const struct segment *segment, struct visit *at,
                              struct expression *filter) {
    size_t index = 0;
    DOCUMENT_FOREACH(each, at->node.value) {
        struct document_item item = each.item;
        struct visit child = item.name.data ? member_of(at, item.name, item.value)
                                            : element_of(at, index++, item.value);
        if ((!filter || test(walk, filter, item.value)) && !apply_segments(walk, segment, &child))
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
    if (!document_is(at->node.value, DOCUMENT_ARRAY))
        return true;
    int64_t size = (int64_t)document_child_count(at->node.value), step = slice->step;
    int64_t lowest = step > 0 ? 0 : -1;
    int64_t start = step > 0 ? 0 : size - 1, end = step > 0 ? size : -1;
    if (slice->has_start)
        start = slice_bound(slice->start, size, lowest);
    if (slice->has_end)
        end = slice_bound(slice->end, size, lowest);
    for (int64_t i = start; step > 0 ? i < end : step < 0 && i > end; i += step) {
        struct visit child = element_of(at, (size_t)i, document_element(at->node.value, (size_t)i));
        if (!apply_segments(walk, next, &child))
            return false;
    }
    return true;
}

static bool apply_selector(struct walk *walk, const struct segment *segment,
                           const struct selector *selector, struct visit *at) {
    struct document_value container = at->node.value;
    struct visit child;
    switch (selector->kind) {
    case SELECT_NAME: {
        child = (struct visit){document_find_member(&at->node, selector->name), at};
        if (!child.node.value.data && walk->vacant && document_is(container, DOCUMENT_OBJECT) &&
            !segment->next && !segment->descends && !segment->selectors->next)
            return found(walk, &child);
        break;
    }
    case SELECT_INDEX: {
        size_t from_end = selector->start < 0 ? document_child_count(container) : 0;
        size_t index = (size_t)selector->start + from_end;
        child = element_of(at, index, document_element(container, index));
        break;
    }
    case SELECT_SLICE:
        return apply_slice(walk, selector, segment->next, at);
    default:
        return apply_to_children(walk, segment->next, at, selector->filter);
    }
    return !child.node.value.data || apply_segments(walk, segment->next, &child);
}

static bool apply_segments(struct walk *walk, const struct segment *segment, struct visit *at) {
    if (!document_spend(walk->work, 1))
        return false;
    if (!segment)
        return found(walk, at);
    if (!document_is_container(at->node.value))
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
                             struct document_value current, size_t enough) {
    struct walk walk = {.work = outer->work, .root = outer->root, .enough = enough};
    struct visit start = {.node.value = query->from_root ? outer->root : current};
    apply_segments(&walk, query->segments, &start);
    return walk;
}

static struct document_value length_of(struct document_work *work, struct document_value value,
                                       char *space) {
    if (document_is_container(value))
        return pack_integer((int64_t)document_child_count(value), space);
    if (!document_is(value, DOCUMENT_STRING) ||
        !document_spend(work, value.len / DOCUMENT_BYTES_PER_STEP))
        return NO_VALUE;
    return pack_integer((int64_t)utf8_count(document_string(value)), space);
}

// No value is the RFC's Nothing. A number that it computes goes in `space`.
static struct document_value value_of(const struct walk *walk, const struct expression *expression,
                                      struct document_value current, char *space) {
    const struct expression *argument = expression->operands;
    switch (expression->kind) {
    case EXPRESSION_LITERAL:
        return expression->literal;
    case EXPRESSION_LENGTH:
        return length_of(walk->work, value_of(walk, argument, current, space), space);
    case EXPRESSION_COUNT:
        return pack_integer((int64_t)run_query(walk, argument, current, 0).count, space);
    case EXPRESSION_VALUE: {
        struct walk nodes = run_query(walk, argument, current, 2);
        return nodes.count == 1 ? nodes.first : NO_VALUE;
    }
    default:
        return run_query(walk, expression, current, 1).first;
    }
}

static bool is_equal(struct document_work *work, struct document_value a, struct document_value b) {
    return a.data && b.data ? document_equal(work, a, b) : a.data == b.data;
}

static bool are_strings(struct document_value a, struct document_value b) {
    return document_is(a, DOCUMENT_STRING) && document_is(b, DOCUMENT_STRING);
}

static bool is_less(struct document_work *work, struct document_value a, struct document_value b) {
    if (document_is_number(a) && document_is_number(b))
        return document_compare_numbers(a, b) < 0;
    return are_strings(a, b) && document_spend(work, MIN(a.len, b.len) / DOCUMENT_BYTES_PER_STEP) &&
           slice_compare(document_string(a), document_string(b)) < 0;
}

static bool fits_pattern(struct document_work *work, struct expression *expression,
                         struct document_value text, struct document_value source) {
    if (!are_strings(text, source))
        return false;
    if (expression->source.data != source.data || expression->source.len != source.len) {
        pattern_free(expression->compiled);
        expression->compiled = pattern_new(work, document_string(source), expression->use);
        expression->source = source;
    }
    return pattern_test(expression->compiled, document_string(text));
}

static bool values_compare(struct document_work *work, struct expression *expression,
                           struct document_value a, struct document_value b) {
    enum expression_kind kind = expression->kind;
    if (kind == EXPRESSION_PATTERN)
        return fits_pattern(work, expression, a, b);
    return (kind != EXPRESSION_EQUAL && is_less(work, a, b)) ||
           (kind != EXPRESSION_LESS && is_equal(work, a, b));
}

// One side of a comparison: a value, or in RedisJSON's dialect all that a path selects.
struct side {
    struct document_value only;
    struct document_value *values;
    size_t count;
    struct buffer selected;
    char space[SCALAR_MAX_SIZE];
};

static void evaluate_side(const struct walk *outer, const struct expression *operand,
                          struct document_value current, struct side *side) {
    *side = (struct side){.values = &side->only, .count = 1};
    if (LIKELY(operand->kind != EXPRESSION_QUERY || operand->singular)) {
        side->only = value_of(outer, operand, current, side->space);
        return;
    }
    struct walk walk = {.work = outer->work, .root = outer->root, .values = &side->selected};
    apply_segments(&walk, operand->segments,
                   &(struct visit){.node.value = operand->from_root ? outer->root : current});
    side->values = (struct document_value *)side->selected.data;
    side->count = side->selected.len / sizeof(struct document_value);
}

static void release_side(struct side *side) {
    if (side->selected.data)
        buffer_free(&side->selected);
}

static bool compare(const struct walk *walk, struct expression *expression,
                    struct document_value current) {
    const struct expression *left = expression->operands, *right = left->next;
    struct side a, b;
    evaluate_side(walk, left, current, &a);
    evaluate_side(walk, right, current, &b);
    bool holds = false;
    // The first pair is part of the test's own step.
    for (size_t i = 0; i < a.count * b.count && !holds && document_spend(walk->work, i > 0); i++)
        holds =
            values_compare(walk->work, expression, a.values[i / b.count], b.values[i % b.count]);
    release_side(&a);
    release_side(&b);
    return holds;
}

static bool test(const struct walk *walk, struct expression *expression,
                 struct document_value current) {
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
                                             const struct document_path *path,
                                             struct document_value root, bool vacant) {
    struct buffer nodes = {0};
    struct walk walk = {.work = work, .root = root, .vacant = vacant, .matches = &nodes};
    if (root.data || vacant)
        apply_segments(&walk, path->segments, &(struct visit){.node.value = root});
    for (struct expression *each = path->patterns; each; each = each->next_pattern) {
        pattern_free(each->compiled);
        each->compiled = NULL;
        each->source = NO_VALUE;
    }
    struct document_matches matches = {0};
    if (!work->fault) {
        matches.nodes = (struct document_node **)arena_copy(work->arena, buffer_slice(&nodes)).data;
        matches.count = nodes.len / sizeof *matches.nodes;
    }
    buffer_free(&nodes);
    return matches;
}
