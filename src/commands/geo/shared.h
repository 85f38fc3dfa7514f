// Points and lengths, as the geo commands read and answer them.
#pragma once

#include "commands/arguments.h"
#include "types/geo.h"

// These return false after replying with an error.
bool argument_point(struct call *call, size_t index, struct geo_point *point);
bool argument_unit(struct call *call, size_t index, double *metres);

void reply_point(struct reply *reply, struct geo_point point);
// As text with four decimals.
void reply_distance(struct reply *reply, double distance);
