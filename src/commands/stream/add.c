// Adding and trimming: XADD, XTRIM and XSETID.
#include "commands/stream/once.h"

// What one approximate trim removes at most, unless LIMIT says otherwise.
#define DEFAULT_TRIM_LIMIT 10000

struct trim {
    enum { TRIM_NONE, TRIM_MAXLEN, TRIM_MINID } by;
    int64_t max_len;
    struct stream_id min_id;
    bool approximate;
    bool has_limit;
    int64_t limit; // 0 for none
    enum stream_references references;
    size_t references_at; // the argument that gave them, or 0
};

enum option_outcome { OPTION_TAKEN, OPTION_UNKNOWN, OPTION_FAILED };

static bool argument_not_negative(struct call *call, size_t index, const char *name,
                                  int64_t *value) {
    if (!argument_integer(call, index, NULL, value))
        return false;
    if (*value < 0)
        reply_error(call->reply, "ERR The %s argument must be >= 0.", name);
    return *value >= 0;
}

static bool take_threshold(struct call *call, size_t *index, struct trim *trim) {
    if (trim->by != TRIM_NONE)
        return call_fail(
            call, "ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    trim->by = argument_is(call, (*index)++, "maxlen") ? TRIM_MAXLEN : TRIM_MINID;
    if (*index + 1 < call->argc) {
        trim->approximate = argument_is(call, *index, "~");
        *index += trim->approximate || argument_is(call, *index, "=");
    }
    return trim->by == TRIM_MAXLEN ? argument_not_negative(call, *index, "MAXLEN", &trim->max_len)
                                   : argument_id(call, *index, &trim->min_id);
}

// Leaves `*index` on the option's last word.
static enum option_outcome take_trim_option(struct call *call, size_t *index, struct trim *trim) {
    bool has_value = *index + 1 < call->argc, valid = true;
    if (has_value && (argument_is(call, *index, "maxlen") || argument_is(call, *index, "minid"))) {
        valid = take_threshold(call, index, trim);
    } else if (has_value && argument_is(call, *index, "limit")) {
        trim->has_limit = true;
        valid = argument_not_negative(call, ++*index, "LIMIT", &trim->limit);
    } else if (!trim->references_at && argument_is_references(call, *index, &trim->references)) {
        trim->references_at = *index;
    } else {
        return OPTION_UNKNOWN;
    }
    return valid ? OPTION_TAKEN : OPTION_FAILED;
}

static bool check_trim(struct call *call, const struct trim *trim, bool required) {
    if (trim->limit && trim->by == TRIM_NONE)
        return call_fail(
            call, "ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    if (required && trim->by == TRIM_NONE)
        return call_fail(call, "ERR syntax error, XTRIM must be called with a trimming strategy");
    if (trim->has_limit && !trim->approximate)
        return call_fail(call,
                         "ERR syntax error, LIMIT cannot be used without the special ~ option");
    return true;
}

// An approximate trim removes whole blocks, whose boundaries differ after a restart. So it logs the
// exact length that it left.
static size_t apply_trim(struct call *call, struct key *key, const struct trim *trim) {
    struct stream *stream = key->value.stream;
    size_t size = stream->entries.count;
    struct stream_prefix prefix = {size, trim->by == TRIM_MINID, trim->min_id};
    if (trim->by == TRIM_MAXLEN)
        prefix.count -= MIN(size, (size_t)trim->max_len);
    if (trim->approximate) {
        size_t limit = trim->has_limit ? (size_t)trim->limit : DEFAULT_TRIM_LIMIT;
        prefix.count = limit ? MIN(prefix.count, limit) : prefix.count;
        if (trim->references == STREAM_KEEPREF)
            prefix.count = stream_entries_count_whole_blocks(&stream->entries, prefix);
    }
    size_t removed = prefix.count ? stream_trim(stream, prefix, trim->references) : 0;
    if (removed)
        key_changed(key);
    if (removed && trim->approximate)
        CALL_EFFECT(call, SLICE("xtrim"), key->name, SLICE("maxlen"),
                    arena_integer(call->scratch, (int64_t)stream->entries.count),
                    trim->references_at ? call->argv[trim->references_at] : SLICE("keepref"));
    return removed;
}

static void run_xtrim(struct call *call) {
    struct trim trim = {0};
    for (size_t i = 2; i < call->argc; i++) {
        enum option_outcome outcome = take_trim_option(call, &i, &trim);
        if (outcome == OPTION_UNKNOWN)
            call_fail(call, ERROR_SYNTAX);
        if (outcome != OPTION_TAKEN)
            return;
    }
    if (!check_trim(call, &trim, true))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    if (key)
        reply_integer(call->reply, key->exists ? (int64_t)apply_trim(call, key, &trim) : 0);
}

struct addition {
    struct trim trim;
    struct once once;
    bool only_existing;
    size_t id_at;
    enum { ID_GENERATED, ID_NEXT_IN_MS, ID_GIVEN } naming; // "*", "5-*" or "5-3"
    struct stream_id id;
};

static bool parse_new_id(struct call *call, struct addition *addition) {
    struct slice text = call->argv[addition->id_at], sequence = text;
    if (slice_is(text, "*"))
        return true;
    struct slice ms = slice_split(&sequence, '-');
    addition->naming = slice_is(sequence, "*") ? ID_NEXT_IN_MS : ID_GIVEN;
    return stream_id_parse(addition->naming == ID_GIVEN ? text : ms, 0, &addition->id) ||
           call_fail(call, ERROR_STREAM_ID);
}

static bool parse_addition(struct call *call, struct addition *addition) {
    size_t i = 2;
    for (; i < call->argc && !argument_is(call, i, "*"); i++) {
        if (argument_is(call, i, "nomkstream")) {
            addition->only_existing = true;
            continue;
        }
        if (once_is_at(call, i)) {
            if (!once_take(call, &i, &addition->once))
                return false;
            continue;
        }
        enum option_outcome outcome = take_trim_option(call, &i, &addition->trim);
        if (outcome == OPTION_FAILED)
            return false;
        if (outcome == OPTION_UNKNOWN)
            break;
    }
    addition->id_at = i;
    if (i < call->argc && !parse_new_id(call, addition))
        return false;
    if (addition->once.at && addition->naming != ID_GENERATED)
        return call_fail(
            call, "ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
    if (!check_trim(call, &addition->trim, false))
        return false;
    if (call->argc < i + 3 || (call->argc - i) % 2 == 0)
        return argument_fail_arity(call);
    if (addition->naming == ID_GIVEN && stream_id_is_zero(addition->id))
        return call_fail(call, "ERR The ID specified in XADD must be greater than 0-0");
    return true;
}

static bool choose_id(struct call *call, const struct stream *stream, struct addition *addition) {
    struct stream_id *id = &addition->id, generated;
    if (!stream_next_id(stream, call->now, &generated))
        return call_fail_as(
            call, ERROR_CONFLICT,
            "ERR The stream has exhausted the last possible ID, unable to add more items");
    if (stream->entries.count == COLLECTION_MAX_SIZE)
        return call_fail(call, "ERR the stream is full");
    if (addition->naming == ID_GENERATED)
        *id = generated;
    else if (addition->naming == ID_NEXT_IN_MS && id->ms == stream->last_id.ms)
        id->sequence = stream->last_id.sequence + 1;
    return stream_id_less(stream->last_id, *id) ||
           call_fail_as(call, ERROR_ID_TOO_LOW,
                        "ERR The ID specified in XADD is equal or smaller than the target "
                        "stream top item");
}

static void log_addition_alone(struct call *call, const struct addition *addition) {
    size_t kept = 2 + addition->once.words, rest = call->argc - addition->id_at;
    struct slice *argv = ARENA_ARRAY(call->scratch, struct slice, kept + rest);
    memcpy(argv, call->argv, 2 * sizeof *argv);
    memcpy(argv + 2, call->argv + addition->once.at, addition->once.words * sizeof *argv);
    memcpy(argv + kept, call->argv + addition->id_at, rest * sizeof *argv);
    call_effect(call, argv, kept + rest);
}

static void run_xadd(struct call *call) {
    static const struct stream empty;
    struct addition addition = {0};
    if (!parse_addition(call, &addition))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    if (!key)
        return;
    if (!key->exists && addition.only_existing) {
        reply_null(call->reply);
        return;
    }
    if (once_is_repeat(call, key, &addition.once, addition.id_at, &addition.id)) {
        reply_id(call->reply, addition.id);
        return;
    }
    if (!choose_id(call, key->exists ? key->value.stream : &empty, &addition))
        return;
    stream_add(stream_of_key(key), addition.id, call->argv + addition.id_at + 1,
               (call->argc - addition.id_at) / 2);
    once_remember(call, key->value.stream, &addition.once);
    key_changed(key);
    key_wake(key);
    if (addition.trim.approximate)
        log_addition_alone(call, &addition);
    if (addition.trim.by != TRIM_NONE)
        apply_trim(call, key, &addition.trim);
    reply_id(call->reply, addition.id);
}

struct history {
    struct stream_id last_id, max_deleted;
    int64_t entries_added;
};

static bool parse_history(struct call *call, struct history *history) {
    if (!argument_id(call, 2, &history->last_id))
        return false;
    for (size_t i = 3; i < call->argc; i += 2) {
        if (i + 1 < call->argc && argument_is(call, i, "entriesadded")) {
            if (!argument_integer(call, i + 1, NULL, &history->entries_added))
                return false;
            if (history->entries_added < 0)
                return call_fail(call, "ERR entries_added must be positive");
        } else if (i + 1 < call->argc && argument_is(call, i, "maxdeletedid")) {
            if (!argument_id(call, i + 1, &history->max_deleted))
                return false;
            if (stream_id_less(history->last_id, history->max_deleted))
                return call_fail(call, "ERR The ID specified in XSETID is smaller than the "
                                       "provided max_deleted_entry_id");
        } else {
            return call_fail(call, ERROR_SYNTAX);
        }
    }
    return true;
}

static const char *xsetid_error(const struct stream *stream, const struct history *history) {
    if (!stream)
        return TEXT_NO_SUCH_KEY;
    if (stream_id_less(history->last_id, stream->max_deleted))
        return "ERR The ID specified in XSETID is smaller than current max_deleted_entry_id";
    if (stream_id_less(history->last_id, stream_entries_last_id(&stream->entries)))
        return "ERR The ID specified in XSETID is smaller than the target stream top item";
    if (history->entries_added != STREAM_UNKNOWN &&
        (size_t)history->entries_added < stream->entries.count)
        return "ERR The entries_added specified in XSETID is smaller than the target stream length";
    return NULL;
}

static void run_xsetid(struct call *call) {
    struct history history = {.entries_added = STREAM_UNKNOWN};
    struct key *key =
        parse_history(call, &history) ? call_write(call, call->argv[1], TYPE_STREAM) : NULL;
    if (!key)
        return;
    struct stream *stream = key->value.stream;
    const char *error = xsetid_error(stream, &history);
    if (error) {
        call_fail_as(call, stream ? ERROR_CONFLICT : ERROR_NO_KEY, error);
        return;
    }
    STREAM_SET(stream, stream->last_id, history.last_id);
    if (history.entries_added != STREAM_UNKNOWN)
        STREAM_SET(stream, stream->entries_added, history.entries_added);
    if (!stream_id_is_zero(history.max_deleted))
        STREAM_SET(stream, stream->max_deleted, history.max_deleted);
    if (stream_id_less(stream->last_id, stream->max_trimmed))
        STREAM_SET(stream, stream->max_trimmed, stream->last_id);
    key_changed(key);
    reply_ok(call->reply);
}

static const struct command stream_add_commands[] = {
    {"xadd", run_xadd, -5, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_STREAM,
     "O(1), plus the entries trimmed"},
    {"xtrim", run_xtrim, -4, COMMAND_WRITES, KEYS_ONE, TYPE_STREAM, "O(entries removed)"},
    {"xsetid", run_xsetid, -3, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_STREAM, "O(1)"},
};
REGISTER_COMMANDS(stream_add_commands);
