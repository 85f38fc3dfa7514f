// A page of something unordered, filled by as many rounds of a SCAN command as it takes.
//
// SCAN answers in batches whose size it chooses. When one overflows the page, its items go out in
// the order of their digests, and the cursor says where the batch began and ended and which digest
// is next. The next page scans that batch again. If it now ends elsewhere, it is sent whole: a walk
// may repeat an item, but never misses one.
#pragma once

#include "api/routes/page.h"

struct scan_page {
    uint64_t from;  // the command's cursor for the next batch
    uint64_t count; // its COUNT
    // If part of that batch has been sent: the cursor that SCAN answered with it, and the least
    // digest that is still unsent. Otherwise `least_digest` is 0.
    uint64_t expected_end, least_digest;
    size_t room; // how many more items the page takes
    size_t rounds;
    bool resumed, finished;
};

// Is given each item's name, and `rest` at what follows it.
typedef void scan_visitor(struct request *request, struct slice name, struct reply_reader rest);

// Starts from the request's `cursor` and `limit`. Returns false if the request has failed.
bool scan_page_start(struct request *request, struct scan_page *page);
// Adds the cursor and COUNT to a SCAN command that has its key.
void scan_page_bind(struct request *request, const struct scan_page *page, struct step *step);
// Visits the items of a batch. Each is `width` elements of the reply, such as 2 for a field and its
// value. Returns true if the page is complete.
bool scan_page_read(struct request *request, struct scan_page *page, struct reply_reader *reply,
                    size_t width, scan_visitor *visit);
void scan_page_write_next(struct request *request, const struct scan_page *page);

// Bind and shape for a page of the path's key, with its state in request->state.
void scan_collection_bind(struct request *request, const char *size_command,
                          const char *scan_command);
// Answers `name`, "size" and "next". A `width` of 2 makes an object, and of 1 an array.
void scan_collection_shape(struct request *request, struct reply_reader *reply, const char *name,
                           size_t width, scan_visitor *visit);
