// Reads the log back, and tells a torn tail from damage. It changes nothing.
//
// What was not synced may have reached the disk in any order, or in part, so a bad frame alone
// proves nothing. It is damage if a later frame says that it had been synced, and otherwise the
// start of a torn tail, whose writes were never acknowledged.
#pragma once

#include "storage/folder.h"

// Where the intact part of the log ends.
struct log_end {
    uint64_t generation, offset; // the offset is 0 if that file has no valid header
    uint64_t records, bytes;     // before it, in every file that was read
    bool damaged;
    uint64_t lost_bytes;   // after it, not counting the zeros of reserved space
    uint64_t lost_records; // those among the lost bytes that can still be counted
};

// Returns false, after filling in `failure`, to stop the reading.
typedef bool log_visitor(void *context, const struct file *file, struct slice record,
                         struct failure *failure);

// Visits each record up to the end. On damage it returns false, but still fills in `end`.
bool log_read(struct disk *disk, struct folder_contents contents, log_visitor *visit, void *context,
              struct log_end *end, struct failure *failure);
