#include "commands/vector/shared.h"
#include "base/vector_fault.h"

static bool read_floats(struct call *call, struct slice bytes, struct vector_argument *vector) {
    vector->dimensions = bytes.len / sizeof(float);
    if (bytes.len % sizeof(float) || !bytes.len || vector->dimensions > QUANTISED_MAX_DIMENSIONS)
        return false;
    vector->values = (float *)arena_copy(call->scratch, bytes).data;
    return true;
}

static bool read_numbers(struct call *call, size_t at, struct vector_argument *vector) {
    int64_t count;
    if (!number_parse_integer(call->argv[at], &count) || count < 1 ||
        count > QUANTISED_MAX_DIMENSIONS || at + (size_t)count >= call->argc)
        return false;
    vector->dimensions = (size_t)count;
    vector->values = ARENA_ARRAY(call->scratch, float, vector->dimensions);
    for (size_t i = 0; i < vector->dimensions; i++) {
        double number;
        if (!number_parse_double(call->argv[at + 1 + i], &number))
            return false;
        vector->values[i] = (float)number;
    }
    return true;
}

bool argument_vector(struct call *call, size_t *at, struct vector_argument *vector) {
    if (argument_is(call, *at, "fp32") && read_floats(call, call->argv[*at + 1], vector))
        *at += 2;
    else if (argument_is(call, *at, "values") && read_numbers(call, *at + 1, vector))
        *at += 2 + vector->dimensions;
    else
        return call_fail(call, "ERR invalid vector specification");
    const char *fault = vector_fault(vector->values, vector->dimensions);
    if (fault)
        reply_error(call->reply, "ERR %s", fault);
    return !fault;
}

bool vector_argument_fits(struct call *call, struct vector_argument vector,
                          const struct vector_set *set) {
    if (vector.dimensions == set->graph.dimensions)
        return true;
    return reply_error(call->reply, "ERR Vector dimension mismatch - got %zu but set has %zu",
                       vector.dimensions, set->graph.dimensions);
}

struct vector_argument vector_argument_of(struct call *call, const struct vector_set *set,
                                          const struct vector_member *member) {
    size_t dimensions = set->graph.dimensions;
    struct vector_argument vector = {ARENA_ARRAY(call->scratch, float, dimensions), dimensions};
    vector_set_values(set, member, vector.values);
    return vector;
}

void reply_attributes(struct reply *reply, const struct vector_member *member) {
    if (member && member->attributes)
        reply_bytes(reply, attributes_text(member->attributes));
    else
        reply_null(reply);
}
