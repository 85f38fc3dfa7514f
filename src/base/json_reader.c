#include "base/json_reader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/json_feed.h"
#include "base/memory.h"
#include "base/number.h"
#include "base/utf8.h"

#define LONGEST_NUMBER_SHOWN 40
// A shorter text is not worth searching for long strings.
#define SHORTEST_SCANNED (4 * JSON_FEED_LONG_STRING)

static _Thread_local bool uses_malloc;
static _Thread_local struct arena *current_arena;

void json_use_malloc(bool on) {
    uses_malloc = on;
}

void json_use_arena(struct arena *arena) {
    current_arena = arena;
}

static void *allocate_for_jansson(size_t size) {
    if (current_arena)
        return arena_alloc(current_arena, size);
    return UNLIKELY(uses_malloc) ? malloc(size) : memory_alloc(size);
}

static void free_for_jansson(void *block) {
    if (!current_arena)
        (UNLIKELY(uses_malloc) ? free : memory_free)(block);
}

__attribute__((constructor)) static void set_up_jansson(void) {
    json_set_alloc_funcs(allocate_for_jansson, free_for_jansson);
    json_object_seed(0); // from the system, and before there are threads to race for it
}

PRINTF_LIKE(3)
static bool refuse(struct json_fault *fault, bool too_large, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    fault->too_large = too_large;
    fault->unsupported = false;
    return false;
}

static bool check_encoding(struct slice text, struct json_fault *fault) {
    // jansson would drop a NUL that follows a number or a word.
    const char *nul = memchr(text.data, 0, text.len);
    if (slice_starts_with(text, SLICE("\xff\xfe")) || slice_starts_with(text, SLICE("\xfe\xff")) ||
        (nul && nul - text.data < 2 && text.len % 2 == 0))
        return refuse(fault, false, "the text looks like UTF-16; save or send it as UTF-8");
    if (nul)
        return refuse(fault, false, "byte %td is NUL; inside a string, write it as \\u0000",
                      nul - text.data + 1);
    return true;
}

// The closing quote of the string that opens at `at`, or the last byte.
static size_t string_end(struct slice text, size_t at) {
    for (const char *quote; (quote = memchr(text.data + at + 1, '"', text.len - at - 1));) {
        at = (size_t)(quote - text.data);
        size_t backslashes = 0;
        while (text.data[at - 1 - backslashes] == '\\')
            backslashes++;
        if (backslashes % 2 == 0)
            return at;
    }
    return text.len - 1;
}

// The last byte before `at` that is not white space, or NUL.
static char byte_before(struct slice text, size_t at) {
    while (at > 0 && isspace((unsigned char)text.data[at - 1]))
        at--;
    return at ? text.data[at - 1] : '\0';
}

// Checks the limits, and shows the feed each string.
static bool scan(struct json_feed *feed, struct json_limits limits, struct json_fault *fault) {
    struct slice text = feed->text;
    if (text.len < SHORTEST_SCANNED && text.len <= limits.values && text.len <= limits.depth)
        return true;
    // Each value but the first follows a comma, or is the first in a container.
    size_t values = 1, depth = 0;
    for (size_t at = 0; at < text.len && values <= limits.values; at++) {
        char byte = text.data[at];
        if (byte == '"' && at + 1 < text.len) {
            size_t start = at + 1;
            at = string_end(text, at);
            json_feed_note_string(feed, (struct slice){text.data + start, at - start});
        } else if (byte == ',') {
            values++;
        } else if ((byte == '[' || byte == '{') && ++depth > limits.depth) {
            return refuse(fault, true, "the JSON is nested more than %zu deep", limits.depth);
        } else if ((byte == ']' || byte == '}') && depth) {
            char previous = byte_before(text, at);
            values += previous != '[' && previous != '{';
            depth--;
        }
    }
    if (values > limits.values)
        return refuse(fault, true, "the JSON holds more than %zu values", limits.values);
    return true;
}

static bool looks_like_csv(struct slice text) {
    struct slice line = slice_trim(slice_split(&text, '\n'));
    return line.len && !strchr("{['", *line.data) &&
           (slice_has(line, ',') || slice_has(line, ';') || slice_has(line, '\t'));
}

static bool has_half_a_character(const json_error_t *error) {
    return strstr(error->text, "invalid Unicode");
}

// For what other languages write in place of JSON. NULL if the word is not one of those.
static const char *advice_on_word(struct slice text, size_t end) {
    size_t start = end;
    while (start > 0 && isalpha((unsigned char)text.data[start - 1]))
        start--;
    while (end < text.len && isalpha((unsigned char)text.data[end]))
        end++;
    struct slice word = {text.data + start, end - start};
    if (slice_is(word, "nan") || slice_is(word, "infinity") || slice_is(word, "inf"))
        return "; JSON has no NaN or Infinity, so send null or a string";
    if (slice_is(word, "none") || slice_is(word, "undefined") || slice_equal(word, SLICE("True")) ||
        slice_equal(word, SLICE("False")))
        return "; JSON's only bare words are true, false and null";
    return NULL;
}

// What a person can do about the error, or "". jansson's position is the end of the bad token.
static const char *advice(struct slice text, const json_error_t *error) {
    enum json_error_code code = json_error_code(error);
    if ((code == json_error_invalid_syntax || code == json_error_end_of_input_expected) &&
        looks_like_csv(text))
        return "; this looks like CSV, which must be converted to JSON first";
    switch (code) {
    case json_error_numeric_overflow:
        return "; a number must fit a 64-bit integer or a double, so send this one as a string";
    case json_error_null_byte_in_key:
        return "; \\u0000 may be in a value, but not in a name";
    case json_error_invalid_utf8:
        return "; JSON must be UTF-8";
    case json_error_end_of_input_expected:
        return "; more follows the first value. JSON Lines go only to POST /batch, as "
               "application/x-ndjson with a request on each line: "
               "curl -d removes the line ends, and --data-binary keeps them";
    case json_error_invalid_syntax:
        break;
    default:
        return "";
    }
    size_t end = MIN((size_t)error->position, text.len);
    char last = end ? text.data[end - 1] : '\0';
    if (has_half_a_character(error))
        return "; that is half of a surrogate pair, as when an emoji is cut in two";
    if ((isalpha((unsigned char)last) || last == '-') && !strstr(error->text, "near '\"") &&
        advice_on_word(text, end))
        return advice_on_word(text, end);
    if (last == '\'')
        return "; JSON strings take double quotes, not single ones";
    if (strstr(error->text, "near '“'") || strstr(error->text, "near '”'"))
        return "; JSON strings take straight quotes, not curly ones";
    if ((last == ']' || last == '}') && byte_before(text, end - 1) == ',')
        return "; JSON allows no trailing comma";
    if (last == '/' && !strstr(error->text, "escape"))
        return "; JSON allows no comments";
    if (isalpha((unsigned char)last) && !strstr(error->text, "near '\""))
        return "; names and strings need double quotes, which a shell may have removed";
    return "";
}

// jansson refuses an integer beyond 64 bits, so each gets a fraction. `spellings` may be NULL.
static bool widen_integer(struct slice digits, struct buffer *out, json_t **spellings,
                          struct json_fault *fault) {
    double value;
    bool fits = number_integer_fits_double(digits) && number_parse_double(digits, &value);
    if (fits && spellings) {
        *spellings = *spellings ? *spellings : json_object();
        const json_t *known = json_object_getn(*spellings, (const char *)&value, sizeof value);
        fits = !known || slice_equal(json_string_slice(known), digits); // two integers, one double
        json_object_setn_new_nocheck(*spellings, (const char *)&value, sizeof value,
                                     json_stringn_nocheck(digits.data, digits.len));
    }
    buffer_append(out, SLICE(".0"));
    if (fits)
        return true;
    refuse(fault, false,
           "the integer %.*s%s fits neither 64 bits nor a double; send this one as a string",
           SLICE_ARGS(slice_head(digits, LONGEST_NUMBER_SHOWN)),
           digits.len > LONGEST_NUMBER_SHOWN ? "..." : "");
    fault->unsupported = true;
    return false;
}

static bool is_in_number(char byte) {
    return isalnum((unsigned char)byte) || byte == '-' || byte == '+' || byte == '.';
}

static bool widen_integers(struct slice text, struct buffer *out, json_t **spellings,
                           struct json_fault *fault) {
    for (size_t at = 0, end; at < text.len; at = end) {
        end = text.data[at] == '"' ? string_end(text, at) + 1 : at + 1;
        while (end < text.len && is_in_number(text.data[at]) && is_in_number(text.data[end]))
            end++;
        struct slice token = {text.data + at, end - at};
        buffer_append(out, token);
        if (number_is_huge_integer(token) && !widen_integer(token, out, spellings, fault))
            return false;
    }
    return true;
}

static json_t *parse(const struct json_feed *feed, json_error_t *error, struct json_fault *fault) {
    json_t *tree = json_feed_parse(feed, error);
    if (memory_exhausted()) {
        json_decref(tree);
        refuse(fault, true, "there is not enough memory to parse it");
        return NULL;
    }
    if (tree)
        return tree;
    enum json_error_code code = json_error_code(error);
    refuse(fault, code == json_error_stack_overflow, "%s at line %d, column %d%s", error->text,
           error->line, error->column, advice(feed->text, error));
    fault->unsupported = code == json_error_numeric_overflow ||
                         code == json_error_null_byte_in_key || code == json_error_duplicate_key ||
                         has_half_a_character(error);
    return NULL;
}

json_t *json_read_spelled(struct slice text, struct json_limits limits, json_t **spellings,
                          struct json_fault *fault) {
    text = utf8_skip_mark(text);
    if (text.len == 0) {
        refuse(fault, false, "the text is empty");
        return NULL;
    }
    struct json_feed feed = {text};
    json_error_t error;
    bool is_admitted = check_encoding(text, fault) && scan(&feed, limits, fault);
    json_t *tree = is_admitted ? parse(&feed, &error, fault) : NULL;
    json_feed_free(&feed);
    if (tree || !is_admitted || fault->too_large ||
        json_error_code(&error) != json_error_numeric_overflow)
        return tree;
    struct buffer widened = {0};
    if (widen_integers(text, &widened, spellings, fault))
        tree = parse(&(struct json_feed){buffer_slice(&widened)}, &error, fault);
    buffer_free(&widened);
    return tree;
}

json_t *json_read(struct slice text, struct json_limits limits, struct json_fault *fault) {
    return json_read_spelled(text, limits, NULL, fault);
}

struct slice json_spelling(const json_t *spellings, const json_t *number) {
    if (!spellings || !json_is_real(number))
        return (struct slice){0};
    double value = json_real_value(number);
    return json_string_slice(json_object_getn(spellings, (const char *)&value, sizeof value));
}

bool json_next_element(struct slice *rest, bool first, struct slice *element) {
    *rest = slice_trim(first ? utf8_skip_mark(*rest) : *rest);
    if (!first && slice_equal(*rest, SLICE("]")))
        rest->len = 0;
    if (!slice_starts_with(*rest, first ? SLICE("[") : SLICE(",")))
        return false;
    size_t depth = 0;
    for (size_t at = 1; at < rest->len; at++) {
        char byte = rest->data[at];
        if (byte == '"') {
            at = string_end(*rest, at);
        } else if (depth == 0 && (byte == ',' || byte == ']' || byte == '}')) {
            *element = (struct slice){rest->data + 1, at - 1};
            *rest = slice_skip(*rest, at);
            return byte == ',' || slice_equal(*rest, SLICE("]"));
        } else {
            depth += (size_t)(byte == '[' || byte == '{') - (byte == ']' || byte == '}');
        }
    }
    return false;
}
