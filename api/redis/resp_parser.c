#include "api/redis/resp_parser.h"

#include <ctype.h>
#include <stdlib.h>

#define LINE_END_LEN 2
#define SHORTEST_ARGUMENT 6 // $0 and two line ends
#define MAX_DIGITS 18       // so that a length cannot overflow
#define TLS_HANDSHAKE 0x16

static enum resp_status malformed(struct resp_command *command, const char *error) {
    command->error = error;
    return RESP_MALFORMED;
}

// Reads the number that follows the marker at `*at`, and moves past the end of its line.
static inline enum resp_status read_length(struct slice input, size_t *at, size_t *length) {
    size_t first = *at + 1, end = first, number = 0;
    for (; end < input.len && (unsigned)(input.data[end] - '0') < 10; end++) {
        if (end - first == MAX_DIGITS)
            return RESP_MALFORMED;
        number = number * 10 + (size_t)(input.data[end] - '0');
    }
    if (end + LINE_END_LEN > input.len)
        return RESP_INCOMPLETE;
    if (end == first || memcmp(input.data + end, "\r\n", LINE_END_LEN) != 0)
        return RESP_MALFORMED;
    *at = end + LINE_END_LEN;
    *length = number;
    return RESP_COMMAND;
}

static inline enum resp_status read_argument(struct resp_parser *parser, struct slice input,
                                             size_t longest, struct resp_command *command) {
    size_t start = parser->scanned, len = 0;
    if (start == input.len)
        return RESP_INCOMPLETE;
    if (input.data[start] != '$')
        return malformed(command, "expected '$'");
    enum resp_status status = read_length(input, &start, &len);
    if (status == RESP_MALFORMED || len > longest)
        return malformed(command, "invalid bulk length");
    if (status == RESP_INCOMPLETE)
        return status;
    parser->wanted = start + len + LINE_END_LEN;
    if (input.len < parser->wanted)
        return RESP_INCOMPLETE;
    if (memcmp(input.data + start + len, "\r\n", LINE_END_LEN) != 0)
        return malformed(command, "a bulk string is longer than its length says");
    if (command->argv)
        command->argv[command->argc++] = (struct slice){input.data + start, len};
    parser->scanned = parser->wanted;
    return RESP_COMMAND;
}

// Goes on from where the parser stopped. It fills in `argv` only in a pass that begins at the
// start, because the input may have moved since an earlier one.
static enum resp_status scan_array(struct resp_parser *parser, struct slice input,
                                   const struct resp_limits *limits, struct arena *arena,
                                   struct resp_command *command) {
    enum resp_status status = RESP_COMMAND;
    if (!parser->scanned) {
        status = read_length(input, &parser->scanned, &parser->missing);
        if (status == RESP_MALFORMED || parser->missing > limits->arguments)
            return malformed(command, "invalid multibulk length");
        if (status == RESP_COMMAND && parser->missing <= input.len / SHORTEST_ARGUMENT)
            command->argv = ARENA_ARRAY(arena, struct slice, parser->missing);
    }
    while (status == RESP_COMMAND && parser->missing) {
        status = read_argument(parser, input, limits->argument_bytes, command);
        parser->missing -= status == RESP_COMMAND;
    }
    command->len = parser->scanned;
    return status;
}

// A command that arrived in parts is scanned once more when it is whole, to fill in `argv`.
static enum resp_status parse_array(struct resp_parser *parser, struct slice input,
                                    const struct resp_limits *limits, struct arena *arena,
                                    struct resp_command *command) {
    for (struct resp_parser state = *parser;; state = (struct resp_parser){0}) {
        struct resp_command found = {0};
        enum resp_status status = scan_array(&state, input, limits, arena, &found);
        if (status != RESP_COMMAND || found.argv) {
            *parser = state;
            *command = found;
            return status;
        }
    }
}

// Takes what follows a backslash between double quotes.
static char unescape(struct slice *rest) {
    const char *at = rest->data;
    if (rest->len >= 3 && at[0] == 'x' && isxdigit((uint8_t)at[1]) && isxdigit((uint8_t)at[2])) {
        *rest = slice_skip(*rest, 3);
        return (char)strtol((char[]){at[1], at[2], 0}, NULL, 16);
    }
    *rest = slice_skip(*rest, 1);
    static const char letters[] = "nrtba", meanings[] = "\n\r\t\b\a";
    const char *letter = memchr(letters, at[0], sizeof letters - 1);
    return letter ? meanings[letter - letters] : at[0];
}

static bool at_space_or_end(struct slice rest) {
    return !rest.len || isspace((uint8_t)rest.data[0]);
}

// Copies one word to `out` and returns its end, or NULL if a quote is open or does not end the
// word.
static char *take_word(struct slice *rest, char *out) {
    char quote = 0;
    while (quote ? rest->len : !at_space_or_end(*rest)) {
        char byte = rest->data[0];
        *rest = slice_skip(*rest, 1);
        if (quote && byte == quote)
            return at_space_or_end(*rest) ? out : NULL;
        if (!quote && (byte == '"' || byte == '\''))
            quote = byte;
        else if (quote && byte == '\\' && rest->len && (quote == '"' || rest->data[0] == '\''))
            *out++ = unescape(rest);
        else
            *out++ = byte;
    }
    return quote ? NULL : out;
}

// A web page can choose any method for its request, so "SET /key HTTP/1.1" must be caught too.
static bool is_http(struct slice line) {
    struct slice first = slice_split(&line, ' ');
    if (slice_is(first, "POST") || slice_is(first, "Host:"))
        return true;
    return slice_starts_with(line, SLICE("/")) && memmem(line.data, line.len, " HTTP/", 6);
}

static enum resp_status parse_line(struct resp_parser *parser, struct slice input,
                                   struct arena *arena, struct resp_command *command) {
    if (input.data[0] == TLS_HANDSHAKE)
        return RESP_FOREIGN;
    input = slice_head(input, RESP_LONGEST_LINE);
    const char *end = memchr(input.data + parser->scanned, '\n', input.len - parser->scanned);
    parser->scanned = input.len;
    if (!end)
        return input.len < RESP_LONGEST_LINE ? RESP_INCOMPLETE
                                             : malformed(command, "too big inline request");
    struct slice rest = slice_head(input, (size_t)(end - input.data));
    if (is_http(rest))
        return RESP_FOREIGN;
    command->len = rest.len + 1;
    command->argc = 0;
    command->argv = ARENA_ARRAY(arena, struct slice, rest.len / 2 + 1);
    for (char *word = arena_alloc(arena, rest.len); rest.len;) {
        if (at_space_or_end(rest)) {
            rest = slice_skip(rest, 1);
            continue;
        }
        char *word_end = take_word(&rest, word);
        if (!word_end)
            return malformed(command, "unbalanced quotes in request");
        command->argv[command->argc++] = (struct slice){word, (size_t)(word_end - word)};
        word = word_end;
    }
    return RESP_COMMAND;
}

enum resp_status resp_parse(struct resp_parser *parser, struct slice input,
                            const struct resp_limits *limits, struct arena *arena,
                            struct resp_command *command) {
    if (!input.len)
        return RESP_INCOMPLETE;
    enum resp_status status = input.data[0] == '*'
                                  ? parse_array(parser, input, limits, arena, command)
                                  : parse_line(parser, input, arena, command);
    if (status != RESP_INCOMPLETE)
        *parser = (struct resp_parser){0};
    return status;
}
