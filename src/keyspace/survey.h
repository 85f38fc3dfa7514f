// The keyspace as a whole. The transaction must hold every stripe.
#pragma once

#include "base/random.h"
#include "keyspace/key.h"

// The key is valid only during the call, which must not open keys to write.
typedef void key_visitor(void *context, const struct key *key);

// Visits a few live keys and returns the next cursor; 0 starts and ends a walk. A key that exists
// throughout a walk is visited at least once, and exactly once if nothing changes meanwhile.
uint64_t survey_scan(struct transaction *transaction, uint64_t cursor, key_visitor *visit,
                     void *context);
// Visits each live key of one stripe once, faster than a walk does.
void survey_stripe(struct transaction *transaction, size_t index, key_visitor *visit,
                   void *context);
// NULL if there are no keys.
const struct key *survey_random(struct transaction *transaction, struct random *random);
// Expired keys count until they are swept.
size_t survey_count(struct transaction *transaction);
void survey_delete_all(struct transaction *transaction);
