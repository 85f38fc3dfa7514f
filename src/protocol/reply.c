#include "protocol/reply.h"

#include "base/memory.h"
#include "base/number.h"

// Below this, copying is cheaper than counting references across threads.
#define SMALLEST_SHARED (4 * KIB)
// An error is saved as this plus its code. Format 1 saved it as REPLY_ERROR, with only its text.
#define SAVED_ERROR 64
#define STRING_HEADER (1 + sizeof(uint32_t))

static void release_shared(struct reply *reply) {
    struct blob **blobs = (struct blob **)reply->shared.data;
    for (size_t i = 0; i < reply->shared.len / sizeof *blobs; i++)
        blob_release(blobs[i]);
    reply->shared.len = 0;
}

void reply_promise(struct reply *reply, size_t bytes) {
    if (LIKELY(bytes == reply->promised))
        return;
    memory_promise((int64_t)bytes - (int64_t)reply->promised);
    reply->promised = bytes;
}

void reply_free(struct reply *reply) {
    reply_promise(reply, 0);
    release_shared(reply);
    buffer_free(&reply->shared);
    buffer_free(&reply->items);
}

void reply_reset(struct reply *reply) {
    reply->measured = reply->escaping_cost = 0;
    reply_promise(reply, 0);
    release_shared(reply);
    buffer_reset(&reply->items);
}

static inline char *put_fixed(char *item, unsigned tag, const void *payload, size_t size) {
    item[0] = (char)tag;
    return mempcpy(item + 1, payload, size);
}

static inline char *put_string(char *item, unsigned tag, struct slice bytes) {
    uint32_t len = (uint32_t)bytes.len;
    return slice_copy_to(put_fixed(item, tag, &len, sizeof len), bytes);
}

// After an overflow nothing more is added, so that a handler may run to its end.
RARE static bool may_grow(struct reply *reply, size_t size) {
    struct buffer *items = &reply->items;
    if (!reply->limit)
        return true;
    if (reply->overflowed)
        return false;
    reply->memory_ran_out_first = memory_exhausted();
    reply->overflowed = items->len + reply->shared_len + size > reply->limit ||
                        !memory_reserve(MEMORY_SCRATCH, MAX(size, items->capacity));
    return !reply->overflowed;
}

static inline bool has_room(struct reply *reply, size_t size) {
    return LIKELY(reply->items.capacity - reply->items.len >= size && !reply->overflowed) ||
           may_grow(reply, size);
}

static void add_fixed(struct reply *reply, unsigned tag, const void *payload, size_t size) {
    if (has_room(reply, 1 + size))
        put_fixed(buffer_extend(&reply->items, 1 + size), tag, payload, size);
}

static void add_word(struct reply *reply, enum reply_kind kind, int64_t payload) {
    add_fixed(reply, kind, &payload, sizeof payload);
}

static void add_string(struct reply *reply, unsigned tag, struct slice bytes) {
    if (has_room(reply, STRING_HEADER + bytes.len))
        put_string(buffer_extend(&reply->items, STRING_HEADER + bytes.len), tag, bytes);
}

void reply_null(struct reply *reply) {
    add_word(reply, REPLY_NULL, 0);
}

void reply_null_array(struct reply *reply) {
    add_word(reply, REPLY_NULL_ARRAY, 0);
}

void reply_integer(struct reply *reply, int64_t value) {
    add_word(reply, REPLY_INTEGER, value);
}

void reply_boolean(struct reply *reply, bool value) {
    add_word(reply, REPLY_BOOLEAN, value);
}

void reply_double(struct reply *reply, double value) {
    add_fixed(reply, REPLY_DOUBLE, &value, sizeof value);
}

void reply_bytes(struct reply *reply, struct slice bytes) {
    add_string(reply, REPLY_BYTES, bytes);
}

char *reply_blank_bytes(struct reply *reply, size_t len) {
    if (!has_room(reply, STRING_HEADER + len))
        return NULL;
    char *item = buffer_extend(&reply->items, STRING_HEADER + len);
    return put_fixed(item, REPLY_BYTES, &(uint32_t){(uint32_t)len}, sizeof(uint32_t));
}

void reply_scored(struct reply *reply, struct slice member, double score) {
    size_t size = STRING_HEADER + member.len + 1 + sizeof score;
    if (!has_room(reply, size))
        return;
    char *item = buffer_extend(&reply->items, size);
    put_fixed(put_string(item, REPLY_BYTES, member), REPLY_DOUBLE, &score, sizeof score);
}

void reply_text(struct reply *reply, const char *text) {
    reply_bytes(reply, slice_of(text));
}

void reply_blob(struct reply *reply, struct blob *blob, struct slice part) {
    if (part.len < SMALLEST_SHARED) {
        reply_bytes(reply, part);
        return;
    }
    reply->shared_len += part.len;
    blob_retain(blob);
    buffer_append(&reply->shared, (struct slice){(const char *)&blob, sizeof blob});
    add_fixed(reply, REPLY_TAG_SHARED, &part, sizeof part);
}

void reply_status(struct reply *reply, struct slice text) {
    add_string(reply, REPLY_STATUS, text);
}

void reply_ok(struct reply *reply) {
    reply_status(reply, SLICE("OK"));
}

bool reply_error_as(struct reply *reply, enum error_code code, const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    // An error is one line, even when it quotes a client's words.
    for (size_t i = 0; i < text.len; i++)
        if (text.data[i] == '\r' || text.data[i] == '\n')
            text.data[i] = ' ';
    add_string(reply, REPLY_TAG_SHARED + code, buffer_slice(&text));
    buffer_free(&text);
    return false;
}

void reply_raise(struct reply *reply, struct error error) {
    reply_error_as(reply, error.code, "%s", error.text);
}

void reply_container(struct reply *reply, enum reply_kind kind, size_t count) {
    add_word(reply, kind, (int64_t)count);
}

void reply_array(struct reply *reply, size_t count) {
    reply_container(reply, REPLY_ARRAY, count);
}

void reply_lines(struct reply *reply, const char *const *lines, size_t count) {
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++)
        reply_status(reply, slice_of(lines[i]));
}

size_t reply_open(struct reply *reply, enum reply_kind kind) {
    size_t opened = reply_mark(reply);
    reply_container(reply, kind, 0);
    return opened;
}

void reply_close(struct reply *reply, size_t opened, size_t count) {
    if (!reply->overflowed)
        memcpy(reply->items.data + opened + 1, &count, sizeof count);
}

int64_t reply_read_integer(struct reply_reader *reader) {
    struct reply_item item = reply_read(reader);
    int64_t value = 0;
    if (item.kind == REPLY_INTEGER || item.kind == REPLY_BOOLEAN)
        return item.integer;
    return item.kind == REPLY_BYTES && number_parse_integer(item.bytes, &value) ? value : 0;
}

bool reply_item_number(struct reply_item item, double *number) {
    if (item.kind == REPLY_BYTES)
        return number_parse_double(item.bytes, number);
    *number = item.kind == REPLY_DOUBLE ? item.number : (double)item.integer;
    return item.kind <= REPLY_DOUBLE;
}

double reply_read_double(struct reply_reader *reader) {
    if (LIKELY(*reader->next == REPLY_DOUBLE))
        return reply_read(reader).number;
    double value;
    return reply_item_number(reply_read(reader), &value) ? value : 0;
}

static bool is_string(struct reply_item item) {
    return item.kind >= REPLY_BYTES && item.kind <= REPLY_ERROR;
}

struct slice reply_read_bytes(struct reply_reader *reader) {
    if (LIKELY(*reader->next == REPLY_BYTES))
        return reply_read(reader).bytes;
    struct reply_item item = reply_read(reader);
    return is_string(item) ? item.bytes : (struct slice){0};
}

static size_t children_of(struct reply_item item) {
    return reply_is_container(item) ? item.count : 0;
}

size_t reply_read_count(struct reply_reader *reader) {
    return children_of(reply_read(reader));
}

void reply_skip(struct reply_reader *reader) {
    for (size_t left = 1; left; left--)
        left += reply_read_count(reader);
}

bool reply_equal(struct reply_reader a, struct reply_reader b) {
    for (size_t left = 1; left; left--) {
        struct reply_item ours = reply_read(&a), theirs = reply_read(&b);
        if (ours.kind != theirs.kind)
            return false;
        if (is_string(ours) ? !slice_equal(ours.bytes, theirs.bytes)
                            : ours.integer != theirs.integer)
            return false;
        left += children_of(ours);
    }
    return true;
}

void reply_copy(struct reply *to, struct reply_reader *reader) {
    for (size_t left = 1; left; left--) {
        struct reply_item item = reply_read(reader);
        if (is_string(item))
            add_string(to, item.error ? REPLY_TAG_SHARED + item.error : item.kind, item.bytes);
        else
            add_word(to, item.kind, item.integer);
        left += children_of(item);
    }
}

void reply_save(struct reply_reader reader, struct buffer *out) {
    for (size_t left = 1; left; left--) {
        struct reply_item item = reply_read(&reader);
        encode_unsigned(out, item.error ? SAVED_ERROR + item.error : item.kind);
        if (is_string(item))
            encode_bytes(out, item.bytes);
        else
            encode_signed(out, item.integer);
        left += children_of(item);
    }
}

void reply_load(struct reply *reply, struct decoder *in) {
    for (size_t left = 1; left && !in->failed; left--) {
        uint64_t saved = decode_unsigned(in);
        if (saved == REPLY_ERROR || saved > SAVED_ERROR) {
            struct slice text = decode_bytes(in);
            enum error_code code = saved == REPLY_ERROR ? error_code_of_text(text, ERROR_INVALID)
                                                        : (enum error_code)(saved - SAVED_ERROR);
            add_string(reply, REPLY_TAG_SHARED + code, text);
            continue;
        }
        struct reply_item item = {.kind = (enum reply_kind)saved};
        if (is_string(item)) {
            add_string(reply, item.kind, decode_bytes(in));
            continue;
        }
        item.integer = decode_signed(in);
        add_word(reply, item.kind, item.integer);
        left += children_of(item);
    }
}
