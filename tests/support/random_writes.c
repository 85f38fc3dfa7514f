#include "tests/support/random_writes.h"

#include "tests/support/differential/grammar.h"
#include "tests/support/examples/examples.h"

const struct packing_limits random_writes_packing = {{8, 64}, {8, 64}, {8, 64}};

static const struct symbol symbols[] = {
    {"m", "m<0..70>"},
    {"v", "3:v<0..9>|<0..99>|x^300"},
    {"list", "3:@list|@list2"},
    {"side", "LEFT|RIGHT"},
    {"id", "<10..320>-0"},
    {"group", "(3:g|workers)"},
    {"refs", "KEEPREF|DELREF|ACKED"},
    {"path", "/(k<0..9>|a/<0..3>|a/-|o/k<0..3>|o|wide/m<0..99>|long/<0..99>)"},
    {"any", "@(text|bitmap2|hash|list|set|set2|zset|stream|json|vector|new)"},
    {NULL},
};

static const char *const rules[] = {
    "SETRANGE @(text|bitmap2) <0..12000> $v",
    "APPEND @(text|bitmap2) $v",
    "SETBIT @(text|bitmap2) (9:<0..900000>|<0..9000000>) (0|1)",
    "SETRANGE @bitmap2 <0..90000> (x^300|y^5000)",
    "HSET @hash {$m $v}",
    "HDEL @hash {$m}",
    "HPEXPIRE @hash <1..40> FIELDS 3 $m $m $m",
    "HSETEX @hash (PX <1..40>|KEEPTTL) FIELDS 1 $m $v",
    "(LPUSH|RPUSH) $list {$v}",
    "(LPOP|RPOP) $list (9:<1..9>|999)",
    "LSET @list <-30..30> $v",
    "LINSERT @list (BEFORE|AFTER) v<0..9> $v",
    "LREM @list <-3..3> v<0..9>",
    "LTRIM @list <0..5> <-5..-1>",
    "LMOVE $list $list $side $side",
    "(SADD|SREM) @set {<0..1300>}",
    "(SADD|SREM) @set2 {$m}",
    "SPOP @(set|set2) (9:<1..9>|9999)",
    "ZADD @zset {<0..70> $m}",
    "ZREM @zset {$m}",
    "ZREMRANGEBYRANK @zset (9:<0..9> <0..12>|0 -1)",
    "XADD @stream [$refs MAXLEN [~] <150..330>] * (a|b) $v",
    "XADD @stream IDMP p<1..2> $m * a 1",
    "XDELEX @stream $refs IDS 2 $id $id",
    "XTRIM @stream MINID <0..130> $refs",
    "XREADGROUP GROUP $group c<1..3> COUNT <1..40> [CLAIM <0..9>] STREAMS @stream >",
    "XACK @stream $group {$id}",
    "XCLAIM @stream $group c<1..3> 0 {$id} [IDLE <0..9>] [FORCE]",
    "XGROUP (SETID @stream $group $id|DELCONSUMER @stream $group c<1..3>)",
    ("(XADDGROUP @stream (g|h|a|z) $id|XDELGROUP @stream (h|a|z|workers)|XGROUP CREATECONSUMER "
     "@stream $group (a|z))"),
    "XFINISH @stream $group [DELETE] {$id}",
    "XCONSUME @stream (g|h|a|workers) c<1..3> <1..9> [CLAIM <0..9>] [CONNECTION <1..2>]",
    "JSON.SETAT @json $path (1|'[1,2,1]'|'{\"k1\":1,\"k2\":1}'|'\"'x^3000'\"')",
    "JSON.DELAT @json $path",
    "JSON.DEL @json ('$..k'<0..9>|'$..[0,2]')",
    "JSON.PATCH @json '[{\"op\":\"move\",\"from\":\"/o\",\"path\":\"\"}]'",
    "JSON.ARR(POP @json '$..*' <-1..1>|TRIM @json .long <0..9> <-9..-1>|INSERT @json .long 0 1 2)",
    "JSON.ARRPOP @json .long <-99..99>",
    "VADD @vector VALUES 2 <1..99> <-99..99> $m [SETATTR '{\"n\":'<1..9>'}']",
    "VREM @vector $m",
    "(RENAME $any $any|COPY $any $any REPLACE|PEXPIRE $any <0..400>)",
};

static void grow(struct session *session, size_t item_bytes) {
    int pad = (int)item_bytes;
    session_ask(session, "SETRANGE large:text %d x", 9000 + 100 * pad);
    session_ask(session, "SETBIT large:bitmap2 800000 1");
    for (int i = 0; i < 60; i++) {
        session_ask(session, "HSET large:hash m%d %0*d", i, pad, i);
        session_ask(session, "HPEXPIRE large:hash %d FIELDS 1 m%d", 20 + i / 30, 2 * i);
        session_ask(session, "RPUSH large:list v%d %0*d", i % 10, 200 + pad, i);
        session_ask(session, "SADD large:set2 m%d %0*d", i, pad, i);
        session_ask(session, "ZADD large:zset %d m%d %d %0*d", i, i, i, pad, i);
        session_ask(session, "VADD large:vector VALUES 2 %d %d m%d SETATTR {\"s\":\"%0*d\"}", 1 + i,
                    i * 37 % 60 - 30, i, pad, i);
        session_ask(session, "JSON.SET large:json $.k%d {\"k%d\":1}", i % 10, i % 4);
    }
    session_ask(session, "JSON.MSET large:json $.wide {} large:json $.long []");
    for (int i = 0; i < 90; i++) {
        session_ask(session, "JSON.SETAT large:json /wide/m%d [\"%0*d\"]", i, pad / 4, i);
        session_ask(session, "JSON.SETAT large:json /long/- %d", i);
    }
    session_ask(session, "JSON.SET large:json $.o {\"k0\":[1,2],\"k1\":{},\"a\":[1]}");
    example_run_lines(session,
                      "EVAL \"for i = 1, 600 do redis.call('SADD', KEYS[1], 2 * i) end\" 1 @set\n"
                      "EVAL \"for i = 1, 2000 do redis.call('PFADD', KEYS[1], i) end\" 1 @hll",
                      "large:");
}

// The example stream's IDs are too high to add to, so the large one is made anew.
static void make_large_stream(struct session *session, size_t item_bytes) {
    session_ask(session, "DEL large:stream");
    example_run_lines(session, "XADD @stream 1-1 a 1\nXADD @stream 2-1 a 2", "large:");
    for (int i = 10; i < 320; i++)
        session_ask(session, "XADD large:stream %d-0 a %0*d", i, (int)item_bytes / 4, i);
    example_run_lines(session,
                      "XGROUP CREATE @stream g 0\nXREADGROUP GROUP g c COUNT 90 STREAMS @stream >\n"
                      "XGROUP CREATE @stream workers 0\n"
                      "XREADGROUP GROUP workers c1 COUNT 40 STREAMS @stream >",
                      "large:");
}

void random_writes_fill(struct session *session, size_t item_bytes) {
    session_ask(session, "FLUSHALL");
    for (const char *const *prefix = (const char *[]){"small:", "large:", NULL}; *prefix; prefix++)
        for (const char *const *lines = example_keys; *lines; lines++)
            if (session->clock.now == TEST_CLOCK_START || !strstr(*lines, "IDMP"))
                example_run_lines(session, *lines, *prefix);
    grow(session, item_bytes);
    make_large_stream(session, item_bytes);
}

static const char *random_example(struct random *random, struct arena *arena) {
    size_t count = 0;
    EXAMPLES_FOREACH (example, example_commands)
        count++;
    for (;;) {
        const char *text = example_commands[random_below(random, count)].text;
        if (example_command(text, arena)->flags & COMMAND_WRITES)
            return text;
    }
}

struct slice random_write(struct random *random, struct arena *arena) {
    const char *prefix = random_below(random, 4) ? "large:" : "small:";
    if (random_below(random, 5) == 0)
        return example_spell(random_example(random, arena), prefix, arena);
    struct buffer text = {0};
    grammar_expand(rules[random_below(random, COUNT_OF(rules))], symbols, random, &text);
    buffer_append_byte(&text, '\0');
    struct slice line = example_spell(text.data, prefix, arena);
    buffer_free(&text);
    return line;
}

enum unit_outcome run_as_batch(struct session *session, const struct slice *lines, size_t count,
                               bool then_fail) {
    struct unit *unit = &session->unit;
    arena_reset(&session->arena);
    unit_reset(unit);
    for (size_t i = 0; i < count + then_fail; i++) {
        struct slice *argv, error;
        size_t argc =
            words_split(i < count ? lines[i] : SLICE("INCRBY absent x"), &session->arena, &argv);
        const struct command *command = command_resolve(argv, argc, &session->arena, &error);
        if (!command)
            fail_msg("%.*s: %.*s", SLICE_ARGS(lines[i]), SLICE_ARGS(error));
        unit_add_resolved(unit, command, argv, argc);
    }
    engine_run(session->worker, unit, NULL);
    return unit->outcome;
}
