// Redis's patterns over bytes: * and ?, [a-z] and [^a-z], and \ to quote. fnmatch stops at NUL.
#pragma once

#include "base/slice.h"

#define ERROR_GLOB_TOO_LARGE                                                                       \
    "TOOLARGE a glob has at most 4096 bytes, and at most 256 after a * if ? or [ or \\ is among "  \
    "them"

// Whether it is within those limits. A match then takes at most 256 steps for each byte of text.
bool glob_is_bounded(struct slice pattern);
// The bytes at its start that stand for themselves. Whatever matches begins with them.
struct slice glob_prefix(struct slice pattern);
bool glob_match(struct slice pattern, struct slice text);
