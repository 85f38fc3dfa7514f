#include "types/journal.h"

void journal_detach(struct value *value, struct value successor) {
    struct journal *journal = value->journal;
    journal->value = *value;
    journal->detached = true;
    if (journal->saver)
        journal->saver->entry = NULL;
    *value = successor;
}

void journal_detach_copy(struct value *value) {
    journal_detach(value, value_copy(value, NULL)); // embedded strings have no journal
}

bool journal_wants_records(struct value *value, bool is_small) {
    if (!is_small || value->journal->has_records)
        return value->journal->has_records = true;
    journal_detach_copy(value);
    return false;
}
