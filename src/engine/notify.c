// Sends a lock scope's key changes and published messages to the hub.
#include "engine/state.h"

// A write and its TTL may be two commands, but watchers should see one change.
static bool repeats_previous(const struct change *change) {
    const struct change *previous = change - 1;
    return change->kind == CHANGE_UPDATED && previous->type == change->type &&
           slice_equal(previous->name, change->name);
}

static void send_changes(struct hub *hub, const struct lock_scope *scope) {
    static const char *const names[] = {
        [CHANGE_CREATED] = "created", [CHANGE_UPDATED] = "updated", [CHANGE_DELETED] = "deleted",
        [CHANGE_EXPIRED] = "expired", [CHANGE_EVICTED] = "evicted",
    };
    size_t count;
    const struct change *changes = lock_scope_changes(scope, &count);
    for (size_t i = 0; i < count; i++)
        if (changes[i].name.data && !(i && repeats_previous(&changes[i])))
            hub_send(hub, &(struct message){.name = changes[i].name,
                                            .type = changes[i].type,
                                            .change = names[changes[i].kind],
                                            .position = scope->position});
    // Sent last: it tells watchers to read everything again, which covers the changes around it.
    if (scope->cleared)
        hub_send(hub, &(struct message){.change = "flushed", .position = scope->position});
}

static void send_notifications(struct hub *hub, const struct lock_scope *scope) {
    size_t count;
    const struct change *changes = lock_scope_changes(scope, &count);
    for (const struct change *change = changes; change < changes + count; change++) {
        enum notify_flag class = change->kind == CHANGE_EXPIRED   ? NOTIFY_EXPIRED
                                 : change->kind == CHANGE_EVICTED ? NOTIFY_EVICTED
                                                                  : NOTIFY_GENERIC;
        const char *event = class == NOTIFY_EXPIRED   ? "expired"
                            : class == NOTIFY_EVICTED ? "evicted"
                                                      : change->event;
        if (!event && change->kind == CHANGE_DELETED)
            event = "del";
        if (event && change->name.data)
            notifications_send(hub, class, event, change->name, scope->position);
    }
}

static void send_publications(struct dispatch *dispatch, uint64_t position) {
    const struct publication *publications = (struct publication *)dispatch->publications.data;
    size_t count = dispatch->publications.len / sizeof *publications;
    hub_begin_publishing(dispatch->hub, count);
    for (size_t i = 0; i < count; i++) {
        hub_send(dispatch->hub, &(struct message){.name = blob_slice(publications[i].channel),
                                                  .payload = publications[i].payload,
                                                  .position = position,
                                                  .sharded = publications[i].sharded});
        blob_release(publications[i].channel);
        blob_release(publications[i].payload);
    }
    hub_end_publishing(dispatch->hub);
    buffer_reset(&dispatch->publications);
}

void worker_notify(struct engine_worker *worker) {
    struct dispatch *dispatch = &worker->dispatch;
    if (UNLIKELY(dispatch->scope.keeps_names)) {
        send_changes(dispatch->hub, &dispatch->scope);
        send_notifications(dispatch->hub, &dispatch->scope);
    }
    if (UNLIKELY(dispatch->publications.len))
        send_publications(dispatch, worker->seen_position);
}

struct hub *engine_hub(const struct engine *engine) {
    return engine->hub;
}
