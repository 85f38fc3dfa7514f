// A line of JSON for each HTTP request. Workers gather lines by themselves, and one thread writes
// them, so a slow disk or a pipe that nobody reads costs lines and never stalls a request.
#pragma once

#include "api/net/address.h"
#include "api/rest/request.h"
#include "base/stopwatch.h"

// A path of "-" is standard output.
struct access_log *access_log_open(const char *path, struct failure *failure);
// Writes the remaining lines first. The log may be NULL.
void access_log_close(struct access_log *log);
// For a file that has been rotated away.
void access_log_reopen(struct access_log *log);
uint64_t access_log_dropped(const struct access_log *log);

struct access_entry {
    const struct request *request;
    const struct address *peer;
    const struct stopwatch *watch;
    int status;
    size_t bytes;
};

void access_log_format(struct buffer *lines, const struct access_entry *entry);
// From any thread. Empties `lines`.
void access_log_submit(struct access_log *log, struct buffer *lines);
