// The regular expressions of JSONPath filters, run by PCRE2 within a command's budget of steps.
#pragma once

#include "types/document/work.h"

enum pattern_use {
    PATTERN_MATCH,  // an I-Regexp (RFC 9485) that must cover the whole text
    PATTERN_SEARCH, // an I-Regexp that may be anywhere in it
    PATTERN_NATIVE, // PCRE2's own syntax, anywhere: RedisJSON's =~
};

struct pattern;

// A pattern that is not valid matches nothing, as RFC 9535 asks.
struct pattern *pattern_new(struct document_work *work, struct slice source, enum pattern_use use);
void pattern_free(struct pattern *pattern);
// `text` is UTF-8. False too after a fault.
bool pattern_test(struct pattern *pattern, struct slice text);
