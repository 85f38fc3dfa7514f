// The outer loops of a transfer: over the nodes of a cluster, and over each node's keys with SCAN.
#include "api/transfer/transfer.h"

#include <unistd.h>

#include "api/transfer/copy.h"

#define LOADING_POLL_US 100000
#define KEYS_AT_ONCE "256"

static bool contains(struct slice text, struct slice part) {
    return text.len && memmem(text.data, text.len, part.data, part.len);
}

// What a front end keeps in its upstream for itself, such as idempotency records and the indexes of
// consumer groups. Clients never saw these keys.
static bool is_front_end_key(struct slice key) {
    return slice_starts_with(key, SLICE("__structd__:{"));
}

static bool is_error(struct reply_reader reply) {
    return reply_peek(reply).kind == REPLY_ERROR;
}

// Sends one command and waits for its reply, also while the source is loading its data.
static bool source_try(struct transfer_source *source, const struct slice *argv, size_t argc,
                       struct reply_reader *reply, struct failure *failure) {
    for (bool first = true;; first = false) {
        if (source->send)
            source->send(source, argv, argc);
        if (!source->answer(source, argv, argc, reply, failure))
            return false;
        if (!is_error(*reply) || !slice_starts_with(reply_peek(*reply).bytes, SLICE("LOADING ")))
            return true;
        if (first)
            notice("waiting for the source to load its data");
        usleep(LOADING_POLL_US);
    }
}

// The same, but an error reply is a failure.
static bool source_ask(struct transfer_source *source, const struct slice *argv, size_t argc,
                       struct reply_reader *reply, struct failure *failure) {
    if (!source_try(source, argv, argc, reply, failure))
        return false;
    struct reply_item first = reply_peek(*reply);
    if (first.kind != REPLY_ERROR)
        return true;
    if (contains(first.bytes, SLICE("NOAUTH ")))
        return failure_set(failure, "the source needs a password: redis://:PASSWORD@HOST:PORT");
    return failure_set(failure, "the source refused %.*s: %.*s", SLICE_ARGS(argv[0]),
                       SLICE_ARGS(first.bytes));
}

// Leaves the next cursor in `cursor`.
static void copy_page_of_keys(struct transfer *transfer, struct buffer *cursor,
                              struct arena *arena) {
    struct answer answer = {.scratch = arena};
    transfer->broken = !source_ask(
        transfer->source,
        SLICE_LIST(SLICE("SCAN"), buffer_slice(cursor), SLICE("COUNT"), SLICE(KEYS_AT_ONCE)),
        &answer.reply, transfer->failure);
    if (transfer->broken)
        return;
    reply_read_count(&answer.reply);
    cursor->len = 0;
    buffer_append(cursor, answer_word(&answer));
    struct words keys = answer_words(&answer);
    size_t count = 0;
    for (size_t i = 0; i < keys.count; i++)
        if (!is_front_end_key(keys.at[i]))
            keys.at[count++] = arena_copy(arena, keys.at[i]);
    copy_keys(transfer, keys.at, count, arena);
}

static bool copy_all_keys(struct transfer *transfer, struct transfer_source *source) {
    struct reply_reader size;
    transfer->source = source;
    if (!source_try(source, SLICE_LIST(SLICE("DBSIZE")), &size, transfer->failure))
        return false;
    transfer->expected += is_error(size) ? 0 : (size_t)reply_read_integer(&size);
    struct arena arena = {0};
    struct buffer cursor = {0};
    buffer_append_byte(&cursor, '0');
    do {
        arena_reset(&arena);
        copy_page_of_keys(transfer, &cursor, &arena);
    } while (!transfer->broken && !slice_is(buffer_slice(&cursor), "0"));
    buffer_free(&cursor);
    arena_free(&arena);
    arena_free(&transfer->scratch);
    return !transfer->broken;
}

bool transfer_from(struct transfer *transfer, struct transfer_source *source) {
    bool whole = source && copy_all_keys(transfer, source);
    if (source)
        source->close(source);
    return whole;
}

// Whoever names a database other than 0 knows that there are several, so the rest are not a loss.
static void mention_other_databases(struct transfer *transfer, struct slice info, int chosen) {
    while (info.data) {
        struct slice figures = slice_split(&info, '\n'), name = slice_split(&figures, ':');
        if (!slice_starts_with(name, SLICE("db")) || !slice_starts_with(figures, SLICE("keys=")))
            continue;
        struct slice number = slice_skip(name, strlen("db"));
        struct slice keys = slice_skip(slice_split(&figures, ','), strlen("keys="));
        if (word_integer(number) == chosen)
            continue;
        notice("not copying database %.*s (keys: %.*s); to copy it, end the URL with /%.*s and "
               "add --prefix db%.*s:",
               SLICE_ARGS(number), SLICE_ARGS(keys), SLICE_ARGS(number), SLICE_ARGS(number));
        transfer->left_out += chosen == 0;
    }
}

// From a line of CLUSTER NODES: ID HOST:PORT@BUS FLAGS PRIMARY PING PONG EPOCH LINK SLOT...
// False for a node without slots, such as a replica.
static bool locate_primary(struct slice line, struct endpoint *node) {
    enum { ADDRESS = 1, FLAGS, FIRST_SLOT = 8 };
    struct slice fields[FIRST_SLOT + 1];
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        fields[i] = slice_split(&line, ' ');
    struct slice address = slice_split(&fields[ADDRESS], '@');
    if (!fields[FIRST_SLOT].len)
        return false;
    // The node that answers may not know the address under which it was reached.
    return slice_starts_with(fields[FLAGS], SLICE("myself")) ||
           endpoint_parse(address, node->host, node);
}

static bool transfer_from_node(struct transfer *transfer, const struct redis_url *url,
                               const struct endpoint *node) {
    notice("reading the cluster's primary at " ENDPOINT_FORMAT, ENDPOINT_ARGS(*node));
    return transfer_from(transfer, remote_source_open(url, node, transfer->failure));
}

static bool transfer_from_cluster(struct transfer *transfer, struct transfer_source *seed,
                                  const struct redis_url *seed_url) {
    struct reply_reader reply;
    if (!source_ask(seed, SLICE_LIST(SLICE("CLUSTER"), SLICE("NODES")), &reply, transfer->failure))
        return false;
    for (struct slice nodes = reply_read_bytes(&reply); nodes.data;) {
        struct endpoint node = seed_url->hosts[0];
        if (locate_primary(slice_split(&nodes, '\n'), &node) &&
            !transfer_from_node(transfer, seed_url, &node))
            return false;
    }
    return true;
}

// For a user who may not run INFO. No ACL forbids HELLO, which also tells of a cluster.
static bool ask_if_cluster(struct transfer_source *source, bool *is_cluster,
                           struct failure *failure) {
    struct arena arena = {0};
    struct answer hello = {.scratch = &arena};
    if (!source_try(source, SLICE_LIST(SLICE("HELLO"), SLICE("2")), &hello.reply, failure))
        return false;
    *is_cluster =
        !is_error(hello.reply) && slice_is(words_find(answer_words(&hello), "mode"), "cluster");
    arena_free(&arena);
    return true;
}

static bool transfer_from_server(struct transfer *transfer, struct transfer_source *source,
                                 const struct redis_url *url) {
    struct reply_reader reply;
    bool is_cluster;
    // INFO answers during a load, with too few databases; DBSIZE makes this wait for the end.
    if (!source_try(source, SLICE_LIST(SLICE("DBSIZE")), &reply, transfer->failure) ||
        !source_try(source, SLICE_LIST(SLICE("INFO")), &reply, transfer->failure))
        return false;
    if (!is_error(reply)) {
        struct slice info = reply_read_bytes(&reply);
        mention_other_databases(transfer, info, url->database);
        is_cluster = contains(info, SLICE("\ncluster_enabled:1"));
    } else {
        if (!contains(reply_peek(reply).bytes, SLICE("NOAUTH ")))
            notice("the source refused INFO, so it is not known whether other databases have keys");
        if (!ask_if_cluster(source, &is_cluster, transfer->failure))
            return false;
    }
    return is_cluster ? transfer_from_cluster(transfer, source, url)
                      : copy_all_keys(transfer, source);
}

bool transfer_from_url(struct transfer *transfer, const struct redis_url *url) {
    struct transfer_source *source = remote_source_open(url, &url->hosts[0], transfer->failure);
    if (!source)
        return false;
    bool whole = transfer_from_server(transfer, source, url);
    source->close(source);
    return whole;
}
