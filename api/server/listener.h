// A listening socket whose connections go to the workers round-robin. Threads that race to accept
// end up with very uneven shares.
#pragma once

#include "api/state/worker.h"

// Open it before the workers run, and close it after they have stopped. A port of 0 in
// `address` is replaced by the one that the kernel chose.
struct listener *listener_open(struct server *server, struct address *address,
                               connection_adopter *adopt, connection_refuser *refuse,
                               struct failure *failure);
void listener_close(struct listener *listener);
