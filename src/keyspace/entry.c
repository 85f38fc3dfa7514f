#include "keyspace/entry.h"

#include <assert.h>

#include "base/memory.h"

#define WORD_SIZE sizeof(int64_t)
#define SIZE_STEP 4 // of memory_alloc_tight

static_assert(sizeof(struct entry) == 4, "the header is packed");
static_assert(TYPE_COUNT <= 16 && STRING_EMBEDDED_MAX_LEN <= UINT8_MAX,
              "the fields are wide enough");

struct slice entry_name(const void *entry) {
    uint64_t len;
    const char *name = varint_read(((const struct entry *)entry)->bytes, &len);
    return (struct slice){name, len};
}

static bool is_embedded(const struct value *value) {
    return value->type == TYPE_STRING && value->string.form == STRING_EMBEDDED;
}

// A deadline is a head of two bytes and then its higher bits. The head's lowest bit says whether
// those take a word, which they do from the year 6429 on, or half of one.
#define HEAD_BITS 15

static size_t deadline_size(int64_t deadline) {
    return sizeof(uint16_t) +
           ((uint64_t)deadline >> HEAD_BITS > UINT32_MAX ? WORD_SIZE : sizeof(uint32_t));
}

static void write_deadline(char *at, int64_t deadline) {
    uint64_t high = (uint64_t)deadline >> HEAD_BITS;
    uint16_t head = (uint16_t)((uint64_t)deadline << 1 | (high > UINT32_MAX));
    at = mempcpy(at, &head, sizeof head);
    if (UNLIKELY(head & 1))
        memcpy(at, &high, sizeof high);
    else
        memcpy(at, &(uint32_t){(uint32_t)high}, sizeof(uint32_t));
}

static int64_t read_deadline(const char *at) {
    uint16_t head;
    uint32_t half;
    memcpy(&head, at, sizeof head);
    memcpy(&half, at + sizeof head, sizeof half);
    uint64_t high = half;
    if (UNLIKELY(head & 1))
        memcpy(&high, at + sizeof head, sizeof high);
    return (int64_t)(high << HEAD_BITS | head >> 1);
}

// Returns the end of the entry.
static const char *unpack(const struct entry *entry, struct value *value, int64_t *deadline) {
    struct slice name = entry_name(entry);
    const char *at = name.data + name.len;
    *value = (struct value){.type = entry->type};
    if (value->type == TYPE_STRING)
        value->string.form = entry->string_form;
    if (is_embedded(value)) {
        value->string.text = (struct slice){at + 1, (uint8_t)*at};
        at += 1 + value->string.text.len;
    } else {
        memcpy(value->type == TYPE_STRING ? (void *)&value->string.integer : &value->object, at,
               WORD_SIZE);
        at += WORD_SIZE;
    }
    *deadline = NO_DEADLINE;
    if (!entry->has_deadline)
        return at;
    *deadline = read_deadline(at);
    return at + deadline_size(*deadline);
}

void entry_unpack(const struct entry *entry, struct key *key) {
    unpack(entry, &key->value, &key->deadline);
}

void *entry_object(const struct entry *entry) {
    struct value value;
    int64_t deadline;
    unpack(entry, &value, &deadline);
    return value.object;
}

static size_t size_of(const struct entry *entry) {
    struct value value;
    int64_t deadline;
    size_t used = (size_t)(unpack(entry, &value, &deadline) - (const char *)entry);
    return roundup(used, SIZE_STEP);
}

struct entry *entry_pack(const struct key *key) {
    const struct value *value = &key->value;
    bool has_deadline = key->deadline != NO_DEADLINE;
    size_t payload_at = varint_size(key->name.len) + key->name.len;
    size_t payload_len = is_embedded(value) ? 1 + value->string.text.len : WORD_SIZE;
    size_t deadline_len = has_deadline ? deadline_size(key->deadline) : 0;
    size_t size =
        roundup(sizeof(struct entry) + payload_at + payload_len + deadline_len, SIZE_STEP);

    struct entry *entry = key->entry;
    if (!entry || size_of(entry) != size) {
        entry = memory_alloc_tight(size);
        *entry = key->entry ? *key->entry : (struct entry){0};
        slice_copy_to(varint_write(entry->bytes, key->name.len), key->name);
    }
    entry->type = value->type;
    entry->string_form = value->type == TYPE_STRING ? value->string.form : 0;
    entry->has_deadline = has_deadline;

    char *payload = entry->bytes + payload_at;
    if (is_embedded(value)) {
        if (value->string.text.len) // it may lie in this very entry
            memmove(payload + 1, value->string.text.data, value->string.text.len);
        *payload = (char)value->string.text.len;
    } else {
        memcpy(payload,
               value->type == TYPE_STRING ? (const void *)&value->string.integer : &value->object,
               WORD_SIZE);
    }
    if (has_deadline)
        write_deadline(payload + payload_len, key->deadline);
    return entry;
}

void entry_free(void *entry) {
    struct key key;
    entry_unpack(entry, &key);
    value_free(&key.value);
    memory_free(entry);
}
