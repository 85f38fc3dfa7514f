// A batch whose items all go into one unit.
#pragma once

#include "api/rest/request.h"

// Both are arrays; `conditions` may be NULL.
void atomic_bind(struct request *batch, const json_t *items, const json_t *conditions);
void atomic_shape(struct request *batch);
