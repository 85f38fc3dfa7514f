#include "tests/bench/request.h"

#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "tests/support/resp_client.h"

bool pattern_is_http(const char *pattern) {
    return slice_starts_with(slice_of(pattern + strcspn(pattern, " ")), SLICE(" /"));
}

static uint64_t take_number(const char **at) {
    uint64_t number = 0;
    for (; **at >= '0' && **at <= '9'; (*at)++)
        number = number * 10 + (uint64_t)(**at - '0');
    return number;
}

// Uniform in the logarithm, which is Zipf's law with an exponent of 1.
static uint64_t draw_skewed(struct random *random, uint64_t bound) {
    double share = (double)(random_next(random) >> 11) * 0x1p-53;
    return (uint64_t)pow((double)bound + 1, share) - 1;
}

// Takes the text after a "<", and returns what follows the ">".
static const char *expand_number(struct requests *requests, const char *at) {
    char kind = *at++;
    uint64_t number = kind == 'r'   ? random_below(&requests->random, take_number(&at))
                      : kind == 'z' ? draw_skewed(&requests->random, take_number(&at))
                      : kind == 'n' ? requests->numbered++
                                    : requests->made;
    size_t width = 0;
    while (*at != '>') {
        char operation = *at++;
        uint64_t operand = take_number(&at);
        if (operation == ':')
            width = operand;
        else if (operation == '-')
            width += random_below(&requests->random, operand - width + 1);
        else if (operation == '*')
            number *= operand;
        else if (operand)
            number = operation == '/' ? number / operand : number % operand;
    }
    char digits[NUMBER_TEXT_MAX];
    struct slice text = number_format_unsigned(number, digits);
    for (; width > text.len; width--)
        buffer_append_byte(&requests->text, '0');
    buffer_append(&requests->text, text);
    return at + 1;
}

static void expand(struct requests *requests) {
    const char *repeated = requests->pattern;
    uint64_t repeats = 0;
    requests->text.len = 0;
    for (const char *at = requests->pattern;;) {
        const char *mark = strchrnul(at, '<');
        buffer_append(&requests->text, (struct slice){at, (size_t)(mark - at)});
        if (!*mark)
            return;
        if (mark[1] != '*') {
            at = expand_number(requests, mark + 1);
        } else if (mark[2] == '>') {
            at = --repeats ? repeated : mark + strlen("<*>");
        } else {
            at = mark + strlen("<*");
            repeats = take_number(&at);
            repeated = ++at;
        }
    }
}

static void encode_http(struct slice text, struct buffer *out) {
    const char *start = text.data;
    slice_split(&text, ' ');
    struct slice path = slice_split(&text, ' ');
    buffer_append(out, (struct slice){start, (size_t)(path.data + path.len - start)});
    buffer_append(out, SLICE(" HTTP/1.1\r\nHost: 127.0.0.1\r\n"));
    if (slice_starts_with(text, SLICE("application/"))) {
        struct slice type = slice_split(&text, ' ');
        buffer_printf(out, "Content-Type: %.*s\r\n", SLICE_ARGS(type));
    }
    if (text.len) {
        char digits[NUMBER_TEXT_MAX];
        buffer_append(out, SLICE("Content-Length: "));
        buffer_append(out, number_format_unsigned(text.len, digits));
        buffer_append(out, SLICE("\r\n"));
    }
    buffer_append(out, SLICE("\r\n"));
    buffer_append(out, text);
}

static void encode_command(struct slice line, struct buffer *words, struct buffer *out) {
    words->len = 0;
    while (line.len) {
        bool quoted = line.data[0] == '\'';
        line = slice_skip(line, quoted);
        struct slice word = slice_split(&line, quoted ? '\'' : ' ');
        if (word.len || quoted)
            buffer_append(words, (struct slice){(const char *)&word, sizeof word});
    }
    resp_encode(out, (const struct slice *)words->data, words->len / sizeof(struct slice));
}

size_t requests_next(struct requests *requests, struct buffer *out) {
    expand(requests);
    requests->made++;
    struct slice text = buffer_slice(&requests->text);
    if (pattern_is_http(requests->pattern)) {
        encode_http(text, out);
        return 1;
    }
    size_t count = 0;
    for (; text.len; count++)
        encode_command(slice_split(&text, '\n'), &requests->words, out);
    return count;
}

void requests_free(struct requests *requests) {
    buffer_free(&requests->text);
    buffer_free(&requests->words);
}
