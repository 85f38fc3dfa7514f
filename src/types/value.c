#include "types/value.h"

#include <assert.h>

#include "base/defrag.h"

// A copy of this much takes well under a millisecond.
#define MAX_BYTES_REBUILT (64 * KIB)

REGISTRY_DECLARE(value_classes);

struct packing_limits packing_limits = PACKING_DEFAULTS;

static const struct value_class *classes[TYPE_COUNT];

static const struct value_class string_class = {.info = {TYPE_STRING, "string", "string", "strlen"},
                                                .start_saver = string_start_saver};
REGISTER_VALUE_CLASS(string_class);

__attribute__((constructor)) static void index_classes(void) {
    REGISTRY_FOREACH (registered, value_classes) {
        const struct value_class *class = *registered;
        classes[class->info.type] = class;
    }
    for (enum value_type type = TYPE_STRING + 1; type < TYPE_COUNT; type++) {
        const struct value_class *class = classes[type];
        assert(class && class->free && class->size && class->allocated && class->encoding &&
               class->save && class->load && !class->next_deadline == !class->expire);
    }
}

const struct value_class *value_class_of(enum value_type type) {
    return classes[type];
}

static bool has_object(const struct value *value) {
    return value->type > TYPE_STRING && value->object;
}

void value_free(struct value *value) {
    if (value->type == TYPE_STRING)
        string_free(&value->string);
    else if (has_object(value))
        classes[value->type]->free(value->object);
    *value = (struct value){.type = value->type};
}

bool value_is_empty(const struct value *value) {
    if (!has_object(value))
        return value->type != TYPE_STRING;
    return !classes[value->type]->outlives_items && value_size(value) == 0;
}

size_t value_size(const struct value *value) {
    if (value->type == TYPE_STRING)
        return string_len(&value->string);
    return has_object(value) ? classes[value->type]->size(value->object) : 0;
}

size_t value_allocated(const struct value *value) {
    if (value->type == TYPE_STRING)
        return string_allocated(&value->string);
    return has_object(value) ? classes[value->type]->allocated(value->object) : 0;
}

size_t value_blocks(const struct value *value) {
    bool knows = has_object(value) && classes[value->type]->blocks;
    return knows ? classes[value->type]->blocks(value->object) : value_size(value);
}

struct table *value_table(const struct value *value) {
    bool knows = has_object(value) && classes[value->type]->table;
    return knows ? classes[value->type]->table(value->object) : NULL;
}

void value_share_journal(const struct value *value, struct journal *journal) {
    if (has_object(value) && classes[value->type]->set_journal)
        classes[value->type]->set_journal(value->object, journal);
}

const char *value_encoding(const struct value *value) {
    if (value->type == TYPE_STRING)
        return string_encoding(&value->string);
    return classes[value->type]->encoding(value->object);
}

int64_t value_next_deadline(const struct value *value) {
    if (!has_object(value) || !classes[value->type]->next_deadline)
        return NO_DEADLINE;
    return classes[value->type]->next_deadline(value->object);
}

void value_expire(struct value *value, int64_t now, size_t limit) {
    classes[value->type]->expire(value, now, limit);
}

void value_save(const struct value *value, struct buffer *out) {
    encode_unsigned(out, value->type);
    if (value->type == TYPE_STRING)
        string_save(&value->string, out);
    else
        classes[value->type]->save(value->object, out);
}

struct value value_load(struct decoder *in) {
    uint64_t type = decode_unsigned(in);
    struct value value = {.type = type < TYPE_COUNT ? (enum value_type)type : TYPE_NONE};
    in->kept_from = in->is_disposable ? in->rest.data : NULL;
    if (value.type == TYPE_STRING)
        value.string = string_load(in);
    else if (value.type != TYPE_NONE)
        value.object = classes[value.type]->load(in);
    if (in->failed || value_is_empty(&value)) {
        decoder_fail(in);
        value_free(&value);
    }
    return value;
}

struct value value_copy(const struct value *value, struct arena *scratch) {
    if (value->type == TYPE_STRING)
        return (struct value){TYPE_STRING, .string = string_copy(&value->string, scratch)};
    const struct value_class *class = classes[value->type];
    void *object = class->copy ? class->copy(value->object) : NULL;
    if (object)
        return (struct value){value->type, .object = object};
    struct buffer saved = {0};
    value_save(value, &saved);
    struct value copy = value_load(&(struct decoder){.rest = buffer_slice(&saved)});
    buffer_free(&saved);
    return copy;
}

static void free_original(void *value) {
    value_free(value);
}

// The blocks of a small value were allocated together, so the first one speaks for all.
static void rebuild(struct value *value, const void *first_block) {
    size_t bytes = defrag_is_due(first_block) ? value_allocated(value) : SIZE_MAX;
    if (bytes > MAX_BYTES_REBUILT)
        return;
    struct value original = *value;
    *value = value_copy(&original, NULL);
    if (classes[value->type]->inherit)
        classes[value->type]->inherit(value->object, original.object);
    defrag_discard(free_original, &original, bytes);
}

uint64_t value_defrag(struct value *value, uint64_t cursor) {
    struct string *string = &value->string;
    if (has_object(value) && classes[value->type]->defrag)
        return classes[value->type]->defrag(value, cursor);
    if (has_object(value))
        rebuild(value, value->object);
    else if (string->form == STRING_SPARSE)
        rebuild(value, string->sparse);
    else if (string->form == STRING_RAW && string->blob->references == 1) // no reply holds it
        string->blob = defrag_block(string->blob);
    return 0;
}
