// JSON Lines for POST /batch, as a sink. Each line is one command for POST /redis.
//
// A command that is too long for a line travels in pieces: they are appended to a temporary key,
// and a script then cuts that into the arguments and runs them.
#include <inttypes.h>

#include "api/transfer/endpoints.h"
#include "base/digest.h"
#include "base/json_writer.h"
#include "base/memory.h"

#define SMALLEST_LIMIT (64 * KIB)
#define LARGEST_PIECE MIB
#define WORST_ESCAPE 6 // \u0000
#define ROOM_AROUND_PIECE 256
#define MAX_SCRIPT_ARGUMENTS 7000 // Lua's stack holds 8,000
#define PIECES_TTL "86400"        // so that a load that is cut short leaves nothing for ever

// The script needs up to five times a command's size, and has 256MB by default.
#define SCRIPT_BYTES_PER_BYTE 5
#define LONGEST_FOR_ANY_SERVER (50 * MIB)

#define JOIN_PIECES                                                                                \
    "local all, at, words = redis.call('GETDEL', KEYS[1]), 0, {} "                                 \
    "for i, len in ipairs(ARGV) do words[i] = all:sub(at + 1, at + len) at = at + len end "        \
    "return redis.call(unpack(words))"

struct lines {
    struct transfer_sink sink;
    FILE *out;
    size_t longest;
    struct buffer line;
};

static void format_line(struct lines *lines, const struct slice *argv, size_t argc) {
    struct json_writer json = {&lines->line};
    lines->line.len = 0;
    json_write_opening(&json, SLICE("{\"method\":\"POST\",\"path\":\"/redis\",\"body\":["));
    for (size_t i = 0; i < argc; i++)
        json_write_bytes(&json, argv[i]);
    buffer_append(&lines->line, SLICE("]}\n"));
}

static void flush_line(struct lines *lines) {
    fwrite(lines->line.data, 1, lines->line.len, lines->out);
}

static void write_line(struct lines *lines, const struct slice *argv, size_t argc) {
    format_line(lines, argv, argc);
    flush_line(lines);
}

static void write_in_pieces(struct lines *lines, const struct slice *argv, size_t argc) {
    size_t bytes = slices_len(argv, argc);
    if (bytes > LONGEST_FOR_ANY_SERVER)
        notice("one item has %zuMB, so the server that loads this needs --script-memory %zuMB",
               bytes / MIB, bytes * SCRIPT_BYTES_PER_BYTE / MIB);
    struct arena arena = {0};
    uint64_t digest = 0;
    for (size_t i = 0; i < argc; i++)
        digest = digest_stable(argv[i], digest);
    struct slice key = arena_printf(&arena, "structd:pieces:%016" PRIx64, digest);
    const struct slice eval[] = {SLICE("EVAL"), SLICE(JOIN_PIECES), SLICE("1"), key};
    struct slice *join = ARENA_ARRAY(&arena, struct slice, COUNT_OF(eval) + argc);
    memcpy(join, eval, sizeof eval);

    size_t piece_len = MIN(LARGEST_PIECE, (lines->longest - ROOM_AROUND_PIECE) / WORST_ESCAPE);
    write_line(lines, SLICE_LIST(SLICE("SET"), key, SLICE(""), SLICE("EX"), SLICE(PIECES_TTL)));
    for (size_t i = 0; i < argc; i++) {
        for (size_t at = 0; at < argv[i].len; at += piece_len) {
            struct slice piece = slice_head(slice_skip(argv[i], at), piece_len);
            write_line(lines, SLICE_LIST(SLICE("APPEND"), key, piece));
        }
        join[COUNT_OF(eval) + i] = arena_integer(&arena, (int64_t)argv[i].len);
    }
    write_line(lines, join, COUNT_OF(eval) + argc);
    arena_free(&arena);
}

// If the command fits, its line is left in `lines->line`.
static bool fits_a_line(struct lines *lines, const struct slice *argv, size_t argc) {
    if (slices_len(argv, argc) > lines->longest)
        return false;
    format_line(lines, argv, argc);
    return lines->line.len <= lines->longest;
}

static bool check_output(const struct lines *lines, struct failure *failure) {
    return !ferror(lines->out) || failure_set(failure, "cannot write the export: %m");
}

static enum sink_status write_command(struct transfer_sink *sink, const struct slice *argv,
                                      size_t argc, struct failure *failure) {
    struct lines *lines = CONTAINER_OF(sink, struct lines, sink);
    if (fits_a_line(lines, argv, argc)) {
        flush_line(lines);
    } else if (argc <= MAX_SCRIPT_ARGUMENTS) {
        write_in_pieces(lines, argv, argc);
    } else {
        failure_set(failure, "an entry has too many fields for a line; raise --max-body");
        return SINK_REJECTED;
    }
    return check_output(lines, failure) ? SINK_TAKEN : SINK_BROKEN;
}

static bool close_lines(struct transfer_sink *sink, struct failure *failure) {
    struct lines *lines = CONTAINER_OF(sink, struct lines, sink);
    fflush(lines->out);
    bool written = check_output(lines, failure);
    buffer_free(&lines->line);
    memory_free(lines);
    return written;
}

struct transfer_sink *lines_sink_open(FILE *out, size_t longest_line, struct failure *failure) {
    if (longest_line < SMALLEST_LIMIT) {
        failure_set(failure, "an export needs a --max-body of at least 64KB");
        return NULL;
    }
    struct lines *lines = memory_alloc(sizeof *lines);
    *lines = (struct lines){{write_command, close_lines}, out, longest_line};
    return &lines->sink;
}
