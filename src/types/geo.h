// Points on the Earth as scores of a sorted set, in Redis's encoding: 26 bits each of longitude and
// latitude, interleaved, so that a square of the grid is one range of scores.
#pragma once

#include <stdint.h>

#include "base/slice.h"

#define GEO_MAX_LONGITUDE 180.0
#define GEO_MAX_LATITUDE 85.05112878 // where the Web Mercator map ends
#define GEO_BITS 26
#define GEO_HASH_LEN 11

// In degrees.
struct geo_point {
    double longitude, latitude;
};

bool geo_is_valid(struct geo_point point);

// A coordinate at its upper limit spills into a 27th bit, so scores are below 2^54.
double geo_encode(struct geo_point point);
// The south-west corner of the grid's square at this column and row.
struct geo_point geo_corner(uint64_t column, uint64_t row);
// The centre of the score's square. Any score gives a valid point.
struct geo_point geo_decode(double score);
// The standard geohash, which spans the latitudes from pole to pole.
struct slice geo_hash(struct geo_point point, char text[static GEO_HASH_LEN]);

// Distances are in metres, on a sphere.
double geo_distance(struct geo_point a, struct geo_point b);
// The distance, from how far apart the points are in degrees and the product of the cosines of
// their latitudes. It grows with each argument, so it can give a bound for a whole region.
double geo_arc(struct geo_point apart, double cosines);
double geo_cosine(double latitude);
