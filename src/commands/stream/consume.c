// XCONSUME, the group read of the HTTP routes:
//
//     XCONSUME key group consumer count [PENDING after-id] [CLAIM min-idle] [BLOCK timeout]
//              [MAXDELIVERIES n DEADLETTER key] [HOLDING id ...]
//
// It delivers the consumer's own pending entries if PENDING is given, then idle ones if CLAIM is,
// and then, without PENDING, unread ones. An entry that has had MAXDELIVERIES moves to the
// DEADLETTER stream instead. HOLDING lists what one connection has been given: those that are still
// the consumer's count towards `count`.
//
// The reply is [[[id, fields, deliveries], ...], IDs that were pending but gone, IDs still held].
#include <stdlib.h>

#include "commands/stream/shared.h"

#define FIRST_OPTION 5
#define UNSET (-1)
// How many lost or dead entries one claim clears away, beyond those that it delivers.
#define MAX_CLEARED 1000
// A reader that holds `count` entries is woken when one is acknowledged. Nothing wakes it when one
// is claimed or removed in another way, so it checks this often.
#define WINDOW_RECHECK_MS 1000

struct consumption {
    struct call *call;
    int64_t count, min_idle, timeout_ms, max_deliveries;
    bool rereads;
    struct stream_id reread_after;
    struct key *dead_letter;
    struct stream_id *holding;
    size_t holding_count;

    struct member member;
    size_t room, delivered;
    struct buffer lost, held;
};

static struct key_positions find_keys(const struct slice *argv, size_t argc) {
    struct key_positions keys = {1, 1, 1};
    for (size_t i = FIRST_OPTION; i + 1 < argc && !slice_is(argv[i], "holding"); i += 2)
        if (!keys.extra && slice_is(argv[i], "deadletter"))
            keys.extra = i + 1;
    return keys;
}

static bool take_option(struct call *call, size_t at, struct consumption *self) {
    if (at + 1 == call->argc)
        return call_fail(call, ERROR_SYNTAX);
    if (argument_is(call, at, "pending"))
        return self->rereads = argument_id(call, at + 1, &self->reread_after);
    if (argument_is(call, at, "claim"))
        return argument_count(call, at + 1, NULL, &self->min_idle);
    if (argument_is(call, at, "block"))
        return argument_block(call, at + 1, &self->timeout_ms);
    if (argument_is(call, at, "maxdeliveries"))
        return argument_between(call, at + 1, 1, INT64_MAX, NULL, &self->max_deliveries);
    if (!argument_is(call, at, "deadletter") || self->dead_letter)
        return call_fail(call, ERROR_SYNTAX);
    if (slice_equal(call->argv[at + 1], call->argv[1]))
        return call_fail(call, "ERR the dead-letter stream must be another key");
    self->dead_letter = call_write(call, call->argv[at + 1], TYPE_STREAM);
    return self->dead_letter != NULL;
}

static int compare_ids(const void *a, const void *b) {
    return stream_id_compare(*(const struct stream_id *)a, *(const struct stream_id *)b);
}

static bool parse_consumption(struct call *call, struct consumption *self) {
    if (!argument_between(call, 4, 1, INT64_MAX, NULL, &self->count))
        return false;
    size_t i = FIRST_OPTION;
    for (; i < call->argc && !argument_is(call, i, "holding"); i += 2)
        if (!take_option(call, i, self))
            return false;
    if ((self->max_deliveries != UNSET) != (self->dead_letter != NULL))
        return call_fail(call, "ERR MAXDELIVERIES and DEADLETTER go together");
    self->holding_count = i < call->argc ? call->argc - i - 1 : 0;
    self->holding = argument_ids(call, i + 1, self->holding_count);
    if (self->holding)
        qsort(self->holding, self->holding_count, sizeof *self->holding, compare_ids);
    return self->holding != NULL;
}

static void deliver(struct consumption *self, struct stream_entry entry, int64_t deliveries) {
    reply_entry(self->call->reply, entry, 1);
    reply_integer(self->call->reply, deliveries);
    STREAM_SET(self->member.stream, self->member.consumer->active_at, self->member.now);
    self->delivered++;
    self->room -= self->room > 0;
}

// False if the dead-letter stream has no ID left.
static bool move_to_dead_letter(struct consumption *self, struct stream_entry entry) {
    struct stream *graveyard = stream_of_key(self->dead_letter);
    struct stream_id id;
    if (!stream_next_id(graveyard, self->member.now, &id))
        return false;
    struct slice *words = ARENA_ARRAY(self->call->scratch, struct slice, 2 * entry.field_count);
    for (size_t i = 0; i < entry.field_count; i++) {
        struct stream_field field = stream_entry_next_field(&entry);
        words[2 * i] = field.name;
        words[2 * i + 1] = field.value;
    }
    stream_add(graveyard, id, words, entry.field_count);
    key_changed(self->dead_letter);
    key_wake(self->dead_letter);
    return true;
}

static bool reached_max_deliveries(const struct consumption *self,
                                   const struct stream_pending *pending) {
    return self->dead_letter && pending->deliveries >= self->max_deliveries;
}

// Delivers a pending entry once more, unless it was deleted or has reached MAXDELIVERIES.
static void retry(struct consumption *self, struct stream_pending *pending) {
    struct member *member = &self->member;
    struct stream_entry entry;
    if (!stream_entries_find(&member->stream->entries, pending->id, &entry)) {
        id_list_add(&self->lost, pending->id);
    } else if (!reached_max_deliveries(self, pending) || !move_to_dead_letter(self, entry)) {
        member_redeliver(member, pending);
        deliver(self, entry, pending->deliveries);
        return;
    }
    acknowledge(member->key, member->group, pending);
}

static bool is_idle(const struct consumption *self, const struct stream_pending *pending) {
    return self->min_idle != UNSET &&
           stream_pending_idle(pending, self->member.now) >= self->min_idle;
}

static bool is_held(const struct consumption *self, const struct stream_pending *pending) {
    return pending->consumer == self->member.consumer &&
           bsearch(&pending->id, self->holding, self->holding_count, sizeof *self->holding,
                   compare_ids);
}

// Checks the HOLDING entries. One that has been idle for too long is delivered again.
static void review_held(struct consumption *self) {
    for (size_t i = 0; i < self->holding_count; i++) {
        struct stream_pending *pending = stream_pending_find(self->member.group, self->holding[i]);
        if (!pending || pending->consumer != self->member.consumer)
            continue;
        if (self->min_idle > 0 && is_idle(self, pending)) {
            retry(self, pending);
        } else {
            id_list_add(&self->held, pending->id);
            self->room -= self->room > 0;
        }
    }
}

static void reread_own(struct consumption *self) {
    const struct stream_consumer *consumer = self->member.consumer;
    struct stream_id low = self->reread_after;
    struct stream_pending *pending =
        stream_id_increment(&low) ? stream_pending_seek(self->member.group, consumer, low) : NULL;
    for (struct stream_pending *next; pending && self->room; pending = next) {
        next = stream_pending_next(pending, consumer);
        if (!is_held(self, pending))
            retry(self, pending);
    }
}

static bool may_claim(const struct consumption *self, const struct stream_pending *pending) {
    return !is_held(self, pending) &&
           !(self->rereads && pending->consumer == self->member.consumer);
}

// A delivery reorders the pending list by age, so the deliveries come after the walk.
static void claim_idle(struct consumption *self) {
    struct buffer chosen = {0};
    size_t count = 0, deliverable = 0;
    for (struct stream_pending *pending = stream_pending_oldest(self->member.group);
         pending && is_idle(self, pending) && deliverable < self->room &&
         count - deliverable < MAX_CLEARED;
         pending = stream_pending_next_oldest(pending)) {
        struct stream_entry entry;
        if (!may_claim(self, pending))
            continue;
        deliverable += !reached_max_deliveries(self, pending) &&
                       stream_entries_find(&self->member.stream->entries, pending->id, &entry);
        buffer_append(&chosen, (struct slice){(const char *)&pending, sizeof pending});
        count++;
    }
    for (size_t i = 0; i < count && self->room; i++)
        retry(self, ((struct stream_pending **)chosen.data)[i]);
    buffer_free(&chosen);
}

static void take_unread(struct consumption *self) {
    struct stream_cursor cursor;
    cursor_start_after(&cursor, self->member.stream, self->member.group->last_delivered);
    for (struct stream_entry entry; self->room && stream_cursor_next(&cursor, &entry);) {
        member_take_unread(&self->member, entry.id, true);
        deliver(self, entry, 1);
    }
}

// A waiter cannot move between wait queues, so if its held entries changed it is answered at once.
static void wait_if_nothing_happened(const struct consumption *self) {
    struct call *call = self->call;
    if (self->timeout_ms == UNSET || self->delivered || self->lost.len ||
        self->held.len != self->holding_count * sizeof *self->holding ||
        (self->rereads && self->room))
        return;
    struct wait wait = {&call->argv[1], 1, TYPE_STREAM, .lane = call->argv[2]};
    if (self->min_idle != UNSET)
        wait.recheck_ms = time_to_next_claim(self->member.group, self->min_idle, call->now);
    if (!self->room) {
        wait.lane = call->argv[3];
        wait.shared = wait.by_name = true;
        wait.recheck_ms = MIN(wait.recheck_ms ? wait.recheck_ms : INT64_MAX, WINDOW_RECHECK_MS);
    }
    call_wait(call, wait, self->timeout_ms);
}

static void run_xconsume(struct call *call) {
    struct consumption self = {call, .min_idle = UNSET, .timeout_ms = UNSET,
                               .max_deliveries = UNSET};
    if (!parse_consumption(call, &self))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_group *group = group_or_fail(call, key, call->argv[2]);
    if (!group)
        return;
    self.member = member_arrive(call, key, group, call->argv[3]);
    self.room = (size_t)self.count;

    reply_array(call->reply, 3);
    size_t opened = reply_open(call->reply, REPLY_ARRAY);
    review_held(&self);
    if (self.rereads)
        reread_own(&self);
    claim_idle(&self);
    if (!self.rereads)
        take_unread(&self);
    reply_close(call->reply, opened, self.delivered);
    wait_if_nothing_happened(&self);
    reply_id_list(call->reply, &self.lost);
    reply_id_list(call->reply, &self.held);
}

static const struct command stream_consume_commands[] = {
    {"xconsume", run_xconsume, -5, COMMAND_WRITES | COMMAND_BLOCKS | COMMAND_OWN,
     KEYS_FOUND_BY(find_keys), TYPE_STREAM, "O(log N) for each entry returned or held"},
};
REGISTER_COMMANDS(stream_consume_commands);
