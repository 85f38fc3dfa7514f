#include "script/redis_api.h"

#include <ctype.h>
#include <math.h>

#include "base/memory.h"
#include "base/notice.h"
#include "base/quota.h"
#include "commands/dispatch.h"
#include "script/budget.h"
#include "script/convert.h"
#include "script/script.h"

// What an argument of a write is taken to cost beside its bytes, in the data and in the log.
#define BYTES_PER_ARGUMENT 32
#define MAX_LOG_LINES 100
#define LONGEST_LOG_LINE 500

enum log_level { LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE, LOG_WARNING };
enum replication { REPL_NONE, REPL_AOF, REPL_REPLICA, REPL_ALL };

static struct redis_api *api_of(lua_State *lua) {
    return lua_touserdata(lua, lua_upvalueindex(1));
}

static int push_error(lua_State *lua, const char *error) {
    lua_pushstring(lua, error);
    convert_wrap(lua, "err");
    return 1;
}

static int raise_error(lua_State *lua, const char *error) {
    push_error(lua, error);
    return lua_error(lua);
}

// Lua's own number formatting keeps only 14 digits.
static struct slice format_number(lua_Number number, struct arena *arena) {
    if (fabs(number) < 0x1p63 && number == (lua_Number)(int64_t)number)
        return arena_integer(arena, (int64_t)number);
    return arena_double(arena, number);
}

static bool read_arguments(lua_State *lua, struct arena *arena, struct slice *argv, int argc) {
    for (int i = 1; i <= argc; i++) {
        int type = lua_type(lua, i);
        if (type != LUA_TSTRING && type != LUA_TNUMBER)
            return false;
        argv[i - 1] = type == LUA_TSTRING ? script_to_slice(lua, i)
                                          : format_number(lua_tonumber(lua, i), arena);
    }
    return true;
}

// Scripts mostly use their keys in order, so the search starts at the last one found.
static bool is_declared(struct redis_api *api, struct slice key) {
    for (size_t tried = 0; tried < api->key_count; tried++) {
        if (slice_equal(api->keys[api->key_hint], key))
            return true;
        api->key_hint = api->key_hint + 1 < api->key_count ? api->key_hint + 1 : 0;
    }
    return false;
}

// Returns the error if this script may not run the command, or else NULL.
static const char *refusal(struct redis_api *api, const struct command *command,
                           const struct slice *argv, size_t argc) {
    if (command->flags & COMMAND_NO_SCRIPT)
        return "ERR This Redis command is not allowed from script";
    if (command->flags & COMMAND_WRITES && api->flags & SCRIPT_NO_WRITES)
        return "ERR Write commands are not allowed from read-only scripts.";
    if (!(api->flags & SCRIPT_KEY_LOCKING))
        return NULL;
    struct key_positions keys = command_keys(command, argv, argc);
    bool declared = !keys.undeclared;
    for (size_t i = 0; declared && i < key_positions_total(&keys); i++)
        declared = is_declared(api, argv[key_positions_at(&keys, i)]);
    return declared
               ? NULL
               : "ERR A script with the allow-key-locking flag may touch only the keys in KEYS";
}

struct invocation {
    const struct command *command;
    struct slice *argv;
    size_t argc;
};

// Reads the command that the arguments on the stack name. Returns NULL, or an error.
static const char *read_command(lua_State *lua, struct arena *arena, struct invocation *named) {
    named->argc = (size_t)lua_gettop(lua);
    if (named->argc == 0)
        return "ERR Please specify at least one argument for this redis lib call";
    named->argv = ARENA_ARRAY(arena, struct slice, named->argc);
    if (!read_arguments(lua, arena, named->argv, (int)named->argc))
        return "ERR Lua redis lib command arguments must be strings or integers";
    struct slice why_not;
    named->command = command_resolve(named->argv, named->argc, arena, &why_not);
    if (named->command)
        return NULL;
    return slice_starts_with(why_not, SLICE("ERR wrong number"))
               ? "ERR Wrong number of args calling Redis command from script"
               : "ERR Unknown Redis command called from script";
}

static bool holds_locks(const struct redis_api *api, struct invocation named) {
    uint64_t held = api->call->scope->stripes;
    return held == ALL_STRIPES || api->flags & SCRIPT_KEY_LOCKING ||
           !(dispatch_stripes(named.command, named.argv, named.argc, false) & ~held);
}

// Leaves the answer in the API's reply and returns NULL, or returns an error.
static const char *run_command(lua_State *lua, struct redis_api *api, struct invocation named) {
    const struct command *command = named.command;
    const char *error = refusal(api, command, named.argv, named.argc);
    if (error)
        return error;
    if (!holds_locks(api, named))
        budget_stop(lua, SCRIPT_LACKS_LOCKS);
    size_t charged = 0, data_before = memory_guarded_growth();
    for (size_t i = 0; command->flags & COMMAND_WRITES && i < named.argc; i++)
        charged += BYTES_PER_ARGUMENT + named.argv[i].len;
    budget_charge(lua, charged);
    reply_limit(&api->reply, budget_of(lua)->max_bytes);
    api->call->dispatch->resp3 = api->resp3;
    dispatch_within(api->call, command, named.argv, named.argc, &api->reply);
    // A command that ran out of memory has left no whole answer, so the script must stop here.
    bool cut_short = reply_too_large(&api->reply) || memory_exhausted();
    budget_require(lua, cut_short ? SIZE_MAX : reply_mark(&api->reply));
    // A command such as COPY adds far more than its arguments.
    if (memory_guarded_growth() > data_before + charged + QUOTA_UNCOUNTED)
        budget_charge(lua, memory_guarded_growth() - data_before - charged);
    // What a rollback would need counts only beyond the size of the data, so that a script may
    // change all of that once.
    size_t recorded = api->call->scope->rollback.log.bytes;
    if (recorded > budget_of(lua)->max_bytes)
        budget_require(lua, recorded - MIN(recorded, memory_kept()));
    return NULL;
}

// Pushes the answer, and returns whether it is an error.
static bool push_reply(lua_State *lua) {
    struct redis_api *api = api_of(lua);
    budget_check(lua);
    arena_reset(&api->arena);
    reply_reset(&api->reply);
    struct invocation named;
    const char *error = read_command(lua, &api->arena, &named);
    if (!error)
        error = run_command(lua, api, named);
    if (error)
        return push_error(lua, error);
    struct reply_reader answer = reply_reader_at(&api->reply, 0);
    bool failed = reply_peek(answer).kind == REPLY_ERROR;
    convert_to_lua(lua, &answer, api->resp3);
    return failed;
}

static int call(lua_State *lua) {
    return push_reply(lua) ? lua_error(lua) : 1;
}

static int protected_call(lua_State *lua) {
    push_reply(lua);
    return 1;
}

static bool has_one_string(lua_State *lua) {
    return lua_gettop(lua) == 1 && lua_type(lua, 1) == LUA_TSTRING;
}

// The first word is the error's code; a lone word gets ERR before it.
static int error_reply(lua_State *lua) {
    if (!has_one_string(lua))
        return push_error(lua, "ERR wrong number or type of arguments");
    const char *text = lua_tostring(lua, 1);
    text += *text == '-';
    return push_error(lua, strchr(text, ' ') ? text : lua_pushfstring(lua, "ERR %s", text));
}

static int status_reply(lua_State *lua) {
    if (!has_one_string(lua))
        return push_error(lua, "ERR wrong number or type of arguments");
    convert_wrap(lua, "ok");
    return 1;
}

static int sha1hex(lua_State *lua) {
    if (lua_gettop(lua) != 1)
        return raise_error(lua, "ERR wrong number of arguments");
    char digits[SCRIPT_NAME_LEN + 1];
    digest_sha1(script_to_slice(lua, 1), digits);
    lua_pushstring(lua, digits);
    return 1;
}

static int setresp(lua_State *lua) {
    if (lua_gettop(lua) != 1)
        return raise_error(lua, "ERR redis.setresp() requires one argument.");
    lua_Number version = lua_tonumber(lua, 1);
    if (version != 2 && version != 3)
        return raise_error(lua, "ERR RESP version must be 2 or 3.");
    api_of(lua)->resp3 = version == 3;
    return 0;
}

static int write_log(lua_State *lua) {
    if (lua_gettop(lua) < 2)
        return raise_error(lua, "ERR redis.log() requires two arguments or more.");
    if (!lua_isnumber(lua, 1))
        return raise_error(lua, "ERR First argument must be a number (log level).");
    lua_Integer level = lua_tointeger(lua, 1);
    if (level < LOG_DEBUG || level > LOG_WARNING)
        return raise_error(lua, "ERR Invalid log level.");
    struct redis_api *api = api_of(lua);
    if (level < LOG_NOTICE || api->lines_logged == MAX_LOG_LINES)
        return 0;
    api->lines_logged++;
    char line[LONGEST_LOG_LINE + 1];
    size_t len = 0;
    for (int i = 2; i <= lua_gettop(lua) && len < LONGEST_LOG_LINE; i++) {
        line[len++] = ' ';
        struct slice word = slice_head(script_to_slice(lua, i), LONGEST_LOG_LINE - len);
        for (size_t at = 0; at < word.len; at++)
            line[len++] = iscntrl((unsigned char)word.data[at]) ? ' ' : word.data[at];
    }
    line[len++] = '\n';
    buffer_append(&api->log, (struct slice){line, len});
    return 0;
}

void redis_api_finish(struct redis_api *api) {
    reply_reset(&api->reply);
    if (LIKELY(!api->log.len))
        return;
    struct slice lines =
        api->call->dispatch->needs_all_stripes ? SLICE("") : buffer_slice(&api->log);
    while (lines.len) {
        struct slice line = slice_split(&lines, '\n');
        notice("a script says:%.*s", SLICE_ARGS(line));
    }
    buffer_free(&api->log);
}

// Scripts written for Redis 3 to 6 ask for this. The log always holds a script's writes, so there
// is nothing to switch.
static int replicate_commands(lua_State *lua) {
    lua_pushboolean(lua, true);
    return 1;
}

// Every write is logged whatever this says: replay would go wrong after one that was left out.
static int set_repl(lua_State *lua) {
    if (lua_gettop(lua) != 1)
        return raise_error(lua, "ERR redis.set_repl() requires one argument.");
    if (lua_tointeger(lua, 1) & ~REPL_ALL)
        return raise_error(lua, "ERR Invalid replication flags. Use REPL_AOF, REPL_REPLICA, "
                                "REPL_ALL or REPL_NONE.");
    return 0;
}

static int acl_check_cmd(lua_State *lua) {
    struct redis_api *api = api_of(lua);
    arena_reset(&api->arena);
    struct invocation named;
    const char *error = read_command(lua, &api->arena, &named);
    if (error)
        return raise_error(lua, error);
    lua_pushboolean(
        lua, !access_refusal(api->call->dispatch->access, named.command, named.argv, named.argc));
    return 1;
}

// There is no debugger, so these act as in Redis outside a debugging session.
static int breakpoint(lua_State *lua) {
    lua_pushboolean(lua, false);
    return 1;
}

static int debug(lua_State *lua) {
    return 0;
}

void redis_api_open(lua_State *lua, struct redis_api *api) {
    static const luaL_Reg functions[] = {
        {"call", call},
        {"pcall", protected_call},
        {"error_reply", error_reply},
        {"status_reply", status_reply},
        {"sha1hex", sha1hex},
        {"setresp", setresp},
        {"log", write_log},
        {"replicate_commands", replicate_commands},
        {"set_repl", set_repl},
        {"acl_check_cmd", acl_check_cmd},
        {"breakpoint", breakpoint},
        {"debug", debug},
    };
    static const struct {
        const char *name;
        int value;
    } constants[] = {
        {"LOG_DEBUG", LOG_DEBUG},     {"LOG_VERBOSE", LOG_VERBOSE},
        {"LOG_NOTICE", LOG_NOTICE},   {"LOG_WARNING", LOG_WARNING},
        {"REPL_NONE", REPL_NONE},     {"REPL_AOF", REPL_AOF},
        {"REPL_SLAVE", REPL_REPLICA}, {"REPL_REPLICA", REPL_REPLICA},
        {"REPL_ALL", REPL_ALL},       {"REDIS_VERSION_NUM", REDIS_COMMANDS_VERSION_NUMBER},
    };
    lua_newtable(lua);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        lua_pushlightuserdata(lua, api);
        lua_pushcclosure(lua, functions[i].func, 1);
        lua_setfield(lua, -2, functions[i].name);
    }
    for (size_t i = 0; i < COUNT_OF(constants); i++) {
        lua_pushinteger(lua, constants[i].value);
        lua_setfield(lua, -2, constants[i].name);
    }
    lua_pushliteral(lua, REDIS_COMMANDS_VERSION);
    lua_setfield(lua, -2, "REDIS_VERSION");
}
