// Steps are sent in rounds, and the steps of one round are in flight together. A step that may have
// to be sent twice gets a round of its own, so that it cannot be overtaken by a later step.
#include "api/backend/upstream/fanout.h"

#include "api/backend/upstream/policy.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"
#include "engine/engine.h"

#define MAX_ROUND_STEPS 1024
// In a cluster, these low bits of a SCAN cursor choose the primary, and the rest are its own
// cursor.
#define PRIMARY_BITS 10

struct part {
    struct part *next;
    struct fanout *fanout;
    struct step *whole; // the step that it is a part of
    struct step step;
    struct unit unit;
    struct execution *execution;
    size_t primary;
};

struct fanout {
    const struct upstream_session *session;
    struct unit *unit;
    struct step *unsent;
    struct arena arena; // of this round
    struct part *parts, **end;
    size_t in_flight;
    execution_done *done;
    void *context;
    bool has_writes;
};

bool fanout_is_needed(const struct upstream_session *session, const struct unit *unit) {
    if (unit->guards.count || unit->idempotency.key.data)
        return false;
    bool is_cluster = router_is_cluster(session->router);
    enum policy policy = policy_of(unit->steps.first->command);
    return unit->mode == UNIT_PIPELINE || (is_cluster && unit->divisible) ||
           (unit->steps.count == 1 &&
            (policy == POLICY_LOCAL || (is_cluster && policy >= POLICY_SCAN)));
}

// Sending.

static execution_done part_done;

static struct part *add_part(struct fanout *fanout, struct step *whole) {
    struct part *part = arena_alloc(&fanout->arena, sizeof *part);
    *part = (struct part){NULL, fanout, whole, *whole};
    part->step.next = NULL;
    part->unit = (struct unit){&fanout->arena, .steps = {&part->step, &part->step, 1},
                               .resp3 = fanout->unit->resp3, .access = fanout->unit->access,
                               .rendered_in_parts = fanout->unit->rendered_in_parts};
    *fanout->end = part;
    fanout->end = &part->next;
    return part;
}

static void send_part(struct part *part, int slot) {
    part->execution = execution_start(
        part->fanout->session, &part->unit,
        (struct destination){slot, part->primary, part->fanout->has_writes}, part_done, part);
    part->fanout->in_flight += part->execution != NULL;
}

static struct slice *copy_arguments(struct part *part, size_t count) {
    struct slice *argv = ARENA_ARRAY(part->unit.arena, struct slice, count);
    part->step.argc = count;
    return part->step.argv = memcpy(argv, part->whole->argv, count * sizeof *argv);
}

static void send_scan(struct part *part) {
    struct slice text = part->step.argv[1];
    uint64_t cursor;
    bool valid =
        number_parse_unsigned(slice_skip(text, slice_starts_with(text, SLICE("+"))), &cursor);
    part->primary = cursor % (1U << PRIMARY_BITS);
    if (!valid || part->primary >= router_primary_count(part->fanout->session->router)) {
        answer_refusal(&part->unit, NULL, "ERR invalid cursor");
        return;
    }
    copy_arguments(part, part->step.argc)[1] =
        arena_integer(part->unit.arena, (int64_t)(cursor >> PRIMARY_BITS));
    send_part(part, ONE_PRIMARY);
}

static void send_step(struct fanout *fanout, struct step *step) {
    struct router *router = fanout->session->router;
    bool is_cluster = router_is_cluster(router);
    enum policy policy = policy_of(step->command);
    const char *refusal = policy_refusal(fanout->unit->access, step);
    if (refusal) {
        answer_refusal(&add_part(fanout, step)->unit, NULL, refusal);
    } else if (policy == POLICY_LOCAL) {
        engine_run(fanout->session->local, &add_part(fanout, step)->unit, NULL);
    } else if (is_cluster && policy == POLICY_SCAN) {
        send_scan(add_part(fanout, step));
    } else if (is_cluster && policy > POLICY_SCAN) {
        for (size_t i = 0; i < router_primary_count(router); i++) {
            struct part *part = add_part(fanout, step);
            part->primary = i;
            send_part(part, ONE_PRIMARY);
        }
    } else if (fanout->unit->divisible && strcmp(step->command->name, "unlink") == 0) {
        for (size_t i = 1; i < step->argc; i++) {
            struct part *part = add_part(fanout, step);
            copy_arguments(part, 2)[1] = step->argv[i];
            send_part(part, ANY_SLOT);
        }
    } else {
        send_part(add_part(fanout, step), ANY_SLOT);
    }
}

// A cluster may answer TRYAGAIN to a command with several keys, which then runs after later steps.
static bool stays_in_order(const struct fanout *fanout, const struct step *step) {
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    return execution_is_direct(step) &&
           (key_positions_total(&keys) == 1 || !router_is_cluster(fanout->session->router));
}

static void send_round(struct fanout *fanout) {
    for (size_t count = 0; fanout->unsent && count < MAX_ROUND_STEPS; count++) {
        struct step *step = fanout->unsent;
        bool is_alone = !stays_in_order(fanout, step);
        if (is_alone && count)
            return;
        send_step(fanout, step);
        fanout->unsent = step->next;
        if (is_alone)
            return;
    }
}

// Merging the answers of one step's parts, from `first` up to `end`.

static struct reply_reader answer_of(const struct part *part) {
    return reply_reader_at(&part->unit.reply, 0);
}

static void copy_answer(struct reply *to, const struct part *part) {
    struct reply_reader answer = answer_of(part);
    reply_copy(to, &answer);
}

static void merge_scan(struct reply *to, const struct part *part) {
    struct reply_reader answer = answer_of(part);
    reply_read_count(&answer);
    uint64_t own;
    number_parse_unsigned(reply_read_bytes(&answer), &own);
    size_t primary = part->primary + !own;
    bool is_over = primary >= router_primary_count(part->fanout->session->router);
    char digits[NUMBER_TEXT_MAX];
    reply_array(to, 2);
    reply_bytes(to, number_format_unsigned(is_over ? 0 : own << PRIMARY_BITS | primary, digits));
    reply_copy(to, &answer);
}

static void merge_lists(struct reply *to, const struct part *first, const struct part *end) {
    size_t opened = reply_open(to, REPLY_ARRAY), total = 0;
    for (const struct part *part = first; part != end; part = part->next) {
        struct reply_reader answer = answer_of(part);
        for (size_t left = reply_read_count(&answer); left; left--, total++)
            reply_copy(to, &answer);
    }
    reply_close(to, opened, total);
}

static void merge_counts(struct reply *to, const struct part *first, const struct part *end) {
    int64_t sum = 0;
    for (const struct part *part = first; part != end; part = part->next)
        sum += reply_peek(answer_of(part)).integer;
    reply_integer(to, sum);
}

// A random one of the answers that are not null, if there is any.
static void merge_random(struct reply *to, const struct part *first, const struct part *end) {
    const struct part *chosen = first;
    int64_t candidates = 0;
    for (const struct part *part = first; part != end; part = part->next)
        if (!reply_is_null(reply_peek(answer_of(part))) && clock_monotonic_ns() % ++candidates == 0)
            chosen = part;
    copy_answer(to, chosen);
}

// Returns false if one of them failed.
static bool merge(struct reply *to, const struct part *first, const struct part *end) {
    for (const struct part *part = first; part != end; part = part->next) {
        if (part->unit.outcome != UNIT_DONE) {
            copy_answer(to, part);
            return false;
        }
    }
    enum policy policy = policy_of(first->step.command);
    if (policy == POLICY_SCAN && router_is_cluster(first->fanout->session->router))
        merge_scan(to, first);
    else if (first->next == end || policy >= POLICY_FLUSH)
        copy_answer(to, first);
    else if (policy == POLICY_KEYS)
        merge_lists(to, first, end);
    else if (policy == POLICY_RANDOM_KEY)
        merge_random(to, first, end);
    else
        merge_counts(to, first, end);
    return true;
}

static void merge_round(struct fanout *fanout) {
    struct unit *unit = fanout->unit;
    for (struct part *first = fanout->parts, *end; first; first = end, unit->applied++) {
        for (end = first; end && end->whole == first->whole;)
            end = end->next;
        for (struct part *part = first; part != end && !unit->rendered_in_parts; part = part->next)
            reply_promise(&unit->reply, unit->reply.promised + part->unit.reply.promised);
        first->whole->mark = reply_mark(&unit->reply);
        if (!merge(&unit->reply, first, end) && unit->mode == UNIT_STRICT) {
            unit->outcome = UNIT_STOPPED;
            unit->failed_step = first->whole;
            fanout->unsent = NULL;
            return;
        }
    }
}

static void clear_round(struct fanout *fanout) {
    for (struct part *part = fanout->parts; part; part = part->next) {
        if (part->execution)
            execution_abandon(part->execution);
        reply_free(&part->unit.reply);
    }
    arena_reset(&fanout->arena);
    fanout->parts = NULL;
    fanout->end = &fanout->parts;
}

void fanout_abandon(struct fanout *fanout) {
    clear_round(fanout);
    arena_free(&fanout->arena);
    memory_free(fanout);
}

// Returns false once the last round has finished, and the fanout has been freed.
static bool proceed(struct fanout *fanout) {
    while (!fanout->in_flight) {
        merge_round(fanout);
        clear_round(fanout);
        if (!fanout->unsent) {
            fanout_abandon(fanout);
            return false;
        }
        send_round(fanout);
    }
    return true;
}

static void part_done(void *data, struct step *waiting) {
    struct part *part = data;
    struct fanout *fanout = part->fanout;
    execution_done *done = fanout->done;
    void *context = fanout->context;
    part->execution = NULL;
    fanout->in_flight--;
    if (!proceed(fanout))
        done(context, NULL);
}

struct fanout *fanout_start(const struct upstream_session *session, struct unit *unit,
                            execution_done *done, void *context) {
    struct fanout *fanout = memory_alloc(sizeof *fanout);
    *fanout = (struct fanout){session,      unit,    unit->steps.first,
                              .done = done, context, execution_writes(unit)};
    answer_begin(unit);
    return proceed(fanout) ? fanout : NULL;
}
