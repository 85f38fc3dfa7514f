// What SRANDMEMBER, HRANDFIELD and ZRANDMEMBER share: `key [count [WITH...]]`, where a negative
// count allows repeats.
#pragma once

#include "commands/call.h"

struct sample {
    struct slice name;
    union {
        struct slice value; // in a hash
        double score;       // in a sorted set
    };
};

// `object` is never empty. An item that is stored as an integer is formatted into call->scratch.
struct sampler {
    enum value_type type;
    const char *with_values; // the option's name, or NULL if items have no values
    // One item, each as likely as any other.
    struct sample (*pick)(struct call *call, const void *object);
    // Every item, in any order.
    void (*list)(struct call *call, const void *object, struct sample *all);
};

// Runs the command, from parsing to the reply.
void sample_command(struct call *call, const struct sampler *sampler);
