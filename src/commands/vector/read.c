// Reading a vector set and its members by name.
#include <math.h>

#include "commands/name_bound.h"
#include "commands/sample.h"
#include "commands/vector/shared.h"
#include "types/vector/search.h"

// The set that argument 1 names and the member that argument 2 does. Either may be NULL.
struct subject {
    const struct vector_set *set;
    const struct vector_member *member;
};

static bool open_subject(struct call *call, struct subject *subject) {
    const struct key *key = call_read(call, call->argv[1], TYPE_VECTOR);
    if (!key)
        return false;
    subject->set = key->value.vectors;
    subject->member = call->argc > 2 ? vector_set_find(subject->set, call->argv[2]) : NULL;
    return true;
}

static void vdim(struct call *call) {
    struct subject subject;
    if (open_subject(call, &subject) && (subject.set || call_fail(call, "ERR key does not exist")))
        reply_integer(call->reply, (int64_t)subject.set->graph.dimensions);
}

static void vismember(struct call *call) {
    struct subject subject;
    if (open_subject(call, &subject))
        reply_boolean(call->reply, subject.member);
}

static void vgetattr(struct call *call) {
    struct subject subject;
    if (open_subject(call, &subject))
        reply_attributes(call->reply, subject.member);
}

static struct slice precision_of(const struct vector_set *set) {
    return set->keeps_floats ? SLICE("f32") : SLICE("int8");
}

static void vinfo(struct call *call) {
    struct subject subject;
    if (!open_subject(call, &subject))
        return;
    const struct vector_set *set = subject.set;
    if (!set) {
        reply_null_array(call->reply);
        return;
    }
    const struct {
        struct slice name;
        size_t value;
    } figures[] = {
        {SLICE("hnsw-m"), set->graph.degree},
        {SLICE("vector-dim"), set->graph.dimensions},
        {SLICE("projection-input-dim"), 0},
        {SLICE("size"), set->graph.size},
        {SLICE("max-level"), set->graph.entry->level},
        {SLICE("attributes-count"), set->with_attributes},
    };
    reply_container(call->reply, REPLY_MAP, 2 * (1 + COUNT_OF(figures)));
    reply_status(call->reply, SLICE("quant-type"));
    reply_status(call->reply, precision_of(set));
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        reply_status(call->reply, figures[i].name);
        reply_integer(call->reply, (int64_t)figures[i].value);
    }
}

// VEMB RAW: the quantization, the normalized vector's bytes, its norm, and for int8 the range.
static void reply_raw(struct reply *reply, struct subject subject, struct vector_argument vector) {
    double squares = 0;
    for (size_t i = 0; i < vector.dimensions; i++)
        squares += (double)vector.values[i] * vector.values[i];
    double length = sqrt(squares);
    for (size_t i = 0; i < vector.dimensions; i++)
        vector.values[i] = (float)(vector.values[i] / length);
    struct slice floats = {(const char *)vector.values, vector.dimensions * sizeof(float)};
    struct slice codes = {(const char *)subject.member->node->codes, vector.dimensions};

    reply_array(reply, subject.set->keeps_floats ? 3 : 4);
    reply_status(reply, precision_of(subject.set));
    reply_bytes(reply, subject.set->keeps_floats ? floats : codes);
    reply_double(reply, length);
    if (!subject.set->keeps_floats)
        reply_double(reply, subject.member->peak / length);
}

// For a command with one optional word. False once it has replied.
static bool open_member(struct call *call, const char *option, struct subject *subject) {
    if (call->argc > 3 + (size_t)argument_is(call, 3, option))
        return call_fail(call, "ERR invalid option");
    if (!open_subject(call, subject))
        return false;
    if (!subject->member)
        reply_null(call->reply);
    return subject->member;
}

static void vemb(struct call *call) {
    struct subject subject;
    if (!open_member(call, "raw", &subject))
        return;
    struct vector_argument vector = vector_argument_of(call, subject.set, subject.member);
    if (call->argc == 4) {
        reply_raw(call->reply, subject, vector);
        return;
    }
    reply_array(call->reply, vector.dimensions);
    for (size_t i = 0; i < vector.dimensions; i++)
        reply_double(call->reply, vector.values[i]);
}

static void vlinks(struct call *call) {
    struct subject subject;
    if (!open_member(call, "withscores", &subject))
        return;
    bool with_scores = call->argc == 4;
    const struct hnsw *graph = &subject.set->graph;
    const struct hnsw_node *node = subject.member->node;
    struct probe probe;
    probe_init(&probe, graph->dimensions);
    hnsw_aim(&probe, node);
    reply_array(call->reply, node->level + 1);
    for (size_t level = node->level + 1; level--;) {
        const struct hnsw_links *links = hnsw_links(graph, node, level);
        reply_container(call->reply, with_scores ? REPLY_MAP : REPLY_ARRAY,
                        links->count << with_scores);
        for (size_t i = 0; i < links->count; i++) {
            const struct hnsw_node *neighbour = graph->nodes[links->ids[i]];
            reply_bytes(call->reply, vector_member_name(neighbour->owner));
            if (with_scores)
                reply_double(call->reply, vector_score(hnsw_distance(&probe, neighbour)));
        }
    }
    probe_free(&probe);
}

static size_t rank_of_bound(const struct vector_set *set, struct name_bound bound) {
    if (set && bound.kind == NAME_BOUND_AT)
        return rank_tree_count_below(&set->names, 0, bound.name, bound.after);
    return bound.kind == NAME_BOUND_FIRST ? 0 : vector_set_size(set);
}

static bool parse_range(struct call *call, struct name_bound *min, struct name_bound *max,
                        int64_t *limit) {
    if (call->argc > 5)
        return argument_fail_arity(call);
    if (call->argc == 5 && !argument_integer(call, 4, "ERR invalid COUNT value", limit))
        return false;
    if (!name_bound_parse(call->argv[2], false, min))
        return call_fail(call, "ERR invalid start range format");
    if (!name_bound_parse(call->argv[3], true, max))
        return call_fail(call, "ERR invalid end range format");
    return (min->kind != NAME_BOUND_LAST && max->kind != NAME_BOUND_FIRST) ||
           call_fail(call, "ERR '-' can only be used as first argument, '+' only as second");
}

static void vrange(struct call *call) {
    struct name_bound min = {0}, max = {0};
    int64_t limit = -1; // as unsigned, no limit
    const struct key *key;
    if (!parse_range(call, &min, &max, &limit) ||
        !(key = call_read(call, call->argv[1], TYPE_VECTOR)))
        return;
    const struct vector_set *set = key->value.vectors;
    size_t first = rank_of_bound(set, min), end = rank_of_bound(set, max);
    size_t count = first < end ? MIN(end - first, (uint64_t)limit) : 0;
    reply_array(call->reply, count);
    for (size_t i = 0; i < count; i++)
        reply_bytes(call->reply, vector_member_name(vector_set_at(set, first + i)));
}

static struct sample sample_at(const struct vector_set *set, size_t id) {
    return (struct sample){vector_member_name(set->graph.nodes[id]->owner)};
}

static struct sample pick(struct call *call, const void *set) {
    return sample_at(set, random_below(call->random, vector_set_size(set)));
}

static void list(struct call *call, const void *set, struct sample *all) {
    for (size_t id = 0; id < vector_set_size(set); id++)
        all[id] = sample_at(set, id);
}

static void vrandmember(struct call *call) {
    static const struct sampler sampler = {TYPE_VECTOR, NULL, pick, list};
    sample_command(call, &sampler);
}

static const struct command vector_read_commands[] = {
    {"vcard", call_reply_size, 2, 0, KEYS_ONE, TYPE_VECTOR, "O(1)"},
    {"vdim", vdim, 2, 0, KEYS_ONE, TYPE_VECTOR, "O(1)"},
    {"vinfo", vinfo, 2, 0, KEYS_ONE, TYPE_VECTOR, "O(1)"},
    {"vismember", vismember, 3, 0, KEYS_ONE, TYPE_VECTOR, "O(log N)"},
    {"vgetattr", vgetattr, 3, 0, KEYS_ONE, TYPE_VECTOR, "O(log N)"},
    {"vemb", vemb, -3, 0, KEYS_ONE, TYPE_VECTOR, "O(log N)"},
    {"vlinks", vlinks, -3, 0, KEYS_ONE, TYPE_VECTOR, "O(log N)"},
    {"vrange", vrange, -4, 0, KEYS_ONE, TYPE_VECTOR, "O(log N) each"},
    {"vrandmember", vrandmember, -2, 0, KEYS_ONE, TYPE_VECTOR, "O(1) each"},
};
REGISTER_COMMANDS(vector_read_commands);
