// LCS: the longest common subsequence of two strings.
//
// The usual table of lengths L[i][j] rises by 0 or 1 along a row, so a row is kept as one bit for
// each column, clear where it rises, and the next row follows from one long addition (Crochemore,
// Iliopoulos, Pinzon and Reid, 2001). That is 64 cells a step, in a 32nd of the memory.
#include "base/memory.h"
#include "commands/arguments.h"

// Redis's limit on (length of a + 1) * (length of b + 1).
#define MAX_CELLS (STRING_MAX_LEN / 4)

struct lcs_options {
    bool length_only, indexes, with_lengths;
    int64_t min_length;
};

// The longer string lies along the rows, so that few bits of a row's last word are wasted.
struct lcs_table {
    bool transposed; // the first string lies along the rows
    size_t row_words;
    uint64_t *rows;
    size_t length;
};

// A run that the two strings share, and where it starts in each.
struct match {
    size_t a, b, len;
};

static struct lcs_table build_table(struct slice a, struct slice b, struct arena *arena) {
    struct lcs_table table = {.transposed = a.len > b.len};
    struct slice down = table.transposed ? b : a, across = table.transposed ? a : b;
    size_t words = table.row_words = (across.len + 63) / 64;
    table.rows = ARENA_ARRAY(arena, uint64_t, (down.len + 1) * words);
    memset(table.rows, 0xff, words * sizeof(uint64_t));

    uint64_t *places[256] = {0}; // for each byte of `down`, where `across` has it
    for (size_t i = 0; i < down.len; i++) {
        uint64_t **found = &places[(uint8_t)down.data[i]];
        if (!*found)
            *found = memset(ARENA_ARRAY(arena, uint64_t, words), 0, words * sizeof(uint64_t));
    }
    for (size_t j = 0; j < across.len; j++)
        if (places[(uint8_t)across.data[j]])
            places[(uint8_t)across.data[j]][j / 64] |= 1ULL << j % 64;

    for (size_t i = 0; i < down.len; i++) {
        const uint64_t *matches = places[(uint8_t)down.data[i]], *above = table.rows + i * words;
        uint64_t *row = table.rows + (i + 1) * words, carry = 0;
        for (size_t w = 0; w < words; w++) {
            unsigned __int128 sum = (unsigned __int128)above[w] + (above[w] & matches[w]) + carry;
            row[w] = (uint64_t)sum | (above[w] & ~matches[w]);
            carry = (uint64_t)(sum >> 64);
        }
        table.length += carry;
    }
    return table;
}

static size_t length_at(const struct lcs_table *table, size_t row, size_t column) {
    const uint64_t *words = table->rows + row * table->row_words;
    size_t length = 0;
    for (size_t w = 0; w < column / 64; w++)
        length += (size_t)__builtin_popcountll(~words[w]);
    if (column % 64)
        length += (size_t)__builtin_popcountll(~words[column / 64] << (64 - column % 64));
    return length;
}

// A walk back from the ends of both strings.
struct trace {
    struct slice a, b; // what is left of each
    size_t length;     // of their longest common subsequence
    struct lcs_table table;
};

static bool ends_match(const struct trace *trace) {
    return trace->length && trace->a.data[trace->a.len - 1] == trace->b.data[trace->b.len - 1];
}

// Drops a byte that the subsequence can do without: as in Redis, from `b` if either would do.
static void skip_byte(struct trace *trace) {
    const struct lcs_table *table = &trace->table;
    size_t i = trace->a.len, j = trace->b.len - 1;
    if (table->transposed) {
        if (length_at(table, j, i) == trace->length) {
            trace->b.len--;
            return;
        }
        // The last byte of `b` is needed, and stays so however much of `a` goes.
        do
            trace->a.len--;
        while (!ends_match(trace));
    } else if (table->rows[i * table->row_words + j / 64] >> j % 64 & 1) {
        trace->b.len--;
    } else {
        trace->a.len--;
    }
}

// The matches come last first. False when there are no more.
static bool next_match(struct trace *trace, struct match *match) {
    while (trace->length && !ends_match(trace))
        skip_byte(trace);
    size_t len = 0;
    for (; ends_match(trace); len++, trace->length--) {
        trace->a.len--;
        trace->b.len--;
    }
    *match = (struct match){trace->a.len, trace->b.len, len};
    return len > 0;
}

static void reply_subsequence(struct call *call, struct trace *trace) {
    char *text = arena_alloc(call->scratch, trace->length);
    for (struct match match; next_match(trace, &match);)
        memcpy(text + trace->length, trace->a.data + match.a, match.len);
    reply_bytes(call->reply, (struct slice){text, trace->table.length});
}

static void reply_bounds(struct reply *reply, size_t first, size_t len) {
    reply_array(reply, 2);
    reply_integer(reply, (int64_t)first);
    reply_integer(reply, (int64_t)(first + len - 1));
}

static void reply_matches(struct reply *reply, struct trace *trace,
                          const struct lcs_options *options) {
    reply_container(reply, REPLY_MAP, 4);
    reply_text(reply, "matches");
    size_t opened = reply_open(reply, REPLY_ARRAY), count = 0;
    for (struct match match; next_match(trace, &match);) {
        if ((int64_t)match.len < options->min_length)
            continue;
        reply_array(reply, 2 + options->with_lengths);
        reply_bounds(reply, match.a, match.len);
        reply_bounds(reply, match.b, match.len);
        if (options->with_lengths)
            reply_integer(reply, (int64_t)match.len);
        count++;
    }
    reply_close(reply, opened, count);
    reply_text(reply, "len");
    reply_integer(reply, (int64_t)trace->table.length);
}

static bool parse_options(struct call *call, struct lcs_options *options) {
    for (size_t i = 3; i < call->argc; i++) {
        if (argument_is(call, i, "len"))
            options->length_only = true;
        else if (argument_is(call, i, "idx"))
            options->indexes = true;
        else if (argument_is(call, i, "withmatchlen"))
            options->with_lengths = true;
        else if (!argument_is(call, i, "minmatchlen") || i + 1 == call->argc)
            return call_fail(call, ERROR_SYNTAX);
        else if (!argument_integer(call, ++i, NULL, &options->min_length))
            return false;
    }
    return !(options->length_only && options->indexes) ||
           call_fail(call, "ERR If you want both the length and indexes, please just use IDX.");
}

static bool read_arguments(struct call *call, struct trace *trace, struct lcs_options *options) {
    static const struct string empty;
    const struct string *strings[2];
    for (size_t i = 0; i < 2; i++) {
        const struct key *key = call_read(call, call->argv[1 + i], TYPE_NONE);
        if (key->exists && key->value.type != TYPE_STRING)
            return call_fail(call, "ERR The specified keys must contain string values");
        strings[i] = key->exists ? &key->value.string : &empty;
    }
    if (!parse_options(call, options))
        return false;
    if ((string_len(strings[0]) + 1) * (string_len(strings[1]) + 1) > MAX_CELLS)
        return call_fail(
            call, "ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len");
    // A row of bits for each byte of the shorter string, and one for each distinct byte.
    size_t shorter = MIN(string_len(strings[0]), string_len(strings[1]));
    size_t row = MAX(string_len(strings[0]), string_len(strings[1])) / 8 + sizeof(uint64_t);
    if (!memory_reserve(MEMORY_SCRATCH, (shorter + 1 + MIN(shorter, 256)) * row) ||
        !string_reserve_bytes(strings[0]) || !string_reserve_bytes(strings[1]))
        return false;
    trace->a = string_bytes(strings[0], call->scratch);
    trace->b = string_bytes(strings[1], call->scratch);
    return true;
}

static void run_lcs(struct call *call) {
    struct lcs_options options = {0};
    struct trace trace = {0};
    if (!read_arguments(call, &trace, &options))
        return;
    trace.table = build_table(trace.a, trace.b, call->scratch);
    trace.length = trace.table.length;
    if (options.indexes)
        reply_matches(call->reply, &trace, &options);
    else if (options.length_only)
        reply_integer(call->reply, (int64_t)trace.length);
    else
        reply_subsequence(call, &trace);
}

static const struct command lcs_commands[] = {
    {"lcs", run_lcs, -3, 0, KEYS_TWO, TYPE_STRING, "O(N*M) for strings of N and M bytes"},
};
REGISTER_COMMANDS(lcs_commands);
