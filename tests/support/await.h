// Waiting for a state, with a limit that only a broken test reaches.
#pragma once

#include <unistd.h>

#include "tests/support/test.h"

#define AWAIT_TIMEOUT_US 120000000
#define AWAIT_POLL_US 2000

#define AWAIT(condition)                                                                           \
    for (int waited = 0; !(condition); waited += AWAIT_POLL_US, usleep(AWAIT_POLL_US))             \
    assert_true(waited < AWAIT_TIMEOUT_US)
