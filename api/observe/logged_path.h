// How much of a request's path a log may show. The query is never shown: a ticket travels there.
#pragma once

#include <ctype.h>

#include "api/rest/request.h"

// The path of a /redis command holds its values, and a path that matches no route may hold a
// secret, as in /watch&ticket=... Only the first word of such a path is logged.
static inline struct slice logged_path(const struct request *request) {
    struct slice path = request->path;
    if (request->route && !strstr(request->route->path, "{command"))
        return path;
    size_t len = slice_starts_with(path, SLICE("/"));
    while (len && len < path.len && islower((uint8_t)path.data[len]))
        len++;
    return slice_head(path, len);
}
