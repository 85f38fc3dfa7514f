// Copies every key of a source to a sink, a page at a time. It takes no snapshot: a key that is
// written meanwhile may be copied as it was, as it is, or if it is large as a mixture.
#pragma once

#include <sys/queue.h>

#include "api/transfer/endpoints.h"

// Start with `{.sink, .failure, .prefix}`.
struct transfer {
    struct transfer_sink *sink;
    struct failure *failure;
    struct slice prefix; // goes before the name of every key in the sink
    size_t copied;       // keys
    size_t left_out;     // keys, members of vector sets and databases

    // Private.
    struct transfer_source *source;
    bool broken; // `failure` says why
    bool lacks_field_ttls;
    STAILQ_HEAD(, queued_read) reads;
    struct arena scratch; // lasts for one callback
    size_t expected;
    int64_t reported_ns;
};

// Both report progress, and each key that is left out, on standard error. They return false if
// they could not go on. The first closes the source, which is NULL if it could not be opened.
bool transfer_from(struct transfer *transfer, struct transfer_source *source);
// If the server is part of a cluster, from each of its primaries in turn.
bool transfer_from_url(struct transfer *transfer, const struct redis_url *url);
