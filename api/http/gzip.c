#include "api/http/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/memory.h"

#define MAX_OUTPUT (64 * KIB)
#define GZIP_WRAPPER 16 // added to the window's bits

struct gzip {
    z_stream stream;
    bool has_member;
};

struct gzip *gzip_new(void) {
    struct gzip *gzip = memory_alloc_zeroed(sizeof *gzip);
    inflateInit2(&gzip->stream, GZIP_WRAPPER + MAX_WBITS); // if it fails, so does inflate
    return gzip;
}

void gzip_free(struct gzip *gzip) {
    if (gzip)
        inflateEnd(&gzip->stream);
    memory_free(gzip);
}

enum gzip_status gzip_inflate(struct gzip *gzip, struct slice *input, struct buffer *out) {
    z_stream *stream = &gzip->stream;
    stream->next_in = (const Bytef *)input->data;
    stream->avail_in = (uInt)input->len;
    stream->next_out = (Bytef *)buffer_reserve(out, MAX_OUTPUT);
    stream->avail_out = MAX_OUTPUT;
    int result = inflate(stream, Z_NO_FLUSH);
    *input = slice_skip(*input, input->len - stream->avail_in);
    out->len += MAX_OUTPUT - stream->avail_out;
    gzip->has_member |= result == Z_STREAM_END;
    if (result == Z_STREAM_END) // another member may follow, as in files that were concatenated
        inflateReset(stream);
    else if (result != Z_OK && result != Z_BUF_ERROR)
        return GZIP_DAMAGED;
    return input->len || !stream->avail_out ? GZIP_HAS_MORE : GZIP_NEEDS_INPUT;
}

bool gzip_is_empty(const struct gzip *gzip) {
    return !gzip->has_member && !gzip_is_cut_short(gzip);
}

bool gzip_is_cut_short(const struct gzip *gzip) {
    return gzip->stream.total_in > 0;
}
