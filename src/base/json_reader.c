#include "base/json_reader.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/memory.h"
#include "base/utf8.h"

__attribute__((constructor)) static void set_up_jansson(void) {
    json_set_alloc_funcs(memory_alloc, memory_free);
    json_object_seed(0); // from the system, and before there are threads to race for it
}

PRINTF_LIKE(3)
static bool refuse(struct json_fault *fault, bool too_large, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->message, sizeof fault->message, format, arguments);
    va_end(arguments);
    fault->too_large = too_large;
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

static bool check_limits(struct slice text, struct json_limits limits, struct json_fault *fault) {
    if (text.len <= limits.values && text.len <= limits.depth)
        return true;
    // Each value but the first follows a comma, or is the first in a container.
    size_t values = 1, depth = 0;
    for (size_t at = 0; at < text.len && values <= limits.values; at++) {
        char byte = text.data[at];
        if (byte == '"') {
            at = string_end(text, at);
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

// What a person can do about the error, or "". jansson's position is the end of the bad token.
static const char *advice(struct slice text, const json_error_t *error) {
    switch (json_error_code(error)) {
    case json_error_numeric_overflow:
        return "; a number must fit a 64-bit integer or a double, so send this one as a string";
    case json_error_null_byte_in_key:
        return "; \\u0000 may be in a value, but not in a name";
    case json_error_invalid_utf8:
        return "; JSON must be UTF-8";
    case json_error_end_of_input_expected:
        return "; more follows the first value. Send JSON Lines as application/x-ndjson, "
               "with its LFs: curl -d removes them, and --data-binary keeps them";
    case json_error_invalid_syntax:
        break;
    default:
        return "";
    }
    size_t end = MIN((size_t)error->position, text.len);
    char last = end ? text.data[end - 1] : '\0';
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

// Hands jansson the text in pieces, because a tree can take seventy times the size of its text.
static size_t read_piece(void *piece, size_t room, void *context) {
    struct slice *rest = context;
    if (memory_exhausted())
        return (size_t)-1;
    struct slice next = slice_head(*rest, room);
    slice_copy_to(piece, next);
    *rest = slice_skip(*rest, next.len);
    return next.len;
}

json_t *json_read(struct slice text, struct json_limits limits, struct json_fault *fault) {
    text = utf8_skip_mark(text);
    if (text.len == 0) {
        refuse(fault, false, "the text is empty");
        return NULL;
    }
    if (!check_encoding(text, fault) || !check_limits(text, limits, fault))
        return NULL;
    json_error_t error;
    struct slice rest = text;
    json_t *tree = json_load_callback(
        read_piece, &rest, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
    if (memory_exhausted()) {
        json_decref(tree);
        refuse(fault, true, "there is not enough memory to parse it");
        return NULL;
    }
    if (!tree)
        refuse(fault, json_error_code(&error) == json_error_stack_overflow,
               "%s at line %d, column %d%s", error.text, error.line, error.column,
               advice(text, &error));
    return tree;
}
