// Small files that an operator names, such as tokens and certificates.
#pragma once

#include "base/buffer.h"
#include "base/notice.h"

// Appends the whole file, and leaves a NUL after it that `len` does not count.
bool file_read(const char *path, struct buffer *contents, struct failure *failure);
