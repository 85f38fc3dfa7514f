#include "types/string.h"

#include "base/bits.h"
#include "base/memory.h"
#include "base/number.h"
#include "containers/sparse_bitmap.h"

// A string is sparse only from this length, and only while that makes it this many times smaller.
// Below that, plain bytes are better: they are quicker to count and combine.
#define SPARSE_MIN_LEN (64 * KIB)
#define SPARSE_MIN_GAIN 16
#define SPARSE_BYTES_PER_BIT 4 // for a set bit that has no neighbour

// The first number of a saved string.
enum saved_form { SAVED_BYTES = 0, SAVED_SPARSE = 1 };

struct string string_from_integer(int64_t value) {
    return (struct string){.form = STRING_INTEGER, .integer = value};
}

struct string string_from_bytes(struct slice bytes) {
    int64_t value;
    if (number_parse_integer(bytes, &value))
        return string_from_integer(value);
    if (bytes.len <= STRING_EMBEDDED_MAX_LEN)
        return (struct string){.form = STRING_EMBEDDED, .text = bytes};
    return (struct string){.form = STRING_RAW, .blob = blob_new(bytes)};
}

struct string string_copy(const struct string *string, struct arena *scratch) {
    struct string copy = *string;
    if (copy.form == STRING_EMBEDDED)
        copy.text = arena_copy(scratch, copy.text);
    else if (copy.form == STRING_RAW)
        copy.blob = blob_new(blob_slice(copy.blob));
    else if (copy.form == STRING_SPARSE)
        copy.sparse = sparse_bitmap_copy(copy.sparse);
    return copy;
}

void string_free(struct string *string) {
    if (string->form == STRING_RAW)
        blob_release(string->blob);
    else if (string->form == STRING_SPARSE)
        sparse_bitmap_free(string->sparse);
    *string = (struct string){0};
}

// For any form but the sparse one.
static struct slice as_text(const struct string *string, char digits[static NUMBER_TEXT_MAX]) {
    if (string->form == STRING_INTEGER)
        return number_format_integer(string->integer, digits);
    if (string->form == STRING_RAW)
        return blob_slice(string->blob);
    return string->text.len ? string->text : SLICE("");
}

size_t string_len(const struct string *string) {
    char digits[NUMBER_TEXT_MAX];
    return string->form == STRING_SPARSE ? sparse_bitmap_len(string->sparse)
                                         : as_text(string, digits).len;
}

struct slice string_bytes(const struct string *string, struct arena *scratch) {
    if (string->form != STRING_SPARSE)
        return as_text(string, arena_alloc(scratch, NUMBER_TEXT_MAX));
    size_t len = string_len(string);
    char *bytes = arena_alloc(scratch, len);
    sparse_bitmap_read(string->sparse, 0, len, bytes);
    return (struct slice){bytes, len};
}

bool string_reserve_bytes(const struct string *string) {
    return string->form != STRING_SPARSE || memory_reserve(MEMORY_SCRATCH, string_len(string));
}

void string_read(const struct string *string, size_t offset, size_t len, char *out) {
    char digits[NUMBER_TEXT_MAX];
    size_t size = string_len(string), present = offset < size ? MIN(len, size - offset) : 0;
    if (present && string->form == STRING_SPARSE)
        sparse_bitmap_read(string->sparse, offset, present, out);
    else if (present)
        memcpy(out, as_text(string, digits).data + offset, present);
    if (present < len)
        memset(out + present, 0, len - present);
}

bool string_to_integer(const struct string *string, int64_t *value) {
    char digits[NUMBER_TEXT_MAX];
    if (string->form != STRING_INTEGER)
        return string->form != STRING_SPARSE &&
               number_parse_integer(as_text(string, digits), value);
    *value = string->integer;
    return true;
}

char *string_edit(struct string *string, size_t len) {
    if (string->form != STRING_RAW) {
        struct blob *blob = blob_alloc(MAX(len, string_len(string)));
        string_read(string, 0, blob->len, blob->data);
        string_free(string);
        *string = (struct string){.form = STRING_RAW, .blob = blob};
    }
    string->blob = blob_edit(string->blob, len);
    return string->blob->data;
}

static void make_sparse(struct string *string) {
    char digits[NUMBER_TEXT_MAX];
    struct slice bytes = as_text(string, digits);
    struct sparse_bitmap *sparse = sparse_bitmap_new(bytes.len);
    sparse_bitmap_write(sparse, 0, bytes);
    string_free(string);
    *string = (struct string){.form = STRING_SPARSE, .sparse = sparse};
}

bool string_write_turns_sparse(const struct string *string, size_t offset, size_t added) {
    size_t end = offset + added;
    if (string->form == STRING_SPARSE || end < SPARSE_MIN_LEN)
        return false;
    size_t len = string_len(string);
    size_t limit =
        end / SPARSE_MIN_GAIN / 2; // twice the least gain, so it does not turn straight back
    if (len + added <= limit)
        return true;
    // A string that grew in small steps may be mostly zeros too. Its bits are counted each time its
    // length doubles.
    return string->form == STRING_RAW && offset > len &&
           __builtin_clzll(end) < __builtin_clzll(len | 1) &&
           bits_count(string->blob->data, 0, 8 * len) * SPARSE_BYTES_PER_BIT + added <= limit;
}

bool string_reserve(const struct string *string, size_t offset, size_t added) {
    size_t len = string_len(string), end = offset + added, longest = MAX(len, end);
    if (longest < SPARSE_MIN_LEN)
        return true;
    if (string->form == STRING_SPARSE) {
        bool fills_up =
            string_allocated(string) + added + SPARSE_MIN_LEN > longest / SPARSE_MIN_GAIN;
        return memory_reserve(MEMORY_KEPT, fills_up ? longest : added);
    }
    if (string_write_turns_sparse(string, offset, added))
        return memory_reserve(MEMORY_KEPT, len + added);
    bool moves = string->form != STRING_RAW || string->blob->references > 1 ||
                 sizeof(struct blob) + end > string_allocated(string);
    return !moves || memory_reserve(MEMORY_KEPT, longest);
}

bool string_has_filled_up(const struct string *string) {
    return string_allocated(string) > string_len(string) / SPARSE_MIN_GAIN;
}

void string_write(struct string *string, size_t offset, struct slice bytes) {
    size_t end = offset + bytes.len;
    if (string_write_turns_sparse(string, offset, bytes.len))
        make_sparse(string);
    if (string->form != STRING_SPARSE) {
        slice_copy_to(string_edit(string, end) + offset, bytes);
        return;
    }
    sparse_bitmap_extend(string->sparse, end);
    sparse_bitmap_write(string->sparse, offset, bytes);
    if (string_has_filled_up(string))
        string_edit(string, 0);
}

const char *string_encoding(const struct string *string) {
    static const char *const names[] = {[STRING_EMBEDDED] = "embstr",
                                        [STRING_INTEGER] = "int",
                                        [STRING_RAW] = "raw",
                                        [STRING_SPARSE] = "sparse"};
    return names[string->form];
}

size_t string_allocated(const struct string *string) {
    if (string->form == STRING_SPARSE)
        return sparse_bitmap_allocated(string->sparse);
    return string->form == STRING_RAW ? memory_size(string->blob) : 0;
}

void string_save_header(const struct string *string, struct buffer *out) {
    encode_unsigned(out, string->form == STRING_SPARSE ? SAVED_SPARSE : SAVED_BYTES);
    if (string->form == STRING_SPARSE)
        sparse_bitmap_save_head(string->sparse, out);
    else
        encode_unsigned(out, string_len(string));
}

void string_save(const struct string *string, struct buffer *out) {
    if (string->form == STRING_SPARSE) {
        encode_unsigned(out, SAVED_SPARSE);
        sparse_bitmap_save(string->sparse, out);
        return;
    }
    char digits[NUMBER_TEXT_MAX];
    encode_unsigned(out, SAVED_BYTES);
    encode_bytes(out, as_text(string, digits));
}

static struct string load_sparse(struct decoder *in) {
    struct string string = {.form = STRING_SPARSE, .sparse = sparse_bitmap_load(in)};
    if (!string.sparse)
        return (struct string){0};
    if (string_len(&string) < SPARSE_MIN_LEN)
        string_edit(&string, 0);
    return string;
}

struct string string_load(struct decoder *in) {
    uint64_t form = decode_unsigned(in);
    if (form == SAVED_SPARSE)
        return load_sparse(in);
    size_t len = decode_count(in);
    if (form != SAVED_BYTES || len > STRING_MAX_LEN)
        decoder_fail(in);
    if (in->failed)
        return (struct string){0};
    if (len <= DECODER_DISCARD_BYTES)
        return string_from_bytes(decode_raw(in, len));
    struct blob *blob = blob_alloc(len);
    decode_into(in, blob->data, len);
    return (struct string){.form = STRING_RAW, .blob = blob};
}
