// The thread for periodic work: it removes expired keys, evicts, and finishes resizing tables. It
// holds one stripe at a time, briefly.
#pragma once

#include "engine/engine.h"

struct cron *cron_start(struct engine *engine);
void cron_stop(struct cron *cron);
