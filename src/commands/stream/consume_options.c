#include "commands/stream/consume_options.h"

#include <stdlib.h>

#define FIRST_OPTION 5

static bool begins_list(struct slice word) {
    return slice_is(word, "holding") || slice_is(word, "ack");
}

struct key_positions consume_find_keys(const struct slice *argv, size_t argc) {
    struct key_positions keys = {1, 1, 1};
    for (size_t i = FIRST_OPTION; i + 1 < argc && !begins_list(argv[i]); i += 2)
        if (!keys.extra && slice_is(argv[i], "deadletter"))
            keys.extra = i + 1;
    return keys;
}

static bool take_option(struct call *call, size_t at, struct consume_options *options) {
    const struct {
        const char *name;
        int64_t *value, min;
    } numbers[] = {
        {"effort", &options->effort, 1},      {"claim", &options->min_idle},
        {"delete", &options->deletes},        {"window", &options->window},
        {"connection", &options->connection}, {"maxdeliveries", &options->max_deliveries, 1}};
    if (at + 1 == call->argc)
        return call_fail(call, ERROR_SYNTAX);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (argument_is(call, at, numbers[i].name))
            return argument_between(call, at + 1, numbers[i].min, INT64_MAX, NULL,
                                    numbers[i].value);
    if (argument_is(call, at, "pending"))
        return options->rereads = argument_id(call, at + 1, &options->reread_after);
    if (argument_is(call, at, "block"))
        return argument_block(call, at + 1, &options->timeout_ms);
    if (!argument_is(call, at, "deadletter") || options->dead_letter)
        return call_fail(call, ERROR_SYNTAX);
    if (slice_equal(call->argv[at + 1], call->argv[1]))
        return call_fail(call, "ERR the dead-letter stream must be another key");
    options->dead_letter = call_write(call, call->argv[at + 1], TYPE_STREAM);
    return options->dead_letter != NULL;
}

static int compare_ids(const void *a, const void *b) {
    return stream_id_compare(*(const struct stream_id *)a, *(const struct stream_id *)b);
}

static bool take_list(struct call *call, size_t at, struct consume_options *options) {
    if (argument_is(call, at, "holding")) {
        if (call_format(call) != 1)
            return call_fail(call, ERROR_SYNTAX);
        options->holding_count = call->argc - at - 1;
        options->holding = argument_ids(call, at + 1, options->holding_count);
        if (options->holding)
            qsort(options->holding, options->holding_count, sizeof *options->holding, compare_ids);
        return options->holding != NULL;
    }
    if (at + 1 == call->argc)
        return call_fail(call, ERROR_SYNTAX);
    options->ack_count = call->argc - at - 2;
    return argument_between(call, at + 1, 0, UINT32_MAX, NULL, &options->acked) &&
           (options->acks = argument_ids(call, at + 2, options->ack_count));
}

bool consume_parse(struct call *call, struct consume_options *options) {
    *options = (struct consume_options){.effort = INT64_MAX,
                                        .min_idle = CONSUME_UNSET,
                                        .timeout_ms = CONSUME_UNSET,
                                        .max_deliveries = CONSUME_UNSET};
    if (!argument_between(call, 4, 1, INT64_MAX, NULL, &options->count))
        return false;
    size_t i = FIRST_OPTION;
    for (; i < call->argc && !begins_list(call->argv[i]); i += 2)
        if (!take_option(call, i, options))
            return false;
    if ((options->max_deliveries != CONSUME_UNSET) != (options->dead_letter != NULL))
        return call_fail(call, "ERR MAXDELIVERIES and DEADLETTER go together");
    return i >= call->argc || take_list(call, i, options);
}

bool consume_is_holding(const struct consume_options *options, struct stream_id id) {
    return options->holding_count && bsearch(&id, options->holding, options->holding_count,
                                             sizeof *options->holding, compare_ids);
}
