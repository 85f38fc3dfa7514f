// Strings, and so bitmaps and HyperLogLogs; and JSON documents, which are read whole.
#include "api/transfer/copy.h"

static void take_whole(struct copy *copy, struct answer *answer) {
    struct slice value = answer_word(answer);
    if (value.data && copy->deadline == NO_DEADLINE)
        WRITE(copy, "SET", copy->key, value);
    else if (value.data)
        WRITE(copy, "SET", copy->key, value, SLICE("PXAT"), copy_number(copy, copy->deadline));
    copy->deadline = NO_DEADLINE;
}

struct progress {
    size_t offset, size;
};

static bool is_all_zeros(struct slice bytes) {
    return !bytes.data[0] && memcmp(bytes.data, bytes.data + 1, bytes.len - 1) == 0;
}

static copy_callback take_piece;

static void ask_piece(struct copy *copy) {
    const struct progress *progress = copy->state;
    size_t end = MIN(progress->offset + PAGE_BYTES, progress->size);
    ASK(copy, take_piece, "GETRANGE", copy->key, copy_number(copy, (int64_t)progress->offset),
        copy_number(copy, (int64_t)end - 1));
}

// SETRANGE fills a gap with zeros, so most of a sparse bitmap need not be written.
static void take_piece(struct copy *copy, struct answer *answer) {
    struct progress *progress = copy->state;
    struct slice piece = answer_word(answer);
    if (piece.len != MIN(PAGE_BYTES, progress->size - progress->offset)) {
        copy_skip(copy, "it shrank or expired while it was being read");
        return;
    }
    bool is_last = progress->offset + piece.len == progress->size;
    if (!progress->offset)
        WRITE(copy, "SET", copy->key, SLICE(""));
    if (is_last || !is_all_zeros(piece))
        WRITE(copy, "SETRANGE", copy->key, copy_number(copy, (int64_t)progress->offset), piece);
    progress->offset += piece.len;
    if (!is_last)
        ask_piece(copy);
}

static void take_length(struct copy *copy, struct answer *answer) {
    size_t size = (size_t)reply_read_integer(&answer->reply);
    if (size <= PAGE_BYTES) {
        ASK(copy, take_whole, "GET", copy->key);
        return;
    }
    struct progress *progress = copy->state = ARENA_NEW(copy->arena, struct progress);
    progress->size = size;
    ask_piece(copy);
}

static void copy_string(struct copy *copy) {
    ASK(copy, take_length, "STRLEN", copy->key);
}
REGISTER_EXPORTER(TYPE_STRING, copy_string);

static void take_document(struct copy *copy, struct answer *answer) {
    struct slice text = answer_word(answer);
    if (text.data)
        WRITE(copy, "JSON.SET", copy->key, SLICE("$"), text);
}

static void copy_json(struct copy *copy) {
    ASK(copy, take_document, "JSON.GET", copy->key);
}
REGISTER_EXPORTER(TYPE_JSON, copy_json);
