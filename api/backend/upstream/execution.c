#include "api/backend/upstream/execution.h"

#include "api/backend/upstream/filtered_search.h"
#include "api/backend/upstream/policy.h"
#include "api/backend/upstream/put_back.h"
#include "api/backend/upstream/unit_script.h"
#include "base/memory.h"

// SET key value PX milliseconds
#define MAX_SET_ARGC 5

// How a unit is sent, cheapest first. If one form fails without changing anything, a later one may
// be tried.
enum form { FORM_DIRECT, FORM_MULTI, FORM_EVALSHA, FORM_EVAL };

struct execution {
    struct node_request request;
    const struct upstream_session *session;
    struct unit *unit; // NULL once it is abandoned
    enum form form;
    const char *put_back;
    execution_done *done;
    void *context;
    struct unconfirmed_write write;
    bool is_confirming;
    struct filtered_search *search; // if that is the unit's only step
};

// Choosing the form.

// SET ... GET refuses another type, where SET would replace it.
static bool sets_with_get(const struct step *step) {
    return step->expects == TYPE_STRING && policy_of(step->command) == POLICY_SET &&
           (step->argc == 3 || (step->argc == 4 && slice_is(step->argv[3], "keepttl")) ||
            (step->argc == MAX_SET_ARGC && slice_is(step->argv[3], "px")));
}

static bool checks_its_type(const struct step *step) {
    enum policy policy = policy_of(step->command);
    struct key_positions keys = command_keys(step->command, step->argv, step->argc);
    return step->command->type == step->expects && key_positions_total(&keys) == 1 &&
           policy != POLICY_ANY_TYPE && policy != POLICY_SET;
}

static bool needs_no_logic(const struct step *step) {
    enum policy policy = policy_of(step->command);
    return !step->restores_ttl_of && !step->test && policy != POLICY_EMULATED &&
           policy != POLICY_RANDOM_KEY;
}

bool execution_is_direct(const struct step *step) {
    return !filtered_search_is(step) && !(step->command->flags & COMMAND_BLOCKS) &&
           needs_no_logic(step) && (!step->expects || checks_its_type(step) || sets_with_get(step));
}

// MULTI neither stops at an error nor looks at types first. Reads may use it anyway, because they
// can be repeated in the script.
static bool suits_multi(const struct unit *unit) {
    // Within MULTI a blocking command times out at once, which only a transaction wants.
    if (unit_has_flag(unit, COMMAND_BLOCKS) &&
        (unit->mode != UNIT_TRANSACTION || unit->may_wait || unit->resumed))
        return false;
    bool writes = unit_has_flag(unit, COMMAND_WRITES);
    for (const struct step *step = unit->steps.first; step; step = step->next)
        if (!needs_no_logic(step) || policy_of(step->command) == POLICY_NUMBER ||
            (step->expects && (writes || !checks_its_type(step))))
            return false;
    return !writes || unit->mode != UNIT_STRICT;
}

static enum form form_for(const struct unit *unit) {
    if (unit->guards.count || unit->idempotency.key.data)
        return FORM_EVALSHA;
    if (unit->steps.count == 1 && execution_is_direct(unit->steps.first))
        return FORM_DIRECT;
    return suits_multi(unit) ? FORM_MULTI : FORM_EVALSHA;
}

// Returns why the unit cannot run, if it has a vector search with a filter.
static const char *prepare_search(struct execution *execution) {
    const struct unit *unit = execution->unit;
    const char *refusal = NULL;
    for (const struct step *step = unit->steps.first; step; step = step->next) {
        if (!filtered_search_is(step))
            continue;
        if (unit->steps.count > 1 || unit->guards.count || unit->idempotency.key.data)
            return "UNSUPPORTED With an upstream, a vector search with a filter takes several "
                   "commands, so it cannot be in an atomic batch or a transaction, or have an "
                   "Idempotency-Key.";
        execution->search = filtered_search_new(step, unit->arena, &refusal);
        execution->request.to.in_resp3 = false;
    }
    return refusal;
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

// Sets the request's slot, or returns why one node cannot run the unit.
static const char *choose_slot(struct node_request *request, const struct unit *unit,
                               enum form form) {
    bool is_cluster = router_is_cluster(request->router);
    for (const struct step *step = unit->steps.first; step; step = step->next) {
        enum policy policy = policy_of(step->command);
        request->has_user_script |= policy == POLICY_USER_SCRIPT;
        if (form >= FORM_EVALSHA && step->command->flags & COMMAND_SCRIPTING)
            return "UNSUPPORTED Upstream, a script cannot go with a condition, an Idempotency-Key "
                   "or a blocking command: those need a script of their own around it.";
        if (policy == POLICY_LOCAL ||
            (is_cluster && policy >= POLICY_SCAN && request->to.slot != ONE_PRIMARY))
            return "UNSUPPORTED This command is not answered by one node, so it cannot be in a "
                   "transaction or have an Idempotency-Key.";
    }
    // The script has RESP3's shapes only for the commands that it implements.
    if (unit->resp3 && form >= FORM_EVALSHA && unit->steps.count > 1)
        return "UNSUPPORTED With an upstream, RANDOMKEY and structd's own commands can be in a "
               "transaction only over RESP2.";
    if (!is_cluster)
        return NULL;
    if (!share_a_slot(&unit->guards, &request->to.slot) ||
        !share_a_slot(&unit->steps, &request->to.slot))
        return "UNSUPPORTED These keys are in different slots of the cluster, so no node can use "
               "them together. Give them one hash tag, as in {user:1}:cart and {user:1}:orders.";
    if (request->to.slot < 0 && unit->idempotency.key.data)
        request->to.slot = slot_of(unit->idempotency.key);
    return NULL;
}

// Sending, and reading the reply.

static void add_step(struct node_request *request, const struct step *step) {
    struct slice argv[MAX_SET_ARGC + 1];
    if (sets_with_get(step)) {
        memcpy(argv, step->argv, step->argc * sizeof *argv);
        argv[step->argc] = SLICE("GET");
        node_request_add(request, argv, step->argc + 1);
    } else if (policy_of(step->command) == POLICY_NUMBER) {
        memcpy(argv, step->argv, step->argc * sizeof *argv);
        argv[0] = step->command->type == TYPE_HASH ? SLICE("HINCRBY") : SLICE("INCRBY");
        node_request_add(request, argv, step->argc);
    } else if (policy_of(step->command) == POLICY_FLUSH && step->argc <= 2) {
        // The upstream's other databases are not ours to empty.
        argv[0] = SLICE("FLUSHDB");
        argv[1] = step->argv[step->argc - 1];
        node_request_add(request, argv, step->argc);
    } else {
        node_request_add(request, step->argv, step->argc);
    }
}

// The size in RESP beyond which a reply is sure to be refused, or 0 if there is none. A write is
// answered whatever its size, and a listing of keys may shrink when it is filtered.
static size_t largest_useful_reply(const struct execution *execution) {
    const struct unit *unit = execution->unit;
    if (execution->search || execution_writes(unit) ||
        (unit->steps.count > 1 && unit->mode != UNIT_STRICT))
        return 0;
    for (const struct step *step = unit->steps.first; step; step = step->next)
        if (policy_of(step->command) >= POLICY_SCAN)
            return 0;
    // RESP is less compact than the form that --max-reply measures.
    size_t limit;
    return __builtin_mul_overflow(execution->session->max_reply, 2 * unit->steps.count, &limit)
               ? 0
               : limit;
}

static void send_in_form(struct execution *execution, enum form form) {
    struct node_request *request = &execution->request;
    execution->form = form;
    const struct answer_budget *budget = &execution->session->budget;
    request->limits = (struct link_limits){form <= FORM_MULTI ? largest_useful_reply(execution) : 0,
                                           execution_writes(execution->unit) ? budget->write
                                                                             : budget->large_read};
    if (execution->search && form == FORM_DIRECT) {
        filtered_search_ask(execution->search, request);
        node_request_send(request);
        return;
    }
    if (form == FORM_MULTI)
        node_request_add(request, SLICE_LIST(SLICE("MULTI")));
    for (const struct step *step = execution->unit->steps.first; form <= FORM_MULTI && step;
         step = step->next)
        add_step(request, step);
    if (form == FORM_MULTI)
        node_request_add(request, SLICE_LIST(SLICE("EXEC")));
    if (form > FORM_MULTI)
        unit_script_call(request, execution->unit, execution->session->max_reply,
                         form == FORM_EVALSHA);
    node_request_send(request);
}

// The script tells which type a key has, and adds to a number that is not an integer.
static bool needs_script_retry(const struct step *step, const struct resp_value *reply) {
    enum error_code code = answer_error_code(reply);
    if (code == ERROR_STRING_NOT_NUMBER || code == ERROR_FIELD_NOT_NUMBER)
        return policy_of(step->command) == POLICY_NUMBER;
    return step->expects && (code == ERROR_WRONG_TYPE || code == ERROR_NOT_HYPERLOGLOG);
}

static bool needs_next_form(const struct execution *execution, const struct resp_value *reply) {
    const struct step *step = execution->unit->steps.first;
    if (execution->form == FORM_DIRECT)
        return needs_script_retry(step, reply);
    if (execution->form != FORM_MULTI)
        return execution->form == FORM_EVALSHA && link_error_is(reply, "NOSCRIPT");
    for (size_t i = 0; step && i < reply->elements; step = step->next, i++)
        if (needs_script_retry(step, reply->element[i]))
            return true;
    return link_error_is(reply, "EXECABORT") && !unit_has_flag(execution->unit, COMMAND_SCRIPTING);
}

static void take_answers(struct execution *execution, const struct resp_value *const *answers) {
    static const struct resp_value ok = {REPLY_STATUS, .str = "OK", .len = 2};
    struct unit *unit = execution->unit;
    for (struct step *step = unit->steps.first; step; step = step->next, unit->applied++) {
        const struct resp_value *answer = answers[unit->applied];
        if (answer->type != REPLY_ERROR && sets_with_get(step))
            answer = &ok;
        if (!answer_step(execution->session, unit, step, answer) && unit->mode == UNIT_STRICT) {
            unit->outcome = UNIT_STOPPED;
            unit->failed_step = step;
            return;
        }
    }
}

// Returns the step that has to wait, if any.
static struct step *take_reply(struct execution *execution, const struct resp_value *reply) {
    struct unit *unit = execution->unit;
    enum error_code code = answer_error_code(reply);
    if (execution->form == FORM_DIRECT && code != ERROR_UNAVAILABLE && code != ERROR_LOADING) {
        take_answers(execution, &reply);
    } else if (execution->form == FORM_MULTI && reply->elements == unit->steps.count) {
        take_answers(execution, (const struct resp_value *const *)reply->element);
    } else if (reply->type == REPLY_ERROR) {
        answer_copy(&unit->reply, reply);
        unit->outcome = UNIT_REFUSED;
    } else {
        return unit_script_read(execution->session, unit, link_text(reply));
    }
    return NULL;
}

static void end_abandoned(struct execution *execution, const struct resp_value *reply) {
    if (execution->put_back && reply->type == REPLY_BYTES) {
        struct reply taken = {0};
        unit_script_read_first(&taken, link_text(reply));
        put_back(execution->request.router, execution->put_back, reply_reader_at(&taken, 0));
        reply_free(&taken);
    }
    memory_free(execution);
}

static void take_candidates(struct execution *execution, const struct resp_value *reply) {
    struct unit *unit = execution->unit;
    if (!filtered_search_answer(execution->search, reply, &unit->reply)) {
        send_in_form(execution, FORM_DIRECT);
        return;
    }
    unit->steps.first->mark = 0;
    unit->applied = 1;
    if (reply_peek(step_reply(unit, unit->steps.first)).error)
        unit->outcome = UNIT_REFUSED;
    execution->done(execution->context, NULL);
    memory_free(execution);
}

static void on_confirmed(struct unconfirmed_write *write, const char *error) {
    struct execution *execution = CONTAINER_OF(write, struct execution, write);
    if (execution->unit && error) {
        put_back_unconfirmed(execution->unit, &execution->request);
        answer_begin(execution->unit);
        answer_refusal(execution->unit, NULL, error);
    }
    if (execution->unit)
        execution->done(execution->context, NULL);
    memory_free(execution);
}

static bool needs_confirmation(const struct execution *execution, const struct resp_value *reply) {
    const struct unit *unit = execution->unit;
    if (!execution->request.to.with_writes || !execution_writes(unit) ||
        unit->outcome == UNIT_REFUSED)
        return false;
    // A command that fails changes nothing, but a script may have written before its error.
    return reply->type != REPLY_ERROR || execution->request.has_user_script;
}

static void on_reply(struct node_request *request, const struct resp_value *reply) {
    struct execution *execution = CONTAINER_OF(request, struct execution, request);
    if (!execution->unit) {
        end_abandoned(execution, reply);
        return;
    }
    if (needs_next_form(execution, reply)) {
        send_in_form(execution, MAX(execution->form + 1, FORM_EVALSHA));
        return;
    }
    if (execution->search && reply->type == REPLY_ARRAY) {
        take_candidates(execution, reply);
        return;
    }
    struct unit *unit = execution->unit;
    struct step *waiting = take_reply(
        execution, answer_budget_admit(&execution->session->budget, unit, execution_writes(unit),
                                       reply, execution->form > FORM_MULTI));
    answer_budget_settle(unit);
    execution->is_confirming = !waiting && needs_confirmation(execution, reply) &&
                               node_request_confirm(request, &execution->write);
    if (execution->is_confirming)
        return;
    execution->done(execution->context, waiting);
    memory_free(execution);
}

bool execution_writes(const struct unit *unit) {
    for (const struct step *step = unit->steps.first; step; step = step->next)
        if (step->command->flags & COMMAND_WRITES && policy_of(step->command) != POLICY_PUBLISH)
            return true;
    return unit->idempotency.key.data;
}

struct execution *execution_start(const struct upstream_session *session, struct unit *unit,
                                  struct destination to, execution_done *done, void *context) {
    bool writes = execution_writes(unit);
    to.with_writes |= writes;
    to.in_resp3 = unit->resp3;
    struct execution *execution = memory_alloc(sizeof *execution);
    // An attempt that may wait often finds nothing, and then has nothing to confirm.
    *execution = (struct execution){
        {on_reply, session->router, to,
         .will_confirm = writes && !(unit->may_wait && unit_has_flag(unit, COMMAND_BLOCKS))},
        session,
        unit,
        .put_back = put_back_command(unit),
        done,
        context,
        {on_confirmed}};
    const char *refusal = prepare_search(execution);
    enum form form = execution->search ? FORM_DIRECT : form_for(unit);
    refusal = refusal ?: choose_slot(&execution->request, unit, form);
    answer_begin(unit);
    if (refusal) {
        answer_refusal(unit, NULL, refusal);
        memory_free(execution);
        return NULL;
    }
    send_in_form(execution, form);
    return execution;
}

void execution_abandon(struct execution *execution) {
    const struct unit *unit = execution->unit;
    if (execution->is_confirming && execution->put_back && unit->outcome == UNIT_DONE)
        put_back(execution->request.router, execution->put_back,
                 step_reply(unit, unit->steps.first));
    execution->unit = NULL;
}
