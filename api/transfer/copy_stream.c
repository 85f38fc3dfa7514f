// Streams: first the groups with their consumers and pending entries, then the entries, and last
// the counters.
//
// Only an entry that exists can be made pending, yet a pending entry may have been trimmed away. So
// each page of them is claimed on placeholders, which are then trimmed and their IDs given back.
#include "api/transfer/copy.h"
#include "base/stream_id.h"

struct group {
    struct slice name, last_delivered, entries_read;
};

struct groups {
    size_t count, current;
    struct group at[];
};

static const struct group *current_group(const struct copy *copy) {
    const struct groups *groups = copy->state;
    return &groups->at[groups->current];
}

// The next possible ID; `data` is NULL if there is none. Redis before 6.2 has no exclusive ranges.
static struct slice id_after(struct slice text, struct arena *arena) {
    struct stream_id id;
    return stream_id_parse(text, 0, &id) && stream_id_increment(&id) ? stream_id_text(id, arena)
                                                                     : (struct slice){0};
}

static void write_placeholder(struct copy *copy, struct slice id) {
    WRITE(copy, "XADD", copy->key, id, SLICE(""), SLICE(""));
}

static void remove_placeholders(struct copy *copy) {
    WRITE(copy, "XTRIM", copy->key, SLICE("MAXLEN"), SLICE("0"));
    WRITE(copy, "XSETID", copy->key, SLICE("0-0"), SLICE("ENTRIESADDED"), SLICE("0"));
}

static void take_counters(struct copy *copy, struct answer *answer) {
    struct words info = answer_words(answer);
    if (!copy->written) {
        write_placeholder(copy, SLICE("0-1"));
        remove_placeholders(copy);
    }
    struct slice last_id = words_find(info, "last-generated-id");
    struct slice added = words_find(info, "entries-added"); // since Redis 7.0
    if (added.data)
        WRITE(copy, "XSETID", copy->key, last_id, SLICE("ENTRIESADDED"), added,
              SLICE("MAXDELETEDID"), words_find(info, "max-deleted-entry-id"));
    else
        WRITE(copy, "XSETID", copy->key, last_id);
    struct slice duration = words_find(info, "idmp-duration");
    if (duration.data)
        WRITE(copy, "XCFGSET", copy->key, SLICE("IDMP-DURATION"), duration, SLICE("IDMP-MAXSIZE"),
              words_find(info, "idmp-maxsize"));
    const struct groups *groups = copy->state;
    for (const struct group *group = groups->at; group < groups->at + groups->count; group++)
        WRITE(copy, "XGROUP", SLICE("SETID"), copy->key, group->name, group->last_delivered,
              SLICE("ENTRIESREAD"), group->entries_read.len ? group->entries_read : SLICE("-1"));
}

static copy_callback take_entries;

static void ask_entries(struct copy *copy, struct slice start) {
    if (start.data)
        ASK(copy, take_entries, "XRANGE", copy->key, start, SLICE("+"), SLICE("COUNT"),
            copy_number(copy, (int64_t)copy->page));
    else
        ASK(copy, take_counters, "XINFO", SLICE("STREAM"), copy->key);
}

static void take_entries(struct copy *copy, struct answer *answer) {
    size_t count = reply_read_count(&answer->reply), bytes = 0;
    struct slice id = {0};
    for (size_t i = 0; i < count; i++) {
        reply_read_count(&answer->reply);
        id = answer_word(answer);
        struct words fields = answer_words(answer);
        struct words all =
            words_join(answer->scratch, SLICE_LIST(SLICE("XADD"), copy->key, id), fields);
        copy_write(copy, all.at, all.count);
        bytes += id.len + fields.bytes;
    }
    bool is_full = count == copy->page;
    copy_resize_page(copy, count, bytes);
    ask_entries(copy, is_full ? id_after(id, answer->scratch) : (struct slice){0});
}

static copy_callback take_consumers, take_pending;

static void begin_group(struct copy *copy) {
    const struct groups *groups = copy->state;
    if (groups->current == groups->count) {
        ask_entries(copy, SLICE("-"));
        return;
    }
    struct slice name = current_group(copy)->name;
    WRITE(copy, "XGROUP", SLICE("CREATE"), copy->key, name, SLICE("0"), SLICE("MKSTREAM"));
    ASK(copy, take_consumers, "XINFO", SLICE("CONSUMERS"), copy->key, name);
}

static void ask_pending(struct copy *copy, struct slice start) {
    if (start.data) {
        ASK(copy, take_pending, "XPENDING", copy->key, current_group(copy)->name, start, SLICE("+"),
            copy_number(copy, PAGE_MAX_ITEMS));
        return;
    }
    ((struct groups *)copy->state)->current++;
    begin_group(copy);
}

// The words of one item of XPENDING's answer.
enum { ID, CONSUMER, IDLE, DELIVERIES, PENDING_WORDS };

static void write_pending(struct copy *copy, const struct slice *pending, int64_t now) {
    struct slice group = current_group(copy)->name;
    int64_t idle = word_integer(pending[IDLE]);
    write_placeholder(copy, pending[ID]);
    if (idle < 0) // its consumer has handed it back
        WRITE(copy, "XNACK", copy->key, group, SLICE("FAIL"), SLICE("IDS"), SLICE("1"), pending[ID],
              SLICE("RETRYCOUNT"), pending[DELIVERIES], SLICE("FORCE"));
    else
        WRITE(copy, "XCLAIM", copy->key, group, pending[CONSUMER], SLICE("0"), pending[ID],
              SLICE("TIME"), copy_number(copy, now - idle), SLICE("RETRYCOUNT"),
              pending[DELIVERIES], SLICE("FORCE"), SLICE("JUSTID"));
}

static void take_pending(struct copy *copy, struct answer *answer) {
    size_t count = reply_read_count(&answer->reply);
    int64_t now = system_clock.now(&system_clock);
    struct slice id = {0};
    for (size_t i = 0; i < count; i++) {
        struct words pending = answer_words(answer);
        if (pending.count < PENDING_WORDS) {
            copy_skip(copy, "the answer to XPENDING has an unknown shape");
            return;
        }
        write_pending(copy, pending.at, now);
        id = pending.at[ID];
    }
    if (count)
        remove_placeholders(copy);
    ask_pending(copy, count == PAGE_MAX_ITEMS ? id_after(id, answer->scratch) : (struct slice){0});
}

static void take_consumers(struct copy *copy, struct answer *answer) {
    for (size_t left = reply_read_count(&answer->reply); left; left--)
        WRITE(copy, "XGROUP", SLICE("CREATECONSUMER"), copy->key, current_group(copy)->name,
              words_find(answer_words(answer), "name"));
    ask_pending(copy, SLICE("-"));
}

// A group's last delivered ID is read before its pending entries, so an entry that is delivered
// between the two reads is delivered again, and not lost.
static void take_groups(struct copy *copy, struct answer *answer) {
    size_t count = reply_read_count(&answer->reply);
    struct groups *groups = arena_alloc(copy->arena, sizeof *groups + count * sizeof(struct group));
    *groups = (struct groups){count};
    for (size_t i = 0; i < count; i++) {
        struct words info = answer_words(answer);
        groups->at[i] =
            (struct group){arena_copy(copy->arena, words_find(info, "name")),
                           arena_copy(copy->arena, words_find(info, "last-delivered-id")),
                           arena_copy(copy->arena, words_find(info, "entries-read"))};
    }
    copy->state = groups;
    begin_group(copy);
}

static void copy_stream(struct copy *copy) {
    ASK(copy, take_groups, "XINFO", SLICE("GROUPS"), copy->key);
}
REGISTER_EXPORTER(TYPE_STREAM, copy_stream);
