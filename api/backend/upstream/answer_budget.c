#include "api/backend/upstream/answer_budget.h"

#include "api/backend/upstream/link.h"
#include "base/json_writer.h"
#include "base/quota.h"

// An answer of this size takes no more than its request has, or than an error would.
#define ALWAYS_FITS 512
// In a typed reply or in JSON, beside an item's text.
#define ITEM_BYTES 16

struct answer_budget answer_budget_of(const struct config *config) {
    size_t working = quota_scratch_limit(&(struct quota){.limit = config->max_buffered});
    size_t spare = MIN(config->engine.max_memory ?: SIZE_MAX, SIZE_MAX / 4);
    return (struct answer_budget){working, working + spare / 2, working + spare};
}

struct size {
    size_t typed, escapes;
};

static void measure(const struct resp_value *value, bool as_json, struct size *size) {
    size->typed += ITEM_BYTES + value->len;
    size->escapes += as_json && value->len ? json_escaping_cost(link_text(value)) : 0;
    for (size_t i = 0; i < value->elements; i++)
        measure(value->element[i], as_json, size);
}

static const struct resp_value *refusal(const struct answer_budget *budget, struct unit *unit,
                                        bool writes, size_t cost) {
    struct slice text =
        writes ? SLICE("TOOLARGE The upstream has run this, but its answer did not fit in "
                       "--max-memory and was dropped. Take less at a time.")
        : cost > budget->large_read
            ? SLICE("TOOLARGE the reply needs more memory than --max-buffered allows; read it in "
                    "parts")
            : SLICE("UNAVAILABLE clients hold too much of --max-buffered for a reply of this size; "
                    "try again, or read it in parts");
    struct resp_value *error = ARENA_NEW(unit->arena, struct resp_value);
    *error = (struct resp_value){REPLY_ERROR, .str = text.data, .len = text.len};
    return error;
}

const struct resp_value *answer_budget_admit(const struct answer_budget *budget, struct unit *unit,
                                             bool writes, const struct resp_value *reply,
                                             bool is_packed) {
    if (UNLIKELY(link_dropped_bytes(reply)))
        return refusal(budget, unit, writes, link_dropped_bytes(reply));
    bool is_bare = unit->sends_bare_value && reply->type == REPLY_BYTES;
    struct size size = {0};
    measure(reply, !unit->rendered_in_parts && !is_bare, &size);
    size_t rendered = size.typed + size.escapes, cost = size.typed + rendered;
    if (LIKELY(rendered <= ALWAYS_FITS))
        return reply;
    struct resp_scan scan = {0};
    if (is_packed && reply->type == REPLY_BYTES &&
        resp_scan(&scan, link_text(reply)) == RESP_COMPLETE)
        cost += resp_tree_bytes(&scan);

    // Promised before it is checked, so that two threads cannot both take the last of the room.
    reply_promise(&unit->reply, cost);
    bool fits = memory_scratch() <= (writes                    ? budget->write
                                     : cost <= QUOTA_UNCOUNTED ? budget->small_read
                                                               : budget->large_read);
    if (fits)
        return reply;
    reply_promise(&unit->reply, 0);
    return refusal(budget, unit, writes, cost + size.typed);
}

void answer_budget_settle(struct unit *unit) {
    struct reply *reply = &unit->reply;
    reply_promise(reply, reply->promised - MIN(reply->promised, reply->items.len));
}
