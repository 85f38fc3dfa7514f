// The waiters of one key, as the rest of the keyspace sees them. See wait.h.
#pragma once

#include "keyspace/wait.h"

struct wait_queue;

// A table_key_fn.
struct slice wait_queue_name(const void *queue);
// The key has changed; TYPE_NONE means absent. `gained` if it may have new items although it
// existed. `queue` may be NULL. If the change may be rolled back, nobody is woken until it is kept.
void wait_queue_notify(struct lock_scope *scope, struct wait_queue *queue, enum value_type before,
                       enum value_type after, bool gained);
