#include "tests/support/differential/twins.h"

#include "tests/support/durable.h"

#define LONGEST_EXCERPT 300
#define EXCERPT_LEAD 80

void twins_open(struct twins *twins) {
    const char *redis8 = getenv("REDIS8_SERVER");
    *twins = (struct twins){.redis8 = redis8 && *redis8, .ours.fd = -1};
    process_open(&twins->process);
    process_start_redis(&twins->process, twins->redis8 ? redis8 : "redis-server", NULL);
    resp_client_connect(&twins->redis, &twins->process.ports[0]);
    twins->session = session_open_checked((struct engine_options){&system_clock});
}

void twins_close(struct twins *twins) {
    session_close(twins->session);
    resp_client_close(&twins->redis);
    resp_client_close(&twins->ours);
    process_close(&twins->process);
    arena_free(&twins->arena);
    buffer_free(&twins->difference);
}

static struct answer receive(struct twins *twins, struct resp_client *client) {
    struct reply_reader reader = resp_client_receive(client);
    return answer_read(&reader, &twins->arena);
}

static int64_t milliseconds(const struct answer *time) {
    return strtoll(time->children[0].item.bytes.data, NULL, 10) * 1000 +
           strtoll(time->children[1].item.bytes.data, NULL, 10) / 1000;
}

// In a transaction, Redis never blocks, and says what time it is. Our clock is set to that.
static struct answer ask_redis(struct twins *twins, const struct slice *argv, size_t argc) {
    struct buffer *out = &twins->redis.output;
    resp_encode(out, SLICE_LIST(SLICE("MULTI")));
    resp_encode(out, SLICE_LIST(SLICE("TIME")));
    resp_encode(out, argv, argc);
    resp_encode(out, SLICE_LIST(SLICE("TIME")));
    resp_encode(out, SLICE_LIST(SLICE("EXEC")));
    struct answer answers[5];
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        answers[i] = receive(twins, &twins->redis);
    if (answer_count(&answers[4]) != 3)
        return answers[2];
    const struct answer *ran = answers[4].children;
    if (answer_count(&ran[2]) != 2 || ran[2].children[0].item.kind != REPLY_BYTES)
        fail_msg("Redis gave more or less than one reply to %.*s with %zu arguments",
                 SLICE_ARGS(argv[0]), argc - 1);
    twins->session->clock.now = milliseconds(&ran[0]);
    twins->clock_error_ms += milliseconds(&ran[2]) - milliseconds(&ran[0]);
    return ran[1];
}

static struct answer ask_ours(struct twins *twins, const struct slice *argv, size_t argc) {
    struct reply_reader reader = session_run(twins->session, argv, argc);
    twins->ours.input.len = twins->ours.consumed = 0;
    resp_write(&twins->ours.input, &reader, twins->version);
    return receive(twins, &twins->ours);
}

void twins_reset(struct twins *twins, enum resp_version version) {
    arena_reset(&twins->arena);
    twins->version = version;
    resp_client_run(&twins->redis,
                    SLICE_LIST(SLICE("HELLO"), arena_integer(&twins->arena, version)));
    assert_true(twins_agree(twins, EXACT, SLICE_LIST(SLICE("FLUSHALL"))));
    twins->clock_error_ms = 0;
}

static bool complain(struct twins *twins, const struct answer *ours, const struct answer *theirs) {
    struct buffer texts[2] = {0};
    answer_describe(ours, &texts[0]);
    answer_describe(theirs, &texts[1]);
    size_t same = 0;
    while (same < MIN(texts[0].len, texts[1].len) && texts[0].data[same] == texts[1].data[same])
        same++;
    size_t from = same > LONGEST_EXCERPT - EXCERPT_LEAD ? same - EXCERPT_LEAD : 0;
    twins->difference.len = 0;
    for (size_t i = 0; i < 2; i++) {
        struct slice text = slice_head(slice_skip(buffer_slice(&texts[i]), from), LONGEST_EXCERPT);
        buffer_printf(&twins->difference, "  %s %s%.*s\n",
                      i ? "Redis:  " : "structd:", from ? "..." : "", SLICE_ARGS(text));
        buffer_free(&texts[i]);
    }
    return false;
}

// Whether the command lists values or scores beside the names.
static bool lists_pairs(const struct slice *argv, size_t argc) {
    struct slice last = argv[argc - 1];
    if (slice_is(argv[0], "hscan")) {
        bool values = true;
        for (size_t i = 3; i < argc; i += slice_is(argv[i], "novalues") ? 1 : 2)
            values &= !slice_is(argv[i], "novalues");
        return values;
    }
    return slice_is(argv[0], "zscan") ||
           (argc == 4 && (slice_is(last, "withvalues") || slice_is(last, "withscores")));
}

typedef struct answer ask_function(struct twins *twins, const struct slice *argv, size_t argc);

// Everything that the walk finds, sorted and without repeats.
static struct answer walk(struct twins *twins, ask_function *ask, const struct slice *first,
                          size_t argc) {
    struct slice *argv = ARENA_ARRAY(&twins->arena, struct slice, argc);
    memcpy(argv, first, argc * sizeof *argv);
    size_t cursor_at = slice_is(argv[0], "scan") ? 1 : 2;
    struct buffer pages = {0};
    do {
        struct answer page = ask(twins, argv, argc);
        if (answer_count(&page) != 2) {
            buffer_free(&pages);
            return page;
        }
        buffer_append(&pages, (struct slice){(const char *)&page.children[1], sizeof page});
        argv[cursor_at] = page.children[0].item.bytes;
    } while (!slice_is(argv[cursor_at], "0"));
    struct answer all = answer_array((struct answer *)pages.data, pages.len / sizeof all);
    all = answer_flatten(&all, &twins->arena);
    buffer_free(&pages);
    // The servers have different cursors, so only a scan from 0 can be compared.
    if (!slice_is(first[cursor_at], "0"))
        all.item.count = 0;
    answer_sort(&all, 1 + lists_pairs(argv, argc));
    answer_drop_repeats(&all, 1 + lists_pairs(argv, argc));
    return all;
}

static struct tolerance leeway_for(const struct twins *twins, enum comparison comparison,
                                   struct slice name) {
    const struct command *command = command_find(name);
    return (struct tolerance){
        .integers = comparison == TIMED ? twins->clock_error_ms : 0,
        .spelling = !twins->redis8,
        // Whether Redis keeps the sign of a zero score depends on the encoding.
        .zeros = command && command->type == TYPE_ZSET,
        // In a transaction, Redis answers BLMOVE with the other null.
        .nulls = command && command->flags & COMMAND_BLOCKS};
}

// All that a sampling command may choose from, with values or scores if it is a hash or sorted set.
static struct answer population(struct twins *twins, const struct slice *argv, size_t argc,
                                size_t *width) {
    struct slice key = argv[argc > 1];
    struct answer all;
    *width = slice_is(argv[0], "hrandfield") || slice_is(argv[0], "zrandmember") ? 2 : 1;
    if (slice_is(argv[0], "randomkey"))
        all = ask_redis(twins, SLICE_LIST(SLICE("KEYS"), SLICE("*")));
    else if (slice_is(argv[0], "hrandfield"))
        all = ask_redis(twins, SLICE_LIST(SLICE("HGETALL"), key));
    else if (slice_is(argv[0], "zrandmember"))
        all = ask_redis(
            twins, SLICE_LIST(SLICE("ZRANGE"), key, SLICE("0"), SLICE("-1"), SLICE("WITHSCORES")));
    else
        all = ask_redis(twins, SLICE_LIST(SLICE("SMEMBERS"), key));
    return answer_flatten(&all, &twins->arena);
}

static void apply_to_redis(struct twins *twins, struct slice name, struct slice key,
                           const struct answer *members) {
    for (size_t i = 0; i < answer_count(members); i++)
        ask_redis(twins, SLICE_LIST(name, key, members->children[i].item.bytes));
}

static bool samples_agree(struct twins *twins, const struct slice *argv, size_t argc) {
    size_t stride, width = 1 + lists_pairs(argv, argc);
    struct answer all = population(twins, argv, argc, &stride);
    struct answer theirs = ask_redis(twins, argv, argc), ours = ask_ours(twins, argv, argc);
    struct tolerance tolerance = leeway_for(twins, SAMPLED, argv[0]);
    if (ours.item.kind != theirs.item.kind || answer_count(&ours) != answer_count(&theirs))
        return complain(twins, &ours, &theirs);
    if (ours.item.kind != REPLY_BYTES && !answer_count(&ours))
        return answer_agrees(&ours, &theirs, tolerance) || complain(twins, &ours, &theirs);

    struct answer chosen = answer_flatten(&ours, &twins->arena);
    size_t count = answer_count(&chosen);
    answer_sort(&chosen, width);
    answer_sort(&all, stride);
    answer_drop_repeats(&chosen, width);
    bool may_repeat = argc > 2 && slice_starts_with(argv[2], SLICE("-"));
    if (!may_repeat && answer_count(&chosen) != count)
        return complain(twins, &ours, &theirs);
    size_t found = 0;
    for (size_t i = 0; i < answer_count(&all) && found < answer_count(&chosen); i += stride) {
        struct answer one = answer_array(&chosen.children[found], width);
        struct answer other = answer_array(&all.children[i], width);
        found += answer_agrees(&one, &other, tolerance) ? width : 0;
    }
    if (found < answer_count(&chosen))
        return complain(twins, &ours, &all);

    // The pop is random, so remove from Redis the members that our engine popped.
    if (slice_is(argv[0], "spop") && count < answer_count(&all)) {
        struct answer popped = answer_flatten(&theirs, &twins->arena);
        apply_to_redis(twins, SLICE("SADD"), argv[1], &popped);
        apply_to_redis(twins, SLICE("SREM"), argv[1], &chosen);
    }
    return true;
}

static void normalise(struct answer *answer, enum comparison comparison) {
    // We do not keep a HyperLogLog's count in it, and may split its runs otherwise.
    if (answer->item.kind == REPLY_BYTES && slice_starts_with(answer->item.bytes, SLICE("HYLL")))
        answer->item.bytes = SLICE("HYLL");
    if (comparison == UNORDERED || comparison == UNORDERED_PAIRS)
        answer_sort(answer, comparison == UNORDERED ? 1 : 2);
    if (comparison == OUTLINE && answer->item.kind != REPLY_ERROR)
        answer->item = (struct reply_item){.kind = answer->item.kind, .bytes = {NULL, 0}};
    // What XINFO says of Redis's layout.
    answer_drop_member(answer, SLICE("radix-tree-keys"));
    answer_drop_member(answer, SLICE("radix-tree-nodes"));
    // Redis counts a producer whose XADD failed.
    answer_drop_member(answer, SLICE("pids-tracked"));
}

bool twins_agree(struct twins *twins, enum comparison comparison, const struct slice *argv,
                 size_t argc) {
    if (comparison == SAMPLED)
        return samples_agree(twins, argv, argc);
    bool walks = comparison == SCANNED;
    struct answer theirs =
        walks ? walk(twins, ask_redis, argv, argc) : ask_redis(twins, argv, argc);
    struct answer ours = walks ? walk(twins, ask_ours, argv, argc) : ask_ours(twins, argv, argc);
    normalise(&theirs, comparison);
    normalise(&ours, comparison);
    return answer_agrees(&ours, &theirs, leeway_for(twins, comparison, argv[0])) ||
           complain(twins, &ours, &theirs);
}

static const struct probe {
    const char *type; // NULL for any
    const char *before_key, *after_key;
    enum comparison comparison;
} probes[] = {
    {NULL, "PEXPIRETIME", "", TIMED},         {"string", "GET", "", EXACT},
    {"list", "LRANGE", "0 -1", EXACT},        {"set", "SMEMBERS", "", UNORDERED},
    {"hash", "HGETALL", "", UNORDERED_PAIRS}, {"zset", "ZRANGE", "0 -1 WITHSCORES", EXACT},
    {"stream", "XRANGE", "- +", EXACT},
};

static bool line_agrees(struct twins *twins, enum comparison comparison, struct slice line) {
    struct slice *argv;
    size_t argc = words_split(line, &twins->arena, &argv);
    if (twins_agree(twins, comparison, argv, argc))
        return true;
    buffer_printf(&twins->difference, "  as the answer to %s\n", line.data);
    return false;
}

static bool key_agrees(struct twins *twins, struct slice key) {
    struct slice type = ask_redis(twins, SLICE_LIST(SLICE("TYPE"), key)).item.bytes;
    struct buffer quoted = {0};
    word_quote(key, &quoted);
    bool agrees = true;
    for (const struct probe *probe = probes; agrees && probe < probes + COUNT_OF(probes); probe++)
        if (!probe->type || slice_is(type, probe->type))
            agrees = line_agrees(twins, probe->comparison,
                                 arena_printf(&twins->arena, "%s %.*s %s", probe->before_key,
                                              SLICE_ARGS(buffer_slice(&quoted)), probe->after_key));
    buffer_free(&quoted);
    return agrees;
}

bool twins_hold_same_data(struct twins *twins) {
    if (!line_agrees(twins, UNORDERED, SLICE("KEYS *")))
        return false;
    struct answer keys = ask_redis(twins, SLICE_LIST(SLICE("KEYS"), SLICE("*")));
    for (size_t i = 0; i < answer_count(&keys); i++)
        if (!key_agrees(twins, keys.children[i].item.bytes))
            return false;
    return true;
}
