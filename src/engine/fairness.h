// Keeps a unit from taking what a waiter has been woken for. That waiter's own thread runs its pop
// a moment later, and until then the unit must not run.
#pragma once

#include "engine/state.h"

bool fairness_forbids_step(const struct lock_scope *scope, const struct step *step);

// Whether these steps, from `first` up to `end`, have to be tried again later. Their keys are
// locked.
static inline bool fairness_forbids(const struct engine_worker *worker, const struct waiter *waiter,
                                    const struct step *first, const struct step *end) {
    if (!waiter || !waiter->gives_way ||
        !atomic_load_explicit(&worker->engine->waiters, memory_order_relaxed))
        return false;
    if (waiter->links)
        return wait_is_behind(&worker->dispatch.scope, waiter);
    for (const struct step *step = first; step != end; step = step->next)
        if (step->command->flags & COMMAND_WRITES &&
            fairness_forbids_step(&worker->dispatch.scope, step))
            return true;
    return false;
}
