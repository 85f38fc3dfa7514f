// A document's part in defragmentation, for its value class.
#pragma once

#include "types/value.h"

uint64_t document_defrag(struct value *value, uint64_t cursor);
