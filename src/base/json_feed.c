#include "base/json_feed.h"

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/memory.h"

// Putting strings back walks the tree, which pays only if they are this share of the text.
#define SMALLEST_SHARE 16

struct long_string {
    struct slice contents;
    size_t place; // among the text's strings
};

struct cursor {
    struct slice rest;
    const struct long_string *next, *end;
    size_t place;
};

void json_feed_note_long_string(struct json_feed *feed, struct slice contents) {
    struct slice after =
        slice_skip(feed->text, (size_t)(contents.data + contents.len + 1 - feed->text.data));
    while (after.len && byte_is_blank(*after.data))
        after = slice_skip(after, 1);
    bool is_name = slice_starts_with(after, SLICE(":"));
    if (is_name || json_escaping_cost(contents) > 0)
        return;
    struct long_string string = {contents, feed->strings_seen};
    buffer_append(&feed->left_out, (struct slice){(const char *)&string, sizeof string});
    feed->left_out_bytes += contents.len;
}

// In pieces, because a tree can take seventy times the size of its text.
static size_t read_piece(void *piece, size_t room, void *context) {
    struct cursor *cursor = context;
    if (memory_exhausted())
        return (size_t)-1;
    if (cursor->next != cursor->end && cursor->next->contents.data == cursor->rest.data)
        cursor->rest = slice_skip(cursor->rest, cursor->next++->contents.len);
    if (cursor->next != cursor->end)
        room = MIN(room, (size_t)(cursor->next->contents.data - cursor->rest.data));
    struct slice taken = slice_head(cursor->rest, room);
    slice_copy_to(piece, taken);
    cursor->rest = slice_skip(cursor->rest, taken.len);
    return taken.len;
}

static json_t *load(struct cursor cursor, json_error_t *error) {
    return json_load_callback(read_piece, &cursor,
                              JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, error);
}

// Members keep their order and no name repeats, so this meets the strings as the text has them.
static void put_back(json_t *value, struct cursor *cursor) {
    if (json_is_string(value) && cursor->place++ == cursor->next->place) {
        struct slice contents = cursor->next++->contents;
        json_string_setn_nocheck(value, contents.data, contents.len);
    } else if (json_is_array(value)) {
        for (size_t i = 0, size = json_array_size(value); i < size && cursor->next != cursor->end;
             i++)
            put_back(json_array_get(value, i), cursor);
    } else if (json_is_object(value)) {
        JSON_MEMBERS_FOREACH (member, value) {
            cursor->place++;
            put_back(json_object_iter_value(member), cursor);
            if (cursor->next == cursor->end)
                break;
        }
    }
}

json_t *json_feed_parse(const struct json_feed *feed, json_error_t *error) {
    if (feed->left_out_bytes > feed->text.len / SMALLEST_SHARE) {
        const struct long_string *first = (const struct long_string *)feed->left_out.data;
        struct cursor cursor = {feed->text, first, first + feed->left_out.len / sizeof *first};
        json_t *tree = load(cursor, error);
        if (tree) {
            put_back(tree, &cursor);
            return tree;
        }
    }
    // Also after a failure, so that the error has the text's own columns and words.
    return load((struct cursor){feed->text}, error);
}

void json_feed_free(struct json_feed *feed) {
    if (feed->left_out.data)
        buffer_free(&feed->left_out);
}
