#include "commands/scan.h"

#include "base/glob.h"
#include "commands/arguments.h"

#define DEFAULT_COUNT 10
// Bounds the work of one call on a sparse table.
#define STEPS_PER_ITEM 10

static bool parse_cursor(struct scan *scan, struct slice text) {
    text = slice_skip(text, slice_starts_with(text, SLICE("+")));
    return number_parse_unsigned(text, &scan->cursor) ||
           call_fail(scan->call, "ERR invalid cursor");
}

static bool parse_options(struct scan *scan, size_t first, enum value_type scanned) {
    struct call *call = scan->call;
    for (size_t i = first; i < call->argc; i++) {
        bool has_value = i + 1 < call->argc;
        if (has_value && argument_is(call, i, "count")) {
            int64_t count;
            if (!argument_integer(call, ++i, NULL, &count))
                return false;
            if (count < 1)
                return call_fail(call, ERROR_SYNTAX);
            scan->wanted = (size_t)count;
        } else if (has_value && argument_is(call, i, "match")) {
            scan->pattern = call->argv[++i];
            if (!glob_is_bounded(scan->pattern))
                return call_fail_as(call, ERROR_TOO_LARGE, ERROR_GLOB_TOO_LARGE);
        } else if (has_value && scanned == TYPE_NONE && argument_is(call, i, "type")) {
            scan->has_type = true;
            scan->type = value_type_parse(call->argv[++i]);
        } else if (scanned == TYPE_NONE && argument_is(call, i, "withtype")) {
            scan->with_type = true;
        } else if (argument_is(call, i, "novalues")) {
            if (scanned != TYPE_HASH)
                return call_fail(call, "ERR NOVALUES option can only be used in HSCAN");
            scan->without_values = true;
        } else {
            return call_fail(call, ERROR_SYNTAX);
        }
    }
    return true;
}

bool scan_accepts(struct scan *scan, struct slice name, size_t children) {
    scan->seen++;
    if (!slice_equal(scan->pattern, SLICE("*")) && !glob_match(scan->pattern, name))
        return false;
    scan->children += children;
    return true;
}

static void reply_head(struct reply *reply, uint64_t cursor, size_t children) {
    char text[NUMBER_TEXT_MAX];
    reply_array(reply, 2);
    reply_bytes(reply, number_format_unsigned(cursor, text));
    reply_array(reply, children);
}

// The cursor comes first in the reply and is known last, so the items wait in a reply of their own.
static void run(struct scan *scan, const void *object, scan_step *step) {
    struct reply found = {0};
    scan->reply = &found;
    size_t steps = 0;
    do
        scan->cursor = step(scan, object, scan->cursor);
    while (scan->cursor && scan->seen < scan->wanted && ++steps / STEPS_PER_ITEM < scan->wanted);
    reply_head(scan->call->reply, scan->cursor, scan->children);
    buffer_append(&scan->call->reply->items, buffer_slice(&found.items)); // none of it is shared
    reply_free(&found);
    scan->reply = NULL;
}

static struct scan scan_for(struct call *call) {
    return (struct scan){.call = call, .wanted = DEFAULT_COUNT, .pattern = SLICE("*")};
}

void scan_collection(struct call *call, enum value_type type, scan_step *step) {
    struct scan scan = scan_for(call);
    if (!parse_cursor(&scan, call->argv[2]))
        return;
    const struct key *key = call_read(call, call->argv[1], type);
    if (key && !key->exists)
        reply_head(call->reply, 0, 0);
    else if (key && parse_options(&scan, 3, type))
        run(&scan, key->value.object, step);
}

void scan_keyspace(struct call *call, scan_step *step) {
    struct scan scan = scan_for(call);
    if (parse_cursor(&scan, call->argv[1]) && parse_options(&scan, 2, TYPE_NONE))
        run(&scan, NULL, step);
}
