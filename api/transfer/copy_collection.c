// Lists, sets, sorted sets and hashes.
#include "api/transfer/copy.h"

// An item is `width` words. A page that has turned out large becomes several commands.
static void write_items(struct copy *copy, struct slice command, struct words page, size_t width) {
    copy_resize_page(copy, page.count / width, page.bytes);
    while (page.count >= width) {
        struct words part = {page.at};
        while (part.count + width <= page.count && part.count < width * PAGE_MAX_ITEMS &&
               part.bytes < PAGE_BYTES)
            for (size_t i = 0; i < width; i++)
                part.bytes += part.at[part.count++].len;
        struct words all =
            words_join(&copy->transfer->scratch, SLICE_LIST(command, copy->key), part);
        copy_write(copy, all.at, all.count);
        page = (struct words){page.at + part.count, page.count - part.count};
    }
}

static copy_callback take_elements;

static void ask_elements(struct copy *copy, int64_t start) {
    ASK(copy, take_elements, "LRANGE", copy->key, copy_number(copy, start),
        copy_number(copy, start + (int64_t)copy->page - 1));
}

static void take_elements(struct copy *copy, struct answer *answer) {
    struct words page = answer_words(answer);
    bool is_full = page.count == copy->page;
    write_items(copy, SLICE("RPUSH"), page, 1);
    if (is_full)
        ask_elements(copy, word_integer(answer->argv[3]) + 1);
}

static void copy_list(struct copy *copy) {
    ask_elements(copy, 0);
}
REGISTER_EXPORTER(TYPE_LIST, copy_list);

static void write_members(struct copy *copy, struct words page) {
    write_items(copy, SLICE("SADD"), page, 1);
}

static void write_scores(struct copy *copy, struct words page) {
    for (size_t i = 0; i + 1 < page.count; i += 2) {
        struct slice member = page.at[i];
        page.at[i] = page.at[i + 1];
        page.at[i + 1] = member;
    }
    write_items(copy, SLICE("ZADD"), page, 2);
}

// HPEXPIRETIME key FIELDS count field...
enum { FIRST_FIELD_AT = 4 };

static void take_field_deadlines(struct copy *copy, struct answer *answer) {
    struct words deadlines = answer_words(answer);
    for (size_t i = 0; i < deadlines.count && FIRST_FIELD_AT + i < answer->argc; i++) {
        struct slice field = answer->argv[FIRST_FIELD_AT + i];
        int64_t deadline = word_integer(deadlines.at[i]);
        if (deadline == ANSWER_ABSENT) // it has expired since it was read
            WRITE(copy, "HDEL", copy->key, field);
        else if (deadline >= 0)
            WRITE(copy, "HPEXPIREAT", copy->key, deadlines.at[i], SLICE("FIELDS"), SLICE("1"),
                  field);
    }
}

static void stop_asking_field_deadlines(struct copy *copy, struct answer *refusal) {
    copy->transfer->lacks_field_ttls = copy_command_is_unknown(copy, refusal);
}

static void write_fields(struct copy *copy, struct words page) {
    write_items(copy, SLICE("HSET"), page, 2);
    page.count /= 2;
    if (!page.count || copy->transfer->lacks_field_ttls)
        return;
    for (size_t i = 0; i < page.count; i++)
        page.at[i] = page.at[2 * i];
    struct slice count = copy_number(copy, (int64_t)page.count);
    struct words request =
        words_join(&copy->transfer->scratch,
                   SLICE_LIST(SLICE("HPEXPIRETIME"), copy->key, SLICE("FIELDS"), count), page);
    copy_ask(copy, take_field_deadlines, stop_asking_field_deadlines, request.at, request.count);
}

// A scan, unlike a range of ranks, misses nothing that stays while other members come and go.
static const struct scan {
    struct slice command;
    void (*write)(struct copy *copy, struct words page);
} scans[TYPE_COUNT] = {
    [TYPE_SET] = {SLICE_INIT("SSCAN"), write_members},
    [TYPE_ZSET] = {SLICE_INIT("ZSCAN"), write_scores},
    [TYPE_HASH] = {SLICE_INIT("HSCAN"), write_fields},
};

static copy_callback take_page;

static void ask_page(struct copy *copy, struct slice cursor) {
    copy_ask(copy, take_page, NULL,
             SLICE_LIST(scans[copy->type].command, copy->key, cursor, SLICE("COUNT"),
                        copy_number(copy, (int64_t)copy->page)));
}

static void take_page(struct copy *copy, struct answer *answer) {
    reply_read_count(&answer->reply);
    struct slice cursor = answer_word(answer);
    scans[copy->type].write(copy, answer_words(answer));
    if (!slice_is(cursor, "0"))
        ask_page(copy, cursor);
}

static void copy_by_scan(struct copy *copy) {
    ask_page(copy, SLICE("0"));
}
REGISTER_EXPORTER(TYPE_SET, copy_by_scan);
REGISTER_EXPORTER(TYPE_ZSET, copy_by_scan);
REGISTER_EXPORTER(TYPE_HASH, copy_by_scan);
