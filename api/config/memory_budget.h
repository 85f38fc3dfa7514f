// How the flags add up to the most memory that the process uses. docs/operations.md explains each
// term.
#pragma once

#include "api/config/config.h"

size_t memory_budget_peak(const struct config *config);
// Limits threads, buffers, connections and data so that the peak fits in `memory`.
void memory_budget_fit(struct config *config, size_t memory);
