// Reading and changing a list by position or by value.
#include <inttypes.h>

#include "commands/arguments.h"
#include "commands/list/access.h"

static void run_lindex(struct call *call) {
    const struct key *key = call_read(call, call->argv[1], TYPE_LIST);
    int64_t index = 0;
    if (!key || (key->exists && !argument_integer(call, 2, NULL, &index)))
        return;
    struct span span = span_between(index, index, deque_size(key->value.list));
    if (span.count)
        reply_bytes(call->reply, deque_at(key->value.list, DEQUE_FRONT, span.first));
    else
        reply_null(call->reply);
}

static void run_lset(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_LIST);
    int64_t index = 0;
    if (!key || (key->exists && !argument_integer(call, 2, NULL, &index)))
        return;
    struct span span = span_between(index, index, deque_size(key->value.list));
    if (!span.count) {
        call_fail_as(call, key->exists ? ERROR_NO_INDEX : ERROR_NO_KEY,
                     key->exists ? "ERR index out of range" : TEXT_NO_SUCH_KEY);
        return;
    }
    list_value_replace(&key->value, span.first, call->argv[3]);
    key_changed(key);
    reply_ok(call->reply);
}

static void run_lrange(struct call *call) {
    int64_t start, stop;
    if (!argument_integer(call, 2, NULL, &start) || !argument_integer(call, 3, NULL, &stop))
        return;
    const struct key *key = call_read(call, call->argv[1], TYPE_LIST);
    if (!key)
        return;
    struct span span = span_between(start, stop, deque_size(key->value.list));
    reply_list_items(call->reply, key->value.list, DEQUE_FRONT, span.first, span.count);
}

static void run_ltrim(struct call *call) {
    int64_t start, stop;
    if (!argument_integer(call, 2, NULL, &start) || !argument_integer(call, 3, NULL, &stop))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_LIST);
    if (!key)
        return;
    size_t size = deque_size(key->value.list);
    struct span kept = span_between(start, stop, size);
    if (kept.count == 0) {
        key_delete(key);
    } else if (kept.count < size) {
        list_value_drop(&key->value, DEQUE_FRONT, kept.first);
        list_value_drop(&key->value, DEQUE_BACK, size - kept.first - kept.count);
        key_changed(key);
    }
    reply_ok(call->reply);
}

// The size if no item equals `item`.
static size_t index_of(const struct deque *list, struct slice item) {
    struct deque_reader reader = deque_reader_at(list, DEQUE_FRONT, 0);
    size_t index = 0, size = deque_size(list);
    while (index < size && !slice_equal(deque_read(&reader), item))
        index++;
    return index;
}

static void run_linsert(struct call *call) {
    bool after = argument_is(call, 2, "after");
    if (!after && !argument_is(call, 2, "before")) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    struct key *key = call_write(call, call->argv[1], TYPE_LIST);
    if (!key || !list_has_room(call, key, 1))
        return;
    size_t pivot = key->exists ? index_of(key->value.list, call->argv[3]) : 0;
    if (pivot == deque_size(key->value.list)) {
        reply_integer(call->reply, key->exists ? -1 : 0);
        return;
    }
    list_value_insert(&key->value, pivot + after, call->argv[4]);
    key_changed(key);
    reply_integer(call->reply, (int64_t)deque_size(key->value.list));
}

static void run_lrem(struct call *call) {
    int64_t count;
    if (!argument_between(call, 2, -INT64_MAX, INT64_MAX, NULL, &count))
        return;
    struct key *key = call_write(call, call->argv[1], TYPE_LIST);
    if (!key)
        return;
    size_t removed =
        list_value_remove_equal(&key->value, count < 0 ? DEQUE_BACK : DEQUE_FRONT, call->argv[3],
                                count ? (size_t)imaxabs(count) : SIZE_MAX);
    if (removed)
        key_changed(key);
    reply_integer(call->reply, (int64_t)removed);
}

struct search {
    int64_t rank;    // which match comes first, from 1; a negative one counts from the right
    int64_t count;   // how many to give, or 0 for all; -1 for one, and not in an array
    int64_t max_len; // how many items to look at, or 0 for all
};

static bool parse_search_option(struct call *call, size_t index, struct search *search) {
    if (index + 1 == call->argc)
        return call_fail(call, ERROR_SYNTAX);
    if (argument_is(call, index, "count"))
        return argument_count(call, index + 1, "ERR COUNT can't be negative", &search->count);
    if (argument_is(call, index, "maxlen"))
        return argument_count(call, index + 1, "ERR MAXLEN can't be negative", &search->max_len);
    if (!argument_is(call, index, "rank"))
        return call_fail(call, ERROR_SYNTAX);
    if (!argument_between(call, index + 1, -INT64_MAX, INT64_MAX, NULL, &search->rank))
        return false;
    return search->rank != 0 ||
           call_fail(call, "ERR RANK can't be zero: use 1 to start from the first match, 2 from "
                           "the second ... or use negative to start from the end of the list");
}

// Replies with the index of each match, and returns how many there were.
static size_t reply_matches(struct call *call, const struct deque *list, struct search search) {
    if (!list)
        return 0;
    size_t size = deque_size(list), found = 0, unwanted = (size_t)imaxabs(search.rank) - 1;
    size_t limit = search.count ? (size_t)imaxabs(search.count) : size;
    size_t examined = search.max_len ? MIN(size, (size_t)search.max_len) : size;
    struct deque_reader reader =
        deque_reader_at(list, search.rank < 0 ? DEQUE_BACK : DEQUE_FRONT, 0);
    for (size_t i = 0; i < examined && found < limit && !reply_too_large(call->reply); i++) {
        if (!slice_equal(deque_read(&reader), call->argv[2]))
            continue;
        if (unwanted) {
            unwanted--;
        } else {
            reply_integer(call->reply, (int64_t)(search.rank < 0 ? size - 1 - i : i));
            found++;
        }
    }
    return found;
}

static void run_lpos(struct call *call) {
    struct search search = {.rank = 1, .count = -1};
    for (size_t i = 3; i < call->argc; i += 2)
        if (!parse_search_option(call, i, &search))
            return;
    const struct key *key = call_read(call, call->argv[1], TYPE_LIST);
    if (!key)
        return;
    if (search.count >= 0) {
        size_t opened = reply_open(call->reply, REPLY_ARRAY);
        reply_close(call->reply, opened, reply_matches(call, key->value.list, search));
    } else if (!reply_matches(call, key->value.list, search)) {
        reply_null(call->reply);
    }
}

static const struct command list_middle_commands[] = {
    {"llen", call_reply_size, 2, 0, KEYS_ONE, TYPE_LIST, "O(1)"},
    {"lindex", run_lindex, 3, 0, KEYS_ONE, TYPE_LIST, "O(log N)"},
    {"lrange", run_lrange, 4, 0, KEYS_ONE, TYPE_LIST, "O(log N + M) for M items read"},
    {"lpos", run_lpos, -3, 0, KEYS_ONE, TYPE_LIST, "O(N)"},
    {"lset", run_lset, 4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_LIST, "O(log N)"},
    {"linsert", run_linsert, 5, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_LIST, "O(N)"},
    {"ltrim", run_ltrim, 4, COMMAND_WRITES, KEYS_ONE, TYPE_LIST, "O(M) for M items removed"},
    {"lrem", run_lrem, 4, COMMAND_WRITES, KEYS_ONE, TYPE_LIST, "O(N)"},
};
REGISTER_COMMANDS(list_middle_commands);
