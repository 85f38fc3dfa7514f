#include "api/backend/upstream/answer.h"

#include <math.h>

#include "api/backend/upstream/policy.h"
#include "base/number.h"

static bool is_among(const struct resp_value *reply, const char *const *starts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (link_error_is(reply, starts[i]))
            return true;
    return false;
}

static bool is_server_state_error(const struct resp_value *reply) {
    static const char *const starts[] = {"BUSY ",   "CLUSTERDOWN ", "MASTERDOWN ", "MISCONF ",
                                         "NOAUTH ", "NOREPLICAS ",  "READONLY "};
    return is_among(reply, starts, COUNT_OF(starts));
}

enum error_code answer_error_code(const struct resp_value *reply) {
    if (reply->type != REPLY_ERROR)
        return ERROR_NONE;
    return is_server_state_error(reply) ? ERROR_UNAVAILABLE
                                        : error_code_of_text(link_text(reply), ERROR_UNKNOWN);
}

static bool is_unknown_command(const struct resp_value *reply) {
    static const char *const starts[] = {"ERR unknown command", "ERR Unknown command",
                                         "ERR Unknown Redis command"};
    return is_among(reply, starts, COUNT_OF(starts));
}

void answer_copy(struct reply *to, const struct resp_value *reply) {
    switch (reply->type) {
    case REPLY_BYTES:
        reply_bytes(to, link_text(reply));
        break;
    case REPLY_INTEGER:
        reply_integer(to, reply->integer);
        break;
    case REPLY_STATUS:
        reply_status(to, link_text(reply));
        break;
    case REPLY_ERROR:
        reply_error_as(to, answer_error_code(reply), "%s%.*s",
                       is_server_state_error(reply) ? "UNAVAILABLE The upstream says: " : "",
                       SLICE_ARGS(link_text(reply)));
        break;
    case REPLY_DOUBLE: {
        double number = NAN;
        number_parse_double(link_text(reply), &number);
        reply_double(to, number);
        break;
    }
    case REPLY_BOOLEAN:
        reply_boolean(to, reply->integer);
        break;
    case REPLY_NULL_ARRAY:
        reply_null_array(to);
        break;
    case REPLY_ARRAY:
    case REPLY_SET:
    case REPLY_MAP:
        reply_container(to, reply->type, reply->elements);
        for (size_t i = 0; i < reply->elements; i++)
            answer_copy(to, reply->element[i]);
        break;
    default:
        reply_null(to);
    }
}

static void copy_listed_keys(struct unit *unit, const struct resp_value *keys) {
    size_t opened = reply_open(&unit->reply, REPLY_ARRAY), count = 0;
    for (size_t i = 0; i < keys->elements; i++) {
        if (policy_may_list(unit->access, link_text(keys->element[i]))) {
            answer_copy(&unit->reply, keys->element[i]);
            count++;
        }
    }
    reply_close(&unit->reply, opened, count);
}

static void translate(const struct upstream_session *session, struct unit *unit,
                      const struct step *step, const struct resp_value *reply) {
    enum policy policy = policy_of(step->command);
    if (reply->type == REPLY_ERROR && is_unknown_command(reply) && policy != POLICY_USER_SCRIPT) {
        reply_error_as(
            &unit->reply, ERROR_UNSUPPORTED,
            "UNSUPPORTED The upstream has no command '%s'. It needs a newer version or a "
            "module; the embedded engine has it.",
            step->command->name);
    } else if (policy == POLICY_SCAN && reply->elements == 2) {
        reply_array(&unit->reply, 2);
        answer_copy(&unit->reply, reply->element[0]);
        copy_listed_keys(unit, reply->element[1]);
    } else if (policy == POLICY_KEYS && reply->type == REPLY_ARRAY) {
        copy_listed_keys(unit, reply);
    } else if (policy == POLICY_PUBLISH && reply->type == REPLY_INTEGER) {
        // The upstream counts front ends, each of which takes every message.
        reply_integer(&unit->reply,
                      (int64_t)hub_count_receivers(session->hub, step->argv[1], false));
    } else {
        answer_copy(&unit->reply, reply);
    }
}

bool answer_step(const struct upstream_session *session, struct unit *unit, struct step *step,
                 const struct resp_value *reply) {
    step->mark = reply_mark(&unit->reply);
    translate(session, unit, step, reply);
    if (reply_mark(&unit->reply) - step->mark > session->max_reply &&
        !(step->command->flags & COMMAND_WRITES)) {
        reply_rewind(&unit->reply, step->mark);
        reply_error_as(&unit->reply, ERROR_TOO_LARGE,
                       "TOOLARGE the reply would exceed %zu bytes; read it in parts",
                       session->max_reply);
    }
    return !reply_peek(step_reply(unit, step)).error;
}

void answer_begin(struct unit *unit) {
    reply_reset(&unit->reply);
    unit->outcome = UNIT_DONE;
    unit->failed_step = NULL;
    unit->applied = 0;
}

void answer_refusal(struct unit *unit, struct step *failed_step, const char *error) {
    reply_error_as(&unit->reply, error_code_of_text(slice_of(error), ERROR_INVALID), "%s", error);
    unit->outcome = UNIT_REFUSED;
    unit->failed_step = failed_step;
    if (failed_step)
        failed_step->mark = 0;
}
