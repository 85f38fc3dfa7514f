#include "tests/support/defragment.h"

bool defragment(struct defrag_walk *walk, struct keyspace *keyspace, size_t steps) {
    bool goes_on = true;
    while (goes_on && steps--) {
        struct mutex *lock = &keyspace->stripes[walk->stripe].lock;
        mutex_lock(lock);
        goes_on = defrag_walk_step(walk, keyspace);
        mutex_unlock(lock);
    }
    return goes_on;
}
