// Base64, by nettle.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

// Appends the standard alphabet, padded.
void base64_append(struct buffer *out, struct slice bytes);
// Accepts the standard and the URL alphabet, with or without padding, and skips white space.
bool base64_parse(struct slice text, struct arena *arena, struct slice *bytes);
