#include "keyspace/entry.h"

#include <assert.h>

#include "base/memory.h"
#include "keyspace/lock_scope.h"

#define WORD_SIZE sizeof(int64_t)
#define SIZE_STEP 4 // of memory_alloc_tight

#define SMALLEST_SIZE 8
#define LONGEST_TIGHT_NAME ((1U << ENTRY_LAYOUT_BITS) - 1 - ENTRY_FIRST_TIGHT)
// The last byte of padding is this plus its length. No UTF-8 text has such a byte, and a string
// that ends with one is not tight.
#define PADDING 0xf8U

static_assert(sizeof(struct entry) == 4, "the header is packed");
static_assert(STRING_EMBEDDED_MAX_LEN <= UINT8_MAX, "the length is one byte");

static bool is_tight(const struct entry *entry) {
    return entry->layout >= ENTRY_FIRST_TIGHT;
}

struct slice entry_name(const void *item) {
    const struct entry *entry = item;
    if (is_tight(entry))
        return (struct slice){entry->bytes, entry->layout - ENTRY_FIRST_TIGHT};
    uint64_t len;
    const char *name = varint_read(entry->bytes, &len);
    return (struct slice){name, len};
}

static bool is_embedded(const struct value *value) {
    return value->type == TYPE_STRING && value->string.form == STRING_EMBEDDED;
}

// The general layout.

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
    *value = (struct value){.type = entry_type(entry)};
    if (value->type == TYPE_STRING)
        value->string.form = entry->layout;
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

static struct entry *pack_general(const struct key *key) {
    const struct value *value = &key->value;
    bool has_deadline = key->deadline != NO_DEADLINE;
    size_t payload_at = varint_size(key->name.len) + key->name.len;
    size_t payload_len = is_embedded(value) ? 1 + value->string.text.len : WORD_SIZE;
    size_t deadline_len = has_deadline ? deadline_size(key->deadline) : 0;
    size_t size =
        roundup(sizeof(struct entry) + payload_at + payload_len + deadline_len, SIZE_STEP);

    struct entry *entry = key->entry;
    if (!entry || is_tight(entry) || size_of(entry) != size) {
        entry = memory_alloc_tight(size);
        *entry = key->entry ? *key->entry : (struct entry){0};
        slice_copy_to(varint_write(entry->bytes, key->name.len), key->name);
    }
    entry->layout =
        value->type == TYPE_STRING ? value->string.form : ENTRY_LAYOUT_OF_TYPE(value->type);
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

// The tight layout.

static void unpack_tight(const struct entry *entry, struct key *key) {
    const char *at = entry->bytes + entry->layout - ENTRY_FIRST_TIGHT;
    const char *end = (const char *)entry + memory_size(entry);
    key->deadline = NO_DEADLINE;
    if (entry->has_deadline) {
        uint32_t low;
        memcpy(&low, at, sizeof low);
        at += sizeof low;
        int64_t base = key->scope->keyspace->deadline_base;
        key->deadline = base + (uint32_t)(low - (uint32_t)base);
    }
    uint8_t last = (uint8_t)end[-1];
    end -= last > PADDING ? last - PADDING : 0;
    key->value = (struct value){TYPE_STRING, .string.text = {at, (size_t)(end - at)}};
}

static bool may_be_tight(const struct key *key, const struct keyspace *keyspace) {
    struct slice text = key->value.string.text;
    return is_embedded(&key->value) && key->name.len <= LONGEST_TIGHT_NAME && text.len &&
           (uint8_t)text.data[text.len - 1] <= PADDING &&
           (key->deadline == NO_DEADLINE ||
            (uint64_t)key->deadline - (uint64_t)keyspace->deadline_base <= UINT32_MAX);
}

// NULL if the allocator does not give the exact size, as when it has no slabs.
static struct entry *pack_tight(const struct key *key) {
    struct slice text = key->value.string.text;
    bool has_deadline = key->deadline != NO_DEADLINE;
    size_t text_at = key->name.len + (has_deadline ? sizeof(uint32_t) : 0);
    size_t used = sizeof(struct entry) + text_at + text.len;
    size_t size = MAX(roundup(used, SIZE_STEP), SMALLEST_SIZE);

    struct entry *entry = key->entry;
    if (!entry || !is_tight(entry) || memory_size(entry) != size) {
        entry = memory_alloc_tight(size);
        if (UNLIKELY(memory_size(entry) != size)) {
            memory_free(entry);
            return NULL;
        }
        *entry = key->entry ? *key->entry : (struct entry){0};
        entry->layout = ENTRY_FIRST_TIGHT + key->name.len;
        slice_copy_to(entry->bytes, key->name);
    }
    entry->has_deadline = has_deadline;
    memmove(entry->bytes + text_at, text.data, text.len); // it may lie in this very entry
    if (has_deadline)
        memcpy(entry->bytes + key->name.len, &(uint32_t){(uint32_t)key->deadline},
               sizeof(uint32_t));
    if (size > used)
        ((uint8_t *)entry)[size - 1] = (uint8_t)(PADDING + size - used);
    return entry;
}

void entry_unpack(const struct entry *entry, struct key *key) {
    if (is_tight(entry))
        unpack_tight(entry, key);
    else
        unpack(entry, &key->value, &key->deadline);
}

struct entry *entry_pack_for(const struct key *key, const struct keyspace *keyspace) {
    return (may_be_tight(key, keyspace) ? pack_tight(key) : NULL) ?: pack_general(key);
}

struct entry *entry_pack(const struct key *key) {
    return entry_pack_for(key, key->scope->keyspace);
}

void entry_free(void *entry) {
    struct value value;
    int64_t deadline;
    if (!is_tight(entry)) {
        unpack(entry, &value, &deadline);
        value_free(&value);
    }
    memory_free(entry);
}
