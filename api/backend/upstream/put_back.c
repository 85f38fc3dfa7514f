#include "api/backend/upstream/put_back.h"

#include "base/memory.h"

static const struct pop_kind {
    const char *name;    // without the B of its blocking form
    const char *inverse; // NULL if that depends on the side which the command names
    bool answers_key;    // also when it does not block
} pop_kinds[] = {{"lpop", "LPUSH"},   {"rpop", "RPUSH"},   {"lmpop", NULL, true},  {"spop", "SADD"},
                 {"zpopmin", "ZADD"}, {"zpopmax", "ZADD"}, {"zmpop", "ZADD", true}};

static const struct pop_kind *kind_of(const struct step *step) {
    const char *name = step->command->name + !!(step->command->flags & COMMAND_BLOCKS);
    for (size_t i = 0; i < COUNT_OF(pop_kinds); i++)
        if (strcmp(name, pop_kinds[i].name) == 0)
            return &pop_kinds[i];
    return NULL;
}

// NULL if the step is no pop.
static const char *inverse_of(const struct step *step) {
    const struct pop_kind *kind = kind_of(step);
    if (!kind || kind->inverse)
        return kind ? kind->inverse : NULL;
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    size_t side = keys.first + keys.count;
    return side < step->argc && slice_is(step->argv[side], "left") ? "LPUSH" : "RPUSH";
}

const char *put_back_command(const struct unit *unit) {
    const struct step *pop = unit->steps.first;
    if (!pop || !(pop->command->flags & COMMAND_BLOCKS) || unit->idempotency.key.data)
        return NULL;
    return inverse_of(pop);
}

static void returned(struct node_request *request, const struct resp_value *reply) {
    if (reply->type == REPLY_ERROR)
        notice_error("could not put back popped items that no client was given: %.*s",
                     SLICE_ARGS(link_text(reply)));
    memory_free(request);
}

// A pop answers its items, however nested, after its key unless `key` is given. Backwards, the
// items are the arguments: the last popped is pushed first, and a score precedes its member.
// Returns NULL if nothing was taken.
static struct node_request *request_for(struct router *router, const char *command,
                                        const struct slice *key, struct reply_reader taken) {
    struct buffer words = {0};
    struct arena arena = {0};
    for (size_t left = 1; left; left--) {
        struct reply_item item = reply_read(&taken);
        if (item.kind == REPLY_DOUBLE)
            item.bytes = arena_double(&arena, item.number);
        if (reply_is_container(item))
            left += item.count;
        else if (item.kind == REPLY_BYTES || item.kind == REPLY_DOUBLE)
            buffer_append(&words, (struct slice){(const char *)&item.bytes, sizeof item.bytes});
    }
    if (!words.len)
        return NULL;
    const struct slice *items = (struct slice *)words.data;
    size_t count = words.len / sizeof *items, argc = 0;
    if (!key) {
        key = items++;
        count--;
    }
    struct slice *argv = memory_alloc((count + 3) * sizeof *argv);
    argv[argc++] = slice_of(command);
    argv[argc++] = *key;
    if (slice_is(argv[0], "ZADD"))
        argv[argc++] = SLICE("NX"); // a member that was added again keeps its newer score
    while (count)
        argv[argc++] = items[--count];

    struct node_request *request = memory_alloc(sizeof *request);
    *request = (struct node_request){returned, router, {slot_of(*key)}};
    node_request_add(request, argv, argc);
    memory_free(argv);
    buffer_free(&words);
    arena_free(&arena);
    return request;
}

void put_back(struct router *router, const char *command, struct reply_reader taken) {
    struct node_request *request = request_for(router, command, NULL, taken);
    if (request)
        node_request_send(request);
}

// Only the pop's own connection is sure to reach a node where the pop has happened. On a promoted
// replica, the items might be there twice.
void put_back_unconfirmed(const struct unit *unit, const struct node_request *request) {
    if (unit->outcome != UNIT_DONE || unit->dry_run || unit->idempotency.key.data ||
        !node_request_is_connected(request))
        return;
    const struct step *pop = NULL;
    for (const struct step *step = unit->steps.first; step; step = step->next) {
        if (!(step->command->flags & COMMAND_WRITES))
            continue;
        if (pop || !kind_of(step))
            return;
        pop = step;
    }
    if (!pop)
        return;
    bool answers_key = pop->command->flags & COMMAND_BLOCKS || kind_of(pop)->answers_key;
    struct node_request *push =
        request_for(request->router, inverse_of(pop), answers_key ? NULL : &pop->argv[1],
                    step_reply(unit, pop));
    if (push)
        node_request_send_next(push, request);
}
