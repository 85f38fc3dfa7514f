#include "api/redis/resp_verb.h"

#include <assert.h>
#include <stdlib.h>

#define VERB_MAX 64
#define INITIALS 32 // the low bits of a letter, in either case

REGISTRY_DECLARE(verbs);

static const struct verb *sorted[VERB_MAX];
static size_t sorted_count;
// For each initial, one bit for each length that a name has.
static uint32_t lengths[INITIALS];

static struct slice parent_of(const struct verb *verb) {
    return (struct slice){verb->name, strcspn(verb->name, "|")};
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const struct verb *const *)a)->name, (*(const struct verb *const *)b)->name);
}

__attribute__((constructor)) static void index_verbs(void) {
    REGISTRY_FOREACH (registered, verbs) {
        const struct verb_group *group = *registered;
        for (const struct verb *verb = group->verbs; verb < group->verbs + group->count; verb++) {
            assert(sorted_count < VERB_MAX);
            sorted[sorted_count++] = verb;
            lengths[verb->name[0] % INITIALS] |= 1U << parent_of(verb).len;
        }
    }
    qsort(sorted, sorted_count, sizeof sorted[0], compare_names);
}

size_t verb_count(void) {
    return sorted_count;
}

const struct verb *verb_at(size_t index) {
    return sorted[index];
}

static bool has_parent(const struct verb *verb, struct slice name) {
    return verb->name[0] == (name.data[0] | 0x20) && parent_of(verb).len == name.len &&
           strncasecmp(verb->name, name.data, name.len) == 0;
}

bool verb_is_named(struct slice name) {
    if (!name.len || name.len >= 32 || !(lengths[(uint8_t)name.data[0] % INITIALS] >> name.len & 1))
        return false;
    for (size_t i = 0; i < sorted_count; i++)
        if (has_parent(sorted[i], name))
            return true;
    return false;
}

const struct verb *verb_resolve(const struct slice *argv, size_t argc, struct arena *arena,
                                struct slice *error) {
    const struct verb *found = NULL;
    struct slice name = {0};
    bool has_children = false;
    for (size_t i = 0; i < sorted_count; i++) {
        if (!has_parent(sorted[i], argv[0]))
            continue;
        name = parent_of(sorted[i]);
        const char *rest = sorted[i]->name + name.len;
        has_children = *rest;
        if (has_children ? argc > 1 && slice_is(argv[1], rest + 1) : true)
            found = sorted[i];
    }
    if (has_children && argc > 1 && (!found || !found->name[name.len]))
        *error = command_unknown_subcommand(name, argv[1], arena);
    else if (!found || !command_arity_allows(found->arity, argc))
        *error = command_wrong_arity(found ? slice_of(found->name) : name, arena);
    else
        return found;
    return NULL;
}
