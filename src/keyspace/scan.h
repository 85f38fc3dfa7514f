// Operations on all keys: SCAN, RANDOMKEY, DBSIZE and FLUSHALL. The scope must hold every stripe,
// except for keyspace_scan.
#pragma once

#include "base/random.h"
#include "keyspace/key.h"

// The key is valid only during the call, which must not open keys to write.
typedef void key_visitor(void *context, const struct key *key);

// Visits a few live keys and returns the next cursor; 0 starts and ends a walk. A key that exists
// throughout a walk is visited at least once, and exactly once if nothing changes meanwhile.
// A scope that began with no stripes is extended to those that the walk reaches.
uint64_t keyspace_scan(struct lock_scope *scope, uint64_t cursor, key_visitor *visit,
                       void *context);
// Visits each live key of one stripe that begins with `prefix` once, faster than a walk does.
void keyspace_scan_stripe(struct lock_scope *scope, size_t index, struct slice prefix,
                          key_visitor *visit, void *context);
// NULL if there are no keys.
const struct key *keyspace_random_key(struct lock_scope *scope, struct random *random);
// Expired keys count until they are swept.
size_t keyspace_count(struct lock_scope *scope);
void keyspace_delete_all(struct lock_scope *scope);
// Fills in the names of up to `most` hidden keys, copied to the scope's scratch. Returns how many.
size_t keyspace_list_hidden(struct lock_scope *scope, struct slice *names, size_t most);
