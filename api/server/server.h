// Starting and stopping the server.
#pragma once

#include "api/state/server.h"

// Returns once it accepts connections. The config's strings must outlive it.
struct server *server_start(const struct config *config, struct failure *failure);
// As auth_reload, and closes the connections of the tokens that it revokes.
bool server_reload_tokens(struct server *server, struct failure *failure);
// For new connections. A certificate that cannot be read stays as it was.
bool server_reload_certificates(struct server *server, struct failure *failure);
// Lets the requests in progress finish, for a short while, and frees everything.
void server_stop(struct server *server);
