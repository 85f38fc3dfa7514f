// The registers of a dense sketch: 6 bits each, packed from the low bit of each byte up.
#pragma once

#include "types/hyperloglog.h"

// Raises each of `registers` to at least its counterpart in the sketch. Returns its highest rank.
uint8_t hll_unpack_max(struct slice sketch, uint8_t registers[static HLL_REGISTERS]);
// Writes all of a sketch but its header.
void hll_pack(const uint8_t registers[static HLL_REGISTERS], char sketch[static HLL_DENSE_LEN]);
