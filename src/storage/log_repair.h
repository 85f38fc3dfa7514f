// Truncates a damaged log to its intact part, for `structd repair`. The originals are kept.
#pragma once

#include "base/buffer.h"
#include "storage/log_reader.h"

// The damaged file is copied, and each later one renamed, to a name that the server ignores. Those
// names are added to `kept`, one a line.
bool log_repair(struct disk *disk, struct folder_contents contents, struct log_end end,
                struct buffer *kept, struct failure *failure);
// Copies the newest snapshot and every log after it to such names.
bool log_repair_keep_all(struct disk *disk, struct folder_contents contents, struct buffer *kept,
                         struct failure *failure);
