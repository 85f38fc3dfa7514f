// Also XFINISH and XDELGROUP. Their twins are in api/backend/upstream/lua/queue.lua.
#include "commands/stream/finish.h"

// A mark is an entry's place in STREAM_FINISHED_GROUP. Trims and Redis's own commands leave marks
// behind that no group needs, so acknowledgements sweep them: first the oldest ones, and then the
// next few of a walk through all. Both look at more marks than the acknowledgement can add.
#define EXTRA_SWEEP 16
#define WALKED_PER_ACK 2

struct deleter {
    struct call *call;
    struct key *key;
    struct stream *stream;
    struct group_edit marks; // `group` is NULL while the stream has none
    struct slice *xdel;      // the words of the effect
    size_t deleted;
};

// It deletes at most `limit` entries.
static void deleter_begin(struct deleter *self, struct call *call, struct key *key, size_t limit) {
    self->call = call;
    self->key = key;
    self->stream = key->value.stream;
    self->xdel = ARENA_ARRAY(call->scratch, struct slice, 2 + limit);
    self->deleted = 0;
    group_edit_begin(&self->marks, call, key, group_of_key(key, SLICE(STREAM_FINISHED_GROUP)));
}

static void deleter_end(struct deleter *self) {
    group_edit_end(&self->marks);
    if (!self->deleted)
        return;
    self->xdel[0] = SLICE("xdel");
    self->xdel[1] = self->key->name;
    call_effect(self->call, self->xdel, 2 + self->deleted);
}

static void delete_entry(struct deleter *self, struct stream_id id) {
    if (stream_delete(self->stream, id))
        self->xdel[2 + self->deleted++] = stream_id_text(id, self->call->scratch);
}

static bool exists(const struct deleter *self, struct stream_id id) {
    struct stream_entry entry;
    return stream_entries_find(&self->stream->entries, id, &entry);
}

// Deletes a marked entry, unless a group still needs it. Returns whether the mark has gone.
static bool settle(struct deleter *self, struct stream_pending *mark) {
    if (stream_is_awaited(self->stream, mark->id) && exists(self, mark->id))
        return false;
    delete_entry(self, mark->id);
    group_edit_acknowledge(&self->marks, mark);
    return true;
}

static void add_mark(struct deleter *self, struct stream_id id) {
    struct slice name = SLICE(STREAM_FINISHED_GROUP);
    if (!self->marks.group) {
        struct stream_group *group = self->marks.group = stream_group_add(self->stream, name);
        group->last_delivered = STREAM_ID_MAX;
        group->entries_read = STREAM_UNKNOWN;
        CALL_EFFECT(self->call, SLICE("xgroup"), SLICE("create"), self->key->name, name,
                    stream_id_text(STREAM_ID_MAX, self->call->scratch));
    }
    group_edit_give(&self->marks, id, group_edit_consumer(&self->marks, name), 0);
}

static void after_acknowledgement(struct deleter *self, struct stream_id id, bool deletes) {
    struct stream_pending *mark =
        self->marks.group ? stream_pending_find(self->marks.group, id) : NULL;
    if (mark)
        settle(self, mark);
    else if (deletes && !stream_is_awaited(self->stream, id))
        delete_entry(self, id);
    else if (deletes && exists(self, id))
        add_mark(self, id);
}

static struct stream_pending *first_mark(const struct deleter *self, struct stream_id from) {
    return self->marks.group ? stream_pending_seek(self->marks.group, NULL, from) : NULL;
}

// Looks at up to `effort` marks from `*from` on. If there are more, `*from` becomes the next and
// the result is false.
static bool settle_from(struct deleter *self, struct stream_id *from, size_t effort) {
    struct stream_pending *mark = first_mark(self, *from);
    for (struct stream_pending *next; mark && effort; mark = next, effort--) {
        next = stream_pending_next(mark, NULL);
        settle(self, mark);
    }
    if (mark)
        *from = mark->id;
    return !mark;
}

// Without the walk, one job that a group never finishes would keep all later ones in the stream.
static void sweep(struct deleter *self, size_t acks) {
    struct stream_pending *oldest = NULL;
    size_t left = acks + EXTRA_SWEEP;
    while (left && (oldest = first_mark(self, STREAM_ID_ZERO)) && settle(self, oldest))
        left--;
    if (!left || !oldest)
        return;
    struct stream_id from = self->marks.group->sweep_from;
    if (settle_from(self, &from, WALKED_PER_ACK * acks))
        from = STREAM_ID_ZERO;
    STREAM_SET(self->stream, self->marks.group->sweep_from, from);
}

// A delayed entry that no reader has had yet is not anyone's to acknowledge.
static bool may_finish(const struct stream_pending *pending, const struct stream_consumer *owner) {
    return owner ? pending->consumer == owner
                 : !pending->consumer->holds_delayed || pending->deliveries;
}

size_t finish_entries(struct group_edit *edit, const struct stream_id *ids, size_t count,
                      const struct stream_consumer *owner, bool deletes) {
    if (!count)
        return 0;
    struct deleter deleter;
    deleter_begin(&deleter, edit->call, edit->key, (2 + WALKED_PER_ACK) * count + EXTRA_SWEEP);
    size_t finished = 0;
    for (size_t i = 0; i < count; i++) {
        struct stream_pending *pending = stream_pending_find(edit->group, ids[i]);
        if (!pending || !may_finish(pending, owner))
            continue;
        group_edit_acknowledge(edit, pending);
        after_acknowledgement(&deleter, ids[i], deletes);
        finished++;
    }
    if (finished)
        sweep(&deleter, finished);
    if (deleter.deleted)
        group_edit_flush(edit);
    deleter_end(&deleter);
    return finished;
}

// XFINISH key group [CONSUMER name] [DELETE] id ...: XACK, as finish_entries describes it.
static void run_xfinish(struct call *call) {
    bool is_owned = argument_is(call, 3, "consumer") && call->argc > 4;
    size_t at = is_owned ? 5 : 3;
    bool deletes = argument_is(call, at, "delete");
    at += deletes;
    const struct stream_id *ids = argument_ids(call, at, call->argc - at);
    struct key *key = ids && argument_group(call, 2) && (!is_owned || argument_consumer(call, 4))
                          ? call_write(call, call->argv[1], TYPE_STREAM)
                          : NULL;
    if (!key)
        return;
    struct stream_group *group = group_of_key(key, call->argv[2]);
    const struct stream_consumer *owner =
        group && is_owned ? stream_consumer_find(group, call->argv[4]) : NULL;
    size_t finished = 0;
    if (group && (owner || !is_owned)) {
        struct group_edit edit;
        group_edit_begin(&edit, call, key, group);
        finished = finish_entries(&edit, ids, call->argc - at, owner, deletes);
        group_edit_end(&edit);
    }
    reply_integer(call->reply, (int64_t)finished);
}

static bool destroy_group(struct call *call, struct key *key, struct stream_group *group) {
    if (!group)
        return false;
    CALL_EFFECT(call, SLICE("xgroup"), SLICE("destroy"), key->name, group->named.name);
    stream_group_remove(group);
    key_changed(key);
    key_wake(key);
    return true;
}

// As settle_from, and removes the group of marks once it is empty.
static bool settle_all(struct call *call, struct key *key, struct stream_id *from, size_t effort) {
    struct stream_group *marks = group_of_key(key, SLICE(STREAM_FINISHED_GROUP));
    if (!marks)
        return true;
    struct deleter deleter;
    deleter_begin(&deleter, call, key, MIN(effort, marks->pending.size));
    bool is_done = settle_from(&deleter, from, effort);
    deleter_end(&deleter);
    if (!marks->pending.size)
        destroy_group(call, key, marks);
    return is_done;
}

// XDELGROUP key group [effort [resume-id]]: XGROUP DESTROY, and then deletes the marked entries
// that only this group still needed. After `effort` marks it answers the ID to resume at, in place
// of a number. A call that resumes removes no group.
static void run_xdelgroup(struct call *call) {
    int64_t effort = INT64_MAX;
    struct stream_id from = STREAM_ID_ZERO;
    bool resumes = call->argc > 4;
    if ((call->argc > 5 && !call_fail(call, ERROR_SYNTAX)) || !argument_group(call, 2) ||
        (call->argc > 3 && !argument_between(call, 3, 1, INT64_MAX, NULL, &effort)) ||
        (resumes && !argument_id(call, 4, &from)))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    if (!key)
        return;
    if (!resumes && !destroy_group(call, key, group_of_key(key, call->argv[2])))
        reply_integer(call->reply, 0);
    else if (settle_all(call, key, &from, (size_t)effort))
        reply_integer(call->reply, 1);
    else
        reply_id(call->reply, from);
}

#define CHANGES (COMMAND_WRITES | COMMAND_OWN)

static const struct command stream_finish_commands[] = {
    {"xfinish", run_xfinish, -4, CHANGES, KEYS_ONE, TYPE_STREAM, "O(groups log N) for each ID"},
    {"xdelgroup", run_xdelgroup, -3, CHANGES, KEYS_ONE, TYPE_STREAM,
     "O(pending entries + entries that wait to be deleted)"},
};
REGISTER_COMMANDS(stream_finish_commands);
