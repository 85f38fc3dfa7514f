// Recognises Redis's snapshot files, which structd does not read, to say how to load one. The
// checks return false for such a file, with the commands that load it into `folder` as the failure.
#pragma once

#include "base/notice.h"
#include "base/slice.h"

// `head` is the start of the file at `path`, which may be "-" for standard input.
bool rdb_check_head(struct slice head, const char *path, const char *folder,
                    struct failure *failure);
// Passes whatever is not a readable, regular file.
bool rdb_check_file(const char *path, const char *folder, struct failure *failure);
// Checks the files in the folder whose names end in .rdb.
bool rdb_check_folder(const char *folder, struct failure *failure);
