#include "api/config/memory_budget.h"

#define PROGRAM_BYTES (32 * MIB)
#define THREAD_BYTES (2 * MIB)
#define CONNECTION_BYTES (32 * KIB)
// Three for working memory, one for a write that passes --max-memory, and half each for small
// requests and for the log.
#define TIMES_MAX_BUFFERED 5
// Of the data, for a snapshot's copies and for the gaps between allocations.
#define SPARE_DIVISOR 8
// A small container on a large host sees all of the host's CPUs.
#define MEMORY_PER_THREAD (32 * MIB)

static size_t beside_data(const struct config *config, bool has_tls) {
    size_t connection = has_tls ? 2 * CONNECTION_BYTES : CONNECTION_BYTES;
    return PROGRAM_BYTES + config->threads * THREAD_BYTES + config->max_connections * connection +
           TIMES_MAX_BUFFERED * config->max_buffered;
}

size_t memory_budget_peak(const struct config *config) {
    size_t data = config->engine.max_memory;
    return data + data / SPARE_DIVISOR + engine_idempotency_memory(&config->engine) +
           beside_data(config, config->tls_cert);
}

void memory_budget_fit(struct config *config, size_t memory) {
    config->threads = MIN(config->threads, MAX(memory / MEMORY_PER_THREAD, 1));
    config->max_buffered = MIN(memory / 32, 2 * GIB);
    config->max_connections = MIN(memory / 16 / CONNECTION_BYTES, 50000);
    // A fifth of what is left is more than the data's spare eighth and its idempotency records.
    // The flags have not been read yet, so leave room for TLS.
    size_t left = memory - MIN(memory, beside_data(config, true));
    config->engine.max_memory = MAX(left / 5 * 4, memory / 8);
}
