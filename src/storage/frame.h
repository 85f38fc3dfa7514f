// A checksummed run of bytes in a file, behind a header of little-endian words:
//
//     mark:3  kind:1  header checksum:4  length:8  synced:8  payload checksum:8
//
// Both checksums are seeded with the file's salt and the frame's offset, so a frame is valid only
// where it was written.
#pragma once

#include "base/buffer.h"
#include "storage/file.h"

#define FRAME_HEADER_SIZE 32

// These numbers are stored in files.
enum frame_kind {
    FRAME_DATA = 'D',
    FRAME_LAST = 'Z', // ends a snapshot, or a log that goes on in the next generation
};

struct frame {
    enum frame_kind kind;
    uint64_t offset, len; // of its header, and of its payload
    uint64_t synced;      // in a log: how much of the file was synced before this was written
    uint64_t checksum;
};

static inline uint64_t frame_end(const struct frame *frame) {
    return frame->offset + FRAME_HEADER_SIZE + frame->len;
}

// Empties `out` except for the space that the header needs. The payload is then appended to it.
void frame_begin(struct buffer *out);
// Fills in the header of a frame that will be written at `offset`.
void frame_finish(struct buffer *out, const struct file *file, enum frame_kind kind,
                  uint64_t offset, uint64_t synced);

static inline size_t frame_payload_len(const struct buffer *out) {
    return out->len - FRAME_HEADER_SIZE;
}

// A read buffer over a file, for one thread. Set the first two fields and zero the rest.
struct frame_reader {
    const struct file *file;
    size_t read_ahead;
    struct buffer window;
    uint64_t window_at;
    int error; // set once a read has failed; the frame itself may be intact
};

// These return false for what is not a whole, valid frame. The payload lasts until the next call.
bool frame_read_header(struct frame_reader *reader, uint64_t offset, struct frame *frame);
bool frame_read_payload(struct frame_reader *reader, const struct frame *frame,
                        struct slice *payload);
// The first valid header at or after `offset`.
bool frame_search(struct frame_reader *reader, uint64_t offset, struct frame *frame);
// The number of bytes from `offset` up to the last one that is not zero.
uint64_t frame_reader_used_after(struct frame_reader *reader, uint64_t offset);
void frame_reader_free(struct frame_reader *reader);
