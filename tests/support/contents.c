// Collections are read by commands, not by value_save, so that what a save leaves out shows.
#include "tests/support/contents.h"

#include <inttypes.h>

#include "engine/state.h"
#include "keyspace/store.h"
#include "tests/support/session.h"

#define LONGEST_SPELLED 256
#define LONGEST_EXPANDED (16 * MIB)
#define EXCERPT 200

// In a command, KEY stands for the key and ITEM for the item.
static const struct probe {
    const char *whole;   // a command whose answer is content
    const char *items;   // one that lists items in any order
    const char *each[3]; // those that describe an item
} probes[TYPE_COUNT] = {
    [TYPE_HASH] = {NULL, "HKEYS KEY", {"HGET KEY ITEM", "HPEXPIRETIME KEY FIELDS 1 ITEM"}},
    [TYPE_LIST] = {"LRANGE KEY 0 -1"},
    [TYPE_SET] = {NULL, "SMEMBERS KEY"},
    [TYPE_ZSET] = {"ZRANGE KEY 0 -1 WITHSCORES"},
    [TYPE_STREAM] = {"XINFO STREAM KEY FULL COUNT 0"},
    [TYPE_JSON] = {"JSON.GET KEY"},
    [TYPE_VECTOR] = {"VINFO KEY",
                     "VRANGE KEY - +",
                     {"VEMB KEY ITEM", "VGETATTR KEY ITEM", "VLINKS KEY ITEM"}},
};

struct reader {
    struct dispatch dispatch;
    struct arena arena, words;
    struct reply reply;
    struct buffer *out;
};

static int compare_slices(const void *a, const void *b) {
    return slice_compare(*(const struct slice *)a, *(const struct slice *)b);
}

static struct reply_reader ask(struct reader *reader, const char *line, struct slice key,
                               struct slice item) {
    arena_reset(&reader->words);
    struct slice *argv, error;
    size_t argc = words_split(slice_of(line), &reader->words, &argv);
    for (size_t i = 0; i < argc; i++)
        argv[i] = slice_is(argv[i], "KEY") ? key : slice_is(argv[i], "ITEM") ? item : argv[i];
    const struct command *command = command_resolve(argv, argc, &reader->words, &error);
    reply_reset(&reader->reply);
    if (command)
        dispatch_run(&reader->dispatch, command, argv, argc, &reader->reply);
    else
        reply_error(&reader->reply, "%.*s", SLICE_ARGS(error));
    struct reply_reader answer = reply_reader_at(&reader->reply, 0);
    if (reply_peek(answer).kind == REPLY_ERROR) // failing a test here would leave every lock held
        notice_fatal("%s: %.*s", line, SLICE_ARGS(reply_peek(answer).bytes));
    return answer;
}

static void add_bytes(struct reader *reader, struct slice bytes) {
    buffer_append_byte(reader->out, ' ');
    if (bytes.len > LONGEST_SPELLED)
        buffer_printf(reader->out, "(%zu bytes, %016" PRIx64 ")", bytes.len,
                      digest_stable(bytes, 0));
    else
        word_quote(bytes, reader->out);
}

// The log does not record a stream's block layout, nor a consumer's reads that found nothing.
static bool names_unlogged(struct slice name) {
    return slice_starts_with(name, SLICE("radix-tree-")) || slice_equal(name, SLICE("seen-time"));
}

static void add_answer(struct reader *reader, struct reply_reader answer) {
    for (size_t left = 1; left; left--) {
        struct reply_item item = reply_peek(answer);
        if (reply_is_container(item)) {
            buffer_printf(reader->out, " [%zu]", reply_read_count(&answer));
            left += item.count;
        } else if (item.kind != REPLY_BYTES) {
            buffer_append_byte(reader->out, ' ');
            reply_describe(&answer, reader->out);
        } else if (names_unlogged(item.bytes) && left > 1) {
            reply_skip(&answer);
            reply_skip(&answer);
            left--;
        } else {
            add_bytes(reader, reply_read_bytes(&answer));
        }
    }
}

static void add_items(struct reader *reader, const struct probe *probe, struct slice key) {
    struct reply_reader answer = ask(reader, probe->items, key, key);
    size_t count = reply_read_count(&answer);
    struct slice *items = ARENA_ARRAY(&reader->arena, struct slice, count);
    for (size_t i = 0; i < count; i++)
        items[i] = arena_copy(&reader->arena, reply_read_bytes(&answer));
    qsort(items, count, sizeof *items, compare_slices);
    for (size_t i = 0; i < count; i++) {
        add_bytes(reader, items[i]);
        for (size_t j = 0; j < COUNT_OF(probe->each) && probe->each[j]; j++)
            add_answer(reader, ask(reader, probe->each[j], key, items[i]));
    }
}

static void add_value(struct reader *reader, const struct key *key, struct slice name) {
    const struct value *value = &key->value;
    const struct probe *probe = &probes[value->type];
    if (value->type == TYPE_STRING && value_size(value) <= LONGEST_EXPANDED) {
        add_bytes(reader, string_bytes(&value->string, &reader->arena));
    } else if (value->type == TYPE_STRING || key->space != SPACE_KEYS) {
        struct buffer saved = {0};
        value_save(value, &saved);
        add_bytes(reader, buffer_slice(&saved));
        buffer_free(&saved);
    } else if (!probe->whole && !probe->items) {
        notice_fatal("%s has no probe for a %s", __FILE__, value_type_name(value->type));
    } else {
        if (probe->whole)
            add_answer(reader, ask(reader, probe->whole, name, name));
        if (probe->items)
            add_items(reader, probe, name);
    }
}

static void add_space(struct reader *reader, enum key_space space) {
    struct lock_scope *scope = &reader->dispatch.scope;
    struct buffer list = {0};
    for (size_t i = 0; i < STRIPE_COUNT; i++) {
        struct table_iterator entries = {&scope->keyspace->stripes[i].tables[space]};
        for (void *entry; (entry = table_next(&entries));) {
            struct slice name = arena_copy(&reader->arena, store_view(scope, space, entry).name);
            buffer_append(&list, (struct slice){(const char *)&name, sizeof name});
        }
    }
    struct slice *names = (struct slice *)buffer_reserve(&list, 0) - list.len / sizeof *names;
    qsort(names, list.len / sizeof *names, sizeof *names, compare_slices);
    for (size_t i = 0; i < list.len / sizeof *names; i++) {
        struct key key = *key_read(scope, space, names[i], TYPE_NONE);
        arena_reset(scope->scratch);
        if (!key.exists)
            continue;
        buffer_printf(reader->out, "%s%s", space == SPACE_KEYS ? "" : "hidden ",
                      value_type_name(key.value.type));
        add_bytes(reader, names[i]);
        if (key.deadline != NO_DEADLINE)
            buffer_printf(reader->out, " until %" PRId64, key.deadline);
        buffer_append(reader->out, SLICE(" ="));
        add_value(reader, &key, names[i]);
        buffer_append_byte(reader->out, '\n');
    }
    buffer_free(&list);
}

int64_t contents_describe(struct engine *engine, struct buffer *out) {
    struct reader reader = {.out = out};
    dispatch_init(&reader.dispatch, engine->keyspace);
    reader.dispatch.lasting = &reader.arena;
    lock_scope_begin(&reader.dispatch.scope, ALL_STRIPES);
    for (enum key_space space = 0; space < SPACE_COUNT; space++)
        add_space(&reader, space);
    lock_scope_end(&reader.dispatch.scope);
    dispatch_free(&reader.dispatch);
    arena_free(&reader.arena);
    arena_free(&reader.words);
    reply_free(&reader.reply);
    return reader.dispatch.scope.now;
}

static struct slice around(struct slice line, size_t offset) {
    return slice_head(slice_skip(line, offset > EXCERPT ? offset - EXCERPT / 2 : 0), 2 * EXCERPT);
}

void assert_same_contents(struct slice expected, struct slice actual, const char *how) {
    while (expected.data && actual.data) {
        struct slice wanted = slice_split(&expected, '\n'), found = slice_split(&actual, '\n');
        size_t same = 0;
        while (same < MIN(wanted.len, found.len) && wanted.data[same] == found.data[same])
            same++;
        if (!slice_equal(wanted, found))
            fail_msg("%s gives other data, at %.*s\n  before: %.*s\n  after:  %.*s", how,
                     SLICE_ARGS(slice_head(wanted, 40)), SLICE_ARGS(around(wanted, same)),
                     SLICE_ARGS(around(found, same)));
    }
}
