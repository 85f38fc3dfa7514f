// Saves a large stream in slices: see types/saver.h. For the stream's own files.
#pragma once

#include "types/stream/stream.h"

struct saver *stream_start_saver(const struct value *value);
// Where the saver keeps blocks of entries that are about to change.
struct stream_originals *stream_saver_originals(struct saver *saver);
// While the stream's journal has a saver, call these before a group or a consumer of this name
// changes, comes or goes; before a pending entry changes or goes; before a receipt goes; and
// before an entry is added.
void stream_saver_keep_group(const struct stream *stream, struct slice name);
void stream_saver_keep_consumer(const struct stream_group *group, struct slice name);
void stream_saver_keep_pending(const struct stream_group *group,
                               const struct stream_pending *pending);
void stream_saver_keep_receipt(struct saver *saver, const struct stream_receipt *receipt);
void stream_saver_before_add(struct saver *saver, struct stream_id id);

// The parts of the saved form, from class.c. The heads end with the count of what follows.
void stream_save_head(const struct stream *stream, struct buffer *out);
void stream_save_entries_head(const struct stream *stream, struct buffer *out);
void stream_save_group_head(const struct stream_group *group, struct buffer *out);
void stream_save_consumer(const struct stream_consumer *consumer, struct buffer *out);
void stream_save_pending(const struct stream_pending *pending, struct buffer *out);

// An entry is saved relative to the one before. Zeroed at first; `names` may be zeroed at any time.
struct stream_previous {
    struct stream_id id;
    struct slice names;
};

void stream_save_entry(struct stream_entry entry, struct stream_previous *previous,
                       struct buffer *out);
