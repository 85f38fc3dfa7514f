// Adding, describing and removing the members of a vector set.
#include "commands/vector/shared.h"

#define DEFAULT_DEGREE 16
#define DEFAULT_EFFORT 200

struct addition {
    struct vector_argument vector;
    struct slice name;
    int64_t degree; // 0 if it is not given
    int64_t effort;
    enum { ANY_PRECISION, EIGHT_BITS, FLOATS } precision;
    size_t attributes_at; // 0 if they are not given
};

// An empty text gives NULL, which removes a member's attributes.
static bool argument_attributes(struct call *call, size_t at, struct attributes **attributes) {
    struct json_fault fault;
    *attributes = NULL;
    if (call->argv[at].len == 0 || (*attributes = attributes_parse(call->argv[at], &fault)))
        return true;
    return reply_error(call->reply, "ERR attributes must be a JSON object: %s", fault.message);
}

static bool parse_options(struct call *call, size_t at, struct addition *addition) {
    for (bool good = true; good; at++) {
        bool has_value = at + 1 < call->argc;
        if (at == call->argc)
            return true;
        if (has_value && argument_is(call, at, "ef"))
            good = argument_between(call, ++at, 1, LARGEST_EFFORT_ARGUMENT, "ERR invalid EF",
                                    &addition->effort);
        else if (has_value && argument_is(call, at, "m"))
            good = argument_between(call, ++at, HNSW_MIN_DEGREE, HNSW_MAX_DEGREE, "ERR invalid M",
                                    &addition->degree);
        else if (has_value && argument_is(call, at, "setattr"))
            addition->attributes_at = ++at;
        else if (argument_is(call, at, "q8"))
            addition->precision = EIGHT_BITS;
        else if (argument_is(call, at, "noquant"))
            addition->precision = FLOATS;
        else if (argument_is(call, at, "bin"))
            good = call_fail(call, "ERR BIN is not supported: use Q8 or NOQUANT");
        else if (!argument_is(call, at,
                              "cas")) // accepted and ignored: in Redis it only uses a thread
            good = call_fail(call, "ERR invalid option after element");
    }
    return false;
}

static bool parse_addition(struct call *call, struct addition *addition) {
    size_t at = 2;
    if (argument_is(call, at, "reduce"))
        return call_fail(call, "ERR REDUCE is not supported: send vectors of the size to keep");
    if (!argument_vector(call, &at, &addition->vector))
        return false;
    if (at == call->argc)
        return argument_fail_arity(call);
    addition->name = call->argv[at];
    return parse_options(call, at + 1, addition);
}

// An option that is left out means whatever the set has.
static bool fits(struct call *call, const struct addition *addition, const struct vector_set *set) {
    if (addition->precision != ANY_PRECISION &&
        set->keeps_floats != (addition->precision == FLOATS))
        return call_fail(call, "ERR asked quantization mismatch with existing vector set");
    if (addition->degree && (size_t)addition->degree != set->graph.degree)
        return call_fail(call, "ERR asked M value mismatch with existing vector set");
    return vector_argument_fits(call, addition->vector, set);
}

static void vadd(struct call *call) {
    struct addition addition = {.effort = DEFAULT_EFFORT};
    struct attributes *attributes = NULL;
    struct key *key;
    if (!parse_addition(call, &addition) || !(key = call_write(call, call->argv[1], TYPE_VECTOR)) ||
        (key->exists && !fits(call, &addition, key->value.vectors)) ||
        (addition.attributes_at && !argument_attributes(call, addition.attributes_at, &attributes)))
        return;
    if (!key->exists)
        key->value.vectors = vector_set_new((struct vector_shape){
            addition.vector.dimensions, addition.degree ? (size_t)addition.degree : DEFAULT_DEGREE,
            addition.precision == FLOATS});
    struct vector_set *set = key->value.vectors;
    size_t size = vector_set_size(set);
    struct vector_member *member =
        vector_set_put(set, addition.name, addition.vector.values, (size_t)addition.effort);
    if (addition.attributes_at)
        vector_set_put_attributes(set, member, attributes);
    key_changed(key);
    reply_boolean(call->reply, vector_set_size(set) > size);
}

static void vsetattr(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_VECTOR);
    if (!key)
        return;
    struct vector_member *member = vector_set_find(key->value.vectors, call->argv[2]);
    if (member) {
        struct attributes *attributes;
        if (!argument_attributes(call, 3, &attributes))
            return;
        vector_set_put_attributes(key->value.vectors, member, attributes);
        key_changed(key);
    }
    reply_boolean(call->reply, member);
}

static void vrem(struct call *call) {
    struct key *key = call_write(call, call->argv[1], TYPE_VECTOR);
    if (!key)
        return;
    struct vector_member *member = vector_set_find(key->value.vectors, call->argv[2]);
    reply_boolean(call->reply, member);
    if (member) {
        vector_set_remove(key->value.vectors, member);
        key_changed(key);
    }
}

static const struct command vector_write_commands[] = {
    {"vadd", vadd, -5, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_VECTOR, "O(log N)"},
    {"vsetattr", vsetattr, 4, COMMAND_WRITES | COMMAND_GROWS, KEYS_ONE, TYPE_VECTOR, "O(log N)"},
    {"vrem", vrem, 3, COMMAND_WRITES, KEYS_ONE, TYPE_VECTOR, "O(log N)"},
};
REGISTER_COMMANDS(vector_write_commands);
