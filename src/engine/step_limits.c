#include "engine/step_limits.h"

#include "base/json_writer.h"
#include "engine/memory_limit.h"

// At worst, a byte is rendered as \u0000.
#define MAX_EXPANSION 6
// An answer of up to this size is rendered from what each connection may hold uncounted.
#define SMALL_ANSWER (QUOTA_UNCOUNTED / MAX_EXPANSION)
// A write's arguments are copied twice on their way to the disk: as effects, and into the log.
#define LOGGED_COPIES 2
// A short argument may become an item of many times its size.
#define MAX_BYTES_PER_ARGUMENT 256
#define MANY_ARGUMENTS 1000

size_t reply_limit_begin(const struct engine *engine, struct unit *unit) {
    const struct engine_options *options = &engine->options;
    size_t limit = options->max_reply;
    if (options->buffered)
        limit = MIN(limit, quota_room(options->buffered, 0));
    if (UNLIKELY(unit->idempotency.key.data))
        limit = MIN(limit, engine_idempotency_memory(options) + QUOTA_UNCOUNTED);
    if (unit->rendered_in_parts)
        unit->reply.shared_len = 0;
    reply_limit(&unit->reply, limit);
    return limit;
}

static void refuse_reply(const struct engine *engine, struct unit *unit, size_t size,
                         size_t limit) {
    const struct engine_options *options = &engine->options;
    size_t max = options->max_reply;
    if (options->buffered)
        max = MIN(max, options->buffered->limit);
    if (unit->idempotency.key.data)
        max = MIN(max, engine_idempotency_memory(options));
    if (limit >= max || size > max + QUOTA_UNCOUNTED)
        reply_error_as(&unit->reply, ERROR_TOO_LARGE,
                       "TOOLARGE the reply would exceed %zu bytes; read it in parts", max);
    else
        reply_error_as(&unit->reply, ERROR_UNAVAILABLE,
                       "UNAVAILABLE clients hold too much of --max-buffered for a reply of this "
                       "size; try again, or read it in parts");
}

static size_t escaping_cost(const struct reply *reply, size_t mark) {
    size_t cost = 0;
    const char *end = reply_reader_at(reply, reply_mark(reply)).next;
    for (struct reply_reader reader = reply_reader_at(reply, mark); reader.next < end;) {
        struct reply_item item = reply_read(&reader);
        cost += item.kind == REPLY_BYTES ? json_escaping_cost(item.bytes) : 0;
    }
    return cost;
}

// About how much memory rendering the reply takes. Measuring costs a pass over it, so the worst
// case serves while that is far from the limit.
static size_t rendered_size(struct unit *unit, size_t mark, size_t limit) {
    struct reply *reply = &unit->reply;
    size_t typed = reply->items.len + reply->shared_len;
    struct reply_item answer = reply_peek(reply_reader_at(reply, mark));
    if (answer.kind == REPLY_BYTES && (unit->rendered_in_parts || unit->sends_bare_value))
        return 0; // it is sent from where it is
    if (unit->rendered_in_parts)
        return typed - mark;
    if (MAX_EXPANSION * typed <= limit / 16)
        return MAX_EXPANSION * typed;
    reply->escaping_cost += escaping_cost(reply, reply->measured);
    reply->measured = reply_mark(reply);
    return typed + reply->escaping_cost;
}

bool reply_limit_end(const struct engine *engine, struct unit *unit, size_t mark, size_t limit) {
    struct reply *reply = &unit->reply;
    bool fits = !reply_too_large(reply);
    reply_limit(reply, 0);
    size_t size = reply->items.len + reply->shared_len;
    if (LIKELY(fits && size <= MIN(SMALL_ANSWER, limit / MAX_EXPANSION)))
        return true;
    size_t cost_before = reply->escaping_cost, measured_before = reply->measured;
    if (fits && reply_mark(reply) > mark)
        size = rendered_size(unit, mark, limit);
    if (fits && size <= limit) {
        reply_promise(reply, MAX(reply->promised, size));
        return true;
    }
    reply->escaping_cost = cost_before;
    reply->measured = measured_before;
    reply_rewind(reply, mark);
    refuse_reply(engine, unit, size, limit);
    return false;
}

static void refuse_memory(const struct engine_worker *worker, struct reply *reply,
                          struct memory_shortage shortage) {
    const struct engine *engine = worker->engine;
    if (shortage.use == MEMORY_KEPT)
        reply_raise(reply,
                    memory_limit_refusal(engine, (size_t)MAX(worker->growth, 0) + shortage.wanted));
    else if (shortage.wanted > engine->limits.bytes[MEMORY_SCRATCH] / 2)
        reply_error_as(reply, ERROR_TOO_LARGE,
                       "TOOLARGE that needs more working memory than --max-buffered allows; do "
                       "less at a time");
    else
        reply_error_as(reply, ERROR_UNAVAILABLE,
                       "UNAVAILABLE clients hold too much of --max-buffered for work of this size; "
                       "try again");
}

static bool reserve_for_log(const struct engine_worker *worker, const struct step *step) {
    size_t size = slices_len(step->argv, step->argc);
    return LIKELY(size <= QUOTA_UNCOUNTED) || !worker->dispatch.logs ||
           memory_reserve(MEMORY_SCRATCH, LOGGED_COPIES * size);
}

// Most writes answer a few bytes for each argument, and take memory in proportion to them. The
// others find out only as they run whether they fit, so they must be able to go back.
static bool needs_rollback(const struct engine *engine, const struct step *step) {
    unsigned flags = step->command->flags;
    for (size_t i = 3; flags & COMMAND_GET_OPTION && i < step->argc; i++)
        if (slice_is(step->argv[i], "get"))
            return true;
    return flags & COMMAND_RETURNS_DATA || (flags & COMMAND_GROWS && step->argc > MANY_ARGUMENTS &&
                                            memory_kept() + step->argc * MAX_BYTES_PER_ARGUMENT >
                                                engine->limits.bytes[MEMORY_KEPT]);
}

bool step_run_within_limits(struct engine_worker *worker, struct unit *unit, struct step *step) {
    const struct engine *engine = worker->engine;
    struct dispatch *dispatch = &worker->dispatch;
    struct reply *reply = &unit->reply;
    bool writes = step->command->flags & COMMAND_WRITES, reversible = needs_rollback(engine, step);
    size_t writes_before = dispatch->scope.writes, shared_before = reply->shared_len;
    size_t limit = writes && !reversible ? 0 : reply_limit_begin(engine, unit);

    struct memory_guard guard;
    memory_guard_begin(&guard, &engine->limits);
    if (reversible)
        dispatch_begin(dispatch);
    if (!writes || reserve_for_log(worker, step))
        dispatch_run(dispatch, step->command, step->argv, step->argc, reply);
    memory_guard_end();

    bool changed = dispatch->scope.writes != writes_before;
    bool fits = !(changed ? reversible && guard.shortage.wanted : guard.gave_up);
    if (UNLIKELY(!fits && (!reply->overflowed || reply->memory_ran_out_first ||
                           guard.shortage.use == MEMORY_KEPT))) {
        reply_limit(reply, 0);
        reply_rewind(reply, step->mark);
        refuse_memory(worker, reply, guard.shortage);
    } else if (limit) {
        fits = reply_limit_end(engine, unit, step->mark, limit);
    }
    if (LIKELY(fits)) {
        worker->growth += guard.grown[MEMORY_KEPT];
    } else {
        reply->shared_len = shared_before;
        dispatch->wants_wait = false;
    }
    if (reversible && !fits)
        dispatch_rollback(dispatch);
    if (reversible)
        dispatch_end(dispatch);
    return fits;
}
