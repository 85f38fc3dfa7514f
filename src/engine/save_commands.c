// SAVE, BGSAVE and LASTSAVE. They are here, and not under commands/, because they need the engine.
#include "commands/arguments.h"
#include "engine/persistence.h"

static struct engine *engine_of(struct call *call) {
    return CONTAINER_OF(call->dispatch, struct engine_worker, dispatch)->engine;
}

static bool can_save(struct call *call) {
    return engine_of(call)->persistence || call_fail(call, "ERR this server keeps nothing on disk");
}

static void save(struct call *call) {
    struct snapshot_request request = {0};
    if (!can_save(call))
        return;
    if (call->scope->stripes) // the snapshot would wait for them
        call_fail(call, "ERR Command not allowed inside a transaction");
    else if (engine_snapshot(engine_of(call), &request))
        reply_ok(call->reply);
    else
        reply_error(call->reply, "ERR %s", request.failure.message);
}

static void bgsave(struct call *call) {
    bool may_schedule = call->argc == 2 && argument_is(call, 1, "schedule");
    if (call->argc > 1 && !may_schedule) {
        call_fail(call, ERROR_SYNTAX);
        return;
    }
    if (!can_save(call))
        return;
    bool saving = engine_durability(engine_of(call)).saving;
    if (saving && !may_schedule) {
        call_fail(call, "ERR Background save already in progress");
        return;
    }
    persistence_request_snapshot(engine_of(call)->persistence);
    reply_status(call->reply, saving ? SLICE("Background saving scheduled")
                                     : SLICE("Background saving started"));
}

static void lastsave(struct call *call) {
    reply_integer(call->reply, engine_durability(engine_of(call)).saved_at / 1000);
}

static const struct command save_commands[] = {
    {"save", save, 1, COMMAND_ADMIN | COMMAND_NO_SCRIPT, KEYS_NONE, TYPE_NONE, "O(N)"},
    {"bgsave", bgsave, -1, COMMAND_ADMIN | COMMAND_NO_SCRIPT, KEYS_NONE, TYPE_NONE, "O(1)"},
    {"lastsave", lastsave, 1, 0, KEYS_NONE, TYPE_NONE, "O(1)"},
};

REGISTER_COMMANDS(save_commands);
