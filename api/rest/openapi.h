// openapi.yaml, as it is built into the program.
#pragma once

#include "api/rest/route.h"

struct slice openapi_text(void);
// The route's x-complexity. Not for a hot path.
struct slice openapi_complexity(const struct route *route);
