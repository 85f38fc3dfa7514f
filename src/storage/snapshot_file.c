#include "storage/snapshot_file.h"

// Dirty pages are written early, because a sync of the log may have to wait for them.
#define WRITE_BACK_STEP MIB

bool snapshot_writer_start(struct snapshot_writer *writer, struct disk *disk, uint64_t generation,
                           struct failure *failure) {
    writer->written_back = 0;
    return file_create(&writer->file, disk, FILE_SNAPSHOT, generation, failure);
}

static bool add_frame(struct file *file, struct buffer *frame, enum frame_kind kind,
                      struct failure *failure) {
    frame_finish(frame, file, kind, file->size, 0);
    if (!file_write(file, buffer_slice(frame), file->size, failure))
        return false;
    file->size += frame->len;
    return true;
}

bool snapshot_writer_add(struct snapshot_writer *writer, struct buffer *block,
                         struct failure *failure) {
    struct file *file = &writer->file;
    if (!add_frame(file, block, FRAME_DATA, failure))
        return false;
    if (file->size - writer->written_back >= WRITE_BACK_STEP) {
        file->disk->write_back(file->disk, file->handle);
        writer->written_back = file->size;
    }
    return true;
}

bool snapshot_writer_finish(struct snapshot_writer *writer, struct failure *failure) {
    struct buffer last = {0};
    frame_begin(&last);
    bool ended = add_frame(&writer->file, &last, FRAME_LAST, failure);
    buffer_free(&last);
    return ended && file_publish(&writer->file, failure);
}

void snapshot_reader_start(struct snapshot_reader *reader, const struct file *file) {
    *reader = (struct snapshot_reader){
        .file = file, .lock = PTHREAD_MUTEX_INITIALIZER, .next = FILE_HEADER_SIZE};
}

enum snapshot_step snapshot_reader_next(struct snapshot_reader *reader, struct frame_reader *window,
                                        struct snapshot_block *block, struct failure *failure) {
    const struct file *file = reader->file;
    struct frame frame = {0};
    pthread_mutex_lock(&reader->lock);
    bool ended = reader->ended;
    block->offset = reader->next;
    bool found = !ended && frame_read_header(window, block->offset, &frame);
    if (found)
        reader->next = frame_end(&frame);
    reader->ended = !found || frame.kind == FRAME_LAST;
    pthread_mutex_unlock(&reader->lock);

    if (ended)
        return SNAPSHOT_END;
    if (found && frame_read_payload(window, &frame, &block->bytes)) {
        if (frame.kind != FRAME_LAST)
            return SNAPSHOT_BLOCK;
        if (frame_end(&frame) == file->size)
            return SNAPSHOT_END;
        file_damaged_at(file, frame_end(&frame), "something follows its end", failure);
    } else if (file_check(file, window->error, "read", failure)) {
        bool cut = (found ? frame_end(&frame) : block->offset + FRAME_HEADER_SIZE) > file->size;
        file_damaged_at(file, block->offset,
                        cut ? "it is cut short" : "a block does not match its checksum", failure);
    }
    return SNAPSHOT_FAILED;
}
