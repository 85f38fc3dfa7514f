// JSONPath, RFC 9535.
#pragma once

#include "types/document/work.h"

enum path_dialect {
    PATH_STANDARD,
    // Also what RedisJSON takes: no leading $, names like $.first-name and $.0, $.[0], =~, and
    // comparisons with a path that selects several values, which hold if they hold for any.
    PATH_REDIS,
};

struct document_path;

struct document_matches {
    struct document_node **nodes; // in the work's arena
    size_t count;
};

// The path borrows from the text and from the work's arena. NULL after a fault.
struct document_path *document_path_parse(struct document_work *work, struct slice text,
                                          enum path_dialect dialect);
// What a path names: any number of places, or exactly one, by names and indexes alone.
enum path_target { PATH_TO_MANY, PATH_TO_MEMBER, PATH_TO_ELEMENT, PATH_TO_ROOT };
enum path_target document_path_target(const struct document_path *path);

// What the path selects, in order; nothing after a fault. With `vacant`, a path that ends in one
// name also selects that place in each object that lacks it, and "$" selects a missing root.
struct document_matches document_path_select(struct document_work *work,
                                             const struct document_path *path,
                                             struct document_value root, bool vacant);
