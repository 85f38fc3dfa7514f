// An item of a batch: {"method","path","headers","body"} made into a request of its own, which the
// ordinary routes then serve.
#pragma once

#include "api/rest/request.h"

// Reads the item as far as its parameters, or fails it. The caller has set its arena, its unit and
// where its body goes. `extra` lists other members that the object may have, or is NULL.
bool item_read(struct request *item, const struct request *batch, const json_t *json,
               const char *const *extra);

// Call it before reading each item of a list. Now and then it fetches the keys of the next few
// together, so that their cache misses overlap.
void items_prefetch(const struct request *batch, const json_t *items, size_t index);

// After binding: fails the item if one of its commands has an argument that no data could make
// valid.
bool item_is_well_formed(struct request *item);

// For an item that has been shaped or has failed, and whose body has a buffer to itself: adds
// {"status","body"} to `responses`, and returns whether it failed.
bool item_respond(struct request *item, struct json_writer *responses);
