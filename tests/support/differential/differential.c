#include "tests/support/differential/differential.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/support/durable.h"

#define DEFAULT_ROUNDS 60
#define ROUNDS_PER_RECOVERY 3
#define ROUND_LENGTH 150
#define OFTEN_WEIGHT 5
#define GARBLED_ONE_IN 12
#define MOST_REPORTS 12
#define MOST_PRINTED_WORDS 24
#define LONGEST_PRINTED_WORD 80

// Garbage has no small number, which could be a TTL, and no large one, which could be a length.
#define JUNK "x|\"\"|0|-1|1.5|NX|COUNT|9223372036854775808"

struct line {
    struct slice *argv;
    size_t argc;
    enum comparison comparison;
};

struct round {
    enum resp_version version;
    struct line lines[ROUND_LENGTH];
    size_t count;
};

struct run {
    const struct rule *rules;
    const struct symbol *symbols;
    struct twins twins;
    struct random random;
    struct arena arena; // holds the lines of one round
    struct buffer reported;
    size_t reports;
};

static struct line make_line(struct run *run, const char *text, enum comparison comparison) {
    struct buffer expanded = {0};
    grammar_expand(text, run->symbols, &run->random, &expanded);
    struct line line = {.comparison = comparison};
    line.argc =
        words_split(arena_copy(&run->arena, buffer_slice(&expanded)), &run->arena, &line.argv);
    buffer_free(&expanded);
    return line;
}

// Drops, replaces, repeats or adds one argument.
static void garble(struct run *run, struct line *line) {
    struct slice *argv = ARENA_ARRAY(&run->arena, struct slice, line->argc + 1);
    size_t at = 1 + random_below(&run->random, line->argc), after = at;
    memcpy(argv, line->argv, at * sizeof *argv);
    uint64_t how = at < line->argc ? random_below(&run->random, 4) : 3;
    if (how < 2)
        after++;
    if (how > 0)
        argv[at++] = how == 2 ? line->argv[after] : make_line(run, JUNK, EXACT).argv[0];
    memcpy(argv + at, line->argv + after, (line->argc - after) * sizeof *argv);
    line->argc += at - after;
    line->argv = argv;
}

// Each round goes without a third of the rules, so that some rounds keep their collections small,
// and others never empty them.
static const struct rule *choose_rule(struct run *run, uint64_t round_seed, unsigned excluded) {
    struct random omissions = {round_seed};
    const struct rule *chosen = run->rules;
    uint64_t total = 0;
    for (const struct rule *rule = run->rules; rule->text; rule++) {
        if (random_below(&omissions, 3) == 0 || rule->flags & excluded)
            continue;
        uint64_t weight = rule->flags & OFTEN ? OFTEN_WEIGHT : 1;
        total += weight;
        if (random_below(&run->random, total) < weight)
            chosen = rule;
    }
    return chosen;
}

static void make_round(struct run *run, uint64_t seed, struct round *round) {
    arena_reset(&run->arena);
    run->random.state = seed;
    uint64_t round_seed = run->random.state = random_next(&run->random);
    *round = (struct round){.version = seed % 2 ? RESP3 : RESP2};
    round->lines[round->count++] = make_line(run, "SET other 1|RPUSH other 1", EXACT);
    unsigned excluded =
        (run->twins.redis8 ? 0 : REDIS8) | (round->version == RESP2 ? 0 : RESP2_ONLY);
    while (round->count < ROUND_LENGTH) {
        const struct rule *rule = choose_rule(run, round_seed, excluded);
        struct line line = make_line(run, rule->text, rule->comparison);
        if (run->twins.redis8 && !(rule->flags & INTACT) &&
            random_below(&run->random, GARBLED_ONE_IN) == 0)
            garble(run, &line);
        round->lines[round->count++] = line;
    }
}

// If it fails, the round is cut after the line that did.
static bool passes(struct twins *twins, struct round *round) {
    twins_reset(twins, round->version);
    for (size_t i = 0; i < round->count; i++) {
        const struct line *line = &round->lines[i];
        if (!twins_agree(twins, line->comparison, line->argv, line->argc)) {
            round->count = i + 1;
            return false;
        }
    }
    return twins_hold_same_data(twins);
}

static void shrink(struct twins *twins, struct round *round) {
    for (size_t span = round->count / 2; span; span /= 2) {
        for (size_t at = 0; at + span <= round->count;) {
            struct round shorter = *round;
            shorter.count -= span;
            memmove(&shorter.lines[at], &shorter.lines[at + span],
                    (shorter.count - at) * sizeof(struct line));
            if (passes(twins, &shorter))
                at += span;
            else
                *round = shorter;
        }
    }
}

static void print_line(const struct line *line) {
    struct buffer text = {0};
    for (size_t i = 0; i < MIN(line->argc, MOST_PRINTED_WORDS); i++) {
        buffer_append_byte(&text, ' ');
        word_quote(slice_head(line->argv[i], LONGEST_PRINTED_WORD), &text);
        if (line->argv[i].len > LONGEST_PRINTED_WORD)
            buffer_printf(&text, "...(%zu bytes)", line->argv[i].len);
    }
    if (line->argc > MOST_PRINTED_WORDS)
        buffer_printf(&text, " ...(%zu words)", line->argc);
    printf(" %.*s\n", SLICE_ARGS(buffer_slice(&text)));
    buffer_free(&text);
}

// Each command is reported once, so that one run shows several faults.
static void report(struct run *run, struct round *round, uint64_t seed) {
    struct slice name =
        arena_printf(&run->arena, "<%.*s>", SLICE_ARGS(round->lines[round->count - 1].argv[0]));
    struct slice reported = buffer_slice(&run->reported);
    if (memmem(reported.data, reported.len, name.data, name.len))
        return;
    buffer_append(&run->reported, name);
    run->reports++;
    shrink(&run->twins, round);
    printf("DIFFERENTIAL_SEED=%" PRIu64 ", in RESP%d:\n", seed, round->version);
    for (size_t i = 0; i < round->count; i++)
        print_line(&round->lines[i]);
    printf("%.*s", SLICE_ARGS(buffer_slice(&run->twins.difference)));
    fflush(stdout);
}

static uint64_t setting(const char *name, uint64_t otherwise) {
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

static void say_what_is_skipped(const struct rule *rules) {
    size_t count = 0;
    for (; rules->text; rules++)
        count += (rules->flags & REDIS8) != 0;
    printf("skipped: %zu newer forms, garbled commands and error texts need REDIS8_SERVER\n",
           count);
}

void assert_same_as_redis(const struct rule *rules, const struct symbol *symbols) {
    struct run run = {rules, symbols};
    twins_open(&run.twins);
    if (!run.twins.redis8)
        say_what_is_skipped(rules);
    uint64_t seed = setting("DIFFERENTIAL_SEED", 0);
    uint64_t end = seed + setting("DIFFERENTIAL_ROUNDS", DEFAULT_ROUNDS);
    for (; seed < end && run.reports < MOST_REPORTS; seed++) {
        struct round round;
        make_round(&run, seed, &round);
        if (!passes(&run.twins, &round))
            report(&run, &round, seed);
        if (seed % ROUNDS_PER_RECOVERY == 0)
            session_check_recovery(run.twins.session);
    }
    twins_close(&run.twins);
    arena_free(&run.arena);
    buffer_free(&run.reported);
    assert_int_equal(run.reports, 0);
}
