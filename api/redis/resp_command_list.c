// COMMAND: what the server can do, read from the declarations of data and connection commands.
#include "api/redis/connection_command.h"

#define FIELDS_OF_ENTRY 10

// Every command that a client may call. Connection commands are listed as having no keys.
struct command_list {
    struct command *commands;
    size_t count;
};

static struct command_list list_commands(struct arena *arena) {
    struct command *commands =
        ARENA_ARRAY(arena, struct command, command_count() + connection_command_count());
    size_t count = 0;
    for (size_t i = 0; i < command_count(); i++)
        if (!(command_at(i)->flags & COMMAND_INTERNAL))
            commands[count++] = *command_at(i);
    for (size_t i = 0; i < connection_command_count(); i++) {
        const struct connection_command *command = connection_command_at(i);
        unsigned flags = COMMAND_NO_SCRIPT | (command->flags & NEEDS_ADMIN ? COMMAND_ADMIN : 0);
        commands[count++] = (struct command){command->name, NULL, command->arity, flags};
    }
    return (struct command_list){commands, count};
}

static void reply_flags(struct reply *reply, const struct command *command) {
    const char *flags[] = {
        command->flags & COMMAND_WRITES ? "write"
        : command_takes_keys(command)   ? "readonly"
                                        : NULL,
        command->flags & COMMAND_GROWS ? "denyoom" : NULL,
        command->flags & COMMAND_ADMIN ? "admin" : NULL,
        command->flags & COMMAND_NO_SCRIPT ? "noscript" : NULL,
        command->flags & COMMAND_BLOCKS ? "blocking" : NULL,
        command->keys.count_at || command->keys.find ? "movablekeys" : NULL,
    };
    size_t opened = reply_open(reply, REPLY_SET), count = 0;
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (flags[i]) {
            reply_status(reply, slice_of(flags[i]));
            count++;
        }
    }
    reply_close(reply, opened, count);
}

// Writes all of an entry but its last field, which lists the subcommands.
static void begin_entry(struct reply *reply, struct slice name, const struct command *command) {
    reply_array(reply, FIELDS_OF_ENTRY);
    reply_bytes(reply, name);
    reply_integer(reply, command->arity);
    reply_flags(reply, command);
    reply_integer(reply, command->keys.first);
    reply_integer(reply, command->keys.last);
    reply_integer(reply, command->keys.step);
    for (int i = 0; i < 3; i++) // access categories, tips and key specifications
        reply_container(reply, REPLY_SET, 0);
}

// Adds the entry of a command, with its subcommands, or a null.
static void reply_entry(struct reply *reply, struct command_list command_list, struct slice name) {
    size_t opened = 0, children = 0;
    bool found = false;
    for (size_t i = 0; i < command_list.count; i++) {
        struct command command = command_list.commands[i];
        struct slice parent = command_first_word(command.name);
        if (parent.len != name.len || strncasecmp(parent.data, name.data, name.len) != 0)
            continue;
        bool is_child = command.name[parent.len];
        if (!found) {
            begin_entry(reply, parent, is_child ? &(struct command){.arity = -2} : &command);
            opened = reply_open(reply, REPLY_ARRAY);
            found = true;
        }
        if (is_child) {
            begin_entry(reply, slice_of(command.name), &command);
            reply_array(reply, 0);
            children++;
        }
    }
    if (found)
        reply_close(reply, opened, children);
    else
        reply_null(reply);
}

// Counts the commands without their subcommands, and adds their entries unless `reply` is NULL.
static size_t list_entries(struct reply *reply, struct command_list command_list) {
    size_t count = 0;
    struct slice previous = {0};
    for (size_t i = 0; i < command_list.count; i++) {
        struct slice name = command_first_word(command_list.commands[i].name);
        if (slice_equal(name, previous))
            continue;
        if (reply)
            reply_entry(reply, command_list, name);
        previous = name;
        count++;
    }
    return count;
}

static void run_command(struct connection_call *call) {
    size_t opened = reply_open(call->reply, REPLY_ARRAY);
    reply_close(call->reply, opened, list_entries(call->reply, list_commands(call->arena)));
}

static void run_command_count(struct connection_call *call) {
    reply_integer(call->reply, (int64_t)list_entries(NULL, list_commands(call->arena)));
}

static void run_command_info(struct connection_call *call) {
    if (call->argc == 2) {
        run_command(call);
    } else if (call->argc > 2 + COMMAND_MAX) {
        reply_error(call->reply, "ERR at most %d commands may be named", COMMAND_MAX);
    } else {
        struct command_list command_list = list_commands(call->arena);
        reply_array(call->reply, call->argc - 2);
        for (size_t i = 2; i < call->argc; i++)
            reply_entry(call->reply, command_list, call->argv[i]);
    }
}

static void run_command_list(struct connection_call *call) {
    struct command_list command_list = list_commands(call->arena);
    reply_array(call->reply, command_list.count);
    for (size_t i = 0; i < command_list.count; i++)
        reply_text(call->reply, command_list.commands[i].name);
}

static void run_command_getkeys(struct connection_call *call) {
    const struct slice *argv = call->argv + 2;
    struct slice error;
    const struct command *command = command_resolve(argv, call->argc - 2, call->arena, &error);
    if (!command) {
        reply_error(call->reply, "%.*s", SLICE_ARGS(error));
        return;
    }
    struct key_positions keys = command_keys(command, argv, call->argc - 2);
    if (!key_positions_total(&keys)) {
        reply_error(call->reply, "ERR The command has no key arguments");
        return;
    }
    reply_array(call->reply, key_positions_total(&keys));
    for (size_t i = 0; i < key_positions_total(&keys); i++)
        reply_bytes(call->reply, argv[key_positions_at(&keys, i)]);
}

static const struct connection_command listing_commands[] = {
    {"command", run_command, -1},
    {"command|count", run_command_count, 2},
    {"command|info", run_command_info, -2},
    {"command|list", run_command_list, 2},
    {"command|getkeys", run_command_getkeys, -3},
};
REGISTER_CONNECTION_COMMANDS(listing_commands);
