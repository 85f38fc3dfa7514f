#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"stored", "12:$value|<0..3>"},
    {"bound", "6:<-30..30>|$float|$edge"},
    {"limits", "[SATURATE] [LBOUND $bound] [UBOUND $bound] [$expiry [ENX]|PERSIST]"},
    {"text", "(ab|ba|abc|x)(ab|cab|bb|y)[bca][ac]"},
    {"digest", "0123456789abcdef|abc|zzzzzzzzzzzzzzzz"},
    {NULL},
};

static const struct rule rules[] = {
    {"SET $key $value", EXACT, OFTEN},
    {"SET $key $text"},
    {"SET $key $value [NX|XX] [GET] [$expiry|KEEPTTL]"},
    {"SET $key $value {NX|XX|GET|KEEPTTL|$expiry}"},
    {"SET $key $stored (IFEQ|IFNE) $stored [GET] [$expiry]", EXACT, REDIS8},
    // With GET and a bad digest, Redis answers twice.
    {"SET $key $stored (IFDEQ|IFDNE) $digest [$expiry]", EXACT, REDIS8},
    {"DELEX $key [IFEQ $stored|IFNE $stored|IFDEQ $digest|IFDNE $digest]", EXACT, REDIS8},
    {"DIGEST $key", EXACT, REDIS8},
    {"(GET|GETDEL|STRLEN|INCR|DECR) $key"},
    {"(SETNX|GETSET|APPEND) $key $value"},
    {"SETEX $key $seconds $value"},
    {"PSETEX $key $ms $value"},
    {"GETEX $key [$expiry|PERSIST]"},
    {"MGET {$key}"},
    {"(MSET|MSETNX) {$key $value}"},
    {"MSETEX # {$key $value} [NX|XX] [$expiry|KEEPTTL]", EXACT, REDIS8},
    {"(INCRBY|DECRBY) $key $int"},
    {"INCRBYFLOAT $key $float"},
    {"INCREX $key [BYINT $int] $limits", EXACT, REDIS8},
    {"INCREX $key BYFLOAT $float $limits", EXACT, REDIS8 | RESP2_ONLY},
    {"(GETRANGE|SUBSTR) $key $index $index"},
    {"SETRANGE $key (9:<0..60>|<0..9000>|-1|536870912|9223372036854775806) $value"},
    {"LCS $key $key [LEN|IDX [MINMATCHLEN <-1..3>] [WITHMATCHLEN]]"},
    {"PTTL $key", TIMED},
    {NULL},
};

static void strings_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(strings_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
