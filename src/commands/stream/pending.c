// Listing pending entries and taking them over: XPENDING, XCLAIM and XAUTOCLAIM.
#include "commands/stream/shared.h"

#define UNSET (-1)
#define AUTOCLAIM_DEFAULT_COUNT 100
#define AUTOCLAIM_MAX_COUNT (INT64_MAX / 16)
// XAUTOCLAIM looks at no more than this many entries for each that it may claim.
#define AUTOCLAIM_EFFORT 10

static void reply_pending_summary(struct call *call, const struct stream_group *group) {
    struct reply *reply = call->reply;
    reply_array(reply, 4);
    reply_integer(reply, (int64_t)group->pending.size);
    if (!group->pending.size) {
        reply_null(reply);
        reply_null(reply);
        reply_null_array(reply);
        return;
    }
    reply_id(reply, stream_pending_seek(group, NULL, STREAM_ID_ZERO)->id);
    reply_id(reply, CONTAINER_OF(group->pending.last, struct stream_pending, in_group)->id);
    size_t opened = reply_open(reply, REPLY_ARRAY), count = 0;
    STREAM_CONSUMER_FOREACH (consumer, group) {
        if (!consumer->pending.size)
            continue;
        reply_array(reply, 2);
        reply_bytes(reply, consumer->named.name);
        reply_bytes(reply, arena_integer(call->scratch, (int64_t)consumer->pending.size));
        count++;
    }
    reply_close(reply, opened, count);
}

struct pending_query {
    int64_t min_idle, count;
    struct stream_id low, high;
    size_t consumer_at; // or 0 for all of them
};

static bool parse_pending_query(struct call *call, struct pending_query *query) {
    size_t at = 3;
    if (call->argc < 6 || call->argc > 9)
        return call_fail(call, ERROR_SYNTAX);
    if (argument_is(call, at, "idle")) {
        if (!argument_integer(call, at + 1, NULL, &query->min_idle))
            return false;
        if (call->argc < 8)
            return call_fail(call, ERROR_SYNTAX);
        at += 2;
    }
    query->consumer_at = at + 3 < call->argc ? at + 3 : 0;
    return argument_integer(call, at + 2, NULL, &query->count) &&
           argument_low_id(call, at, &query->low) && argument_high_id(call, at + 1, &query->high);
}

static void reply_pending_list(struct call *call, const struct stream_group *group,
                               const struct pending_query *query) {
    const struct stream_consumer *consumer =
        query->consumer_at ? stream_consumer_find(group, call->argv[query->consumer_at]) : NULL;
    const struct stream_pending *pending =
        query->consumer_at && !consumer ? NULL : stream_pending_seek(group, consumer, query->low);
    size_t opened = reply_open(call->reply, REPLY_ARRAY);
    int64_t count = 0;
    for (; pending && count < query->count && !stream_id_less(query->high, pending->id);
         pending = stream_pending_next(pending, consumer)) {
        int64_t idle = stream_pending_idle(pending, call->now);
        if (idle < query->min_idle)
            continue;
        reply_array(call->reply, 4);
        reply_id(call->reply, pending->id);
        reply_bytes(call->reply, pending->consumer->named.name);
        reply_integer(call->reply, pending->delivered_at == STREAM_RELEASED ? -1 : idle);
        reply_integer(call->reply, pending->deliveries);
        count++;
    }
    reply_close(call->reply, opened, (size_t)count);
}

static void run_xpending(struct call *call) {
    struct pending_query query = {0};
    bool summary = call->argc == 3;
    if (!summary && !parse_pending_query(call, &query))
        return;
    const struct stream_group *group =
        group_or_fail(call, call_read(call, call->argv[1], TYPE_STREAM), call->argv[2]);
    if (group && summary)
        reply_pending_summary(call, group);
    else if (group)
        reply_pending_list(call, group, &query);
}

struct claim {
    int64_t min_idle, delivered_at, deliveries;
    bool forced, only_ids;
    struct stream_id last_id;
};

// Adds the entry, or only its ID, to the reply.
static void claim_entry(struct call *call, struct group_reader *reader, const struct claim *claim,
                        struct stream_pending *pending, struct stream_entry entry) {
    stream_pending_assign(reader->group, pending, reader->consumer, claim->delivered_at);
    if (claim->deliveries >= 0)
        pending->deliveries = claim->deliveries;
    else if (!claim->only_ids && pending->deliveries < INT64_MAX)
        pending->deliveries++;
    stream_consumer_served(reader->group, reader->consumer, call->now);
    key_changed(reader->key);
    if (claim->only_ids)
        reply_id(call->reply, entry.id);
    else
        reply_entry(call->reply, entry, 0);
}

// Leaves `*index` on the option's last word.
static bool take_claim_option(struct call *call, size_t *index, struct claim *claim) {
    size_t at = *index;
    bool has_value = at + 1 < call->argc;
    if (argument_is(call, at, "force"))
        return claim->forced = true;
    if (argument_is(call, at, "justid"))
        return claim->only_ids = true;
    if (has_value && argument_is(call, at, "idle")) {
        int64_t idle;
        if (!argument_integer(call, ++*index, "ERR Invalid IDLE option argument for XCLAIM", &idle))
            return false;
        claim->delivered_at = call->now - MAX(idle, 0);
        return true;
    }
    if (has_value && argument_is(call, at, "time"))
        return argument_integer(call, ++*index, "ERR Invalid TIME option argument for XCLAIM",
                                &claim->delivered_at);
    if (has_value && argument_is(call, at, "retrycount"))
        return argument_integer(call, ++*index, "ERR Invalid RETRYCOUNT option argument for XCLAIM",
                                &claim->deliveries);
    if (has_value && argument_is(call, at, "lastid"))
        return argument_id(call, ++*index, &claim->last_id);
    return reply_error(call->reply, "ERR Unrecognized XCLAIM option '%.*s'",
                       SLICE_ARGS(call->argv[at]));
}

static bool claim_id(struct call *call, struct group_reader *reader, const struct claim *claim,
                     struct stream_id id) {
    struct stream_pending *pending = stream_pending_find(reader->group, id);
    struct stream_entry entry;
    if (!stream_entries_find(&reader->stream->entries, id, &entry)) {
        if (pending)
            acknowledge(reader->key, reader->group, pending);
        return false;
    }
    if (pending ? stream_pending_idle(pending, call->now) < claim->min_idle : !claim->forced)
        return false;
    if (!pending) {
        pending = stream_pending_add(reader->group, id, reader->consumer, call->now);
        pending->deliveries = 1;
    }
    claim_entry(call, reader, claim, pending, entry);
    return true;
}

static void run_xclaim(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_group *group = group_or_fail(call, key, call->argv[2]);
    struct claim claim = {.delivered_at = call->now, .deliveries = UNSET};
    if (!group || !argument_integer(call, 4, "ERR Invalid min-idle-time argument for XCLAIM",
                                    &claim.min_idle))
        return;
    struct stream_id *ids = ARENA_ARRAY(call->scratch, struct stream_id, call->argc);
    size_t id_count = 0, i = 5;
    for (; i < call->argc && stream_id_parse(call->argv[i], 0, &ids[id_count]); i++)
        id_count++;
    for (; i < call->argc; i++)
        if (!take_claim_option(call, &i, &claim))
            return;
    if (claim.delivered_at < 0 || claim.delivered_at > call->now)
        claim.delivered_at = call->now;
    if (stream_id_less(group->last_delivered, claim.last_id)) {
        stream_group_move(group, claim.last_id, group->entries_read);
        key_changed(key);
    }
    struct group_reader reader = group_reader_start(call, key, group, call->argv[3]);
    size_t opened = reply_open(call->reply, REPLY_ARRAY), claimed = 0;
    for (i = 0; i < id_count; i++)
        claimed += claim_id(call, &reader, &claim, ids[i]);
    reply_close(call->reply, opened, claimed);
}

static bool parse_autoclaim(struct call *call, struct claim *claim, struct stream_id *low,
                            int64_t *count) {
    if (!argument_integer(call, 4, "ERR Invalid min-idle-time argument for XAUTOCLAIM",
                          &claim->min_idle) ||
        !argument_low_id(call, 5, low))
        return false;
    for (size_t i = 6; i < call->argc; i++) {
        if (argument_is(call, i, "justid"))
            claim->only_ids = true;
        else if (i + 1 == call->argc || !argument_is(call, i, "count"))
            return call_fail(call, ERROR_SYNTAX);
        else if (!argument_between(call, ++i, 1, AUTOCLAIM_MAX_COUNT, "ERR COUNT must be > 0",
                                   count))
            return false;
    }
    return true;
}

// A sweep claims the idle entries, and drops those that have gone from the stream.
static bool is_swept(const struct group_reader *reader, const struct claim *claim,
                     const struct stream_pending *pending) {
    struct stream_entry entry;
    return stream_pending_idle(pending, reader->now) >= claim->min_idle ||
           !stream_entries_find(&reader->stream->entries, pending->id, &entry);
}

static void run_xautoclaim(struct call *call) {
    struct claim claim = {.delivered_at = call->now, .deliveries = UNSET};
    struct stream_id low;
    int64_t count = AUTOCLAIM_DEFAULT_COUNT;
    if (!parse_autoclaim(call, &claim, &low, &count))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_group *group = group_or_fail(call, key, call->argv[2]);
    if (!group)
        return;
    struct group_reader reader = group_reader_start(call, key, group, call->argv[3]);

    // The reply begins with where the sweep ends, so choose first and claim after.
    struct stream_id *ids =
        ARENA_ARRAY(call->scratch, struct stream_id, MIN((size_t)count, group->pending.size));
    const struct stream_pending *pending = stream_pending_seek(group, NULL, low);
    int64_t chosen = 0;
    for (int64_t effort = count * AUTOCLAIM_EFFORT; pending && effort && chosen < count;
         effort--, pending = stream_pending_next(pending, NULL))
        if (is_swept(&reader, &claim, pending))
            ids[chosen++] = pending->id;
    reply_array(call->reply, 3);
    reply_id(call->reply, pending ? pending->id : STREAM_ID_ZERO);

    struct buffer gone = {0};
    size_t opened = reply_open(call->reply, REPLY_ARRAY), claimed = 0;
    for (int64_t i = 0; i < chosen; i++) {
        if (claim_id(call, &reader, &claim, ids[i]))
            claimed++;
        else
            id_list_add(&gone, ids[i]);
    }
    reply_close(call->reply, opened, claimed);
    reply_id_list(call->reply, &gone);
}

static const struct command stream_pending_commands[] = {
    {"xpending", run_xpending, -3, 0, KEYS_ONE, TYPE_STREAM, "O(log N + entries examined)"},
    {"xclaim", run_xclaim, -6, COMMAND_WRITES | COMMAND_RETURNS_DATA | COMMAND_ADDS_METADATA,
     KEYS_ONE, TYPE_STREAM, "O(log N) for each ID"},
    {"xautoclaim", run_xautoclaim, -6,
     COMMAND_WRITES | COMMAND_RETURNS_DATA | COMMAND_ADDS_METADATA, KEYS_ONE, TYPE_STREAM,
     "O(COUNT log N)"},
};
REGISTER_COMMANDS(stream_pending_commands);
