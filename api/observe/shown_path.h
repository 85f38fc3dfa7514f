// How much of a request's path a log may show. The query is never shown: a ticket travels there.
#pragma once

#include <ctype.h>

#include "api/rest/request.h"

// A command's path holds its values, and one that matches no route may hold anything, as
// /watch&ticket=... does. Of those, only the first word.
static inline struct slice shown_path(const struct request *request) {
    struct slice path = request->path;
    if (request->route && !strstr(request->route->path, "{command"))
        return path;
    size_t len = slice_starts_with(path, SLICE("/"));
    while (len && len < path.len && islower((uint8_t)path.data[len]))
        len++;
    return slice_head(path, len);
}
