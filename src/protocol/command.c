#include "protocol/command.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>

#include "base/number.h"

#define SLOT_COUNT (4 * COMMAND_MAX)
#define LONGEST_NAME 32
#define LONGEST_ECHO 128 // of a client's words in an error

REGISTRY_DECLARE(commands);

// An open-addressed index by name. The parent of subcommands has a slot with no command.
struct slot {
    struct slice name;
    uint64_t ends; // of the name
    const struct command *command;
    bool is_public; // a client may begin a command with this name
};

static struct slot slots[SLOT_COUNT];
static const struct command *sorted[COMMAND_MAX];
static size_t sorted_count;

// An open-addressed index by address, for the counters that are kept per command.
static struct position {
    const struct command *command;
    size_t index;
} positions[SLOT_COUNT];

// The two names must have the same length.
static bool same_name(struct slice lower, struct slice name) {
    for (size_t i = 0; i < name.len; i++) {
        char byte = name.data[i];
        if (lower.data[i] != (byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte))
            return false;
    }
    return true;
}

// A name's first and last four bytes, in lower case. With the length, that is all of a short name.
static uint64_t ends_of(struct slice name) {
    uint32_t ends[2] = {0};
    if (name.len >= sizeof *ends) {
        memcpy(&ends[0], name.data, sizeof *ends);
        memcpy(&ends[1], name.data + name.len - sizeof *ends, sizeof *ends);
    } else {
        for (size_t i = 0; i < name.len; i++)
            ends[0] = ends[0] << 8 | (uint8_t)name.data[i];
    }
    const uint64_t each = UINT64_MAX / 0xff, word = (uint64_t)ends[0] << 32 | ends[1];
    uint64_t low = word & 0x7f * each; // each sum below carries into its byte's high bit, or not
    uint64_t capitals = (low + (0x80 - 'A') * each) & ~(low + (0x7f - 'Z') * each) & ~word;
    return word | (capitals & 0x80 * each) >> 2;
}

// The slot that holds `name`, or the empty one where it would go.
static struct slot *slot_for(struct slice name) {
    uint64_t ends = ends_of(name);
    for (size_t hash = ends * UINT64_C(0x9e3779b97f4a7c15) >> 48;; hash++) {
        struct slot *slot = &slots[hash % SLOT_COUNT];
        if (!slot->name.data || (slot->ends == ends && slot->name.len == name.len &&
                                 (name.len <= sizeof ends || same_name(slot->name, name))))
            return slot;
    }
}

static struct position *position_for(const struct command *command) {
    for (size_t hash = (uintptr_t)command / sizeof *command;; hash++) {
        struct position *position = &positions[hash % SLOT_COUNT];
        if (!position->command || position->command == command)
            return position;
    }
}

static void add_command(const struct command *command) {
    struct slice name = slice_of(command->name);
    assert(sorted_count < COMMAND_MAX && name.len <= LONGEST_NAME && !slot_for(name)->command);
    sorted[sorted_count++] = command;
    *slot_for(name) = (struct slot){name, ends_of(name), command};
    struct slice parent = slice_split(&name, '|');
    struct slot *first_word = slot_for(parent);
    first_word->name = parent;
    first_word->ends = ends_of(parent);
    first_word->is_public |= !(command->flags & COMMAND_INTERNAL);
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(const struct command *const *)a)->name,
                  (*(const struct command *const *)b)->name);
}

__attribute__((constructor)) static void index_commands(void) {
    REGISTRY_FOREACH (registered, commands) {
        const struct command_group *group = *registered;
        for (size_t i = 0; i < group->count; i++)
            add_command(&group->commands[i]);
    }
    qsort(sorted, sorted_count, sizeof sorted[0], compare_names);
    for (size_t i = 0; i < sorted_count; i++)
        *position_for(sorted[i]) = (struct position){sorted[i], i};
}

size_t command_count(void) {
    return sorted_count;
}

const struct command *command_at(size_t index) {
    return sorted[index];
}

size_t command_index(const struct command *command) {
    return position_for(command)->index;
}

const struct command *command_find(struct slice name) {
    return slot_for(name)->command;
}

static struct slice unknown_command(const struct slice *argv, size_t argc, struct arena *arena) {
    struct slice words = SLICE("");
    for (size_t i = 1; i < argc && words.len < LONGEST_ECHO; i++) {
        struct slice word = slice_head(argv[i], LONGEST_ECHO - words.len);
        words = arena_printf(arena, "%s'%.*s' ", words.data, SLICE_ARGS(word));
    }
    struct slice name = slice_head(argv[0], LONGEST_ECHO);
    return arena_printf(arena, "ERR unknown command '%.*s'%s%s", SLICE_ARGS(name),
                        argc > 1 ? ", with args beginning with: " : "", words.data);
}

struct slice command_unknown_subcommand(struct slice parent, struct slice child,
                                        struct arena *arena) {
    char capitals[LONGEST_NAME];
    for (size_t i = 0; i < parent.len; i++)
        capitals[i] = (char)toupper(parent.data[i]);
    return arena_printf(arena, "ERR unknown subcommand '%.*s'. Try %.*s HELP.",
                        SLICE_ARGS(slice_head(child, LONGEST_ECHO)), (int)parent.len, capitals);
}

static const struct command *find_subcommand(struct slice parent, struct slice child,
                                             struct arena *arena, struct slice *error) {
    child = slice_head(child, LONGEST_ECHO);
    char name[LONGEST_NAME + 1 + LONGEST_ECHO];
    char *end = slice_copy_to(slice_copy_to(slice_copy_to(name, parent), SLICE("|")), child);
    const struct command *command = command_find((struct slice){name, (size_t)(end - name)});
    if (!command)
        *error = command_unknown_subcommand(parent, child, arena);
    return command;
}

struct slice command_wrong_arity(struct slice name, struct arena *arena) {
    return arena_printf(arena, "ERR wrong number of arguments for '%.*s' command",
                        SLICE_ARGS(name));
}

static const struct command *wrong_arity(struct slice name, struct arena *arena,
                                         struct slice *error) {
    *error = command_wrong_arity(name, arena);
    return NULL;
}

const struct command *command_resolve(const struct slice *argv, size_t argc, struct arena *arena,
                                      struct slice *error) {
    const struct slot *slot = slot_for(argv[0]);
    if (!slot->is_public) {
        *error = unknown_command(argv, argc, arena);
        return NULL;
    }
    const struct command *command = slot->command;
    if (!command && argc < 2)
        return wrong_arity(slot->name, arena, error);
    if (!command)
        command = find_subcommand(slot->name, argv[1], arena, error);
    if (!command)
        return NULL;
    if (!command_arity_allows(command->arity, argc))
        return wrong_arity(slice_of(command->name), arena, error);
    return command;
}

struct key_positions command_find_keys(const struct command *command, const struct slice *argv,
                                       size_t argc) {
    const struct key_spec *spec = &command->keys;
    if (spec->find)
        return spec->find(argv, argc);
    struct key_positions keys = {.step = 1, .undeclared = command->flags & COMMAND_ALL_KEYS};
    if (spec->count_at) {
        int64_t count;
        keys.first = (size_t)spec->count_at + 1;
        keys.extra = (size_t)spec->first;
        if (number_parse_integer(argv[spec->count_at], &count) && count > 0 &&
            (size_t)count <= argc - keys.first)
            keys.count = (size_t)count;
    } else if (spec->first) {
        size_t last = spec->last < 0 ? argc - (size_t)-spec->last : (size_t)spec->last;
        keys.first = (size_t)spec->first;
        keys.step = (size_t)spec->step;
        keys.count = (last - keys.first) / keys.step + 1;
    }
    return keys;
}
