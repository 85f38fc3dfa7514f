#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"score", "6:<-5..5>|3:$float|<-999..999>|9007199254740993"},
    {"bound", "8:['(']$score|2:-inf|2:+inf|'('"},
    {"limit", "LIMIT (6:<0..4>|<0..300>|-1) $count"},
    // Ranges of names are defined only where all scores are equal.
    {"level", "level<1..2>"},
    {"name", "8:('['|'(')$member|2:-|2:+|m1"},
    {"inputs", "1 $key [WEIGHTS $weight]|2 $key $key [WEIGHTS $weight $weight]|# {$key}"},
    {"weight", "9:<-2..3>|0.5|inf|x"},
    {"aggregate", "AGGREGATE (SUM|MIN|MAX)"},
    {NULL},
};

static const struct rule rules[] = {
    {"ZADD $key {$score $member}", EXACT, OFTEN},
    {"ZADD $key {<-300..300> m<0..999>}+"},
    {"ZADD $key [NX|XX] [GT|LT] [CH] [INCR] (3:$score $member|{$score $member})"},
    {"ZADD $level {0 $member}|ZADD $level {0 $member}+", EXACT, INTACT},
    {"SADD $key {$member}"},
    {"ZINCRBY $key $score $member"},
    {"(ZSCORE|ZRANK|ZREVRANK) $key $member"},
    {"(ZRANK|ZREVRANK) $key $member WITHSCORE", EXACT, REDIS8},
    {"(ZMSCORE|ZREM) $key {$member}"},
    {"ZREM $key {m<0..999>}+"},
    {"ZCARD $key"},
    {"(ZCOUNT|ZREMRANGEBYSCORE) $key $bound $bound"},
    {"(ZLEXCOUNT|ZREMRANGEBYLEX) $level $name $name"},
    {"ZREMRANGEBYRANK $key $index $index"},
    {"ZRANGE $key ($index $index|$bound $bound BYSCORE [$limit]) [REV] [WITHSCORES]"},
    {"ZRANGE $level $name $name BYLEX [REV] [$limit]"},
    {"ZRANGESTORE $key ($key $index $index|$key $bound $bound BYSCORE [$limit]|$level $name "
     "$name BYLEX) [REV]"},
    {"ZREVRANGE $key $index $index [WITHSCORES]"},
    {"(ZRANGEBYSCORE|ZREVRANGEBYSCORE) $key $bound $bound [WITHSCORES] [$limit]"},
    {"(ZRANGEBYLEX|ZREVRANGEBYLEX) $level $name $name [$limit]"},
    {"(ZPOPMIN|ZPOPMAX) $key [$count]"},
    {"(BZPOPMIN|BZPOPMAX) {$key} $timeout"},
    {"(ZMPOP|BZMPOP $timeout) # {$key} (MIN|MAX) [COUNT $count]"},
    {"(ZUNION|ZINTER) ($inputs) [$aggregate] [WITHSCORES]"},
    {"(ZUNIONSTORE|ZINTERSTORE) $key ($inputs) [$aggregate]"},
    {"(ZUNION|ZINTER) ($inputs) AGGREGATE COUNT WITHSCORES", EXACT, REDIS8},
    {"ZDIFF # {$key} [WITHSCORES]|ZDIFFSTORE $key # {$key}"},
    {"ZINTERCARD # {$key} [LIMIT $count]"},
    {"ZRANDMEMBER $key [($count|<-9..-1>) [WITHSCORES]]", SAMPLED},
    {"ZSCAN $key 0 [MATCH $glob] [COUNT $count]", SCANNED},
    {"COPY $key $key REPLACE|DEL $key|EXPIREAT $key $at", EXACT, INTACT},
    {NULL},
};

static void sorted_sets_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sorted_sets_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
