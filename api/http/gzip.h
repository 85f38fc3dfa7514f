// Inflates a request body that has Content-Encoding: gzip, piece by piece as it arrives.
#pragma once

#include "base/buffer.h"

struct gzip;

struct gzip *gzip_new(void);
// Accepts NULL.
void gzip_free(struct gzip *gzip);

enum gzip_status { GZIP_NEEDS_INPUT, GZIP_HAS_MORE, GZIP_DAMAGED };

// Takes bytes off `input` and appends at most 64 KiB to `out`, so that the caller can stop a body
// that grows too large.
enum gzip_status gzip_inflate(struct gzip *gzip, struct slice *input, struct buffer *out);
// Whether there has been no input. Even an empty value takes 20 bytes in gzip.
bool gzip_is_empty(const struct gzip *gzip);
// Whether the input so far stops short of the checksum that ends it.
bool gzip_is_cut_short(const struct gzip *gzip);
