// XCONSUME, the group read of the HTTP routes. api/backend/upstream/lua/queue.lua has its twin.
//
//     XCONSUME key group consumer count [PENDING after-id] [CLAIM min-idle] [BLOCK timeout]
//              [MAXDELIVERIES n DEADLETTER key] [DELETE 0|1] [EFFORT n] [CONNECTION n]
//              [WINDOW held] [ACK 0 id ...]
//
// It acknowledges the ACK entries. Then it delivers the consumer's own pending entries if PENDING
// is given, idle ones if CLAIM is, and, without PENDING, delayed ones that are due and unread ones.
// An entry that has had MAXDELIVERIES moves to the DEADLETTER stream instead. It gives up after
// EFFORT entries that it could not deliver.
//
// A client that is sent entries as they come gives WINDOW, the number that it believes it holds.
// What it does hold counts towards `count`, and is not delivered again. That is all the consumer's
// entries, or with CONNECTION, those that were last delivered with the same number.
//
// The reply is [[[id, fields, deliveries], ...], IDs that were pending but gone, [name, number,
// ...]]. The numbers, left out if 0, are acked, skipped (trimmed before the group read them),
// released (how many fewer than WINDOW it held), and unfinished (out of EFFORT).
#include "base/stream_delay.h"
#include "commands/stream/consume_options.h"
#include "commands/stream/finish.h"

// An acknowledgement wakes a reader whose window is full. It has to poll to notice that XCLAIM or
// XGROUP took an entry from it.
#define WINDOW_RECHECK_MS 1000

struct consumption {
    struct call *call;
    struct consume_options options;
    struct stream_consumer *consumer;
    size_t room;    // how many more entries may be delivered
    int64_t effort; // how many more may be passed over
    int64_t next_claim_ms;
    size_t delivered; // this and the next two lines are the parts of the reply
    int64_t acked, skipped, released;
    struct buffer lost;
    struct group_edit edit;
};

static bool may_go_on(const struct consumption *self) {
    return self->room && self->effort;
}

static void deliver(struct consumption *self, struct stream_entry entry, int64_t deliveries) {
    group_edit_give(&self->edit, entry.id, self->consumer, deliveries);
    reply_entry(self->call->reply, entry, 1);
    reply_integer(self->call->reply, deliveries);
    self->delivered++;
    self->room--;
}

static bool is_origin_field(struct slice name) {
    return slice_equal(name, SLICE("$stream")) || slice_equal(name, SLICE("$id")) ||
           slice_equal(name, SLICE("$group")) || slice_equal(name, SLICE("$deliveries"));
}

// False if the dead-letter stream has no ID left.
static bool add_dead_letter(struct consumption *self, struct stream_entry entry,
                            int64_t deliveries) {
    struct call *call = self->call;
    struct key *key = self->options.dead_letter;
    struct stream_id id;
    if (!stream_next_id(stream_of_key(key), call->now, &id))
        return false;
    struct slice *argv = ARENA_ARRAY(call->scratch, struct slice, 11 + 2 * entry.field_count);
    struct slice *word = argv;
    *word++ = SLICE("xadd");
    *word++ = key->name;
    *word++ = SLICE("*");
    for (size_t i = 0; i < entry.field_count; i++) {
        struct stream_field field = stream_entry_next_field(&entry);
        if (!is_origin_field(field.name)) {
            *word++ = field.name;
            *word++ = field.value;
        }
    }
    *word++ = SLICE("$stream");
    *word++ = call->argv[1];
    *word++ = SLICE("$id");
    *word++ = stream_id_text(entry.id, call->scratch);
    *word++ = SLICE("$group");
    *word++ = call->argv[2];
    *word++ = SLICE("$deliveries");
    *word++ = arena_integer(call->scratch, deliveries);
    size_t argc = (size_t)(word - argv);
    stream_add(key->value.stream, id, argv + 3, (argc - 3) / 2);
    call_effect(call, argv, argc);
    key_changed(key);
    key_wake(key);
    return true;
}

// Delivers a pending entry, unless it is gone or has had its last delivery.
static void retry(struct consumption *self, struct stream_pending *pending) {
    const struct consume_options *options = &self->options;
    struct stream_id id = pending->id;
    struct stream_entry entry;
    if (!stream_entries_find(&self->edit.stream->entries, id, &entry)) {
        id_list_add(&self->lost, id);
        group_edit_acknowledge(&self->edit, pending);
    } else if (options->dead_letter && pending->deliveries >= options->max_deliveries &&
               add_dead_letter(self, entry, pending->deliveries)) {
        finish_entries(&self->edit, &id, 1, NULL, options->deletes);
    } else {
        deliver(self, entry, pending->deliveries + (pending->deliveries < INT64_MAX));
        return;
    }
    self->effort--;
}

static void count_held(struct consumption *self) {
    uint64_t connection = self->edit.connection;
    size_t held = connection ? stream_pending_count_on(self->edit.group, connection)
                             : self->consumer->pending.size;
    self->released = self->options.window - (int64_t)held;
    self->room -= MIN(held, self->room);
}

static void reread_own(struct consumption *self) {
    struct stream_id low = self->options.reread_after;
    struct stream_pending *pending =
        stream_id_increment(&low) ? stream_pending_seek(self->edit.group, self->consumer, low)
                                  : NULL;
    for (struct stream_pending *next; pending && may_go_on(self); pending = next) {
        next = stream_pending_next(pending, self->consumer);
        if (!self->edit.connection || pending->connection != self->edit.connection)
            retry(self, pending);
    }
}

// A client that rereads is sent all of its consumer's entries, whichever connection had them.
static bool goes_by_connection(const struct consumption *self) {
    return self->edit.connection && !self->options.rereads;
}

// Whether the client has been sent this entry, and so must not claim it from itself.
static bool was_sent(const struct consumption *self, const struct stream_pending *pending) {
    return pending->consumer == self->consumer &&
           (goes_by_connection(self) ? pending->connection == self->edit.connection
                                     : self->options.rereads || self->options.window);
}

// A delivery moves its entry to the end of the order, where the walk must not take it again. Every
// entry before the walk's place is the client's own, so the next walk can start there.
static void claim_idle(struct consumption *self) {
    struct stream_group *group = self->edit.group;
    int64_t now = self->call->now, min_idle = self->options.min_idle;
    struct stream_age *passed =
        goes_by_connection(self) ? &group->one_connection_through : &group->one_consumer_through;
    struct stream_pending *pending = stream_pending_oldest(group);
    if (pending && was_sent(self, pending) &&
        stream_age_compare(stream_pending_age(pending), *passed) <= 0)
        pending = stream_pending_younger(group, *passed);
    uint64_t newest = self->edit.stream->ordinals;
    self->next_claim_ms = MAX(min_idle, CLAIM_RETRY_MS);
    for (struct stream_pending *next; pending && may_go_on(self); pending = next) {
        if (pending->consumer->holds_delayed || pending->ordinal > newest)
            break;
        next = stream_pending_next_oldest(pending);
        int64_t idle = stream_pending_idle(pending, now);
        if (idle < min_idle) {
            self->next_claim_ms = min_idle - idle;
            break;
        }
        if (was_sent(self, pending))
            *passed = stream_pending_age(pending);
        else
            retry(self, pending);
    }
}

static void take_due(struct consumption *self) {
    const struct stream_group *group = self->edit.group;
    for (struct stream_pending *pending; may_go_on(self) &&
                                         (pending = stream_pending_first_due(group)) &&
                                         stream_pending_due(pending) <= self->call->now;) {
        if (stream_id_less(group->last_delivered, pending->id)) { // it comes in its turn, as unread
            group_edit_acknowledge(&self->edit, pending);
            self->effort--;
        } else {
            retry(self, pending);
        }
    }
}

static bool is_all_digits(struct slice text) {
    for (size_t i = 0; i < text.len; i++)
        if (text.data[i] < '0' || text.data[i] > '9')
            return false;
    return true;
}

// Up to 12 digits of seconds and any decimals, in milliseconds, rounded up so that no job starts
// early. Anything else is no due time, and gives 0.
static int64_t parse_due(struct slice text) {
    struct slice decimals = text, seconds = slice_split(&decimals, '.');
    if (!seconds.len || seconds.len > 12 || !is_all_digits(seconds) || !is_all_digits(decimals))
        return 0;
    int64_t due = 0;
    for (size_t i = 0; i < seconds.len; i++)
        due = 10 * due + (seconds.data[i] - '0');
    for (size_t i = 0; i < 3; i++)
        due = 10 * due + (i < decimals.len ? decimals.data[i] - '0' : 0);
    for (size_t i = 3; i < decimals.len; i++)
        if (decimals.data[i] != '0')
            return due + 1;
    return due;
}

static int64_t due_of(struct stream_entry entry) {
    for (size_t left = entry.field_count; left; left--) {
        struct stream_field field = stream_entry_next_field(&entry);
        if (slice_equal(field.name, SLICE(STREAM_DUE_FIELD)))
            return parse_due(field.value);
    }
    return 0;
}

static void take_unread(struct consumption *self) {
    struct group_edit *edit = &self->edit;
    struct stream_cursor cursor;
    cursor_start_after(&cursor, edit->stream, edit->group->last_delivered);
    for (struct stream_entry entry; may_go_on(self) && stream_cursor_next(&cursor, &entry);) {
        int64_t due = due_of(entry);
        group_edit_count(edit, entry.id);
        if (due <= self->call->now) {
            deliver(self, entry, 1);
            continue;
        }
        if (!stream_pending_find(edit->group, entry.id))
            group_edit_delay(edit, entry.id, due, 0);
        self->effort--;
    }
}

// Whether to reply now instead of waiting. A change to what the consumer holds counts, because it
// may have to wait for something else then, and a queued waiter cannot change its subqueue.
static bool has_new_result(const struct consumption *self) {
    return self->delivered || self->lost.len || self->skipped || self->released || !self->effort ||
           (self->options.rereads && self->room);
}

static void wait_for_entries(const struct consumption *self) {
    struct call *call = self->call;
    struct wait wait = {&call->argv[1], 1, TYPE_STREAM, .subqueue = call->argv[2],
                        .recheck_ms = self->next_claim_ms};
    const struct stream_pending *delayed = stream_pending_first_due(self->edit.group);
    if (!self->room) {
        wait.subqueue = call->argv[3];
        wait.shared = wait.by_name = true;
        wait.recheck_ms = WINDOW_RECHECK_MS;
    } else if (delayed) {
        wait.recheck_ms =
            MIN(wait.recheck_ms ?: INT64_MAX, stream_pending_due(delayed) - call->now);
    }
    call_wait(call, wait, self->options.timeout_ms);

    // The runs that follow must report the acknowledgements, and not repeat them.
    size_t first_ack = call->argc - self->options.ack_count;
    if (self->acked > self->options.acked)
        call_pin_argument(call, first_ack - 1, arena_integer(call->scratch, self->acked));
    for (size_t i = first_ack; i < call->argc; i++)
        call->argv[i] = SLICE("0-0");
}

static void reply_numbers(const struct consumption *self) {
    const struct {
        const char *name;
        int64_t value;
    } numbers[] = {{"acked", self->acked},
                   {"skipped", self->skipped},
                   {"released", self->released},
                   {"unfinished", !self->effort}};
    struct reply *reply = self->call->reply;
    size_t opened = reply_open(reply, REPLY_ARRAY), count = 0;
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i].value) {
            reply_text(reply, numbers[i].name);
            reply_integer(reply, numbers[i].value);
            count += 2;
        }
    }
    reply_close(reply, opened, count);
}

static void consume(struct consumption *self) {
    const struct consume_options *options = &self->options;
    struct reply *reply = self->call->reply;
    self->room = (size_t)options->count;
    self->effort = options->effort;
    self->acked =
        options->acked + (int64_t)finish_entries(&self->edit, options->acks, options->ack_count,
                                                 self->consumer, options->deletes);
    self->skipped = group_edit_take_skipped(&self->edit);
    reply_array(reply, 3);
    size_t opened = reply_open(reply, REPLY_ARRAY);
    if (options->window)
        count_held(self);
    if (options->rereads)
        reread_own(self);
    if (options->min_idle != CONSUME_UNSET)
        claim_idle(self);
    if (!options->rereads) {
        take_due(self);
        take_unread(self);
    }
    reply_close(reply, opened, self->delivered);
    if (options->timeout_ms != CONSUME_UNSET && !has_new_result(self))
        wait_for_entries(self);
    reply_id_list(reply, &self->lost);
    reply_numbers(self);
}

static void run_xconsume(struct call *call) {
    struct consumption self = {call};
    if (!consume_parse(call, &self.options) || !argument_group(call, 2) ||
        !argument_consumer(call, 3))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_STREAM);
    struct stream_group *group = group_or_fail(call, key, call->argv[2]);
    if (!group)
        return;
    if (call_format(call) == 1) {
        consume_replay_format_1(call, &self.options,
                                group_reader_start(call, key, group, call->argv[3]));
        return;
    }
    group_edit_begin(&self.edit, call, key, group);
    self.edit.connection = (uint64_t)self.options.connection;
    self.consumer = group_edit_consumer(&self.edit, call->argv[3]);
    consume(&self);
    group_edit_end(&self.edit);
}

static const struct command stream_consume_commands[] = {
    {"xconsume", run_xconsume, -5,
     COMMAND_WRITES | COMMAND_BLOCKS | COMMAND_OWN | COMMAND_RETURNS_DATA | COMMAND_ADDS_METADATA,
     KEYS_FOUND_BY(consume_find_keys), TYPE_STREAM, "O(log N) for each entry returned or named"},
};
REGISTER_COMMANDS(stream_consume_commands);
