#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"offset", "8:<0..70>|4:<0..5000>|2:<0..300000>|<0..3000000>|-1|4294967296"},
    {"bit", "9:0|20:1|2"},
    {"field", "(9:i<1..64>|9:u<1..63>|3:u8|3:i8|u64|i0) (4:<0..200>|2:'#'<0..9>|$offset)"},
    {"operation", "GET $field|SET $field $int|INCRBY $field $int|OVERFLOW (WRAP|SAT|FAIL)"},
    // Redis 7.0 saturates the wrong way near the least integer.
    {"int", "12:<-20..20>|3:<-100000..100000>|4294967296|9223372036854775807|-4611686018427387904"},
    {"place", "4:$index|<-400000..400000>"},
    {NULL},
};

static const struct rule rules[] = {
    {"SETBIT $key $offset $bit", EXACT, OFTEN},
    {"SET $key ($value|\"\\xff\\xff\\xff\")"},
    {"APPEND $key $value|SETRANGE $key <0..50000> $value|GETRANGE $key $index $index|STRLEN $key"},
    {"GETBIT $key $offset"},
    {"BITCOUNT $key [$place $place [BYTE|BIT]]", EXACT, REDIS8},
    {"BITCOUNT $key [<-9..9> <-9..900> [BYTE|BIT]]"},
    {"BITPOS $key $bit [$place [$place [BYTE|BIT]]]", EXACT, REDIS8},
    {"BITPOS $key $bit [<-9..9> [<-9..900> [BYTE|BIT]]]"},
    {"BITOP (AND|OR|XOR|NOT) $key {$key}"},
    {"BITOP (DIFF|DIFF1|ANDOR|ONE) $key {$key}", EXACT, REDIS8},
    {"BITFIELD $key [{$operation}] {$operation}"},
    {"BITFIELD_RO $key {9:GET $field|$operation}"},
    {"COPY $key $key REPLACE|DEL $key|EXPIREAT $key $at", EXACT, INTACT},
    {NULL},
};

static void bitmaps_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(bitmaps_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
