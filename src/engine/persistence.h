// The thread that keeps the data folder: it recovers the data, opens the log, and from then on
// takes snapshots, when asked or when the folder has outgrown the data.
#pragma once

#include "engine/state.h"

// Sets `engine->keeper`, and `engine->log` once the data is loaded. Stop it even if this fails.
bool persistence_start(struct engine *engine, struct failure *failure);
// Gives up any recovery or snapshot, and closes the log. No unit may run after this.
void persistence_stop(struct engine *engine);
// Asks for a snapshot that nobody waits for.
void persistence_request_snapshot(struct persistence *persistence);
