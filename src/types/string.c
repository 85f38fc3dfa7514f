#include "types/string.h"

#include "base/memory.h"
#include "base/number.h"

// The first number of a saved string.
enum saved_form { SAVED_BYTES = 0 };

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

void string_free(struct string *string) {
    if (string->form == STRING_RAW)
        blob_release(string->blob);
    *string = (struct string){0};
}

static struct slice spell(const struct string *string, char digits[static NUMBER_TEXT_MAX]) {
    if (string->form == STRING_INTEGER)
        return number_format_integer(string->integer, digits);
    return string->form == STRING_RAW ? blob_slice(string->blob) : string->text;
}

size_t string_len(const struct string *string) {
    char digits[NUMBER_TEXT_MAX];
    return spell(string, digits).len;
}

struct slice string_bytes(const struct string *string, struct arena *scratch) {
    return spell(string, arena_alloc(scratch, NUMBER_TEXT_MAX));
}

struct slice string_part(const struct string *string, size_t offset, size_t len,
                         struct arena *scratch) {
    return (struct slice){string_bytes(string, scratch).data + offset, len};
}

bool string_to_integer(const struct string *string, int64_t *value) {
    char digits[NUMBER_TEXT_MAX];
    if (string->form != STRING_INTEGER)
        return number_parse_integer(spell(string, digits), value);
    *value = string->integer;
    return true;
}

char *string_edit(struct string *string, size_t len) {
    char digits[NUMBER_TEXT_MAX];
    struct blob *blob = string->form == STRING_RAW ? string->blob : blob_new(spell(string, digits));
    *string = (struct string){.form = STRING_RAW, .blob = blob_edit(blob, len)};
    return string->blob->data;
}

void string_write(struct string *string, size_t offset, struct slice bytes) {
    slice_copy_to(string_edit(string, offset + bytes.len) + offset, bytes);
}

const char *string_encoding(const struct string *string) {
    static const char *const names[] = {
        [STRING_EMBEDDED] = "embstr", [STRING_INTEGER] = "int", [STRING_RAW] = "raw"};
    return names[string->form];
}

size_t string_allocated(const struct string *string) {
    return string->form == STRING_RAW ? memory_size(string->blob) : 0;
}

void string_save(const struct string *string, struct buffer *out) {
    char digits[NUMBER_TEXT_MAX];
    encode_unsigned(out, SAVED_BYTES);
    encode_bytes(out, spell(string, digits));
}

struct string string_load(struct decoder *in) {
    if (decode_unsigned(in) != SAVED_BYTES)
        decoder_fail(in);
    struct slice bytes = decode_bytes(in);
    if (bytes.len > STRING_MAX_LEN)
        decoder_fail(in);
    return in->failed ? (struct string){0} : string_from_bytes(bytes);
}
