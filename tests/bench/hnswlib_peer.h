// hnswlib, the reference implementation of the graph, for C. Vectors have length 1.
#pragma once

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// With hnswlib's default degree and effort, which are also structd's and Redis's.
struct hnswlib_peer *hnswlib_peer_new(const float *vectors, size_t count, size_t dimensions);
void hnswlib_peer_free(struct hnswlib_peer *peer);
// Writes the indexes of at most `limit` nearest vectors, in no order, and returns how many.
size_t hnswlib_peer_search(struct hnswlib_peer *peer, const float *query, size_t effort,
                           size_t limit, size_t *indexes);

#ifdef __cplusplus
}
#endif
