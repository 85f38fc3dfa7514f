// Redis's patterns over bytes: * and ?, [a-z] and [^a-z], and \ to quote. fnmatch stops at NUL.
#pragma once

#include "base/slice.h"

// Takes at most the product of the two lengths in steps.
bool glob_match(struct slice pattern, struct slice text);
