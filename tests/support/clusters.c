#include "tests/support/clusters.h"

#include <math.h>

#include "base/memory.h"

#define SPREAD 0.5 // of a cluster, beside that of the centres

static double gaussian(struct random *random) {
    double radius = sqrt(-2 * log(1 - random_fraction(random)));
    return radius * cos(2 * M_PI * random_fraction(random));
}

__attribute__((no_sanitize("address", "undefined"))) static float
dot(const float *a, const float *b, size_t dimensions) {
    float sum = 0;
    for (size_t i = 0; i < dimensions; i++)
        sum += a[i] * b[i];
    return sum;
}

struct clusters clusters_new(size_t dimensions, size_t count, size_t queries, size_t per_cluster) {
    struct clusters clusters = {dimensions, count,
                                memory_alloc((count + queries) * dimensions * sizeof(float))};
    struct random random = {dimensions};
    for (size_t index = 0; index < count + queries; index++) {
        // A cluster's number seeds its centre.
        struct random centre = {random_below(&random, count / per_cluster) << 32};
        float *vector = clusters.values + index * dimensions;
        for (size_t i = 0; i < dimensions; i++)
            vector[i] = (float)(gaussian(&centre) + SPREAD * gaussian(&random));
        float length = sqrtf(dot(vector, vector, dimensions));
        for (size_t i = 0; i < dimensions; i++)
            vector[i] /= length;
    }
    return clusters;
}

void clusters_free(struct clusters *clusters) {
    memory_free(clusters->values);
}

void clusters_nearest(const struct clusters *clusters, const float *query, size_t step,
                      size_t nearest[static NEIGHBOURS]) {
    float cosines[NEIGHBOURS];
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        cosines[i] = -INFINITY;
        nearest[i] = SIZE_MAX;
    }
    for (size_t index = 0; index < clusters->count; index += step) {
        float cosine = dot(query, clusters_vector(clusters, index), clusters->dimensions);
        for (size_t at = NEIGHBOURS; at-- && cosines[at] < cosine;) {
            if (at + 1 < NEIGHBOURS) {
                cosines[at + 1] = cosines[at];
                nearest[at + 1] = nearest[at];
            }
            cosines[at] = cosine;
            nearest[at] = index;
        }
    }
}
