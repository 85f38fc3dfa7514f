#include "api/backend/upstream/trip.h"

#include "api/backend/upstream/put_back.h"
#include "api/backend/upstream/treatment.h"
#include "api/backend/upstream/unit_script.h"
#include "base/memory.h"

// With KEEPTTL, or PX and its number.
#define LONGEST_SET 5

// From the cheapest. A way that proves not to do, having changed nothing, yields to a later one.
enum way { WAY_DIRECT, WAY_MULTI, WAY_SCRIPT_BY_NAME, WAY_SCRIPT };

struct trip {
    struct errand errand;
    const struct upstream_session *session;
    struct unit *unit; // NULL once it is abandoned
    enum way way;
    const char *put_back;
    trip_done *done;
    void *context;
};

// Choosing the way.

// SET ... GET refuses another type, where SET would replace it.
static bool sets_with_get(const struct step *step) {
    return step->expects == TYPE_STRING && treatment_of(step->command) == TREAT_SET &&
           (step->argc == 3 || (step->argc == 4 && slice_is(step->argv[3], "keepttl")) ||
            (step->argc == LONGEST_SET && slice_is(step->argv[3], "px")));
}

static bool checks_its_type(const struct step *step) {
    enum treatment treatment = treatment_of(step->command);
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    return step->command->type == step->expects && key_positions_total(&keys) == 1 &&
           treatment != TREAT_BLIND && treatment != TREAT_SET;
}

static bool needs_no_logic(const struct step *step) {
    enum treatment treatment = treatment_of(step->command);
    return !step->fed_by && !step->error_unless_positive && treatment != TREAT_EQUIVALENT &&
           treatment != TREAT_RANDOM_KEY && !(step->command->flags & COMMAND_BLOCKS);
}

bool trip_is_direct(const struct step *step) {
    return needs_no_logic(step) && (!step->expects || checks_its_type(step) || sets_with_get(step));
}

// MULTI neither stops at an error nor looks at types first. Reads can be run again, though.
static bool suits_multi(const struct unit *unit) {
    bool writes = unit_has_flag(unit, COMMAND_WRITES);
    for (const struct step *step = unit->steps.first; step; step = step->next)
        if (!needs_no_logic(step) || (step->expects && (writes || !checks_its_type(step))))
            return false;
    return !writes || unit->mode != UNIT_STRICT;
}

static enum way way_for(const struct unit *unit) {
    if (unit->guards.count || unit->idempotency.key.data)
        return WAY_SCRIPT_BY_NAME;
    if (unit->steps.count == 1 && trip_is_direct(unit->steps.first))
        return WAY_DIRECT;
    return suits_multi(unit) ? WAY_MULTI : WAY_SCRIPT_BY_NAME;
}

static bool share_a_slot(const struct steps *steps, int *slot) {
    for (const struct step *step = steps->first; step; step = step->next) {
        struct key_positions keys = command_keys(step->command, step->argv, step->argc);
        for (size_t i = 0; i < key_positions_total(&keys); i++) {
            int own = slot_of(step->argv[key_positions_at(&keys, i)]);
            if (*slot >= 0 && own != *slot)
                return false;
            *slot = own;
        }
    }
    return true;
}

// Completes the errand's address, or returns why one node cannot run the unit.
static const char *address(struct errand *errand, const struct unit *unit, enum way way) {
    bool is_cluster = router_is_cluster(errand->router);
    for (const struct step *step = unit->steps.first; step; step = step->next) {
        enum treatment treatment = treatment_of(step->command);
        errand->has_user_script |= treatment == TREAT_USER_SCRIPT;
        if (way >= WAY_SCRIPT_BY_NAME && step->command->flags & COMMAND_NO_SCRIPT)
            return "UNSUPPORTED Upstream, a script cannot go with a condition, an Idempotency-Key "
                   "or "
                   "a blocking command: those need a script of their own around it.";
        if (treatment == TREAT_LOCAL ||
            (is_cluster && treatment >= TREAT_SCAN && errand->to.slot != ONE_PRIMARY))
            return "UNSUPPORTED This command is not answered by one node, so it cannot be in a "
                   "transaction or have an Idempotency-Key.";
    }
    if (!is_cluster)
        return NULL;
    if (!share_a_slot(&unit->guards, &errand->to.slot) ||
        !share_a_slot(&unit->steps, &errand->to.slot))
        return "UNSUPPORTED These keys are in different slots of the cluster, so no node can use "
               "them together. Give them one hash tag, as in {user:1}:cart and {user:1}:orders.";
    if (errand->to.slot < 0 && unit->idempotency.key.data)
        errand->to.slot = slot_of(unit->idempotency.key);
    return NULL;
}

// There and back.

static void add_step(struct errand *errand, const struct step *step) {
    struct slice argv[LONGEST_SET + 1];
    if (sets_with_get(step)) {
        memcpy(argv, step->argv, step->argc * sizeof *argv);
        argv[step->argc] = SLICE("GET");
        errand_add(errand, argv, step->argc + 1);
    } else if (treatment_of(step->command) == TREAT_FLUSH && step->argc <= 2) {
        // The upstream's other databases are not ours to empty.
        argv[0] = SLICE("FLUSHDB");
        argv[1] = step->argv[step->argc - 1];
        errand_add(errand, argv, step->argc);
    } else {
        errand_add(errand, step->argv, step->argc);
    }
}

static void set_out(struct trip *trip, enum way way) {
    struct errand *errand = &trip->errand;
    trip->way = way;
    if (way == WAY_MULTI)
        errand_add(errand, SLICE_LIST(SLICE("MULTI")));
    for (const struct step *step = trip->unit->steps.first; way <= WAY_MULTI && step;
         step = step->next)
        add_step(errand, step);
    if (way == WAY_MULTI)
        errand_add(errand, SLICE_LIST(SLICE("EXEC")));
    if (way > WAY_MULTI)
        unit_script_call(errand, trip->unit, way == WAY_SCRIPT_BY_NAME);
    errand_send(errand);
}

// The script tells which type a key has, and tries a step's other form.
static bool needs_a_closer_look(const struct step *step, const redisReply *reply) {
    return reply->type == REDIS_REPLY_ERROR &&
           ((step->expects && link_error_is(reply, "WRONGTYPE")) ||
            (step->if_not_integer && strstr(reply->str, "not an integer")));
}

static bool needs_next_way(const struct trip *trip, const redisReply *reply) {
    const struct step *step = trip->unit->steps.first;
    if (trip->way == WAY_DIRECT)
        return needs_a_closer_look(step, reply);
    if (trip->way != WAY_MULTI)
        return trip->way == WAY_SCRIPT_BY_NAME && link_error_is(reply, "NOSCRIPT");
    for (size_t i = 0; step && i < reply->elements; step = step->next, i++)
        if (needs_a_closer_look(step, reply->element[i]))
            return true;
    return link_error_is(reply, "EXECABORT") && !unit_has_flag(trip->unit, COMMAND_NO_SCRIPT);
}

static void take_answers(struct trip *trip, const redisReply *const *answers) {
    static const redisReply ok = {REDIS_REPLY_STATUS, .str = "OK", .len = 2};
    struct unit *unit = trip->unit;
    for (struct step *step = unit->steps.first; step; step = step->next, unit->applied++) {
        const redisReply *answer = answers[unit->applied];
        if (answer->type != REDIS_REPLY_ERROR && sets_with_get(step))
            answer = &ok;
        if (!answer_step(trip->session, unit, step, answer) && unit->mode == UNIT_STRICT) {
            unit->outcome = UNIT_STOPPED;
            unit->failed_step = step;
            return;
        }
    }
}

// Returns the step that has to wait, if any.
static struct step *take_reply(struct trip *trip, const redisReply *reply) {
    struct unit *unit = trip->unit;
    if (trip->way == WAY_DIRECT && !answer_is_outage(reply)) {
        take_answers(trip, &reply);
    } else if (trip->way == WAY_MULTI && reply->elements == unit->steps.count) {
        take_answers(trip, (const redisReply *const *)reply->element);
    } else if (reply->type == REDIS_REPLY_ERROR) {
        answer_copy(&unit->reply, reply);
        unit->outcome = UNIT_REFUSED;
    } else {
        return unit_script_read(trip->session, unit, link_text(reply));
    }
    return NULL;
}

static void end_abandoned(struct trip *trip, const redisReply *reply) {
    if (trip->put_back && reply->type == REDIS_REPLY_STRING) {
        struct reply taken = {0};
        unit_script_read_first(&taken, link_text(reply));
        put_back(trip->errand.router, trip->put_back, reply_reader_at(&taken, 0));
        reply_free(&taken);
    }
    memory_free(trip);
}

static void come_back(struct errand *errand, const redisReply *reply) {
    struct trip *trip = CONTAINER_OF(errand, struct trip, errand);
    if (!trip->unit) {
        end_abandoned(trip, reply);
    } else if (needs_next_way(trip, reply)) {
        set_out(trip, MAX(trip->way + 1, WAY_SCRIPT_BY_NAME));
    } else {
        trip->done(trip->context, take_reply(trip, reply));
        memory_free(trip);
    }
}

struct trip *trip_start(const struct upstream_session *session, struct unit *unit,
                        struct destination to, trip_done *done, void *context) {
    struct trip *trip = memory_alloc(sizeof *trip);
    *trip = (struct trip){{come_back, session->router, to},   session, unit,
                          .put_back = put_back_command(unit), done,    context};
    enum way way = way_for(unit);
    const char *refusal = address(&trip->errand, unit, way);
    answer_begin(unit);
    if (refusal) {
        answer_refusal(unit, NULL, refusal);
        memory_free(trip);
        return NULL;
    }
    set_out(trip, way);
    return trip;
}

void trip_abandon(struct trip *trip) {
    trip->unit = NULL;
}
