#include "types/list.h"

static void list_free(void *list) {
    deque_free(list);
}

static void *list_copy(const void *list) {
    return deque_copy(list);
}

static size_t list_size(const void *list) {
    return deque_size(list);
}

static size_t list_allocated(const void *list) {
    return deque_allocated(list);
}

static const char *list_encoding(const void *list) {
    return deque_is_one_block(list) ? "listpack" : "quicklist";
}

// The count, then the items from left to right.
static void list_save(const void *list, struct buffer *out) {
    struct deque_reader reader = deque_reader_at(list, DEQUE_FRONT, 0);
    encode_unsigned(out, deque_size(list));
    for (size_t left = deque_size(list); left > 0; left--)
        encode_bytes(out, deque_read(&reader));
}

static void *list_load(struct decoder *in) {
    struct deque *list = NULL;
    size_t count = decode_count(in);
    if (count > COLLECTION_MAX_SIZE)
        decoder_fail(in);
    for (; count > 0 && !in->failed; count--) {
        struct slice item = decode_bytes(in);
        if (item.len > STRING_MAX_LEN)
            decoder_fail(in);
        else
            deque_push(&list, DEQUE_BACK, item);
        decoder_discard(in);
    }
    return list;
}

static uint64_t list_defrag(struct value *value, uint64_t cursor) {
    return deque_defrag(&value->list, cursor);
}

static const struct value_class list_class = {
    .info = {TYPE_LIST, "list", "list", "llen"},
    .free = list_free,
    .size = list_size,
    .allocated = list_allocated,
    .encoding = list_encoding,
    .save = list_save,
    .load = list_load,
    .copy = list_copy,
    .start_saver = list_start_saver,
    .defrag = list_defrag,
};
REGISTER_VALUE_CLASS(list_class);
