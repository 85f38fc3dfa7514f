// Acknowledging jobs, and deleting them once every group has. An entry that another group still
// needs is marked meanwhile, as base/stream_finished.h describes.
#pragma once

#include "commands/stream/group_edit.h"

// Acknowledges those of the entries that `owner` holds, or anyone if that is NULL, and returns how
// many. If `deletes`, they leave the stream now or when the last group is done with them.
size_t finish_entries(struct group_edit *edit, const struct stream_id *ids, size_t count,
                      const struct stream_consumer *owner, bool deletes);
