#include "api/transfer/copy.h"

#include <stdarg.h>

#include "base/json_writer.h"
#include "base/memory.h"

#define LONGEST_NAME_SHOWN 1024
#define PAGE_GROWTH 4

// The bytes of its arguments follow it.
struct question {
    STAILQ_ENTRY(question) link;
    struct copy *copy;
    copy_step *step, *if_refused;
    size_t argc;
    struct slice argv[];
};

void copy_ask(struct copy *copy, copy_step *step, copy_step *if_refused, const struct slice *argv,
              size_t argc) {
    size_t size = sizeof(struct question);
    for (size_t i = 0; i < argc; i++)
        size += sizeof *argv + argv[i].len;
    struct question *question = memory_alloc(size);
    *question = (struct question){{0}, copy, step, if_refused, argc};
    char *bytes = (char *)&question->argv[argc];
    for (size_t i = 0; i < argc; i++) {
        question->argv[i] = (struct slice){bytes, argv[i].len};
        bytes = slice_copy_to(bytes, argv[i]);
    }
    struct transfer *transfer = copy->transfer;
    STAILQ_INSERT_TAIL(&transfer->questions, question, link);
    copy->unanswered++;
    if (transfer->source->announce)
        transfer->source->announce(transfer->source, argv, argc);
}

static void send_to_sink(struct copy *copy, const struct slice *argv, size_t argc) {
    struct transfer *transfer = copy->transfer;
    if (transfer->broken)
        return;
    enum sink_status status = transfer->sink->write(transfer->sink, argv, argc, transfer->failure);
    transfer->broken = status == SINK_BROKEN;
    if (status == SINK_REJECTED && !copy->over)
        copy_leave_out(copy, "%s", transfer->failure->message);
}

static void remove_from_sink(struct copy *copy) {
    send_to_sink(copy, SLICE_LIST(SLICE("UNLINK"), copy->key));
}

void copy_write(struct copy *copy, const struct slice *argv, size_t argc) {
    if (copy->over)
        return;
    if (!copy->written && copy->type != TYPE_STRING) // SET replaces by itself
        remove_from_sink(copy);
    copy->written = true;
    send_to_sink(copy, argv, argc);
}

void copy_leave_out(struct copy *copy, const char *format, ...) {
    struct buffer text = {0};
    json_write_bytes(&(struct json_writer){&text}, slice_head(copy->key, LONGEST_NAME_SHOWN));
    buffer_append(&text, SLICE(": "));
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    notice("left out %.*s", SLICE_ARGS(buffer_slice(&text)));
    buffer_free(&text);
    copy->over = true;
    copy->transfer->left_out++;
    if (copy->written)
        remove_from_sink(copy);
}

static void leave_out_for_error(struct copy *copy, const struct answer *answer) {
    copy_leave_out(copy, "%.*s answered %.*s", SLICE_ARGS(answer->argv[0]),
                   SLICE_ARGS(reply_peek(answer->reply).bytes));
}

bool copy_source_is_older(struct copy *copy, const struct answer *answer) {
    if (slice_starts_with(reply_peek(answer->reply).bytes, SLICE("ERR unknown command")))
        return true;
    leave_out_for_error(copy, answer);
    return false;
}

struct slice copy_number(const struct copy *copy, int64_t number) {
    return arena_integer(&copy->transfer->scratch, number);
}

void copy_pace(struct copy *copy, size_t items, size_t bytes) {
    size_t fitting = bytes ? items * PAGE_BYTES / bytes : PAGE_MOST_ITEMS;
    size_t most = MIN(copy->page * PAGE_GROWTH, PAGE_MOST_ITEMS);
    copy->page = MAX(1, MIN(fitting, most));
}

// The deadline comes last, so that the key cannot expire half written and be begun again.
static void finish(struct copy *copy) {
    if (copy->written && copy->deadline != NO_DEADLINE)
        WRITE(copy, "PEXPIREAT", copy->key, copy_number(copy, copy->deadline));
    copy->transfer->copied += copy->written && !copy->over && !copy->transfer->broken;
}

static void take_answer(struct transfer *transfer, const struct question *question) {
    struct copy *copy = question->copy;
    struct answer answer = {question->argv, question->argc, .scratch = &transfer->scratch};
    transfer->broken = !transfer->source->answer(transfer->source, answer.argv, answer.argc,
                                                 &answer.reply, transfer->failure);
    if (transfer->broken || copy->over)
        return;
    if (reply_peek(answer.reply).kind != REPLY_ERROR)
        question->step(copy, &answer);
    else if (question->if_refused)
        question->if_refused(copy, &answer);
    else
        leave_out_for_error(copy, &answer);
    if (--copy->unanswered == 0 && copy->started)
        finish(copy);
    arena_reset(&transfer->scratch);
    transfer_report_progress(transfer);
}

static void take_all_answers(struct transfer *transfer) {
    for (struct question *question; (question = STAILQ_FIRST(&transfer->questions));) {
        STAILQ_REMOVE_HEAD(&transfer->questions, link);
        if (!transfer->broken)
            take_answer(transfer, question);
        memory_free(question);
    }
}

static void take_type(struct copy *copy, struct answer *answer) {
    struct slice name = answer_word(answer);
    copy->type = value_type_parse(name);
    if (slice_is(name, "none"))
        copy->over = true;
    else if (copy->type == TYPE_NONE)
        copy_leave_out(copy, "structd has no type like %.*s", SLICE_ARGS(name));
}

static void set_deadline(struct copy *copy, int64_t time, int64_t since) {
    copy->over = time == ANSWER_ABSENT;
    copy->deadline = time < 0 ? NO_DEADLINE : since + time;
}

static void take_deadline(struct copy *copy, struct answer *answer) {
    set_deadline(copy, reply_read_integer(&answer->reply), 0);
}

static void take_time_to_live(struct copy *copy, struct answer *answer) {
    set_deadline(copy, reply_read_integer(&answer->reply), system_clock.now(&system_clock));
}

static void ask_time_to_live(struct copy *copy, struct answer *refusal) {
    if (copy_source_is_older(copy, refusal))
        ASK(copy, take_time_to_live, "PTTL", copy->key);
}

static void take_size(struct copy *copy, struct answer *answer) {
    copy->is_large = reply_read_integer(&answer->reply) > (int64_t)PAGE_BYTES;
    copy->page = copy->is_large ? 1 : PAGE_MOST_ITEMS;
}

// Some hosts forbid MEMORY.
static void guess_size(struct copy *copy, struct answer *refusal) {
    copy->page = PAGE_MOST_ITEMS / 10;
}

static void start(struct copy *copy) {
    static void (*const starts[TYPE_COUNT])(struct copy *) = {
        [TYPE_STRING] = copy_string, [TYPE_HASH] = copy_by_scan,     [TYPE_LIST] = copy_list,
        [TYPE_SET] = copy_by_scan,   [TYPE_ZSET] = copy_by_scan,     [TYPE_STREAM] = copy_stream,
        [TYPE_JSON] = copy_json,     [TYPE_VECTOR] = copy_vector_set};
    copy->started = true;
    if (!copy->over && !copy->transfer->broken)
        starts[copy->type](copy);
}

void copy_keys(struct transfer *transfer, const struct slice *keys, size_t count,
               struct arena *arena) {
    struct copy *copies = ARENA_ARRAY(arena, struct copy, count);
    STAILQ_INIT(&transfer->questions);
    for (size_t i = 0; i < count; i++) {
        copies[i] = (struct copy){transfer, keys[i], .arena = arena};
        ASK(&copies[i], take_type, "TYPE", keys[i]);
        ASK_OR(&copies[i], take_deadline, ask_time_to_live, "PEXPIRETIME", keys[i]);
        ASK_OR(&copies[i], take_size, guess_size, "MEMORY", SLICE("USAGE"), keys[i]);
    }
    take_all_answers(transfer);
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
