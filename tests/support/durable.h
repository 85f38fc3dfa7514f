// Sessions that keep their data on a simulated disk, and the check that all of it comes back.
#pragma once

#include "tests/support/session.h"
#include "tests/support/simulated_disk.h"

// Options for an engine on this disk, with a reserve that is small enough to simulate.
struct engine_options durable_options(struct disk *disk);
// On a new disk of its own. session_close checks it as session_check_recovery does.
struct session *session_open_checked(struct engine_options options);

// Waits until the last reply may be shown.
void session_await_commit(struct session *session);
void session_take_snapshot(struct session *session);
// Fails the test unless a power cut now would lose nothing: first by replay of the log, and then
// after a snapshot. The session can go on.
void session_check_recovery(struct session *session);
