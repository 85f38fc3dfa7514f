// A cluster's hash slots.
#pragma once

#include "base/slice.h"

#define SLOT_COUNT 16384

int slot_of(struct slice key);
// A number whose digits, as a hash tag, put a key in that slot.
unsigned slot_tag(int slot);
