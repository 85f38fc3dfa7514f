// What the server says about itself in Redis's terms.
#pragma once

#include "api/state/server.h"

// The text of an INFO command, in the arena. It leaves out what `access` may not see.
struct slice info_text(const struct server *server, const struct access *access,
                       const struct slice *argv, size_t argc, struct arena *arena);
// Redis's name for --eviction.
const char *info_eviction_policy(const struct server *server);
