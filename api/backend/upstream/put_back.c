#include "api/backend/upstream/put_back.h"

#include "base/memory.h"

const char *put_back_command(const struct unit *unit) {
    const struct step *pop = unit->steps.first;
    if (!pop || !(pop->command->flags & COMMAND_BLOCKS) || unit->idempotency.key.data)
        return NULL;
    struct slice name = slice_of(pop->command->name);
    if (pop->command->type == TYPE_ZSET)
        return "ZADD";
    if (slice_is(name, "blmpop")) {
        struct key_positions keys = command_keys(pop->command, pop->argv, pop->argc);
        size_t side = keys.first + keys.count;
        return side < pop->argc && slice_is(pop->argv[side], "left") ? "LPUSH" : "RPUSH";
    }
    return slice_is(name, "blpop") ? "LPUSH" : slice_is(name, "brpop") ? "RPUSH" : NULL;
}

static void returned(struct node_request *request, const struct resp_value *reply) {
    if (reply->type == REPLY_ERROR)
        notice_error("could not put back what was popped for a client that left: %.*s",
                     SLICE_ARGS(link_text(reply)));
    memory_free(request);
}

// Every pop answers its key and then its items, however nested. Backwards, those are the arguments:
// the last popped is pushed first, and a score precedes its member.
void put_back(struct router *router, const char *command, struct reply_reader taken) {
    size_t left = reply_read_count(&taken);
    if (!left--)
        return;
    struct slice key = reply_read_bytes(&taken);
    struct buffer words = {0};
    struct arena arena = {0};
    for (; left; left--) {
        struct reply_item item = reply_read(&taken);
        if (item.kind == REPLY_DOUBLE)
            item.bytes = arena_double(&arena, item.number);
        if (reply_is_container(item))
            left += item.count;
        else
            buffer_append(&words, (struct slice){(const char *)&item.bytes, sizeof item.bytes});
    }
    size_t count = words.len / sizeof(struct slice), argc = 0;
    struct slice *argv = memory_alloc((count + 3) * sizeof *argv);
    argv[argc++] = slice_of(command);
    argv[argc++] = key;
    if (slice_is(argv[0], "ZADD"))
        argv[argc++] = SLICE("NX"); // a member that was added again keeps its newer score
    while (count)
        argv[argc++] = ((struct slice *)words.data)[--count];

    struct node_request *request = memory_alloc(sizeof *request);
    *request = (struct node_request){returned, router, {slot_of(key)}};
    node_request_add(request, argv, argc);
    node_request_send(request);
    memory_free(argv);
    buffer_free(&words);
    arena_free(&arena);
}
