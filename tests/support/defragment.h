// A walk of the test's own. Under a sanitizer it moves every block that it passes.
#pragma once

#include "keyspace/defrag_walk.h"

// Takes at most this many steps. Returns false if the walk has ended.
bool defragment(struct defrag_walk *walk, struct keyspace *keyspace, size_t steps);
