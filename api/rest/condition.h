// Something that must hold for a request to take effect.
//
// A backend knows only guards, so a condition goes in two units. The first reads, and the answers
// are judged here. The second has the same reads as guards, so it runs only if the judgement still
// stands; if not, both are done again. Contention therefore delays a request and never fails it.
//
// The condition of an item in an atomic batch must see the items before it. If those write its key,
// the first unit is a dry run of the batch, with each item's reads just before its steps.
#pragma once

#include "api/rest/request.h"

struct condition {
    // Adds the reads to the unit's steps.
    void (*ask)(struct condition *condition, struct unit *unit);
    // Fails `verdict` unless it holds. It may give a read a looser test than GUARD_EQUAL.
    void (*judge)(struct condition *condition, const struct unit *unit, struct request *verdict);
    struct request *request; // the request or batch item that has the condition

    // Set by conditions_ask.
    struct step *reads;
    size_t read_count;
    struct condition *next;
};

// For an item of an atomic batch, adds it to the batch's.
void condition_add(struct condition *condition);

// Adds the reads of all the request's conditions to its unit, which must be empty. `steps` are
// those that the conditions are for.
void conditions_ask(struct request *request, struct steps steps);
// The reads: the unit's steps, or the guards of a dry run.
static inline struct steps conditions_reads(const struct unit *unit) {
    return unit->dry_run ? unit->guards : unit->steps;
}
// Once that unit has run. Returns text that says why a condition fails, or nothing if all hold.
struct slice conditions_judge(struct request *request);
