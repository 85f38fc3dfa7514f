// Writes compact JSON straight into a buffer, and places the commas itself. Start with
// `{.out = &buffer}`. A copy of the writer and of the buffer's length is a point to go back to.
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/number.h"

struct json_t;

struct json_writer {
    struct buffer *out;
    bool base64;      // users' names and values are all written in base64
    bool guarded;     // it stops short once memory_exhausted says so
    bool needs_comma; // clear it to begin another top-level value
};

// Returns where the next item goes, after its comma, with `room` bytes free.
static inline char *json_writer_begin(struct json_writer *writer, size_t room) {
    char *at = buffer_reserve(writer->out, room + 1);
    *at = ',';
    return at + writer->needs_comma;
}

static inline void json_writer_end(struct json_writer *writer, const char *end, bool needs_comma) {
    writer->out->len = (size_t)(end - writer->out->data);
    writer->needs_comma = needs_comma;
}

// A value that is JSON already.
static inline void json_write_raw(struct json_writer *writer, struct slice json) {
    json_writer_end(writer, slice_copy_to(json_writer_begin(writer, json.len), json), true);
}

// Ready JSON that a value or a name follows directly.
static inline void json_write_opening(struct json_writer *writer, struct slice json) {
    json_writer_end(writer, slice_copy_to(json_writer_begin(writer, json.len), json), false);
}

static inline void json_write_object_start(struct json_writer *writer) {
    json_write_opening(writer, SLICE("{"));
}

static inline void json_write_object_end(struct json_writer *writer) {
    buffer_append_byte(writer->out, '}');
    writer->needs_comma = true;
}

static inline void json_write_array_start(struct json_writer *writer) {
    json_write_opening(writer, SLICE("["));
}

static inline void json_write_array_end(struct json_writer *writer) {
    buffer_append_byte(writer->out, ']');
    writer->needs_comma = true;
}

// One of our own names, which needs no escapes.
#define JSON_WRITE_NAME(writer, literal) json_write_opening(writer, SLICE("\"" literal "\":"))

// A user's name. If it is not UTF-8 and the writer is not in base64, writes nothing and fails.
bool json_write_name(struct json_writer *writer, struct slice name);
// A user's value: a string, or {"$base64":"..."} if it is not UTF-8.
void json_write_bytes(struct json_writer *writer, struct slice bytes);
// Our own text, or an error. Never in base64: bytes that are not UTF-8 become U+FFFD.
void json_write_text(struct json_writer *writer, struct slice text);
// The same, as a name.
void json_write_text_name(struct json_writer *writer, struct slice name);

static inline void json_write_null(struct json_writer *writer) {
    json_write_raw(writer, SLICE("null"));
}

static inline void json_write_boolean(struct json_writer *writer, bool value) {
    json_write_raw(writer, value ? SLICE("true") : SLICE("false"));
}

static inline void json_write_integer(struct json_writer *writer, int64_t value) {
    char *at = json_writer_begin(writer, NUMBER_TEXT_MAX);
    json_writer_end(writer, at + number_format_integer(value, at).len, true);
}

// What JSON has no number for is a string: "inf", "-inf" or "nan".
void json_write_double(struct json_writer *writer, double value);
// A finite number that reads back as a real, so a whole one ends in .0.
void json_write_real(struct json_writer *writer, double value);

// As JSON_WRITE_NAME, for a name that need not be a literal.
static inline void json_write_own_name(struct json_writer *writer, const char *name) {
    char *at = json_writer_begin(writer, strlen(name) + strlen("\"\":"));
    at = slice_copy_to(slice_copy_to(at, SLICE("\"")), slice_of(name));
    json_writer_end(writer, slice_copy_to(at, SLICE("\":")), false);
}

// These write a member of an object, under one of our own names.
static inline void json_add_integer(struct json_writer *writer, const char *name, int64_t value) {
    json_write_own_name(writer, name);
    json_write_integer(writer, value);
}

static inline void json_add_double(struct json_writer *writer, const char *name, double value) {
    json_write_own_name(writer, name);
    json_write_double(writer, value);
}

static inline void json_add_bytes(struct json_writer *writer, const char *name,
                                  struct slice value) {
    json_write_own_name(writer, name);
    json_write_bytes(writer, value);
}

static inline void json_add_text(struct json_writer *writer, const char *name, struct slice value) {
    json_write_own_name(writer, name);
    json_write_text(writer, value);
}

// {"member":...,"score":...}, in one step: it is the most repeated thing in any reply.
void json_write_scored(struct json_writer *writer, struct slice member, double score);

// At most how many bytes longer json_write_bytes makes them, quotes aside. It is 0 only if they are
// written as they are.
size_t json_escaping_cost(struct slice bytes);

// A jansson value, never in base64. It reads back with the same types, so a whole real ends in .0.
void json_write_tree(struct json_writer *writer, const struct json_t *tree);
