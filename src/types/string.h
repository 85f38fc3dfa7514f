// The value of a string key, in one of Redis's three encodings or compressed. Unlike a collection
// it is held by value, because a short one has no allocation of its own: it lives in its key's
// entry.
#pragma once

#include "base/arena.h"
#include "base/blob.h"
#include "base/codec.h"

#define STRING_MAX_LEN (512 * MIB)
#define STRING_EMBEDDED_MAX_LEN 255

enum string_form {
    STRING_EMBEDDED, // "embstr": borrowed, and copied into the entry when the key is closed
    STRING_INTEGER,  // "int"
    STRING_RAW,      // "raw"
    STRING_SPARSE,   // "sparse": after a write far beyond its end, until it has filled up
};

struct value;

// A zeroed string is empty.
struct string {
    enum string_form form;
    union {
        struct slice text;
        int64_t integer;
        struct blob *blob;
        struct sparse_bitmap *sparse;
    };
};

// Chooses the encoding. Short bytes are borrowed, so they must outlive the command.
struct string string_from_bytes(struct slice bytes);
struct string string_from_integer(int64_t value);
// A short string is copied to `scratch`. Keys never share bytes: a restart would not share them.
struct string string_copy(const struct string *string, struct arena *scratch);
void string_free(struct string *string);

size_t string_len(const struct string *string);
// Valid until the string changes. An integer or a sparse string is expanded into `scratch`.
struct slice string_bytes(const struct string *string, struct arena *scratch);
// As memory_reserve, for what string_bytes will spell out.
bool string_reserve_bytes(const struct string *string);
// Copies `len` bytes from `offset`. Those beyond the end are zeros.
void string_read(const struct string *string, size_t offset, size_t len, char *out);
bool string_to_integer(const struct string *string, int64_t *value);
// Makes the string raw, unshared and, by adding zeros, at least `len` long. Returns its bytes.
char *string_edit(struct string *string, size_t len);
// As memory_reserve, for a write of `added` bytes at `offset`, which may make the string dense.
bool string_reserve(const struct string *string, size_t offset, size_t added);
// Overwrites from `offset`, after adding zeros up to it. It must end within STRING_MAX_LEN.
void string_write(struct string *string, size_t offset, struct slice bytes);

// Whether such a write would make the string sparse; and whether a sparse one is due to be raw.
bool string_write_turns_sparse(const struct string *string, size_t offset, size_t len);
bool string_has_filled_up(const struct string *string);

// Value mutators (see journal.h), for a string that a key holds.
void string_value_write(struct value *value, size_t offset, struct slice bytes);
// As string_edit. A journal keeps the string whole, so this is for small ones.
char *string_value_edit(struct value *value);

const char *string_encoding(const struct string *string);
// What it occupies outside its entry.
size_t string_allocated(const struct string *string);
void string_save(const struct string *string, struct buffer *out);
// What precedes the bytes of a string, or the pages of a sparse one.
void string_save_header(const struct string *string, struct buffer *out);
struct saver *string_start_saver(const struct value *value);
// Borrows from the input as string_from_bytes does.
struct string string_load(struct decoder *in);
