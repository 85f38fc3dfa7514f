// Counting, searching and combining whole bitmaps, or ranges of them.
#include "commands/arguments.h"
#include "commands/string/access.h"
#include "types/bitmap.h"

// [start [stop [BYTE | BIT]]]
struct bounds {
    int64_t start, stop;
    bool in_bits;
};

static bool parse_unit(struct call *call, size_t index, struct bounds *bounds) {
    bounds->in_bits = argument_is(call, index, "bit");
    return index >= call->argc || bounds->in_bits || argument_is(call, index, "byte") ||
           call_fail(call, ERROR_SYNTAX);
}

static bool parse_bound(struct call *call, size_t index, int64_t *bound) {
    return index >= call->argc || argument_integer(call, index, NULL, bound);
}

static struct span bits_within(struct bounds bounds, const struct string *string) {
    size_t unit = bounds.in_bits ? 1 : 8;
    struct span span = span_in_string(bounds.start, bounds.stop, 8 * string_len(string) / unit);
    return (struct span){span.first * unit, span.count * unit};
}

static void run_bitcount(struct call *call) {
    struct bounds bounds = {.stop = -1};
    if (call->argc == 3 || call->argc > 5) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    if (!parse_bound(call, 2, &bounds.start) || !parse_bound(call, 3, &bounds.stop) ||
        !parse_unit(call, 4, &bounds))
        return;
    const struct key *key = call_read(call, call->argv[1], TYPE_STRING);
    if (!key)
        return;
    struct span span = {0};
    if (!(bounds.start < 0 && bounds.stop < bounds.start))
        span = bits_within(bounds, &key->value.string);
    reply_integer(call->reply, (int64_t)bitmap_count(&key->value.string, span.first,
                                                     span.first + span.count, call->scratch));
}

static bool parse_bitpos(struct call *call, int64_t *bit, struct bounds *bounds) {
    if (!argument_integer(call, 2, NULL, bit))
        return false;
    if (*bit != 0 && *bit != 1)
        return call_fail(call, "ERR The bit argument must be 1 or 0.");
    if (call->argc > 6)
        return call_fail(call, ERROR_SYNTAX);
    return parse_bound(call, 3, &bounds->start) && parse_unit(call, 5, bounds) &&
           parse_bound(call, 4, &bounds->stop);
}

static void run_bitpos(struct call *call) {
    struct bounds bounds = {.stop = -1};
    int64_t bit;
    if (!parse_bitpos(call, &bit, &bounds))
        return;
    const struct key *key = call_read(call, call->argv[1], TYPE_STRING);
    if (!key)
        return;
    struct span span = bits_within(bounds, &key->value.string);
    uint64_t end = span.first + span.count;
    uint64_t found = bitmap_find(&key->value.string, bit, span.first, end, call->scratch);
    // Zeros follow the end of a string, unless a stop was given. An absent key is all zeros.
    bool zeros_follow = !key->exists || (span.count && call->argc < 5);
    reply_integer(call->reply, found < end || (!bit && zeros_follow) ? (int64_t)found : -1);
}

static bool parse_operator(struct call *call, struct bitmap_operation *operation) {
    static const char *const names[] = {
        [BITMAP_AND] = "AND",     [BITMAP_OR] = "OR",       [BITMAP_XOR] = "XOR",
        [BITMAP_NOT] = "NOT",     [BITMAP_ONE] = "ONE",     [BITMAP_DIFF] = "DIFF",
        [BITMAP_DIFF1] = "DIFF1", [BITMAP_ANDOR] = "ANDOR",
    };
    while (operation->kind < COUNT_OF(names) && !argument_is(call, 1, names[operation->kind]))
        operation->kind++;
    if (operation->kind == COUNT_OF(names))
        return call_fail(call, ERROR_SYNTAX);
    if (operation->kind == BITMAP_NOT && operation->count != 1)
        return call_fail(call, "ERR BITOP NOT must be called with a single source key.");
    if (operation->kind < BITMAP_DIFF || operation->count > 1)
        return true;
    return reply_error(call->reply, "ERR BITOP %s must be called with at least two source keys.",
                       names[operation->kind]);
}

// The source keys are the last arguments.
static bool read_sources(struct call *call, struct bitmap_operation *operation) {
    const struct slice *names = call->argv + call->argc - operation->count;
    operation->sources = ARENA_ARRAY(call->scratch, const struct string *, operation->count);
    for (size_t i = 0; i < operation->count; i++) {
        const struct key *source = call_read(call, names[i], TYPE_STRING);
        if (!source)
            return false;
        operation->sources[i] = &source->value.string;
    }
    return true;
}

// BITOPCOUNT operator key...: what BITCOUNT would say of BITOP's result, with nothing stored.
static void run_bitopcount(struct call *call) {
    struct bitmap_operation operation = {.count = call->argc - 2};
    if (parse_operator(call, &operation) && read_sources(call, &operation))
        reply_integer(call->reply, (int64_t)bitmap_result_count(&operation));
}

static void run_bitop(struct call *call) {
    struct bitmap_operation operation = {.count = call->argc - 3};
    if (!parse_operator(call, &operation))
        return;
    // Opened first, so that a source with the same name shares this open key.
    struct key *target = call_write(call, call->argv[2], TYPE_NONE);
    if (!read_sources(call, &operation) || !bitmap_reserve_result(&operation))
        return;
    size_t len = bitmap_result_len(&operation);
    reply_integer(call->reply, (int64_t)len);
    if (len == 0) {
        key_delete(target);
        return;
    }
    if (bitmap_combine_in_place(&operation, &target->value))
        key_changed(target);
    else
        store_string(target, bitmap_combine(&operation));
    key_set_deadline(target, NO_DEADLINE);
}

static const struct command bit_range_commands[] = {
    {"bitcount", run_bitcount, -2, 0, KEYS_ONE, TYPE_STRING, "O(N) for N bytes"},
    {"bitpos", run_bitpos, -3, 0, KEYS_ONE, TYPE_STRING, "O(N) for N bytes"},
    {"bitop", run_bitop, -4, COMMAND_WRITES | COMMAND_GROWS, KEYS_RANGE(2, -1, 1), TYPE_STRING,
     "O(N*M) for M keys of up to N bytes"},
    {"bitopcount", run_bitopcount, -3, COMMAND_OWN, KEYS_RANGE(2, -1, 1), TYPE_STRING,
     "O(N*M) for M keys of up to N bytes"},
};
REGISTER_COMMANDS(bit_range_commands);
