#include "tests/support/session.h"

#define SICILY "GEOADD g 13.361389 38.115556 Palermo 15.087269 37.502669 Catania"

static void positions_hashes_and_distances_are_those_of_redis(void **state) {
    assert_reply(*state, SICILY, "2");
    assert_reply(*state, "ZSCORE g Palermo", "3479099956230698");
    assert_reply(*state, "GEOPOS g Palermo Rome", "[[13.361389338970184, 38.1155563954963], nil]");
    assert_reply(*state, "GEOHASH g Palermo Rome", "[\"sqc8b49rny0\", nil]");
    assert_reply(*state, "GEODIST g Palermo Catania km", "\"166.2742\"");
    assert_reply(*state, "GEODIST g Palermo Palermo", "\"0.0000\"");
    assert_reply(*state, "GEODIST g Palermo Rome", "nil");
    assert_reply(*state, "GEOADD g XX CH 1 1 Palermo 2 2 Rome", "1");
    assert_reply(*state, "GEOADD g 1 1 a 190 0 b",
                 "-ERR invalid longitude,latitude pair 190.000000,0.000000");
    assert_reply(*state, "ZCARD g", "2");
}

static void every_form_of_search_answers_or_stores(void **state) {
    assert_reply(*state, SICILY, "2");
    assert_reply(*state, "GEOSEARCH g FROMLONLAT 15 37 BYRADIUS 99 km WITHCOORD WITHHASH WITHDIST",
                 "[[\"Catania\", \"56.4413\", 3479447370796909, "
                 "[15.087267458438873, 37.50266842333162]]]");
    assert_reply(*state, "GEOSEARCH g FROMMEMBER Catania BYBOX 400 400 km DESC",
                 "[\"Palermo\", \"Catania\"]");
    assert_reply(*state, "GEOSEARCH g FROMMEMBER Catania BYBOX 400 100 km", "[\"Catania\"]");
    assert_reply(*state, "GEORADIUS_RO g 15 37 200 km COUNT 1", "[\"Catania\"]");
    assert_reply(*state, "GEORADIUSBYMEMBER_RO g Palermo 1 mi COUNT 5 ANY", "[\"Palermo\"]");
    assert_reply(*state, "GEORADIUS g 15 37 200 km STORE ignored STORE near", "2");
    assert_reply(*state, "GEODIST near Palermo Catania km", "\"166.2742\"");
    assert_reply(*state, "GEORADIUSBYMEMBER g Palermo 1 km STOREDIST near", "1");
    assert_reply(*state, "ZRANGE near 0 -1 WITHSCORES", "[\"Palermo\", 0]");
    assert_reply(*state, "GEOSEARCHSTORE near g FROMLONLAT 0 0 BYRADIUS 1 m", "0");
    assert_reply(*state, "EXISTS near ignored", "0");
    assert_reply(*state, "GEOSEARCH g FROMMEMBER Rome BYRADIUS 1 m",
                 "-ERR could not decode requested zset member");
    assert_reply(*state, "GEORADIUS_RO g 15 37 200 km STORE near", "-ERR syntax error");
}

// Redis stores a point at an upper limit, and then finds it in no search.
static void points_at_the_limits_are_found_from_across_the_antimeridian(void **state) {
    assert_reply(*state, "GEOADD g 180 85.05112878 corner 180 0 east -180 -85.05112878 south", "3");
    assert_reply(*state, "GEOSEARCH g FROMLONLAT -179.99 85.05 BYRADIUS 1 km", "[\"corner\"]");
    assert_reply(*state, "GEOSEARCH g FROMLONLAT -179.99 0 BYBOX 3 1 km", "[\"east\"]");
    assert_reply(*state, "GEOSEARCH g FROMLONLAT 0 -85 BYRADIUS 1200 km", "[\"south\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(positions_hashes_and_distances_are_those_of_redis),
        SESSION_TEST(every_form_of_search_answers_or_stores),
        SESSION_TEST(points_at_the_limits_are_found_from_across_the_antimeridian),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
