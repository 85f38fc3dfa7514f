// XCONSUME as 0.1.0 ran it, without the reply. Its logs depend on every choice made here.
#include "commands/stream/consume_options.h"

#define MAX_CLEARED 1000

struct replay {
    struct call *call;
    const struct consume_options *options;
    struct group_reader reader;
    size_t room;
};

static void deliver(struct replay *self) {
    stream_consumer_served(self->reader.group, self->reader.consumer, self->reader.now);
    self->room -= self->room > 0;
}

static bool move_to_dead_letter(struct replay *self, struct stream_entry entry) {
    struct key *key = self->options->dead_letter;
    struct stream_id id;
    if (!stream_next_id(stream_of_key(key), self->reader.now, &id))
        return false;
    struct slice *words = ARENA_ARRAY(self->call->scratch, struct slice, 2 * entry.field_count);
    for (size_t i = 0; i < entry.field_count; i++) {
        struct stream_field field = stream_entry_next_field(&entry);
        words[2 * i] = field.name;
        words[2 * i + 1] = field.value;
    }
    stream_add(key->value.stream, id, words, entry.field_count);
    key_changed(key);
    return true;
}

static bool is_spent(const struct replay *self, const struct stream_pending *pending) {
    return self->options->dead_letter && pending->deliveries >= self->options->max_deliveries;
}

static void retry(struct replay *self, struct stream_pending *pending) {
    struct group_reader *reader = &self->reader;
    struct stream_entry entry;
    if (stream_entries_find(&reader->stream->entries, pending->id, &entry) &&
        !(is_spent(self, pending) && move_to_dead_letter(self, entry))) {
        group_reader_redeliver(reader, pending);
        deliver(self);
    } else {
        acknowledge(reader->key, reader->group, pending);
    }
}

static bool is_idle(const struct replay *self, const struct stream_pending *pending) {
    return self->options->min_idle != CONSUME_UNSET &&
           stream_pending_idle(pending, self->reader.now) >= self->options->min_idle;
}

static void review_held(struct replay *self) {
    for (size_t i = 0; i < self->options->holding_count; i++) {
        struct stream_pending *pending =
            stream_pending_find(self->reader.group, self->options->holding[i]);
        if (!pending || pending->consumer != self->reader.consumer)
            continue;
        if (self->options->min_idle > 0 && is_idle(self, pending))
            retry(self, pending);
        else
            self->room -= self->room > 0;
    }
}

static void reread_own(struct replay *self) {
    const struct stream_consumer *consumer = self->reader.consumer;
    struct stream_id low = self->options->reread_after;
    struct stream_pending *pending =
        stream_id_increment(&low) ? stream_pending_seek(self->reader.group, consumer, low) : NULL;
    for (struct stream_pending *next; pending && self->room; pending = next) {
        next = stream_pending_next(pending, consumer);
        if (!consume_is_holding(self->options, pending->id))
            retry(self, pending);
    }
}

static void claim_idle(struct replay *self) {
    struct buffer chosen = {0};
    size_t count = 0, deliverable = 0;
    for (struct stream_pending *pending = stream_pending_oldest(self->reader.group);
         pending && is_idle(self, pending) && deliverable < self->room &&
         count - deliverable < MAX_CLEARED;
         pending = stream_pending_next_oldest(pending)) {
        struct stream_entry entry;
        if (pending->consumer == self->reader.consumer &&
            (self->options->rereads || consume_is_holding(self->options, pending->id)))
            continue;
        deliverable += !is_spent(self, pending) &&
                       stream_entries_find(&self->reader.stream->entries, pending->id, &entry);
        buffer_append(&chosen, (struct slice){(const char *)&pending, sizeof pending});
        count++;
    }
    for (size_t i = 0; i < count && self->room; i++)
        retry(self, ((struct stream_pending **)chosen.data)[i]);
    buffer_free(&chosen);
}

void consume_replay_format_1(struct call *call, const struct consume_options *options,
                             struct group_reader reader) {
    struct replay self = {call, options, reader, (size_t)options->count};
    review_held(&self);
    if (options->rereads)
        reread_own(&self);
    claim_idle(&self);
    struct stream_cursor cursor;
    cursor_start_after(&cursor, reader.stream, reader.group->last_delivered);
    for (struct stream_entry entry;
         !options->rereads && self.room && stream_cursor_next(&cursor, &entry); deliver(&self))
        group_reader_take_unread(&self.reader, entry.id, true);
    reply_ok(call->reply);
}
