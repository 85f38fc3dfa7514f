// Decides when to defragment. Deleting most of many small values leaves their pages resident, and
// values of other sizes cannot use the gaps.
//
// While the data and the gaps together fit in --max-memory, the cron thread gives large gaps back
// once they have stopped growing. Beyond that it starts at once, and writers help in proportion to
// what they add, so that they cannot outrun it.
#pragma once

#include <pthread.h>

#include "keyspace/defrag_walk.h"

struct defragger {
    struct engine *engine;
    _Atomic bool is_urgent;

    pthread_mutex_t lock; // guards the rest; taken before a stripe
    struct defrag_walk walk;
    bool is_walking;
    size_t gaps;    // at the last measurement
    int64_t credit; // bytes that writers may add before they have to help again
    size_t used;    // when it last changed by much
    int64_t watch_until;
    // Of the current walk.
    size_t gaps_at_start, moved;
    int64_t started_at;
    // Gaps that the last walk could do nothing about. They start no other until that time.
    size_t immovable;
    int64_t retry_at;
};

void defragger_init(struct defragger *defragger, struct engine *engine);
void defragger_free(struct defragger *defragger);

// These two are called with no stripe held. The first returns whether to call it again soon.
bool defragger_work_until(struct defragger *defragger, int64_t until_ns);
// For a write that adds this many bytes while `is_urgent`.
void defragger_help(struct defragger *defragger, size_t growth);
// For recovery, which holds every stripe while no other thread uses this: walks for as long as that
// is urgent and the gaps shrink.
void defragger_catch_up(struct defragger *defragger);
