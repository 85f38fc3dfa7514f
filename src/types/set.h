// The set: distinct byte strings. One of integers alone is a compressed integer set at any size
// ("intset"); any other is packed in one block while small ("listpack"), then a table
// ("hashtable").
//
// NULL is the empty set. Members that go in are copied. Those that come out are borrowed until the
// set changes. An integer is formatted into a buffer, so it lasts only until the next member is
// read.
#pragma once

#include "base/number.h"
#include "base/random.h"
#include "containers/intset_merge.h"
#include "types/value.h"

void set_free(struct set *set);
size_t set_size(const struct set *set);
bool set_contains(const struct set *set, struct slice member);

// These return whether the set changed.
bool set_add(struct set **set, struct slice member);
bool set_remove(struct set **set, struct slice member);
// Value mutators (see journal.h): the same, for a set that a key holds.
bool set_value_add(struct value *value, struct slice member);
bool set_value_remove(struct value *value, struct slice member);

// Each member is equally likely. The set is not empty.
struct slice set_random(const struct set *set, struct random *random,
                        char text[static NUMBER_TEXT_MAX]);

// Must not change the set that is being visited.
typedef void set_visitor(void *context, struct slice member);

// Visits every member. The order may differ from run to run.
void set_each(const struct set *set, set_visitor *visit, void *context);
// Visits a few members and returns the next cursor; 0 starts and ends a walk. A member that exists
// throughout a walk is visited at least once.
uint64_t set_scan(const struct set *set, uint64_t cursor, set_visitor *visit, void *context);

// The intersection, union or difference of one or more sets, as a new set. May reorder `sets`.
struct set *set_merge(const struct set **sets, size_t count, enum merge_rule rule);
// Visits the same members, unless `visit` is NULL, and returns how many. It may stop after
// `enough`.
size_t set_merge_each(const struct set **sets, size_t count, enum merge_rule rule, size_t enough,
                      set_visitor *visit, void *context);
