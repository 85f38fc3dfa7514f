// Shared by the two files behind param.h.
#pragma once

#include "api/rest/param.h"

// As param_from_json, for one value in a query. One item of a list is left in `text`.
bool param_from_text(struct request *request, const struct param *param, struct slice text,
                     struct argument *argument);
