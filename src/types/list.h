// The list is a deque: one packed block ("listpack"), or a directory of them ("quicklist").
#pragma once

#include "containers/deque.h"
#include "types/value.h"

// Value mutators (see journal.h), for a list that a key holds. Each does what the deque's does.
void list_value_push(struct value *value, enum deque_end end, struct slice item);
void list_value_drop(struct value *value, enum deque_end end, size_t count);
void list_value_insert(struct value *value, size_t index, struct slice item);
void list_value_replace(struct value *value, size_t index, struct slice item);
size_t list_value_remove_equal(struct value *value, enum deque_end end, struct slice item,
                               size_t limit);

struct saver *list_start_saver(const struct value *value);
