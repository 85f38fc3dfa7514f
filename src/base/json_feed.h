// Feeds a text to jansson. It reads a string a byte at a time, at about 100 MB a second, so long
// strings that need no decoding are left out: jansson parses "" in their place, and they are copied
// into its tree afterwards.
#pragma once

#include <jansson.h>

#include "base/buffer.h"

#define JSON_FEED_LONG_STRING 16

// Start with `{text}`.
struct json_feed {
    struct slice text;
    size_t strings_seen;
    struct buffer left_out;
    size_t left_out_bytes;
};

void json_feed_note_long_string(struct json_feed *feed, struct slice contents);

// Call it for all of the text's strings in order, names too, or for none. `contents` is what lies
// between the quotes.
static inline void json_feed_note_string(struct json_feed *feed, struct slice contents) {
    if (contents.len >= JSON_FEED_LONG_STRING)
        json_feed_note_long_string(feed, contents);
    feed->strings_seen++;
}

// What json_loadb would give for the whole text, except that it stops once memory_exhausted.
json_t *json_feed_parse(const struct json_feed *feed, json_error_t *error);
void json_feed_free(struct json_feed *feed);
