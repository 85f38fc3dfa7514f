// Single bits of a string, and integers of any width within it.
#include "commands/arguments.h"
#include "types/bitmap.h"

#define ERROR_OFFSET "ERR bit offset is not an integer or out of range"

static void run_getbit(struct call *call) {
    int64_t offset;
    if (!argument_between(call, 2, 0, BITMAP_MAX_BITS - 1, ERROR_OFFSET, &offset))
        return;
    const struct key *key = call_read(call, call->argv[1], TYPE_STRING);
    if (key)
        reply_integer(call->reply, (int64_t)bitmap_field(&key->value.string, (uint64_t)offset, 1));
}

static void run_setbit(struct call *call) {
    int64_t offset, bit;
    if (!argument_between(call, 2, 0, BITMAP_MAX_BITS - 1, ERROR_OFFSET, &offset) ||
        !argument_between(call, 3, 0, 1, "ERR bit is not an integer or out of range", &bit))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    if (!key)
        return;
    struct string *string = &key->value.string;
    if (!string_reserve(string, (size_t)offset / 8, 1))
        return;
    int64_t previous = (int64_t)bitmap_field(string, (uint64_t)offset, 1);
    if (previous != bit || (size_t)offset / 8 >= string_len(string)) {
        bitmap_set_field(&key->value, (uint64_t)offset, 1, (uint64_t)bit);
        key_changed(key);
    }
    reply_integer(call->reply, previous);
}

enum action { FIELD_GET, FIELD_SET, FIELD_INCRBY };
enum overflow { OVERFLOW_WRAP, OVERFLOW_SAT, OVERFLOW_FAIL };

struct field {
    enum action action;
    enum overflow overflow;
    bool is_signed;
    unsigned width;
    uint64_t offset;
    int64_t operand;
};

struct fields {
    struct field *items;
    size_t count;
    size_t written_len; // the string length that the written fields need
};

static bool parse_type(struct call *call, struct slice text, struct field *field) {
    int64_t width;
    field->is_signed = slice_starts_with(text, SLICE("i"));
    if (!(field->is_signed || slice_starts_with(text, SLICE("u"))) ||
        !number_parse_integer(slice_skip(text, 1), &width) || width < 1 ||
        width > 63 + field->is_signed)
        return call_fail(call, "ERR Invalid bitfield type. Use something like i16 u8. Note that "
                               "u64 is not supported but i64 is.");
    field->width = (unsigned)width;
    return true;
}

// "#3" is the place of the fourth field of this width.
static bool parse_offset(struct call *call, struct slice text, struct field *field) {
    bool in_fields = slice_starts_with(text, SLICE("#"));
    int64_t offset;
    if (!number_parse_integer(slice_skip(text, in_fields), &offset) ||
        __builtin_mul_overflow(offset, in_fields ? field->width : 1, &field->offset) ||
        field->offset >= BITMAP_MAX_BITS)
        return call_fail(call, ERROR_OFFSET);
    return true;
}

static bool parse_overflow(struct call *call, size_t index, enum overflow *overflow) {
    static const char *const names[] = {
        [OVERFLOW_WRAP] = "wrap", [OVERFLOW_SAT] = "sat", [OVERFLOW_FAIL] = "fail"};
    for (*overflow = 0; *overflow < COUNT_OF(names); ++*overflow)
        if (argument_is(call, index, names[*overflow]))
            return true;
    return call_fail(call, "ERR Invalid OVERFLOW type specified");
}

// Leaves `*index` after the field's last word.
static bool parse_field(struct call *call, size_t *index, struct field *field) {
    size_t at = *index;
    field->action = argument_is(call, at, "set")      ? FIELD_SET
                    : argument_is(call, at, "incrby") ? FIELD_INCRBY
                                                      : FIELD_GET;
    *index += field->action == FIELD_GET ? 3 : 4;
    if (*index > call->argc || (field->action == FIELD_GET && !argument_is(call, at, "get")))
        return call_fail(call, ERROR_SYNTAX);
    return parse_type(call, call->argv[at + 1], field) &&
           parse_offset(call, call->argv[at + 2], field) &&
           (field->action == FIELD_GET || argument_integer(call, at + 3, NULL, &field->operand));
}

static bool parse_fields(struct call *call, struct fields *fields) {
    *fields = (struct fields){ARENA_ARRAY(call->scratch, struct field, call->argc / 3)};
    struct field field = {0};
    for (size_t i = 2; i < call->argc;) {
        if (argument_is(call, i, "overflow") && i + 1 < call->argc) {
            if (!parse_overflow(call, i + 1, &field.overflow))
                return false;
            i += 2;
            continue;
        }
        if (!parse_field(call, &i, &field))
            return false;
        fields->items[fields->count++] = field;
        if (field.action != FIELD_GET)
            fields->written_len = MAX(fields->written_len, (field.offset + field.width + 7) / 8);
    }
    if (fields->written_len && !(call->command->flags & COMMAND_WRITES))
        return call_fail(call, "ERR BITFIELD_RO only supports the GET subcommand");
    return fields->written_len <= STRING_MAX_LEN || call_fail(call, ERROR_OFFSET);
}

// The number that the low bits of `bits` spell in this field.
static int64_t wrap(const struct field *field, uint64_t bits) {
    unsigned unused = 64 - field->width;
    return field->is_signed ? (int64_t)(bits << unused) >> unused
                            : (int64_t)(bits << unused >> unused);
}

static int64_t read_field(const struct string *string, const struct field *field) {
    return wrap(field, bitmap_field(string, field->offset, field->width));
}

static void change_field(struct call *call, struct key *key, const struct field *field) {
    int64_t before = read_field(&key->value.string, field);
    int64_t highest = INT64_MAX >> (63 + field->is_signed - field->width);
    int64_t lowest = field->is_signed ? -highest - 1 : 0;
    __int128 wanted = field->operand;
    if (field->action == FIELD_INCRBY)
        wanted += before;
    else if (!field->is_signed) // as in Redis, a negative value counts as a huge one
        wanted = (uint64_t)field->operand;

    int64_t after = (int64_t)MIN(MAX(wanted, lowest), highest);
    if (field->overflow == OVERFLOW_WRAP)
        after = wrap(field, (uint64_t)wanted);
    if (field->overflow == OVERFLOW_FAIL && after != wanted) {
        reply_null(call->reply);
        return;
    }
    if (after != before) {
        bitmap_set_field(&key->value, field->offset, field->width, (uint64_t)after);
        key_changed(key);
    }
    reply_integer(call->reply, field->action == FIELD_SET ? before : after);
}

static void run_bitfield(struct call *call) {
    struct fields fields;
    if (!parse_fields(call, &fields))
        return;
    struct key *written = fields.written_len ? call_write(call, call->argv[1], TYPE_STRING) : NULL;
    const struct key *key =
        fields.written_len ? written : call_read(call, call->argv[1], TYPE_STRING);
    size_t added = MIN(fields.written_len, fields.count * sizeof(uint64_t));
    if (!key || (written && !string_reserve(&key->value.string, fields.written_len - added, added)))
        return;
    if (written && string_len(&key->value.string) < fields.written_len) {
        string_value_write(&written->value, fields.written_len, SLICE(""));
        key_changed(written);
    }
    reply_array(call->reply, fields.count);
    for (const struct field *field = fields.items; field < fields.items + fields.count; field++) {
        if (written && field->action != FIELD_GET)
            change_field(call, written, field);
        else
            reply_integer(call->reply, read_field(&key->value.string, field));
    }
}

static const struct command bit_field_commands[] = {
    {"getbit", run_getbit, 3, 0, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"setbit", run_setbit, 4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_STRING, "O(1)"},
    {"bitfield", run_bitfield, -2, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_STRING,
     "O(1) for each field"},
    {"bitfield_ro", run_bitfield, -2, 0, KEYS_ONE, TYPE_STRING, "O(1) for each field"},
};
REGISTER_COMMANDS(bit_field_commands);
