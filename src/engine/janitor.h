// The thread that tidies the keyspace: it sweeps out what has expired and finishes resizing
// tables, a short slice of one stripe at a time.
#pragma once

#include "engine/engine.h"

struct janitor *janitor_start(struct engine *engine);
void janitor_stop(struct janitor *janitor);
