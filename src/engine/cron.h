// The thread that tidies the keyspace: it sweeps out what has expired and finishes resizing
// tables, a short slice of one stripe at a time.
#pragma once

#include "engine/engine.h"

struct cron *cron_start(struct engine *engine);
void cron_stop(struct cron *cron);
