// Recursive descent over the grammar of RFC 9535, with its rules on the types of expressions.
// After a fault the parser sees only the end of the text, so every rule returns without checking
// for faults.
#include <ctype.h>

#include "base/buffer.h"
#include "base/number.h"
#include "base/utf8.h"
#include "types/document/path_syntax.h"
#include "types/document/text.h"

#define LONGEST_PATH (64 * KIB)
#define MAX_NESTING 32
#define LARGEST_INDEX ((INT64_C(1) << 53) - 1)

struct parser {
    struct document_work *work;
    struct document_path *path;
    struct slice text;
    size_t at;
    enum path_dialect dialect;
    unsigned nesting;
};

static struct expression *parse_or(struct parser *parser);

static void refuse(struct parser *parser, const char *why) {
    document_fail(parser->work, DOCUMENT_MALFORMED, "invalid JSONPath at character %zu: %s",
                  utf8_count(slice_head(parser->text, parser->at)) + 1, why);
}

// The next byte, or 0 at the end.
static uint8_t peek(const struct parser *parser) {
    bool ended = parser->work->fault || parser->at >= parser->text.len;
    return ended ? 0 : (uint8_t)parser->text.data[parser->at];
}

static bool next_is(const struct parser *parser, const char *set) {
    return peek(parser) && strchr(set, peek(parser));
}

static bool take(struct parser *parser, const char *token) {
    if (!peek(parser) || !slice_starts_with(slice_skip(parser->text, parser->at), slice_of(token)))
        return false;
    parser->at += strlen(token);
    return true;
}

static struct slice take_all(struct parser *parser, const char *set) {
    size_t start = parser->at;
    while (next_is(parser, set))
        parser->at++;
    return (struct slice){parser->text.data + start, parser->at - start};
}

static void skip_space(struct parser *parser) {
    take_all(parser, " \t\n\r");
}

// A token with any space around it.
static bool take_spaced(struct parser *parser, const char *token) {
    skip_space(parser);
    if (!take(parser, token))
        return false;
    skip_space(parser);
    return true;
}

static void expect_closing(struct parser *parser, const char *token, const char *why) {
    skip_space(parser);
    if (!take(parser, token))
        refuse(parser, why);
}

// Literals

static struct document_value read_literal(struct parser *parser, struct slice json,
                                          const char *why) {
    json_t *tree = json_read(json, (struct json_limits){.values = 1}, &(struct json_fault){0});
    if (!tree) {
        refuse(parser, why);
        return pack_constant(PACKED_NULL);
    }
    struct document_value literal = document_pack(parser->work, tree);
    json_decref(tree);
    return literal;
}

// A string in single quotes differs from JSON's only in which quote is escaped.
static struct document_value parse_string(struct parser *parser) {
    uint8_t quote = peek(parser);
    struct buffer json = {0};
    buffer_append_byte(&json, '"');
    for (parser->at++; peek(parser) && peek(parser) != quote; parser->at++) {
        bool escaped = take(parser, "\\");
        uint8_t byte = peek(parser);
        if (escaped && byte != quote && next_is(parser, "'\""))
            refuse(parser, "only the enclosing kind of quote may be escaped");
        if (byte == '"' || (escaped && byte != '\''))
            buffer_append_byte(&json, '\\');
        buffer_append_byte(&json, (char)byte);
    }
    if (peek(parser) != quote)
        refuse(parser, "the string is not closed");
    parser->at++;
    buffer_append_byte(&json, '"');
    struct document_value string = read_literal(
        parser, buffer_slice(&json), "the string has a bad escape or a control character");
    buffer_free(&json);
    return string;
}

static struct document_value parse_number(struct parser *parser) {
    return read_literal(parser, take_all(parser, "0123456789+-.eE"),
                        "expected a number that fits a 64-bit integer or a double");
}

// Returns whether there was one.
static bool parse_index(struct parser *parser, int64_t *index) {
    struct slice digits = take_all(parser, "-0123456789");
    if (digits.len &&
        (!number_parse_integer(digits, index) || *index < -LARGEST_INDEX || *index > LARGEST_INDEX))
        refuse(parser, "an index is an integer below 2^53, without leading zeros");
    return digits.len;
}

// Segments

static struct selector *selector_new(struct parser *parser, enum selector_kind kind) {
    struct selector *selector = ARENA_NEW(parser->work->arena, struct selector);
    selector->kind = kind;
    return selector;
}

static struct expression *require_test(struct parser *parser, struct expression *expression) {
    if (expression->kind < EXPRESSION_QUERY)
        refuse(parser, "a value is not a test; compare it with something");
    return expression;
}

static struct selector *parse_bracketed_selector(struct parser *parser) {
    struct selector *selector = selector_new(parser, SELECT_INDEX);
    if (next_is(parser, "'\"")) {
        selector->kind = SELECT_NAME;
        selector->name = document_string(parse_string(parser));
    } else if (take(parser, "*")) {
        selector->kind = SELECT_ALL;
    } else if (take_spaced(parser, "?")) {
        selector->kind = SELECT_FILTER;
        selector->filter = require_test(parser, parse_or(parser));
    } else {
        selector->has_start = parse_index(parser, &selector->start);
        selector->step = 1;
        if (take_spaced(parser, ":")) {
            selector->kind = SELECT_SLICE;
            selector->has_end = parse_index(parser, &selector->end);
            if (take_spaced(parser, ":"))
                parse_index(parser, &selector->step);
        } else if (!selector->has_start) {
            refuse(parser, "expected a quoted name, an index, a slice, * or a ?filter");
        }
    }
    return selector;
}

static struct selector *parse_brackets(struct parser *parser) {
    struct selector *first = NULL, **last = &first;
    skip_space(parser);
    do {
        *last = parse_bracketed_selector(parser);
        last = &(*last)->next;
    } while (take_spaced(parser, ","));
    expect_closing(parser, "]", "expected ]");
    return first;
}

static bool is_name_byte(const struct parser *parser, bool first) {
    uint8_t byte = peek(parser);
    if (isalpha(byte) || byte == '_' || byte >= 0x80 || (isdigit(byte) && !first))
        return true;
    return parser->dialect == PATH_REDIS && next_is(parser, "0123456789-$@#%:/+^~");
}

// What follows a dot.
static struct selector *parse_shorthand(struct parser *parser) {
    if (take(parser, "*"))
        return selector_new(parser, SELECT_ALL);
    size_t start = parser->at;
    while (is_name_byte(parser, parser->at == start))
        parser->at++;
    if (parser->at == start)
        refuse(parser, "expected a name; write an unusual one as ['name']");
    struct selector *selector = selector_new(parser, SELECT_NAME);
    selector->name = (struct slice){parser->text.data + start, parser->at - start};
    return selector;
}

// NULL if none is next.
static struct segment *parse_segment(struct parser *parser) {
    size_t start = parser->at;
    skip_space(parser);
    if (!next_is(parser, ".[")) {
        parser->at = start;
        return NULL;
    }
    struct segment *segment = ARENA_NEW(parser->work->arena, struct segment);
    segment->descends = take(parser, "..");
    bool dotted = !segment->descends && take(parser, ".");
    if ((!dotted || parser->dialect == PATH_REDIS) && take(parser, "["))
        segment->selectors = parse_brackets(parser);
    else
        segment->selectors = parse_shorthand(parser);
    return segment;
}

static struct segment *parse_segments(struct parser *parser) {
    struct segment *first = NULL, **last = &first;
    while ((*last = parse_segment(parser)))
        last = &(*last)->next;
    return first;
}

static bool is_singular(const struct segment *segment) {
    for (; segment; segment = segment->next) {
        const struct selector *selector = segment->selectors;
        if (segment->descends || selector->next ||
            (selector->kind != SELECT_NAME && selector->kind != SELECT_INDEX))
            return false;
    }
    return true;
}

// Filters

static struct expression *expression_new(struct parser *parser, enum expression_kind kind,
                                         struct expression *first, struct expression *second) {
    struct expression *expression = ARENA_NEW(parser->work->arena, struct expression);
    expression->kind = kind;
    expression->operands = first;
    if (first)
        first->next = second;
    return expression;
}

static struct expression *require_value(struct parser *parser, struct expression *expression) {
    if (expression->kind > EXPRESSION_QUERY)
        refuse(parser, "a test is not a value");
    if (expression->kind == EXPRESSION_QUERY && !expression->singular)
        refuse(parser, "a path that can select several nodes is not a value");
    return expression;
}

static struct expression *require_comparable(struct parser *parser, struct expression *expression) {
    bool any_of = parser->dialect == PATH_REDIS && expression->kind == EXPRESSION_QUERY;
    return any_of ? expression : require_value(parser, expression);
}

static struct expression *pattern_expression(struct parser *parser, enum pattern_use use,
                                             struct expression *text, struct expression *source) {
    struct expression *expression =
        expression_new(parser, EXPRESSION_PATTERN, require_comparable(parser, text),
                       require_comparable(parser, source));
    expression->use = use;
    expression->next_pattern = parser->path->patterns;
    parser->path->patterns = expression;
    return expression;
}

static struct expression *parse_pattern_arguments(struct parser *parser, enum pattern_use use) {
    struct expression *text = parse_or(parser);
    if (!take_spaced(parser, ","))
        refuse(parser, "expected a comma and a regular expression");
    return pattern_expression(parser, use, text, parse_or(parser));
}

static struct expression *parse_nodes_argument(struct parser *parser, enum expression_kind kind) {
    struct expression *argument = parse_or(parser);
    if (argument->kind != EXPRESSION_QUERY)
        refuse(parser, "this function takes a path");
    return expression_new(parser, kind, argument, NULL);
}

// NULL if no function is next.
static struct expression *parse_function(struct parser *parser) {
    struct expression *call;
    if (take(parser, "length("))
        call = expression_new(parser, EXPRESSION_LENGTH, require_value(parser, parse_or(parser)),
                              NULL);
    else if (take(parser, "count("))
        call = parse_nodes_argument(parser, EXPRESSION_COUNT);
    else if (take(parser, "value("))
        call = parse_nodes_argument(parser, EXPRESSION_VALUE);
    else if (take(parser, "match("))
        call = parse_pattern_arguments(parser, PATTERN_MATCH);
    else if (take(parser, "search("))
        call = parse_pattern_arguments(parser, PATTERN_SEARCH);
    else
        return NULL;
    expect_closing(parser, ")", "expected ) after the arguments");
    return call;
}

static struct expression *parse_operand(struct parser *parser) {
    struct expression *operand = parse_function(parser);
    if (operand)
        return operand;
    operand = expression_new(parser, EXPRESSION_LITERAL, NULL, NULL);
    if (next_is(parser, "@$")) {
        operand->kind = EXPRESSION_QUERY;
        operand->from_root = parser->text.data[parser->at++] == '$';
        operand->segments = parse_segments(parser);
        operand->singular = is_singular(operand->segments);
    } else if (next_is(parser, "'\"")) {
        operand->literal = parse_string(parser);
    } else if (next_is(parser, "-0123456789")) {
        operand->literal = parse_number(parser);
    } else {
        operand->literal = read_literal(parser, take_all(parser, "abcdefghijklmnopqrstuvwxyz"),
                                        "expected @, $, a function or a literal");
    }
    return operand;
}

static struct expression *negated(struct parser *parser, struct expression *test) {
    return expression_new(parser, EXPRESSION_NOT, require_test(parser, test), NULL);
}

static struct expression *parse_comparison(struct parser *parser) {
    static const struct {
        const char *token;
        enum expression_kind kind;
        bool swapped, negated;
    } operators[] = {
        {"==", EXPRESSION_EQUAL},         {"!=", EXPRESSION_EQUAL, .negated = true},
        {"<=", EXPRESSION_LESS_OR_EQUAL}, {">=", EXPRESSION_LESS_OR_EQUAL, .swapped = true},
        {"<", EXPRESSION_LESS},           {">", EXPRESSION_LESS, .swapped = true},
    };
    struct expression *left = parse_operand(parser);
    if (parser->dialect == PATH_REDIS && take_spaced(parser, "=~"))
        return pattern_expression(parser, PATTERN_NATIVE, left, parse_operand(parser));
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!take_spaced(parser, operators[i].token))
            continue;
        struct expression *sides[] = {require_comparable(parser, left),
                                      require_comparable(parser, parse_operand(parser))};
        bool swapped = operators[i].swapped;
        struct expression *test =
            expression_new(parser, operators[i].kind, sides[swapped], sides[!swapped]);
        return operators[i].negated ? negated(parser, test) : test;
    }
    if (next_is(parser, "="))
        refuse(parser, "compare with ==");
    return left;
}

static struct expression *parse_basic(struct parser *parser) {
    bool negate = take_spaced(parser, "!");
    if (!take(parser, "("))
        return negate ? negated(parser, parse_operand(parser)) : parse_comparison(parser);
    struct expression *inner = require_test(parser, parse_or(parser));
    expect_closing(parser, ")", "expected )");
    // In brackets even a path is a test, and no longer an argument.
    return expression_new(parser, negate ? EXPRESSION_NOT : EXPRESSION_AND, inner, NULL);
}

// A list and not a tree, so that a long chain does not recurse.
static struct expression *parse_chain(struct parser *parser, const char *token,
                                      enum expression_kind kind,
                                      struct expression *(*parse_link)(struct parser *)) {
    struct expression *first = parse_link(parser), *last = first;
    while (take_spaced(parser, token))
        last = last->next = require_test(parser, parse_link(parser));
    if (last == first)
        return first;
    return expression_new(parser, kind, require_test(parser, first), first->next);
}

static struct expression *parse_and(struct parser *parser) {
    return parse_chain(parser, "&&", EXPRESSION_AND, parse_basic);
}

static struct expression *parse_or(struct parser *parser) {
    if (++parser->nesting > MAX_NESTING)
        refuse(parser, "it is nested too deeply");
    struct expression *expression = parse_chain(parser, "||", EXPRESSION_OR, parse_and);
    parser->nesting--;
    return expression;
}

// RedisJSON's older paths have no $: "." is the root, and the first dot may be left out.
static struct segment *parse_legacy(struct parser *parser) {
    if (parser->text.len == 1 && take(parser, "."))
        return NULL;
    if (next_is(parser, ".["))
        return parse_segments(parser);
    struct segment *first = ARENA_NEW(parser->work->arena, struct segment);
    first->selectors = parse_shorthand(parser);
    first->next = parse_segments(parser);
    return first;
}

struct document_path *document_path_parse(struct document_work *work, struct slice text,
                                          enum path_dialect dialect) {
    struct document_path *path = ARENA_NEW(work->arena, struct document_path);
    struct parser parser = {.work = work, .path = path, .text = text, .dialect = dialect};
    if (text.len > LONGEST_PATH)
        document_fail(work, DOCUMENT_TOO_LARGE, "a JSONPath may have %zu bytes", LONGEST_PATH);
    else if (!utf8_valid(text))
        refuse(&parser, "it is not UTF-8");
    else if (take(&parser, "$"))
        path->segments = parse_segments(&parser);
    else if (dialect == PATH_REDIS)
        path->segments = parse_legacy(&parser);
    else
        refuse(&parser, "it must begin with $, as in $.items[0].name");
    if (parser.at < text.len)
        refuse(&parser, "expected . or [; write an unusual name as ['name']");
    return work->fault ? NULL : path;
}

enum path_target document_path_target(const struct document_path *path) {
    const struct segment *last = path->segments;
    if (!last || !is_singular(last))
        return last ? PATH_TO_MANY : PATH_TO_ROOT;
    while (last->next)
        last = last->next;
    return last->selectors->kind == SELECT_NAME ? PATH_TO_MEMBER : PATH_TO_ELEMENT;
}
