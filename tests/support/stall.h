// Keeps one worker busy, so that a test can choose what it finds when it goes on.
#pragma once

#include "tests/support/http.h"

// Connections are dealt to the workers in turn, from the first.
void stall_begin(const struct http *http, size_t worker);
void stall_end(void);
