// EVAL, EVALSHA, their read-only forms, and SCRIPT.
#include "commands/arguments.h"
#include "commands/dispatch.h"
#include "script/interpreter.h"

#define LONGEST_ECHO 128

static bool text_may_reach_others(const struct slice *argv) {
    unsigned flags;
    script_parse_flags(argv[1], &flags, &(struct slice){0});
    return !(flags & SCRIPT_KEY_LOCKING);
}

// An unknown script may, since it may have been loaded by the time the command runs.
static bool name_may_reach_others(const struct slice *argv) {
    struct script script;
    return !script_store_find(argv[1], &script) || !(script.flags & SCRIPT_KEY_LOCKING);
}

static bool read_text(struct call *call, size_t index, struct script *script) {
    *script = (struct script){.text = call->argv[index].len ? call->argv[index] : SLICE("")};
    struct slice word;
    const char *error = script_parse_flags(script->text, &script->flags, &word);
    if (error)
        reply_error(call->reply, "%s: %.*s", error, SLICE_ARGS(slice_head(word, LONGEST_ECHO)));
    else
        digest_sha1(script->text, script->name);
    return !error;
}

static bool read_key_count(struct call *call, size_t *key_count) {
    int64_t count;
    if (!argument_integer(call, 2, NULL, &count))
        return false;
    *key_count = (size_t)count;
    if (count < 0)
        return call_fail(call, "ERR Number of keys can't be negative");
    return *key_count <= call->argc - 3 ||
           call_fail(call, "ERR Number of keys can't be greater than number of args");
}

// A script that has once needed every stripe asks for them before it starts. Returns whether it
// ran.
static bool run(struct call *call, struct script script, size_t key_count) {
    struct dispatch *dispatch = call->dispatch;
    if (script.flags & SCRIPT_NEEDS_ALL_STRIPES && call->scope->stripes != ALL_STRIPES) {
        dispatch->needs_all_stripes = true;
        return false;
    }
    if (!(call->command->flags & COMMAND_WRITES))
        script.flags |= SCRIPT_NO_WRITES;
    bool resp3 = dispatch->resp3; // the script's commands answer in the protocol that it chooses
    bool compiled = interpreter_run(dispatch->interpreter, call, &script, key_count);
    dispatch->resp3 = resp3;
    return compiled;
}

static void eval_command(struct call *call) {
    struct script script, stored;
    size_t key_count;
    if (!read_key_count(call, &key_count) || !read_text(call, 1, &script))
        return;
    bool is_stored = script_store_find((struct slice){script.name, SCRIPT_NAME_LEN}, &stored);
    script.flags |= stored.flags;
    if (!run(call, script, key_count))
        return;
    if (!is_stored)
        script_store_add(&script, false);
    if (call->dispatch->needs_all_stripes)
        script_store_require_all_stripes(&script);
}

static void evalsha_command(struct call *call) {
    struct script script;
    size_t key_count;
    if (!read_key_count(call, &key_count))
        return;
    if (!script_store_find(call->argv[1], &script))
        call_fail(call, ERROR_NO_SCRIPT);
    else if (run(call, script, key_count) && call->dispatch->needs_all_stripes)
        script_store_require_all_stripes(&script);
}

static void load_command(struct call *call) {
    struct script script;
    if (!read_text(call, 2, &script) ||
        !interpreter_compile(call->dispatch->interpreter, call, &script))
        return;
    script_store_add(&script, true);
    reply_text(call->reply, script.name);
}

static void exists_command(struct call *call) {
    reply_array(call->reply, call->argc - 2);
    for (size_t i = 2; i < call->argc; i++)
        reply_integer(call->reply, script_store_find(call->argv[i], &(struct script){0}));
}

static void flush_command(struct call *call) {
    bool has_mode = argument_is(call, 2, "sync") || argument_is(call, 2, "async");
    if (call->argc > (has_mode ? 3 : 2)) {
        call_fail(call, "ERR SCRIPT FLUSH only support SYNC|ASYNC option");
        return;
    }
    script_store_clear();
    reply_ok(call->reply);
}

#define READS (COMMAND_SCRIPTING | COMMAND_NO_SCRIPT | COMMAND_LOCKS_LAZILY)
#define WRITES (READS | COMMAND_WRITES | COMMAND_RETURNS_DATA)
// clang-format off
#define BY_TEXT {.count_at = 2, .may_reach_others = text_may_reach_others}
#define BY_NAME {.count_at = 2, .may_reach_others = name_may_reach_others}
// clang-format on

static const struct command script_commands[] = {
    {"eval", eval_command, -3, WRITES, BY_TEXT, TYPE_NONE, "O(script)"},
    {"eval_ro", eval_command, -3, READS, BY_TEXT, TYPE_NONE, "O(script)"},
    {"evalsha", evalsha_command, -3, WRITES, BY_NAME, TYPE_NONE, "O(script)"},
    {"evalsha_ro", evalsha_command, -3, READS, BY_NAME, TYPE_NONE, "O(script)"},
    {"script|load", load_command, 3, READS, KEYS_NONE, TYPE_NONE, "O(length)"},
    {"script|exists", exists_command, -3, READS, KEYS_NONE, TYPE_NONE, "O(names)"},
    {"script|flush", flush_command, -2, READS | COMMAND_ADMIN, KEYS_NONE, TYPE_NONE, "O(scripts)"},
};
REGISTER_COMMANDS(script_commands);
