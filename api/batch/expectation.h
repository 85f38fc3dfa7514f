// An item of a batch's `if`: a read-only request, with what it must return.
#pragma once

#include "api/rest/request.h"

// Reads it into `item`, set up as for item_read, and adds it to its batch's conditions; or fails
// it.
bool expectation_add(struct request *item, const json_t *json);
