// Searches against brute force, with a distance formula of the test's own.
#include "tests/support/test.h"

#include <math.h>
#include <stdio.h>

#include "base/number.h"
#include "base/random.h"
#include "types/geo_search.h"

#define EARTH_RADIUS 6372797.560856
#define TOLERANCE 0.2 // metres, which the haversine loses near the antipode

struct place {
    struct geo_point point;
    double x, y, z;
};

static struct place place_at(struct geo_point point) {
    double east = point.longitude * M_PI / 180, north = point.latitude * M_PI / 180;
    return (struct place){point, cos(north) * cos(east), cos(north) * sin(east), sin(north)};
}

static double distance(struct place a, struct place b) {
    double x = a.x - b.x, y = a.y - b.y, z = a.z - b.z;
    return 2 * EARTH_RADIUS * asin(fmin(sqrt(x * x + y * y + z * z) / 2, 1));
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static size_t brute_force(const struct place *places, size_t count, const struct geo_query *query,
                          double *distances) {
    struct place centre = place_at(query->centre);
    size_t found = 0;
    for (const struct place *place = places; place < places + count; place++) {
        struct geo_point abreast = {query->centre.longitude, place->point.latitude};
        double along = fabs(abreast.latitude - query->centre.latitude) * M_PI / 180 * EARTH_RADIUS;
        if (along > query->height / 2 || along > query->radius ||
            (isfinite(query->width) && distance(*place, place_at(abreast)) > query->width / 2))
            continue;
        distances[found] = distance(centre, *place);
        found += distances[found] <= query->radius;
    }
    qsort(distances, found, sizeof *distances, ascending);
    return found;
}

// Half are at a limit, or close to one.
static double random_degrees(struct random *random, double limit) {
    double inward = random_below(random, 2) ? limit : random_below(random, 8) ? 0.5 : 0;
    return (limit - inward * random_fraction(random)) * (random_below(random, 2) ? 1 : -1);
}

static struct geo_point random_point(struct random *random) {
    double longitude = random_degrees(random, GEO_MAX_LONGITUDE);
    return (struct geo_point){longitude, random_degrees(random, GEO_MAX_LATITUDE)};
}

static double random_length(struct random *random) {
    return pow(10, 2 + 5.5 * random_fraction(random));
}

static struct geo_query random_query(struct random *random, struct geo_point near_data) {
    struct geo_query query = {random_below(random, 2) ? near_data : random_point(random), INFINITY,
                              INFINITY, INFINITY};
    if (random_below(random, 2)) {
        query.radius = random_length(random);
    } else {
        query.width = random_length(random);
        query.height = random_length(random);
    }
    query.order = random_below(random, 4) ? GEO_NEAREST_FIRST : GEO_FARTHEST_FIRST;
    query.limit = random_below(random, 2) ? SIZE_MAX : 1 + random_below(random, 40);
    return query;
}

static void compare_searches(const struct zset *zset, size_t rounds) {
    size_t count = zset_size(zset), total = 0;
    struct place *places = calloc(count, sizeof *places);
    double *expected = calloc(count, sizeof *expected);
    for (size_t i = 0; i < count; i++)
        places[i] = place_at(geo_decode(zset_at(zset, i).score));
    struct random random = {7};
    struct buffer found = {0};
    while (rounds--) {
        struct geo_query query = random_query(&random, places[random_below(&random, count)].point);
        size_t inside = brute_force(places, count, &query, expected);
        buffer_reset(&found);
        size_t hit_count = geo_search(zset, &query, &found);
        assert_int_equal(hit_count, MIN(inside, query.limit));
        for (size_t i = 0; i < hit_count; i++) {
            size_t place = query.order == GEO_NEAREST_FIRST ? i : inside - 1 - i;
            assert_true(fabs(((struct geo_hit *)found.data)[i].distance - expected[place]) <
                        TOLERANCE);
        }
        total += hit_count;
    }
    assert_true(total > count / 10);
    buffer_free(&found);
    free(expected);
    free(places);
}

static void add_point(struct zset **zset, struct geo_point point) {
    char text[NUMBER_TEXT_MAX];
    double score = geo_encode(point);
    assert_true(distance(place_at(point), place_at(geo_decode(score))) < 0.5);
    zset_put(zset, number_format_unsigned(zset_size(*zset), text), &score, 0);
}

static void searches_are_exact_at_the_antimeridian_and_the_latitude_limits(void **state) {
    struct random random = {1};
    struct zset *zset = NULL;
    while (zset_size(zset) < 8000)
        add_point(&zset, random_point(&random));
    compare_searches(zset, 1000);
    zset_free(zset);
}

// `make build/cities.txt` writes the file: a longitude and a latitude on each line.
static void searches_are_exact_among_the_cities_of_the_world(void **state) {
    const char *path = getenv("CITIES_FILE");
    if (!path) {
        print_message("CITIES_FILE is not set\n");
        skip();
        return;
    }
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    struct zset *zset = NULL;
    for (char line[80], *rest; fgets(line, sizeof line, file);) {
        double longitude = strtod(line, &rest);
        add_point(&zset, (struct geo_point){longitude, strtod(rest, NULL)});
    }
    fclose(file);
    assert_true(zset_size(zset) > 130000);
    compare_searches(zset, 200);
    zset_free(zset);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(searches_are_exact_at_the_antimeridian_and_the_latitude_limits),
        cmocka_unit_test(searches_are_exact_among_the_cities_of_the_world),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
