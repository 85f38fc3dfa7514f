// A parsed JSONPath, as the parser hands it to the evaluator.
#pragma once

#include "types/document/path.h"
#include "types/document/pattern.h"

enum selector_kind { SELECT_NAME, SELECT_INDEX, SELECT_SLICE, SELECT_ALL, SELECT_FILTER };

struct selector {
    struct selector *next;
    enum selector_kind kind;
    bool has_start, has_end;
    struct slice name;
    int64_t start, end, step; // an index is `start`
    struct expression *filter;
};

struct segment {
    struct segment *next;
    struct selector *selectors;
    bool descends; // ..
};

enum expression_kind {
    // These give a value, or nothing.
    EXPRESSION_LITERAL,
    EXPRESSION_LENGTH,
    EXPRESSION_COUNT,
    EXPRESSION_VALUE,
    // This gives nodes: as a test, whether there are any; as a value, the only one.
    EXPRESSION_QUERY,
    // These are true or false. The other comparisons are written in terms of the first three.
    EXPRESSION_EQUAL,
    EXPRESSION_LESS,
    EXPRESSION_LESS_OR_EQUAL,
    EXPRESSION_PATTERN,
    EXPRESSION_NOT,
    EXPRESSION_AND,
    EXPRESSION_OR,
};

struct expression {
    enum expression_kind kind;
    struct expression *operands, *next;
    union {
        struct document_value literal;
        struct {
            struct segment *segments;
            bool from_root;
            bool singular; // it can select at most one node
        };
        struct {
            enum pattern_use use;
            struct pattern *compiled;     // kept during one selection, for as long as...
            struct document_value source; // ...this is the pattern
            struct expression *next_pattern;
        };
    };
};

struct document_path {
    struct segment *segments;
    struct expression *patterns;
};
