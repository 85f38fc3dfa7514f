#include "types/geo.h"

#include <math.h>

#define EARTH_RADIUS 6372797.560856
#define RADIANS (M_PI / 180)
#define GRID_SIZE ((double)(1 << GEO_BITS))

static const uint64_t masks[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f,
                                 0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};

// Bit i goes to bit 2i.
static uint64_t spread(uint64_t bits) {
    for (int i = 4; i >= 0; i--)
        bits = (bits | bits << (1 << i)) & masks[i];
    return bits;
}

static uint64_t gather(uint64_t bits) {
    bits &= masks[0];
    for (int i = 0; i <= 4; i++)
        bits = (bits | bits >> (1 << i)) & masks[i + 1];
    return bits;
}

static uint64_t grid_line(double degrees, double limit) {
    return (uint64_t)((degrees + limit) / (2 * limit) * GRID_SIZE);
}

static double degrees_at(uint64_t line, double limit) {
    return -limit + (double)line / GRID_SIZE * (2 * limit);
}

static uint64_t interleave(struct geo_point point, double max_latitude) {
    return spread(grid_line(point.longitude, GEO_MAX_LONGITUDE)) << 1 |
           spread(grid_line(point.latitude, max_latitude));
}

bool geo_is_valid(struct geo_point point) {
    return fabs(point.longitude) <= GEO_MAX_LONGITUDE && fabs(point.latitude) <= GEO_MAX_LATITUDE;
}

double geo_encode(struct geo_point point) {
    return (double)interleave(point, GEO_MAX_LATITUDE);
}

struct geo_point geo_corner(uint64_t column, uint64_t row) {
    return (struct geo_point){MIN(degrees_at(column, GEO_MAX_LONGITUDE), GEO_MAX_LONGITUDE),
                              MIN(degrees_at(row, GEO_MAX_LATITUDE), GEO_MAX_LATITUDE)};
}

struct geo_point geo_decode(double score) {
    uint64_t bits = fabs(score) < 0x1p63 ? (uint64_t)(int64_t)score : 0;
    uint64_t column = gather(bits >> 1), row = gather(bits);
    struct geo_point low = geo_corner(column, row), high = geo_corner(column + 1, row + 1);
    return (struct geo_point){(low.longitude + high.longitude) / 2,
                              (low.latitude + high.latitude) / 2};
}

struct slice geo_hash(struct geo_point point, char text[static GEO_HASH_LEN]) {
    uint64_t bits = interleave(point, 90);
    for (int i = 0; i < GEO_HASH_LEN - 1; i++)
        text[i] = "0123456789bcdefghjkmnpqrstuvwxyz"[bits >> (2 * GEO_BITS - 5 * (i + 1)) & 31];
    text[GEO_HASH_LEN - 1] = '0'; // as in Redis: too few bits are left for it
    return (struct slice){text, GEO_HASH_LEN};
}

double geo_cosine(double latitude) {
    return cos(latitude * RADIANS);
}

// The haversine formula, on differences in radians.
static double arc(double east, double north, double cosines) {
    if (east == 0)
        return EARTH_RADIUS * fabs(north);
    double across = sin(east / 2), along = sin(north / 2);
    double haversine = along * along + cosines * across * across;
    return 2 * EARTH_RADIUS * asin(sqrt(MIN(haversine, 1)));
}

double geo_arc(struct geo_point apart, double cosines) {
    return arc(apart.longitude * RADIANS, apart.latitude * RADIANS, cosines);
}

double geo_distance(struct geo_point a, struct geo_point b) {
    return arc(b.longitude * RADIANS - a.longitude * RADIANS,
               b.latitude * RADIANS - a.latitude * RADIANS,
               geo_cosine(a.latitude) * geo_cosine(b.latitude));
}
