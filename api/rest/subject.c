#include "api/rest/subject.h"

const struct param param_pointer = {"pointer", PARAM_TEXT};

REGISTRY_DECLARE(member_kinds);

static const struct member_kind *member_kind_of(const struct route *route) {
    REGISTRY_FOREACH (registered, member_kinds) {
        const struct member_kind *kind = *registered;
        if (kind->type == route->type && strcmp(strrchr(route->path, '/'), kind->path_end) == 0)
            return kind;
    }
    return NULL;
}

bool subject_is_named(const struct request *request) {
    return strstr(request->route->path, "/{key}") != NULL;
}

bool subject_is_key(const struct request *request) {
    return subject_is_named(request) && !member_kind_of(request->route) &&
           !request_text(request, &param_pointer).len;
}

void subject_ask_existence(const struct request *request, struct unit *unit) {
    struct slice pointer = request_text(request, &param_pointer);
    if (pointer.len) {
        UNIT_ADD(unit, "JSON.GETAT", request->key, pointer)->expects = TYPE_JSON;
        return;
    }
    const struct member_kind *kind = member_kind_of(request->route);
    struct step *read = unit_add(
        unit, &unit->steps, SLICE_LIST(slice_of(kind ? kind->command : "EXISTS"), request->key));
    for (size_t i = 0; kind && i < kind->repeats; i++)
        STEP_ADD(unit, read, request->member);
    read->expects = request->route->type;
}

bool subject_exists(struct step *read, const struct unit *unit) {
    struct reply_item answer = reply_peek(step_reply(unit, read));
    if (answer.kind == REPLY_BYTES || answer.kind == REPLY_DOUBLE) {
        read->test = GUARD_PRESENT;
        return true;
    }
    if (reply_is_container(answer))
        return answer.count > 0;
    return answer.kind != REPLY_ERROR && answer.integer != 0;
}

void subject_ask_content(const struct request *request, struct unit *unit) {
    enum value_type type = request->route->type;
    if (type == TYPE_HASH && member_kind_of(request->route))
        UNIT_ADD(unit, "HGET", request->key, request->member);
    if (type == TYPE_STRING || type == TYPE_NONE)
        UNIT_ADD(unit, "GET", request->key);
    if (type == TYPE_JSON || type == TYPE_NONE)
        UNIT_ADD(unit, "JSON.GET", request->key);
    struct slice pointer = request_text(request, &param_pointer);
    if (pointer.len)
        UNIT_ADD(unit, "JSON.GETAT", request->key, pointer);
}
