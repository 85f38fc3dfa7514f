// Keeps one worker busy, so that a test can choose which requests are waiting when it resumes.
#pragma once

#include "tests/support/http.h"

// Connections go to the workers round-robin, starting with worker 0.
void stall_begin(const struct http *http, size_t worker);
void stall_end(void);
