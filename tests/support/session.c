#include "tests/support/session.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/number.h"
#include "tests/support/durable.h"

static int64_t test_clock_now(const struct clock *clock) {
    return CONTAINER_OF(clock, struct test_clock, clock)->now;
}

void test_clock_init(struct test_clock *clock, int64_t now) {
    clock->clock.now = test_clock_now;
    clock->now = now;
}

static void attach(struct session *session, struct engine *engine) {
    session->engine = engine;
    session->worker = engine_worker_new(engine);
    session->unit.arena = &session->arena;
}

static void detach(struct session *session) {
    engine_worker_free(session->worker);
    reply_free(&session->unit.reply);
    arena_free(&session->arena);
    buffer_free(&session->text);
}

struct session *session_open(struct engine_options options) {
    const struct clock *clock = options.clock;
    return session_open_at(options, clock ? clock->now(clock) : TEST_CLOCK_START);
}

struct session *session_open_at(struct engine_options options, int64_t now) {
    struct session *session = memory_alloc_zeroed(sizeof *session);
    test_clock_init(&session->clock, now);
    options.clock = &session->clock.clock;
    struct failure failure;
    struct engine *engine = engine_open(&options, &failure);
    if (!engine)
        fail_msg("%s", failure.message);
    attach(session, engine);
    return session;
}

void session_close(struct session *session) {
    if (session->checked_disk)
        session_check_recovery(session);
    detach(session);
    engine_close(session->engine);
    if (session->checked_disk)
        simulated_disk_free(session->checked_disk);
    memory_free(session);
}

struct session *session_join(struct engine *engine) {
    struct session *session = memory_alloc_zeroed(sizeof *session);
    attach(session, engine);
    return session;
}

void session_leave(struct session *session) {
    detach(session);
    memory_free(session);
}

struct reply_reader session_run(struct session *session, const struct slice *argv, size_t argc) {
    // The arguments may lie in the last reply or in the arena, so they are copied before those go.
    struct arena arena = {0};
    struct slice *copy = ARENA_ARRAY(&arena, struct slice, argc);
    for (size_t i = 0; i < argc; i++)
        copy[i] = arena_copy(&arena, argv[i]);
    struct unit *unit = &session->unit;
    unit_reset(unit);
    arena_free(&session->arena);
    session->arena = arena;

    struct slice error;
    const struct command *command = command_resolve(copy, argc, unit->arena, &error);
    if (command) {
        unit_add_resolved(unit, command, copy, argc);
        engine_run(session->worker, unit, NULL);
    } else {
        reply_error(&unit->reply, "%.*s", SLICE_ARGS(error));
    }
    return reply_reader_at(&unit->reply, 0);
}

struct reply_reader session_ask(struct session *session, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct slice line = arena_vprintf(&session->arena, format, arguments);
    va_end(arguments);
    struct slice *words;
    size_t count = words_split(line, &session->arena, &words);
    return session_run(session, words, count);
}

// Takes what follows a backslash.
static char unescape(const char **at) {
    char escaped = *(*at)++;
    if (escaped != 'x')
        return escaped == 'n' ? '\n' : escaped;
    char digits[] = {(*at)[0], (*at)[1], 0};
    *at += 2;
    return (char)strtol(digits, NULL, 16);
}

size_t words_split(struct slice line, struct arena *arena, struct slice **words) {
    *words = ARENA_ARRAY(arena, struct slice, line.len / 2 + 1);
    char *out = arena_alloc(arena, line.len + 1);
    size_t count = 0;
    for (const char *at = line.data, *end = at + line.len; at < end; at++) {
        if (*at == ' ')
            continue;
        const char *word = out;
        bool quoted = *at == '"';
        for (at += quoted; at < end && *at != (quoted ? '"' : ' ');) {
            char byte = *at++;
            *out++ = quoted && byte == '\\' ? unescape(&at) : byte;
        }
        (*words)[count++] = (struct slice){word, (size_t)(out - word)};
    }
    return count;
}

void word_quote(struct slice bytes, struct buffer *out) {
    buffer_append_byte(out, '"');
    for (size_t i = 0; i < bytes.len; i++) {
        uint8_t byte = (uint8_t)bytes.data[i];
        if (byte == '"' || byte == '\\' || byte == '\n')
            buffer_printf(out, "\\%c", byte == '\n' ? 'n' : byte);
        else if (byte < ' ' || byte > '~')
            buffer_printf(out, "\\x%02x", byte);
        else
            buffer_append_byte(out, (char)byte);
    }
    buffer_append_byte(out, '"');
}

void reply_describe(struct reply_reader *reader, struct buffer *out) {
    struct reply_item item = reply_read(reader);
    char digits[NUMBER_TEXT_MAX];
    if (reply_is_null(item)) {
        buffer_append(out, SLICE("nil"));
    } else if (reply_is_container(item)) {
        buffer_append_byte(out, '[');
        for (size_t i = 0; i < item.count; i++) {
            buffer_append(out, i ? SLICE(", ") : SLICE(""));
            reply_describe(reader, out);
        }
        buffer_append_byte(out, ']');
    } else if (item.kind == REPLY_BYTES) {
        word_quote(item.bytes, out);
    } else if (item.kind == REPLY_STATUS || item.kind == REPLY_ERROR) {
        buffer_append_byte(out, item.kind == REPLY_STATUS ? '+' : '-');
        buffer_append(out, item.bytes);
    } else if (item.kind == REPLY_DOUBLE) {
        buffer_append(out, number_format_double(item.number, digits));
    } else {
        buffer_printf(out, "%" PRId64, item.integer);
    }
}

struct slice session_describe(struct session *session, struct reply_reader reader) {
    buffer_reset(&session->text);
    reply_describe(&reader, &session->text);
    return buffer_slice(&session->text);
}

int session_setup(void **state) {
    *state = session_open_checked((struct engine_options){0});
    return 0;
}

int session_teardown(void **state) {
    session_close(*state);
    return 0;
}
