// A listening socket whose connections are dealt to the workers in turn. Left to race for them,
// threads end up with very uneven shares.
#pragma once

#include "api/net/address.h"
#include "base/arena.h"

struct server;
struct worker;

// Takes a non-blocking socket, on the worker's own thread.
typedef void connection_adopter(struct worker *worker, int fd, const struct address *peer);

// What to send a client that there is no room for.
typedef struct slice connection_refuser(const struct server *server, struct slice why,
                                        struct arena *arena);

// Open it before the workers run, and close it after they have stopped.
struct listener *listener_open(struct server *server, struct address address,
                               connection_adopter *adopt, connection_refuser *refuse,
                               struct failure *failure);
void listener_close(struct listener *listener);
const struct address *listener_address(const struct listener *listener);
