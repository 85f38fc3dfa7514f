#include "api/rest/idempotency.h"

#include <inttypes.h>

#include "api/state/worker.h"
#include "base/digest.h"
#include "base/random.h"

#define LONGEST_KEY 255

static uint64_t fingerprint(const struct request *request) {
    struct slice parts[] = {slice_of(method_name(request->method)),
                            request->path,
                            request->query,
                            request->body,
                            request->headers[HEADER_IF_MATCH],
                            request->headers[HEADER_IF_NONE_MATCH]};
    if (request->load)
        return request->load->digest;
    // Format 1 has a record for each line of a load, which must not be taken for a load not begun.
    uint64_t digest = request->streams_body;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        digest = digest_stable(parts[i], digest);
    if (request->in_batch && request->document) { // an item's body has no text of its own
        struct buffer text = {0};
        json_write_tree(&(struct json_writer){.out = &text}, request->document);
        digest = digest_stable(buffer_slice(&text), digest);
        buffer_free(&text);
    }
    return digest;
}

// The fingerprints that 0.1.0 stored name the commands that these replaced. The routes can still
// shape the answers in those records.
static struct slice name_in_records(const struct command *command) {
    static const char *const renamed[][2] = {{"incrbynumber", "incrby"},
                                             {"hincrbynumber", "hincrby"},
                                             {"xfinish", "xack"},
                                             {"xcancel", "xdel"},
                                             {"xaddgroup", "xgroup|create"},
                                             {"xdelgroup", "xgroup|destroy"}};
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(command->name, renamed[i][0]) == 0)
            return slice_of(renamed[i][1]);
    return slice_of(command->name);
}

// A record holds the commands' answers, which only a route that binds the same commands can shape.
static uint64_t with_commands(uint64_t digest, const struct unit *unit) {
    for (const struct step *step = unit->steps.first; step; step = step->next)
        digest = digest_stable(name_in_records(step->command), digest);
    return digest;
}

static bool may_write(const struct request *request) {
    const struct access *access = request->unit->access;
    // DELETE /admin/idempotency must work when there is no room for a record.
    return request->route->role != ROLE_ADMIN && (!access || access->role >= ROLE_WRITE) &&
           (request->idempotency_item || request->method == DELETE ||
            request->route->flags & ROUTE_MAY_WRITE ||
            unit_has_flag(request->unit, COMMAND_WRITES));
}

void idempotency_bind_load(struct request *request) {
    uint32_t id;
    random_from_system(&id, sizeof id);
    UNIT_ADD(request->unit, "ECHO", arena_integer(request->arena, id));
}

uint64_t idempotency_load_id(const struct unit *unit) {
    return digest_stable(reply_peek(step_reply(unit, unit->steps.first)).bytes, 0);
}

bool idempotency_attach(struct request *request) {
    struct slice key = request->headers[HEADER_IDEMPOTENCY_KEY];
    if (!key.len || key.len > LONGEST_KEY || slice_has(key, '\0'))
        return request_fail(request, PROBLEM_BAD_REQUEST,
                            "An Idempotency-Key is 1 to %d bytes of text, such as a UUID.",
                            LONGEST_KEY);
    if (!may_write(request))
        return true;
    struct unit *unit = request->unit;
    uint64_t identity = unit->access ? unit->access->identity : 0;
    size_t round = request->idempotency_round++;
    size_t line = request->load && !round ? request->idempotency_item : 0;
    int64_t ttl_ms = (int64_t)request->worker->server->config.idempotency_seconds * 1000;
    const struct load_progress *load = request->load;
    unit->idempotency = (struct idempotency){
        .key =
            load ? arena_printf(request->arena, "%" PRIx64 " load %" PRIx64 " %zu %zu %.*s",
                                identity, load->id, line ? load->record : request->idempotency_item,
                                round, SLICE_ARGS(key))
                 : arena_printf(request->arena, "%" PRIx64 " %zu %zu %.*s", identity,
                                request->idempotency_item, round, SLICE_ARGS(key)),
        .line = line,
        .ttl_ms = load ? 2 * ttl_ms : ttl_ms, // a repeat that starts just in time needs them later
        .fingerprint = with_commands(fingerprint(request), unit),
        .takes = !line && !request->records_empty && unit_has_flag(unit, COMMAND_WRITES) &&
                 !(request->route->flags & ROUTE_MAY_WRITE)};
    if (unit->mode == UNIT_PIPELINE) // one record stands for all of it
        unit->mode = UNIT_TRANSACTION;
    return true;
}
