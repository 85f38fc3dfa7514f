#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"point", "12:<10..13>.<0..99999> <40..43>.<0..99999>|4:<-179..179>.<0..999> "
              "<-84..84>.<0..999>|(179|-179).<900..999> <-1..1>.<0..999>|181 0|0 86|x 0"},
    {"place", "p<0..9>|p<0..999>"},
    {"unit", "4:km|mi|m|ft|KM"},
    {"size", "12:<1..400>|3:<1..9000>|<0..9>.5|0|-1"},
    // Places at the same distance may come in either order, so no two are at the same point.
    {"order", "(ASC|DESC) [COUNT $count]"},
    {"with", "[WITHCOORD] [WITHDIST] [WITHHASH]"},
    {"search", "(FROMMEMBER $place|FROMLONLAT $point) (BYRADIUS $size|BYBOX $size $size) $unit"},
    {NULL},
};

static const struct rule rules[] = {
    {"GEOADD $key {$point $place}", EXACT, OFTEN},
    {"GEOADD $key {<10..13>.<0..99999> <40..43>.<0..99999> p<0..999>}+"},
    {"GEOADD $key [NX|XX] [CH] {$point $place}"},
    {"(GEOPOS|GEOHASH) $key [{$place}]"},
    {"GEODIST $key $place $place [$unit]"},
    {"GEOSEARCH $key $search $with", UNORDERED},
    {"GEOSEARCH $key $search $order $with", EXACT, INTACT},
    {"GEOSEARCH $key $search COUNT $count ANY", OUTLINE},
    {"GEOSEARCHSTORE $key $key $search [$order]"},
    {"GEOSEARCHSTORE distances $key $search [$order] STOREDIST", EXACT, INTACT},
    {"(GEORADIUS|GEORADIUS_RO) $key $point $size $unit $with", UNORDERED},
    {"(GEORADIUSBYMEMBER|GEORADIUSBYMEMBER_RO) $key $place $size $unit $order $with", EXACT,
     INTACT},
    {"GEORADIUS $key $point $size $unit [$order] (STORE $key|STOREDIST distances)", EXACT, INTACT},
    {"ZREM $key {$place}|DEL $key"},
    {NULL},
};

static void geo_indexes_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(geo_indexes_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
