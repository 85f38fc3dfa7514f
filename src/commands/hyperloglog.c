// Counting distinct members. Unlike Redis's, this PFCOUNT is a pure read: it remembers its answer
// beside the sketch's bytes and not within them, so it needs no log record.
#include "types/hyperloglog.h"

#include "commands/string/access.h"

#define TEXT_CORRUPT "INVALIDOBJ Corrupted HLL object detected"

// An absent key is an empty sketch. False, after replying, if the string is not a sketch.
static bool sketch_of(struct call *call, const struct key *key, struct slice *sketch) {
    *sketch = hll_empty();
    if (!key->exists)
        return true;
    const struct string *string = &key->value.string;
    char header[HLL_HEADER_LEN];
    string_read(string, 0, sizeof header, header);
    if (!hll_has_header(header, string_len(string)))
        return call_fail_as(call, ERROR_NOT_HYPERLOGLOG,
                            "WRONGTYPE Key is not a valid HyperLogLog string value.");
    if (string_len(string) > HLL_MAX_LEN)
        return call_fail_as(call, ERROR_DAMAGED_HYPERLOGLOG, TEXT_CORRUPT);
    *sketch = string_bytes(string, call->scratch);
    return true;
}

static void store_sketch(struct call *call, struct key *key, struct slice sketch) {
    struct string string = string_from_bytes(sketch);
    if (string.form == STRING_EMBEDDED)
        string.text = arena_copy(call->scratch, sketch);
    store_string(key, string);
}

static void add_to_dense(struct call *call, struct key *key, struct slice sketch) {
    char *edited = NULL;
    for (size_t i = 2; i < call->argc; i++) {
        struct hll_update update = hll_update_of(call->argv[i]);
        if (hll_dense_has(sketch, update))
            continue;
        if (!edited) {
            sketch.data = edited = string_value_edit(&key->value);
            key_changed(key);
        }
        hll_dense_add(edited, update);
    }
    reply_integer(call->reply, edited != NULL);
}

static void add_to_sparse(struct call *call, struct key *key, struct slice sketch) {
    size_t count = call->argc - 2;
    struct hll_update *updates = ARENA_ARRAY(call->scratch, struct hll_update, count);
    for (size_t i = 0; i < count; i++)
        updates[i] = hll_update_of(call->argv[2 + i]);
    struct buffer changed = {0};
    if (!hll_sparse_add(sketch, updates, count, &changed)) {
        call_fail_as(call, ERROR_DAMAGED_HYPERLOGLOG, TEXT_CORRUPT);
    } else if (changed.len || !key->exists) {
        store_sketch(call, key, changed.len ? buffer_slice(&changed) : sketch);
        reply_integer(call->reply, 1);
    } else {
        reply_integer(call->reply, 0);
    }
    buffer_free(&changed);
}

static void run_pfadd(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STRING);
    struct slice sketch;
    if (!key || !sketch_of(call, key, &sketch))
        return;
    if (hll_is_dense(sketch))
        add_to_dense(call, key, sketch);
    else
        add_to_sparse(call, key, sketch);
}

static bool merge_sketches(struct call *call, struct hll_union *all) {
    *all = (struct hll_union){0};
    for (size_t i = 1; i < call->argc; i++) {
        const struct key *key = call_read(call, call->argv[i], TYPE_STRING);
        struct slice sketch;
        if (!key || !sketch_of(call, key, &sketch))
            return false;
        if (!hll_union_add(all, sketch))
            return call_fail_as(call, ERROR_DAMAGED_HYPERLOGLOG, TEXT_CORRUPT);
    }
    return true;
}

static void count_one(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_STRING);
    struct slice sketch;
    if (!key || !sketch_of(call, key, &sketch))
        return;
    struct blob *blob = key->value.string.form == STRING_RAW ? key->value.string.blob : NULL;
    int64_t count = blob ? atomic_load_explicit(&blob->sketch_count, memory_order_relaxed) : 0;
    if (count == 0 && !hll_count(sketch, &count)) {
        call_fail_as(call, ERROR_DAMAGED_HYPERLOGLOG, TEXT_CORRUPT);
        return;
    }
    if (blob)
        atomic_store_explicit(&blob->sketch_count, count, memory_order_relaxed);
    reply_integer(call->reply, count);
}

static void run_pfcount(struct call *call) {
    struct hll_union all;
    if (call->argc == 2)
        count_one(call);
    else if (merge_sketches(call, &all))
        reply_integer(call->reply, hll_union_count(&all));
}

static void run_pfmerge(struct call *call) {
    struct hll_union all;
    if (!merge_sketches(call, &all))
        return;
    struct buffer merged = {0};
    hll_union_save(&all, &merged);
    store_sketch(call, call_write(call, call->argv[1], TYPE_NONE), buffer_slice(&merged));
    buffer_free(&merged);
    reply_ok(call->reply);
}

static const struct command hyperloglog_commands[] = {
    {"pfadd", run_pfadd, -2, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_STRING,
     "O(1) for each member"},
    {"pfcount", run_pfcount, -2, 0, KEYS_REST, TYPE_STRING, "O(N) for N keys"},
    {"pfmerge", run_pfmerge, -2, COMMAND_WRITES | COMMAND_GROWS, KEYS_REST, TYPE_STRING,
     "O(N) for N keys"},
};
REGISTER_COMMANDS(hyperloglog_commands);
