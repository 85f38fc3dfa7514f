#include "tests/bench/hnswlib_peer.h"

#include <hnswlib/hnswlib.h>

struct hnswlib_peer {
    hnswlib::InnerProductSpace space;
    hnswlib::HierarchicalNSW<float> index;

    hnswlib_peer(size_t count, size_t dimensions) : space(dimensions), index(&space, count) {
    }
};

hnswlib_peer *hnswlib_peer_new(const float *vectors, size_t count, size_t dimensions) {
    auto *peer = new hnswlib_peer(count, dimensions);
    for (size_t i = 0; i < count; i++)
        peer->index.addPoint(vectors + i * dimensions, i);
    return peer;
}

void hnswlib_peer_free(hnswlib_peer *peer) {
    delete peer;
}

size_t hnswlib_peer_search(hnswlib_peer *peer, const float *query, size_t effort, size_t limit,
                           size_t *indexes) {
    peer->index.setEf(effort);
    size_t count = 0;
    for (auto nearest = peer->index.searchKnn(query, limit); !nearest.empty(); nearest.pop())
        indexes[count++] = nearest.top().second;
    return count;
}
