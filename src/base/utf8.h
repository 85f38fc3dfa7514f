// UTF-8 as RFC 3629 has it: no overlong forms, no surrogates, nothing past U+10FFFF.
#pragma once

#include <stdint.h>

#include "base/slice.h"

// The length of the character that `text` begins with, or 0 if it begins with none.
size_t utf8_character_len(struct slice text);
bool utf8_valid(struct slice text);
// The characters in valid text.
size_t utf8_count(struct slice text);
// Without the byte-order mark that PowerShell and Notepad put first.
struct slice utf8_skip_mark(struct slice text);
