#include "base/json_writer.h"

#include <math.h>

#include "base/base64.h"
#include "base/json_reader.h"
#include "base/memory.h"
#include "base/utf8.h"

// Sixteen bytes at once, which the compiler maps to SSE2 or NEON.
#define CHUNK 16
typedef int8_t chunk __attribute__((vector_size(CHUNK)));
typedef uint64_t chunk_halves __attribute__((vector_size(CHUNK)));

static inline bool is_special(uint8_t byte) {
    return byte < ' ' || byte == '"' || byte == '\\' || byte >= 0x80;
}

// The bytes are signed, so those beyond ASCII are below a space too.
static inline bool has_special(chunk bytes) {
    chunk_halves found = (chunk_halves)((bytes < ' ') | (bytes == '"') | (bytes == '\\'));
    return found[0] | found[1];
}

static inline chunk copy_chunk(char *to, const char *from) {
    chunk bytes;
    memcpy(&bytes, from, CHUNK);
    memcpy(to, &bytes, CHUNK);
    return bytes;
}

static inline uint64_t copy_word(char *to, const char *from, size_t size) {
    uint64_t word = 0;
    memcpy(&word, from, size);
    memcpy(to, &word, size);
    return word;
}

// Copies the text, and stops with false at a special byte. The last piece overlaps the one before.
static inline bool copy_plain(char *to, struct slice text) {
    if (text.len > CHUNK) {
        size_t last = text.len - CHUNK;
        for (size_t i = 0; i < last; i += CHUNK) {
            if (has_special(copy_chunk(to + i, text.data + i)))
                return false;
        }
        return !has_special(copy_chunk(to + last, text.data + last));
    }
    if (text.len >= 8) {
        size_t last = text.len - 8;
        uint64_t head = copy_word(to, text.data, 8),
                 tail = copy_word(to + last, text.data + last, 8);
        return !has_special((chunk)(chunk_halves){head, tail});
    }
    if (text.len >= 4) {
        size_t last = text.len - 4;
        uint64_t both =
            copy_word(to, text.data, 4) << 32 | copy_word(to + last, text.data + last, 4);
        return !has_special((chunk)(chunk_halves){both, both});
    }
    for (size_t i = 0; i < text.len; i++) {
        if (is_special((uint8_t)text.data[i]))
            return false;
        to[i] = text.data[i];
    }
    return true;
}

// Writes nothing and fails unless the text is ASCII that needs no escapes.
static inline bool write_plain(struct json_writer *writer, struct slice text) {
    char *at = json_writer_begin(writer, text.len + 2);
    if (UNLIKELY(!copy_plain(at + 1, text)))
        return false;
    at[0] = at[text.len + 1] = '"';
    json_writer_end(writer, at + text.len + 2, true);
    return true;
}

static char *write_escape(char *at, uint8_t byte) {
    static const char letters[0x80] = {['"'] = '"',  ['\\'] = '\\', ['\b'] = 'b', ['\f'] = 'f',
                                       ['\n'] = 'n', ['\r'] = 'r',  ['\t'] = 't'};
    *at++ = '\\';
    if (letters[byte]) {
        *at++ = letters[byte];
        return at;
    }
    at = slice_copy_to(at, SLICE("u00"));
    *at++ = (char)('0' + (byte >> 4));
    *at++ = "0123456789abcdef"[byte & 0xf];
    return at;
}

// Escapes the characters that begin in the first `count` bytes, and takes them off the text.
static char *escape_piece(char *at, struct slice *text, size_t count) {
    struct slice rest = *text;
    const char *stop = rest.data + count;
    while (rest.data < stop) {
        uint8_t byte = (uint8_t)rest.data[0];
        size_t len = 1;
        if (byte >= 0x80) {
            len = utf8_character_len(rest);
            at = slice_copy_to(at, len ? slice_head(rest, len) : SLICE("\xef\xbf\xbd"));
        } else if (is_special(byte)) {
            at = write_escape(at, byte);
        } else if (rest.len >= CHUNK && !has_special(copy_chunk(at, rest.data))) {
            len = CHUNK;
            at += len;
        } else {
            *at++ = (char)byte;
        }
        rest = slice_skip(rest, MAX(len, 1));
    }
    *text = rest;
    return at;
}

static inline size_t chunk_escaping_cost(chunk part) {
    if (LIKELY(!has_special(part)))
        return 0;
    chunk lettered =
        (part == '"') | (part == '\\') | (part == '\n') | (part == '\r') | (part == '\t');
    chunk numbered = (part >= 0) & (part < ' ') & ~lettered;
    chunk_halves costs = (chunk_halves)((lettered & 1) | (numbered & 5));
    return (costs[0] + costs[1]) * UINT64_C(0x0101010101010101) >> 56; // adds up the bytes
}

size_t json_escaping_cost(struct slice bytes) {
    if (!utf8_valid(bytes))
        return bytes.len / 3 + sizeof "{\"$base64\":}";
    size_t cost = 0;
    chunk part;
    for (; bytes.len >= CHUNK; bytes = slice_skip(bytes, CHUNK)) {
        memcpy(&part, bytes.data, CHUNK);
        cost += chunk_escaping_cost(part);
    }
    memset(&part, ' ', CHUNK);
    slice_copy_to((char *)&part, bytes);
    return cost + chunk_escaping_cost(part);
}

static bool must_stop(const struct json_writer *writer) {
    return writer->guarded && memory_exhausted();
}

// In pieces, so that a large string does not reserve six times its size.
__attribute__((noinline)) static void write_escaped(struct json_writer *writer, struct slice text) {
    json_write_raw(writer, SLICE("\""));
    while (text.len && !must_stop(writer)) {
        size_t count = MIN(text.len, KIB);
        char *at = buffer_reserve(writer->out, 6 * count + CHUNK);
        json_writer_end(writer, escape_piece(at, &text, count), true);
    }
    buffer_append_byte(writer->out, '"');
}

__attribute__((noinline)) static void write_base64(struct json_writer *writer, struct slice bytes) {
    json_write_raw(writer, SLICE("\""));
    base64_append(writer->out, bytes);
    buffer_append_byte(writer->out, '"');
}

// Writes nothing and fails if no JSON string can stand for the bytes.
static inline bool write_user_string(struct json_writer *writer, struct slice bytes) {
    if (UNLIKELY(writer->base64)) {
        write_base64(writer, bytes);
    } else if (!write_plain(writer, bytes)) {
        if (!utf8_valid(bytes))
            return false;
        write_escaped(writer, bytes);
    }
    return true;
}

static void end_name(struct json_writer *writer) {
    buffer_append_byte(writer->out, ':');
    writer->needs_comma = false;
}

bool json_write_name(struct json_writer *writer, struct slice name) {
    if (!write_user_string(writer, name))
        return false;
    end_name(writer);
    return true;
}

void json_write_bytes(struct json_writer *writer, struct slice bytes) {
    if (LIKELY(write_user_string(writer, bytes)))
        return;
    json_write_object_start(writer);
    JSON_WRITE_NAME(writer, "$base64");
    write_base64(writer, bytes);
    json_write_object_end(writer);
}

void json_write_text(struct json_writer *writer, struct slice text) {
    if (!write_plain(writer, text))
        write_escaped(writer, text);
}

void json_write_text_name(struct json_writer *writer, struct slice name) {
    json_write_text(writer, name);
    end_name(writer);
}

void json_write_double(struct json_writer *writer, double value) {
    if (UNLIKELY(!isfinite(value))) {
        char text[NUMBER_TEXT_MAX];
        json_write_text(writer, number_format_double(value, text));
        return;
    }
    char *at = json_writer_begin(writer, NUMBER_TEXT_MAX);
    json_writer_end(writer, at + number_format_double(value, at).len, true);
}

__attribute__((noinline)) static void write_scored_by_parts(struct json_writer *writer,
                                                            struct slice member, double score) {
    json_write_opening(writer, SLICE("{\"member\":"));
    json_write_bytes(writer, member);
    JSON_WRITE_NAME(writer, "score");
    json_write_double(writer, score);
    json_write_object_end(writer);
}

void json_write_scored(struct json_writer *writer, struct slice member, double score) {
    const struct slice start = SLICE("{\"member\":\""), middle = SLICE("\",\"score\":");
    char *at = json_writer_begin(writer, start.len + member.len + middle.len + NUMBER_TEXT_MAX + 1);
    at = slice_copy_to(at, start);
    if (UNLIKELY(writer->base64 || !isfinite(score) || !copy_plain(at, member))) {
        write_scored_by_parts(writer, member, score);
        return;
    }
    at = slice_copy_to(at + member.len, middle);
    at += number_format_double(score, at).len;
    *at++ = '}';
    json_writer_end(writer, at, true);
}

void json_write_real(struct json_writer *writer, double value) {
    char digits[NUMBER_TEXT_MAX];
    struct slice text = number_format_double(value, digits);
    json_write_raw(writer, text);
    if (!slice_has(text, '.') && !slice_has(text, 'e'))
        buffer_append(writer->out, SLICE(".0"));
}

static void write_object(struct json_writer *writer, const json_t *object) {
    json_write_object_start(writer);
    JSON_MEMBERS_FOREACH (member, object) {
        json_write_text_name(writer, json_member_name(member));
        json_write_tree(writer, json_object_iter_value(member));
    }
    json_write_object_end(writer);
}

void json_write_tree(struct json_writer *writer, const json_t *tree) {
    if (UNLIKELY(must_stop(writer)))
        return;
    switch (json_typeof(tree)) {
    case JSON_OBJECT:
        write_object(writer, tree);
        break;
    case JSON_ARRAY:
        json_write_array_start(writer);
        for (size_t i = 0, size = json_array_size(tree); i < size; i++)
            json_write_tree(writer, json_array_get(tree, i));
        json_write_array_end(writer);
        break;
    case JSON_STRING:
        json_write_text(writer, json_string_slice(tree));
        break;
    case JSON_INTEGER:
        json_write_integer(writer, json_integer_value(tree));
        break;
    case JSON_REAL:
        json_write_real(writer, json_real_value(tree));
        break;
    case JSON_TRUE:
    case JSON_FALSE:
        json_write_boolean(writer, json_is_true(tree));
        break;
    case JSON_NULL:
        json_write_null(writer);
        break;
    }
}
