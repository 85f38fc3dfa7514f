#pragma once

#include "base/buffer.h"

// Describes every command in the input, which arrives `step` bytes at a time, and each time in a
// block of exactly its size. A command may have 8 arguments of 100 bytes.
void resp_transcribe(struct slice input, size_t step, struct buffer *out);
