// What an engine holds, as text that depends on content alone: not on encodings or hash order.
#pragma once

#include "engine/engine.h"

// One line for each live key, hidden ones too, in order. Returns the time at which it looked.
int64_t contents_describe(struct engine *engine, struct buffer *out);
// Fails the test at the first key that differs. `how` names what made `actual`.
void assert_same_contents(struct slice expected, struct slice actual, const char *how);
