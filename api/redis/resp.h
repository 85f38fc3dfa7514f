// The RESP listener: Redis's wire protocol, as a thin adapter over the same units as HTTP.
#pragma once

#include "api/state/worker.h"

// What the connections of all workers share.
struct resp *resp_new(void);
void resp_free(struct resp *resp);

connection_adopter resp_adopt;
connection_refuser resp_refusal;

// These concern one worker's connections, and run on its thread.
// Stops reading commands, and closes each connection once its replies are sent.
void resp_begin_shutdown(struct worker *worker);
bool resp_is_idle(const struct worker *worker);
void resp_close_all(struct worker *worker);
// Hangs up on the clients whose tokens have been revoked.
void resp_drop_revoked(struct worker *worker);
