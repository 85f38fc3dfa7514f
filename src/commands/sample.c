#include "commands/sample.h"

#include "base/digest.h"
#include "base/memory.h"
#include "commands/arguments.h"
#include "containers/table.h"

// If more than one item in this many is wanted, listing them all is cheaper than picking at random.
#define LISTING_SHARE 8

struct draw {
    struct call *call;
    const struct sampler *sampler;
    const void *object;
    size_t size, count;
    bool with_values, repeats;
};

static void reply_sample(const struct draw *draw, struct sample sample) {
    struct reply *reply = draw->call->reply;
    reply_bytes(reply, sample.name);
    if (draw->with_values && draw->sampler->type == TYPE_ZSET)
        reply_double(reply, sample.score);
    else if (draw->with_values)
        reply_bytes(reply, sample.value);
}

static void draw_from_list(const struct draw *draw) {
    struct call *call = draw->call;
    struct sample *all = ARENA_ARRAY(call->scratch, struct sample, draw->size);
    draw->sampler->list(call, draw->object, all);
    if (draw->repeats) {
        for (size_t i = 0; i < draw->count && !reply_too_large(call->reply); i++)
            reply_sample(draw, all[random_below(call->random, draw->size)]);
        return;
    }
    for (size_t i = 0; i < draw->count; i++) {
        size_t chosen = i;
        if (draw->count < draw->size)
            chosen += random_below(call->random, draw->size - i);
        reply_sample(draw, all[chosen]);
        all[chosen] = all[i];
    }
}

static struct slice name_of(const void *sample) {
    return ((const struct sample *)sample)->name;
}

static void draw_by_picking(const struct draw *draw) {
    struct sample *picked = ARENA_ARRAY(draw->call->scratch, struct sample, draw->count);
    struct table seen;
    table_init(&seen, name_of);
    for (struct sample *next = picked; next < picked + draw->count;) {
        *next = draw->sampler->pick(draw->call, draw->object);
        if (!draw->repeats) {
            uint64_t hash = digest_keyed(next->name);
            if (table_find(&seen, next->name, hash))
                continue;
            table_insert(&seen, next, hash);
        }
        reply_sample(draw, *next++);
    }
    table_free(&seen, NULL);
}

static bool parse_count(struct draw *draw) {
    struct call *call = draw->call;
    const char *option = draw->sampler->with_values;
    int64_t count;
    if (!option && call->argc > 3)
        return call_fail(call, ERROR_SYNTAX);
    if (!argument_between(call, 2, -INT64_MAX, INT64_MAX, NULL, &count))
        return false;
    draw->repeats = count < 0;
    draw->count = (size_t)(draw->repeats ? -count : count);
    draw->with_values = option && call->argc == 4 && argument_is(call, 3, option);
    if (call->argc > 3 && !draw->with_values)
        return call_fail(call, ERROR_SYNTAX);
    if (draw->with_values && draw->count > INT64_MAX / 2)
        return call_fail(call, "ERR value is out of range");
    return true;
}

void sample_command(struct call *call, const struct sampler *sampler) {
    struct draw draw = {call, sampler};
    if (call->argc > 2 && !parse_count(&draw))
        return;
    const struct key *key = call_read(call, call->argv[1], sampler->type);
    if (!key)
        return;
    draw.object = key->value.object;
    draw.size = value_size(&key->value);
    if (call->argc == 2) {
        if (draw.size)
            reply_sample(&draw, sampler->pick(call, draw.object));
        else
            reply_null(call->reply);
        return;
    }
    if (!draw.repeats || !draw.size)
        draw.count = MIN(draw.count, draw.size);
    reply_container(call->reply, draw.with_values ? REPLY_PAIRS : REPLY_ARRAY,
                    draw.count << draw.with_values);
    bool lists = draw.count > draw.size / LISTING_SHARE;
    size_t held = lists ? draw.size : draw.count;
    if (!memory_reserve(MEMORY_SCRATCH, held * (sizeof(struct sample) + NUMBER_TEXT_MAX)))
        return;
    if (lists)
        draw_from_list(&draw);
    else if (draw.count)
        draw_by_picking(&draw);
}
