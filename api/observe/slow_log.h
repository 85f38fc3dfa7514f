// The most recent slow requests and commands. Any thread may use it.
#pragma once

#include "api/rest/request.h"

struct slow_log *slow_log_new(void);
void slow_log_free(struct slow_log *log);

void slow_log_add_request(struct slow_log *log, const struct request *request, int64_t busy_ns);
// For Redis commands that ran as one unit.
void slow_log_add_unit(struct slow_log *log, const struct unit *unit, int64_t busy_ns);

// The number of entries since start-up, including those that it no longer holds.
uint64_t slow_log_total(struct slow_log *log);
// An array, newest first.
void slow_log_write(struct slow_log *log, struct json_writer *json);
