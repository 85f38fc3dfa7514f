#include "api/rest/openapi.h"

#include <ctype.h>
#include <stdio.h>

#include "base/embed.h"

EMBED_FILE(openapi_yaml, "openapi.yaml")

struct slice openapi_text(void) {
    return openapi_yaml();
}

static struct slice after(struct slice text, const char *mark) {
    const char *found = memmem(text.data, text.len, mark, strlen(mark));
    return slice_skip(text, found ? (size_t)(found - text.data) + strlen(mark) : text.len);
}

// This leans on the file's layout, and a test holds it to what a YAML parser reads.
struct slice openapi_complexity(const struct route *route) {
    char path[128], method[16];
    const char *dots = strstr(route->path, "...}");
    int len = dots ? (int)(dots - route->path) : (int)strlen(route->path);
    snprintf(path, sizeof path, "\n  %.*s%s:", len, route->path, dots ? "}" : "");
    snprintf(method, sizeof method, "\n    %s:", method_name(route->method));
    for (char *at = method; *at; at++)
        *at = (char)tolower(*at);
    struct slice rest = after(after(after(openapi_yaml(), path), method), " x-complexity: ");
    return slice_split(&rest, '\n');
}
