// Whole files of a disk, real or simulated.
#pragma once

#include "base/buffer.h"
#include "storage/disk.h"

// `expected` is the names in order, joined by spaces.
void assert_files_are(struct disk *disk, const char *expected);
// The caller frees it.
struct buffer disk_load(struct disk *disk, const char *name);
void disk_store(struct disk *disk, const char *name, struct slice bytes);
void disk_flip_bit(struct disk *disk, const char *name, uint64_t offset);
