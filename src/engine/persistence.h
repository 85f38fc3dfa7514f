// The thread that manages the data folder: it recovers the data, opens the log, and from then on
// takes snapshots, when asked or when the folder has outgrown the data.
#pragma once

#include "engine/state.h"

// Sets `engine->persistence`, and `engine->log` once the data is loaded. Stop it even on failure.
bool persistence_start(struct engine *engine, struct failure *failure);
// Abandons any recovery, and any snapshot unless `saves_on_close` is set, and closes the log.
// No unit may run after this.
void persistence_stop(struct engine *engine);
// Asks for a snapshot that nobody waits for.
void persistence_request_snapshot(struct persistence *persistence);
