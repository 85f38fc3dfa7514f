#include "tests/support/differential/grammar.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/notice.h"

static const struct symbol common_symbols[] = {
    {"key", "40:k<1..4>|missing|other"},
    {"member", "12:m<0..9>|4:<-3..9>|2:m<0..999>|$odd"},
    {"value", "8:v<0..9>|5:<-20..20>|2:$float|$edge|2:$odd"},
    {"odd", "\"\"|\"a b\"|\"\\x00\\xff\"|007|-0|+1|\" 1\"|w^44|w^45|x^64|x^65|y^300|z^9000"},
    {"edge", "0|-1|255|65536|2147483647|-2147483648|4294967296|9007199254740993|"
             "9223372036854775807|-9223372036854775807|-9223372036854775808|9223372036854775808"},
    {"int", "12:<-20..20>|<-100000..100000>|$edge"},
    {"float", "6:<-9..9>|6:<-9..9>.<0..99>|<1..9>e<-3..3>|inf|-inf|+inf|nan|-0|.5|1e30|0x10|1e"},
    {"index", "12:<-6..6>|4:<-700..700>|2:0|2:-1|$edge"},
    {"count", "12:<1..5>|2:0|2:<6..900>|-1"},
    {"glob", "*|m*|k?|*1*|m'[1-5]'|'?[^2]'*|nothing"},
    {"timeout", "8:0.01|2:1|-1|x"},
    // Far from now and from each other, so that the uncertain clock of Redis 7 does not matter.
    {"seconds", "12:<100000..900000000>|0|-1|9223372036854775807"},
    {"ms", "12:<100000000..900000000000>|0|-1|9223372036854775807"},
    {"at", "12:<4000000000..5000000000>|1|0|-1|9223372036854775807"},
    {"msat", "12:<4000000000000..5000000000000>|1|0|-1"},
    {"expiry", "EX $seconds|PX $ms|EXAT $at|PXAT $msat"},
    {NULL, NULL},
};

struct expansion {
    const struct symbol *symbols;
    struct random *random;
    struct buffer *out;
    size_t promised; // how many the next {a} must repeat, as a # has said
};

static const char *find_symbol(const struct symbol *symbols, struct slice name) {
    for (; symbols && symbols->name; symbols++)
        if (slice_is(name, symbols->name))
            return symbols->text;
    return NULL;
}

// The end of the alternative that starts at `text`: a bar, a closing bracket or the NUL.
static const char *alternative_end(const char *text) {
    for (int depth = 0; *text; text++) {
        if (*text == '\'')
            text = strchr(text + 1, '\'');
        else if (strchr("([{", *text))
            depth++;
        else if (*text == '|' ? depth == 0 : strchr(")]}", *text) && depth-- == 0)
            break;
    }
    return text;
}

static const char *group_end(const char *text) {
    while (*(text = alternative_end(text)) == '|')
        text++;
    return text;
}

static const char *choose(struct random *random, const char *text) {
    const char *chosen = text;
    for (uint64_t total = 0;; text++) {
        char *after;
        uint64_t weight = strtoull(text, &after, 10);
        if (*after == ':')
            text = after + 1;
        else
            weight = 1;
        total += weight;
        if (random_below(random, total) < weight)
            chosen = text;
        if (*(text = alternative_end(text)) != '|')
            return chosen;
    }
}

static void expand_group(struct expansion *expansion, const char *text);

// Each of these takes the text after its opening character, and returns what follows it.

static const char *expand_repeat(struct expansion *expansion, const char *text) {
    const char *end = group_end(text) + 1;
    size_t count = *end == '+'           ? 100 + random_below(expansion->random, 600)
                   : expansion->promised ? expansion->promised
                                         : 1 + random_below(expansion->random, 3);
    expansion->promised = 0;
    for (size_t i = 0; i < count; i++) {
        expand_group(expansion, text);
        buffer_append_byte(expansion->out, ' ');
    }
    return end + (*end == '+');
}

static const char *expand_integer(struct expansion *expansion, const char *text) {
    char *after;
    int64_t low = strtoll(text, &after, 10);
    int64_t high = strtoll(after + strlen(".."), &after, 10);
    int64_t offset = (int64_t)random_below(expansion->random, (uint64_t)(high - low) + 1);
    buffer_printf(expansion->out, "%" PRId64, low + offset);
    return after + 1;
}

static const char *expand_symbol(struct expansion *expansion, const char *text) {
    struct slice name = {text, 0};
    while (islower(text[name.len]))
        name.len++;
    const char *found = find_symbol(expansion->symbols, name);
    if (!found && !(found = find_symbol(common_symbols, name)))
        notice_fatal("the grammar has no symbol \"%.*s\"", SLICE_ARGS(name));
    expand_group(expansion, found);
    return text + name.len;
}

static const char *expand_run(struct buffer *out, const char *text) {
    char *after;
    for (size_t left = strtoul(text, &after, 10) - 1; left; left--)
        buffer_append_byte(out, text[-2]);
    return after;
}

static const char *expand_piece(struct expansion *expansion, char opening, const char *text) {
    switch (opening) {
    case '(':
    case '[':
        if (opening == '(' || random_below(expansion->random, 2))
            expand_group(expansion, text);
        return group_end(text) + 1;
    case '{':
        return expand_repeat(expansion, text);
    case '<':
        return expand_integer(expansion, text);
    case '$':
        return expand_symbol(expansion, text);
    case '^':
        return expand_run(expansion->out, text);
    case '#':
        expansion->promised = 1 + random_below(expansion->random, 3);
        buffer_printf(expansion->out, "%zu",
                      random_below(expansion->random, 40) ? expansion->promised
                                                          : random_below(expansion->random, 5));
        return text;
    case '\'':
        buffer_append(expansion->out, (struct slice){text, strcspn(text, "'")});
        return strchr(text, '\'') + 1;
    default:
        buffer_append_byte(expansion->out, opening);
        return text;
    }
}

static void expand_group(struct expansion *expansion, const char *text) {
    text = choose(expansion->random, text);
    for (const char *end = alternative_end(text); text < end;)
        text = expand_piece(expansion, *text, text + 1);
}

void grammar_expand(const char *text, const struct symbol *symbols, struct random *random,
                    struct buffer *out) {
    expand_group(&(struct expansion){symbols, random, out}, text);
}
