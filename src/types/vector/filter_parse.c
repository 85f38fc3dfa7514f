// Compiles a filter by precedence climbing. The limit on terms bounds the recursion too.
#include <ctype.h>

#include "base/number.h"
#include "types/vector/filter_tree.h"

#define LONGEST_ECHO 64

// A longer token comes before its prefix: "<=" before "<".
static const struct infix {
    const char *spelling;
    enum filter_operation operation;
    int precedence;
} infixes[] = {
    {"or", FILTER_OR, 1},      {"||", FILTER_OR, 1},       {"and", FILTER_AND, 2},
    {"&&", FILTER_AND, 2},     {"==", FILTER_EQUAL, 3},    {"!=", FILTER_UNEQUAL, 3},
    {"<=", FILTER_AT_MOST, 3}, {"<", FILTER_LESS, 3},      {">=", FILTER_AT_LEAST, 3},
    {">", FILTER_GREATER, 3},  {"in", FILTER_IN, 3},       {"+", FILTER_ADD, 4},
    {"-", FILTER_SUBTRACT, 4}, {"**", FILTER_POWER, 6},    {"*", FILTER_MULTIPLY, 5},
    {"/", FILTER_DIVIDE, 5},   {"%", FILTER_REMAINDER, 5},
};

// A function that fails leaves `rest` at the fault.
struct parser {
    struct slice rest;
    struct arena *arena;
    size_t terms;
};

static int byte_at(const struct parser *parser, size_t index) {
    return index < parser->rest.len ? (uint8_t)parser->rest.data[index] : 0;
}

static struct slice take(struct parser *parser, size_t len) {
    struct slice taken = slice_head(parser->rest, len);
    parser->rest = slice_skip(parser->rest, len);
    while (isspace(byte_at(parser, 0)))
        parser->rest = slice_skip(parser->rest, 1);
    return taken;
}

static bool is_next(const struct parser *parser, const char *spelling) {
    struct slice token = slice_of(spelling);
    return slice_is(slice_head(parser->rest, token.len), spelling) &&
           !(isalpha(spelling[0]) && isalpha(byte_at(parser, token.len)));
}

static bool accept(struct parser *parser, const char *spelling) {
    return is_next(parser, spelling) && take(parser, strlen(spelling)).len;
}

// A backslash makes the next byte part of the text.
static bool parse_text(struct parser *parser, struct attribute *value) {
    size_t end = 1, len = 0;
    while (end < parser->rest.len && byte_at(parser, end) != byte_at(parser, 0))
        end += byte_at(parser, end) == '\\' ? 2 : 1;
    if (end >= parser->rest.len)
        return false;
    const char *quoted = take(parser, end + 1).data;
    char *text = arena_alloc(parser->arena, end);
    for (size_t i = 1; i < end; i++) {
        i += quoted[i] == '\\';
        text[len++] = quoted[i];
    }
    *value = (struct attribute){ATTRIBUTE_TEXT, .bytes = {text, len}};
    return true;
}

static bool parse_number(struct parser *parser, double *number) {
    size_t len = 0;
    for (int byte, before = 'e'; (byte = tolower(byte_at(parser, len))); before = byte, len++)
        if (!isdigit(byte) && !strchr(before == 'e' ? "+-." : ".e", byte))
            break;
    return number_parse_double(slice_head(parser->rest, len), number) && take(parser, len).len;
}

static bool parse_scalar(struct parser *parser, struct attribute *value) {
    *value = (struct attribute){ATTRIBUTE_NUMBER};
    if (is_next(parser, "\"") || is_next(parser, "'"))
        return parse_text(parser, value);
    if (accept(parser, "null"))
        value->kind = ATTRIBUTE_NULL;
    else if (accept(parser, "true"))
        value->number = 1;
    else if (!accept(parser, "false"))
        return parse_number(parser, &value->number);
    return true;
}

static bool parse_list(struct parser *parser, struct attribute *list) {
    struct buffer items = {0};
    for (struct attribute item; !is_next(parser, "]") && parse_scalar(parser, &item);) {
        attribute_append(&items, item);
        if (!accept(parser, ","))
            break;
    }
    *list = (struct attribute){ATTRIBUTE_LIST,
                               .bytes = arena_copy(parser->arena, buffer_slice(&items))};
    buffer_free(&items);
    return accept(parser, "]");
}

static bool parse_field(struct parser *parser, struct attribute *name) {
    size_t len = 1;
    for (int byte;
         isalnum(byte = byte_at(parser, len)) || byte > 127 || byte == '_' || byte == '-';)
        len++;
    if (len > 1)
        name->bytes = slice_skip(take(parser, len), 1);
    return len > 1;
}

static const struct filter *parse_expression(struct parser *parser, int least_precedence);

static struct filter *term_new(struct parser *parser) {
    return ++parser->terms > FILTER_MAX_TERMS ? NULL : ARENA_NEW(parser->arena, struct filter);
}

static const struct filter *parse_operand(struct parser *parser) {
    struct filter *term = term_new(parser);
    if (!term)
        return NULL;
    if (accept(parser, "(")) {
        const struct filter *inner = parse_expression(parser, 0);
        return inner && accept(parser, ")") ? inner : NULL;
    }
    bool parsed;
    if (accept(parser, "not") || accept(parser, "!")) {
        term->operation = FILTER_NOT;
        term->left = parse_operand(parser);
        parsed = term->left;
    } else if (is_next(parser, ".")) {
        term->operation = FILTER_FIELD;
        parsed = parse_field(parser, &term->value);
    } else {
        parsed = (accept(parser, "[") ? parse_list : parse_scalar)(parser, &term->value);
    }
    return parsed ? term : NULL;
}

static const struct infix *next_infix(const struct parser *parser) {
    for (size_t i = 0; i < COUNT_OF(infixes); i++)
        if (is_next(parser, infixes[i].spelling))
            return &infixes[i];
    return NULL;
}

static const struct filter *parse_expression(struct parser *parser, int least_precedence) {
    const struct filter *left = parse_operand(parser);
    for (const struct infix *infix;
         left && (infix = next_infix(parser)) && infix->precedence >= least_precedence;) {
        take(parser, strlen(infix->spelling));
        bool groups_left = infix->operation != FILTER_POWER;
        const struct filter *right = parse_expression(parser, infix->precedence + groups_left);
        struct filter *term = right ? term_new(parser) : NULL;
        if (term)
            *term = (struct filter){infix->operation, .left = left, .right = right};
        left = term;
    }
    return left;
}

const struct filter *filter_compile(struct slice text, struct arena *arena, struct slice *error) {
    struct parser parser = {text, arena};
    take(&parser, 0);
    const struct filter *filter = text.len > FILTER_MAX_LEN ? NULL : parse_expression(&parser, 0);
    if (filter && parser.rest.len == 0)
        return filter;
    struct slice near = slice_head(parser.rest.len ? parser.rest : text, LONGEST_ECHO);
    if (text.len > FILTER_MAX_LEN || parser.terms > FILTER_MAX_TERMS)
        *error = arena_printf(arena, "a FILTER expression may have at most %zu bytes and %d terms",
                              FILTER_MAX_LEN, FILTER_MAX_TERMS);
    else
        *error =
            arena_printf(arena, "syntax error in FILTER expression near: %.*s", SLICE_ARGS(near));
    return NULL;
}
