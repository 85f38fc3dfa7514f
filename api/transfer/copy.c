#include "api/transfer/copy.h"

#include <stdarg.h>

#include "base/json_writer.h"
#include "base/memory.h"

#define LONGEST_NAME_SHOWN 1024
#define PAGE_GROWTH 4
#define PROGRESS_INTERVAL_NS (2000 * NS_PER_MS)

REGISTRY_DECLARE(exporters);

// A command that awaits its reply. The bytes of its arguments follow it in the same allocation.
struct queued_read {
    STAILQ_ENTRY(queued_read) link;
    struct copy *copy;
    copy_callback *answered, *if_refused;
    size_t argc;
    struct slice argv[];
};

void copy_ask(struct copy *copy, copy_callback *answered, copy_callback *if_refused,
              const struct slice *argv, size_t argc) {
    struct queued_read *read =
        memory_alloc(sizeof *read + argc * sizeof *argv + slices_len(argv, argc));
    *read = (struct queued_read){{0}, copy, answered, if_refused, argc};
    char *bytes = (char *)&read->argv[argc];
    for (size_t i = 0; i < argc; i++) {
        read->argv[i] = (struct slice){bytes, argv[i].len};
        bytes = slice_copy_to(bytes, argv[i]);
    }
    struct transfer *transfer = copy->transfer;
    STAILQ_INSERT_TAIL(&transfer->reads, read, link);
    copy->unanswered++;
    if (transfer->source->send)
        transfer->source->send(transfer->source, argv, argc);
}

// Puts --prefix before the key's name. That argument is found by its address, `copy->key.data`,
// because a member or a value may have the same text.
static const struct slice *with_prefix(const struct copy *copy, const struct slice *argv,
                                       size_t argc) {
    struct transfer *transfer = copy->transfer;
    struct slice *renamed = ARENA_ARRAY(&transfer->scratch, struct slice, argc);
    struct slice name = arena_join(&transfer->scratch, SLICE_LIST(transfer->prefix, copy->key));
    for (size_t i = 0; i < argc; i++)
        renamed[i] = argv[i].data == copy->key.data ? name : argv[i];
    return renamed;
}

// Returns false if the sink rejected the command. The transfer's failure then says why.
static bool write_to_sink(struct copy *copy, const struct slice *argv, size_t argc) {
    struct transfer *transfer = copy->transfer;
    if (transfer->broken)
        return true;
    if (transfer->prefix.len)
        argv = with_prefix(copy, argv, argc);
    enum sink_status status = transfer->sink->write(transfer->sink, argv, argc, transfer->failure);
    transfer->broken = status == SINK_BROKEN;
    return status != SINK_REJECTED;
}

static void remove_from_sink(struct copy *copy) {
    write_to_sink(copy, SLICE_LIST(SLICE("UNLINK"), copy->key));
}

const char *copy_try_write(struct copy *copy, const struct slice *argv, size_t argc) {
    if (copy->stopped)
        return NULL;
    if (!copy->written && copy->type != TYPE_STRING) // SET replaces by itself
        remove_from_sink(copy);
    copy->written = true;
    return write_to_sink(copy, argv, argc) ? NULL : copy->transfer->failure->message;
}

void copy_write(struct copy *copy, const struct slice *argv, size_t argc) {
    const char *rejection = copy_try_write(copy, argv, argc);
    if (rejection)
        copy_skip(copy, "%s", rejection);
}

// As JSON, so that a name cannot forge a line of the report.
static void append_name(struct buffer *text, struct slice name) {
    json_write_bytes(&(struct json_writer){text}, slice_head(name, LONGEST_NAME_SHOWN));
}

void copy_skip_part(struct copy *copy, const char *part, struct slice member, const char *why) {
    struct buffer text = {0};
    append_name(&text, member);
    buffer_append(&text, SLICE(" in "));
    append_name(&text, copy->key);
    notice("left out the %s of %.*s: %s", part, SLICE_ARGS(buffer_slice(&text)), why);
    buffer_free(&text);
    copy->transfer->left_out++;
}

void copy_skip(struct copy *copy, const char *format, ...) {
    struct buffer text = {0};
    append_name(&text, copy->key);
    buffer_append(&text, SLICE(": "));
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    notice("left out %.*s", SLICE_ARGS(buffer_slice(&text)));
    buffer_free(&text);
    copy->stopped = true;
    copy->transfer->left_out++;
    if (copy->written)
        remove_from_sink(copy);
}

static void skip_for_error(struct copy *copy, const struct answer *answer) {
    copy_skip(copy, "%.*s answered %.*s", SLICE_ARGS(answer->argv[0]),
              SLICE_ARGS(reply_peek(answer->reply).bytes));
}

bool copy_command_is_unknown(struct copy *copy, const struct answer *answer) {
    if (slice_starts_with(reply_peek(answer->reply).bytes, SLICE("ERR unknown command")))
        return true;
    skip_for_error(copy, answer);
    return false;
}

struct slice copy_number(const struct copy *copy, int64_t number) {
    return arena_integer(&copy->transfer->scratch, number);
}

void copy_resize_page(struct copy *copy, size_t items, size_t bytes) {
    size_t fitting = bytes ? items * PAGE_BYTES / bytes : PAGE_MAX_ITEMS;
    size_t limit = MIN(copy->page * PAGE_GROWTH, PAGE_MAX_ITEMS);
    copy->page = MAX(1, MIN(fitting, limit));
}

// The TTL is set last. Otherwise the key could expire half written, and later pages recreate it.
static void finish(struct copy *copy) {
    if (copy->written && copy->deadline != NO_DEADLINE)
        WRITE(copy, "PEXPIREAT", copy->key, copy_number(copy, copy->deadline));
    copy->transfer->copied += copy->written && !copy->stopped && !copy->transfer->broken;
}

static void report_progress(struct transfer *transfer) {
    int64_t now = clock_monotonic_ns();
    if (now - transfer->reported_ns < PROGRESS_INTERVAL_NS)
        return;
    if (transfer->reported_ns)
        notice("copied %zu of about %zu keys", transfer->copied, transfer->expected);
    transfer->reported_ns = now;
}

static void take_answer(struct transfer *transfer, const struct queued_read *read) {
    struct copy *copy = read->copy;
    struct answer answer = {read->argv, read->argc, .scratch = &transfer->scratch};
    transfer->broken = !transfer->source->answer(transfer->source, answer.argv, answer.argc,
                                                 &answer.reply, transfer->failure);
    if (transfer->broken || copy->stopped)
        return;
    if (reply_peek(answer.reply).kind != REPLY_ERROR)
        read->answered(copy, &answer);
    else if (read->if_refused)
        read->if_refused(copy, &answer);
    else
        skip_for_error(copy, &answer);
    if (--copy->unanswered == 0 && copy->started)
        finish(copy);
    arena_reset(&transfer->scratch);
    report_progress(transfer);
}

static void take_all_answers(struct transfer *transfer) {
    for (struct queued_read *read; (read = STAILQ_FIRST(&transfer->reads));) {
        STAILQ_REMOVE_HEAD(&transfer->reads, link);
        if (!transfer->broken)
            take_answer(transfer, read);
        memory_free(read);
    }
}

static const struct exporter *exporter_for(enum value_type type) {
    REGISTRY_FOREACH (registered, exporters)
        if (((const struct exporter *)*registered)->type == type)
            return *registered;
    return NULL;
}

static void take_type(struct copy *copy, struct answer *answer) {
    struct slice name = answer_word(answer);
    copy->type = value_type_parse(name);
    if (slice_is(name, "none"))
        copy->stopped = true;
    else if (!exporter_for(copy->type))
        copy_skip(copy, "structd has no type like %.*s", SLICE_ARGS(name));
}

// `answer` is PEXPIRETIME's or PTTL's: milliseconds after `origin`, or negative for no deadline.
static void set_deadline(struct copy *copy, int64_t answer, int64_t origin) {
    copy->stopped = answer == ANSWER_ABSENT;
    copy->deadline = answer < 0 ? NO_DEADLINE : origin + answer;
}

static void take_deadline(struct copy *copy, struct answer *answer) {
    set_deadline(copy, reply_read_integer(&answer->reply), 0);
}

static void take_time_to_live(struct copy *copy, struct answer *answer) {
    set_deadline(copy, reply_read_integer(&answer->reply), system_clock.now(&system_clock));
}

static void ask_time_to_live(struct copy *copy, struct answer *refusal) {
    if (copy_command_is_unknown(copy, refusal))
        ASK(copy, take_time_to_live, "PTTL", copy->key);
}

static void take_size(struct copy *copy, struct answer *answer) {
    copy->is_large = reply_read_integer(&answer->reply) > (int64_t)PAGE_BYTES;
    copy->page = copy->is_large ? 1 : PAGE_MAX_ITEMS;
}

// Some hosted Redis services forbid MEMORY USAGE.
static void guess_size(struct copy *copy, struct answer *refusal) {
    copy->page = PAGE_MAX_ITEMS / 10;
}

static void start(struct copy *copy) {
    copy->started = true;
    if (!copy->stopped && !copy->transfer->broken)
        exporter_for(copy->type)->start(copy);
}

void copy_keys(struct transfer *transfer, const struct slice *keys, size_t count,
               struct arena *arena) {
    struct copy *copies = ARENA_ARRAY(arena, struct copy, count);
    STAILQ_INIT(&transfer->reads);
    for (size_t i = 0; i < count; i++) {
        copies[i] = (struct copy){transfer, keys[i], .arena = arena};
        ASK(&copies[i], take_type, "TYPE", keys[i]);
        ASK_OR(&copies[i], take_deadline, ask_time_to_live, "PEXPIRETIME", keys[i]);
        ASK_OR(&copies[i], take_size, guess_size, "MEMORY", SLICE("USAGE"), keys[i]);
    }
    take_all_answers(transfer);
    // Small keys share one pipeline. Large ones go one at a time, to bound the replies in memory.
    for (size_t i = 0; i < count; i++)
        if (!copies[i].is_large)
            start(&copies[i]);
    take_all_answers(transfer);
    for (size_t i = 0; i < count; i++) {
        if (copies[i].is_large) {
            start(&copies[i]);
            take_all_answers(transfer);
        }
    }
}
