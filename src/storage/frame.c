#include "storage/frame.h"

#include <assert.h>
#include <endian.h>

#include "base/digest.h"

#define MARK "\xf5\xd1\xa7"
#define MARK_LEN (sizeof MARK - 1)
#define SCAN_STEP (64 * KIB)

struct stored_header {
    char mark[MARK_LEN];
    uint8_t kind;
    uint32_t header_checksum;
    uint64_t len, synced, payload_checksum;
};

static_assert(sizeof(struct stored_header) == FRAME_HEADER_SIZE, "the header has no padding");

static uint64_t checksum(const struct file *file, uint64_t offset, struct slice bytes) {
    return digest_stable(bytes, file->salt + offset);
}

static uint32_t header_checksum(const struct file *file, uint64_t offset,
                                struct stored_header header) {
    header.header_checksum = 0;
    struct slice bytes = {(const char *)&header, sizeof header};
    return htole32((uint32_t)checksum(file, offset, bytes));
}

void frame_begin(struct buffer *out) {
    out->len = 0;
    buffer_reserve(out, FRAME_HEADER_SIZE);
    out->len = FRAME_HEADER_SIZE;
}

void frame_finish(struct buffer *out, const struct file *file, enum frame_kind kind,
                  uint64_t offset, uint64_t synced) {
    struct slice payload = slice_skip(buffer_slice(out), FRAME_HEADER_SIZE);
    struct stored_header header = {
        .kind = kind,
        .len = htole64(payload.len),
        .synced = htole64(synced),
        .payload_checksum = htole64(checksum(file, offset, payload)),
    };
    memcpy(header.mark, MARK, MARK_LEN);
    header.header_checksum = header_checksum(file, offset, header);
    memcpy(out->data, &header, sizeof header);
}

// At least `len` bytes from `offset`, and whatever else the window holds. NULL data if the file is
// too short or the read fails.
static struct slice view(struct frame_reader *reader, uint64_t offset, uint64_t len) {
    const struct file *file = reader->file;
    struct buffer *window = &reader->window;
    if (reader->error || offset > file->size || len > file->size - offset)
        return (struct slice){0};
    if (offset < reader->window_at || offset + len > reader->window_at + window->len) {
        size_t wanted = MIN(MAX(len, reader->read_ahead), file->size - offset);
        window->len = 0;
        reader->error = file->disk->read(file->disk, file->handle, buffer_reserve(window, wanted),
                                         wanted, offset);
        if (reader->error)
            return (struct slice){0};
        reader->window_at = offset;
        window->len = wanted;
    }
    return slice_skip(buffer_slice(window), offset - reader->window_at);
}

bool frame_read_header(struct frame_reader *reader, uint64_t offset, struct frame *frame) {
    struct stored_header header;
    struct slice bytes = view(reader, offset, sizeof header);
    if (!bytes.data || memcmp(bytes.data, MARK, MARK_LEN) != 0)
        return false;
    memcpy(&header, bytes.data, sizeof header);
    *frame = (struct frame){
        .kind = header.kind,
        .offset = offset,
        .len = le64toh(header.len),
        .synced = le64toh(header.synced),
        .checksum = le64toh(header.payload_checksum),
    };
    return header.header_checksum == header_checksum(reader->file, offset, header) &&
           frame->len <= INT64_MAX;
}

bool frame_read_payload(struct frame_reader *reader, const struct frame *frame,
                        struct slice *payload) {
    *payload = slice_head(view(reader, frame->offset + FRAME_HEADER_SIZE, frame->len), frame->len);
    return payload->data && checksum(reader->file, frame->offset, *payload) == frame->checksum;
}

bool frame_search(struct frame_reader *reader, uint64_t offset, struct frame *frame) {
    for (;;) {
        struct slice bytes = view(reader, offset, FRAME_HEADER_SIZE);
        if (!bytes.data)
            return false;
        const char *mark = memchr(bytes.data, MARK[0], bytes.len);
        offset += mark ? (size_t)(mark - bytes.data) : bytes.len;
        if (mark && frame_read_header(reader, offset++, frame))
            return true;
    }
}

uint64_t frame_reader_used_after(struct frame_reader *reader, uint64_t offset) {
    uint64_t used = 0;
    for (uint64_t at = offset; at < reader->file->size; at += SCAN_STEP) {
        struct slice bytes =
            slice_head(view(reader, at, MIN(SCAN_STEP, reader->file->size - at)), SCAN_STEP);
        if (!bytes.data)
            break;
        if (bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.len - 1) == 0)
            continue;
        while (bytes.data[bytes.len - 1] == 0)
            bytes.len--;
        used = at + bytes.len - offset;
    }
    return used;
}

void frame_reader_free(struct frame_reader *reader) {
    buffer_free(&reader->window);
}
