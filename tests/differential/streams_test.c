#include "tests/support/differential/differential.h"

static const struct symbol symbols[] = {
    {"key", "40:k<1..2>|missing|other"},
    {"id", "30:<1..12>-<0..2>|4:<0..14>|0-0|1-x|18446744073709551615-18446744073709551615"},
    {"start", "4:-|4:$id|2:'('$id|+"},
    {"end", "4:+|4:$id|2:'('$id|-"},
    {"group", "9:g1|3:g2|g3"},
    {"consumer", "c<1..3>"},
    {"entry", "3:a $value b $value|{$member $value}"},
    // How much ~ trims depends on the layout, so only = is compared.
    {"trim", "MAXLEN [=] (9:<0..30>|-1)|MINID [=] $id"},
    {"references", "KEEPREF|DELREF|ACKED"},
    {"ids", "IDS # {$id}"},
    {NULL},
};

static const struct rule rules[] = {
    {"XADD $key (6:<1..12>-*|3:$id) $entry", EXACT, OFTEN},
    {"XADD $key [NOMKSTREAM] $trim <1..14>-* $entry"},
    {"XADD $key [$references] [$trim] (9:<1..14>-*|*) $entry", EXACT, REDIS8},
    {"XADD $key [$trim] (IDMP p<1..2> i<1..4>|IDMPAUTO p<1..2>) (9:*|$id) (a 1 b 2|b 2 a 1|a "
     "<1..3>)",
     EXACT, REDIS8},
    {"XCFGSET $key [IDMP-DURATION (100|900|0)] [IDMP-MAXSIZE (<0..3>|100)]", EXACT, REDIS8},
    {"XLEN $key"},
    {"XRANGE $key $start $end [COUNT $count]"},
    {"XREVRANGE $key $end $start [COUNT $count]"},
    {"XDEL $key {$id}"},
    {"XDELEX $key [$references] $ids|XACKDEL $key $group [$references] $ids", EXACT, REDIS8},
    {"XTRIM $key $trim"},
    {"XTRIM $key $trim $references", EXACT, REDIS8},
    {"XSETID $key $id [ENTRIESADDED <0..40>] [MAXDELETEDID $id]", EXACT, REDIS8},
    {"XREAD [COUNT $count] [BLOCK 1] STREAMS ($key ($id|'$')|$key $key $id $id)"},
    {"XREAD STREAMS $key +", EXACT, REDIS8},
    {"XGROUP CREATE $key $group (4:0|$id|'$') [MKSTREAM]", EXACT, OFTEN},
    {"XGROUP (CREATE|SETID) $key $group ($id|'$') [ENTRIESREAD <-2..20>]", EXACT, REDIS8},
    {"XGROUP DESTROY $key $group|XGROUP SETID $key $group $id"},
    {"XGROUP (CREATECONSUMER|DELCONSUMER) $key $group $consumer", EXACT, REDIS8},
    {"XGROUP CREATECONSUMER $key $group idle|XGROUP DELCONSUMER $key $group $consumer"},
    {"XREADGROUP GROUP $group $consumer [COUNT $count] [NOACK] STREAMS $key (4:>|0|$id)"},
    {"XREADGROUP GROUP $group $consumer [COUNT <1..3>] STREAMS (3:$key >|k1 k2 > >)", EXACT, OFTEN},
    {"XREADGROUP GROUP $group $consumer [COUNT $count] CLAIM (0|50000) STREAMS $key (4:>|0)", EXACT,
     REDIS8},
    {"XACK $key $group {$id}"},
    {"XNACK $key $group (SILENT|FAIL|FATAL) $ids [RETRYCOUNT <-1..5>] [FORCE]", EXACT,
     REDIS8 | OFTEN},
    {"XPENDING $key $group"},
    {"XPENDING $key $group [IDLE (0|50000)] $start $end $count [$consumer]", EXACT, REDIS8},
    {"XCLAIM $key $group $consumer (3:0|50000) {$id} [IDLE 90000] [RETRYCOUNT <0..5>] [FORCE] "
     "[JUSTID] [LASTID $id]",
     EXACT, REDIS8},
    {"XAUTOCLAIM $key $group $consumer (3:0|50000) $start [COUNT $count] [JUSTID]"},
    {"XINFO STREAM $key [FULL [COUNT $count]]|XINFO GROUPS $key|XINFO CONSUMERS $key $group", EXACT,
     REDIS8},
    {"COPY $key $key REPLACE|DEL $key", EXACT, INTACT},
    {NULL},
};

static void streams_behave_as_in_redis(void **state) {
    assert_same_as_redis(rules, symbols);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(streams_behave_as_in_redis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
