#include "script/redis_api.h"

#include <ctype.h>
#include <math.h>

#include "base/notice.h"
#include "commands/dispatch.h"
#include "script/budget.h"
#include "script/convert.h"
#include "script/script.h"

// What an argument of a write is taken to cost beside its bytes, in the data and in the log.
#define BYTES_PER_ARGUMENT 32
#define MAX_LOG_LINES 100
#define LONGEST_LOG_LINE 500

enum log_level { LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE, LOG_WARNING };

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

// Leaves the answer in the API's reply and returns NULL, or returns an error.
static const char *run_command(lua_State *lua, struct redis_api *api) {
    size_t argc = (size_t)lua_gettop(lua);
    if (argc == 0)
        return "ERR Please specify at least one argument for this redis lib call";
    struct slice *argv = ARENA_ARRAY(&api->arena, struct slice, argc), why_not;
    if (!read_arguments(lua, &api->arena, argv, (int)argc))
        return "ERR Lua redis lib command arguments must be strings or integers";
    const struct command *command = command_resolve(argv, argc, &api->arena, &why_not);
    if (!command)
        return slice_starts_with(why_not, SLICE("ERR wrong number"))
                   ? "ERR Wrong number of args calling Redis command from script"
                   : "ERR Unknown Redis command called from script";
    const char *error = refusal(api, command, argv, argc);
    if (error)
        return error;
    for (size_t i = 0; command->flags & COMMAND_WRITES && i < argc; i++)
        budget_charge(lua, BYTES_PER_ARGUMENT + argv[i].len);
    api->reply.limit = command->flags & COMMAND_WRITES ? 0 : budget_of(lua)->max_bytes;
    dispatch_within(api->call, command, argv, argc, &api->reply);
    // A reply that exceeded its limit is incomplete, so the script must stop here.
    budget_require(lua, reply_mark(&api->reply));
    return NULL;
}

// Pushes the answer, and returns whether it is an error.
static bool push_reply(lua_State *lua) {
    struct redis_api *api = api_of(lua);
    budget_check(lua);
    arena_reset(&api->arena);
    reply_reset(&api->reply);
    const char *error = run_command(lua, api);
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
    notice("a script says:%.*s", (int)len, line);
    return 0;
}

// Scripts written for Redis 3 to 6 ask for this. The log always holds a script's writes, so there
// is nothing to switch.
static int replicate_commands(lua_State *lua) {
    lua_pushboolean(lua, true);
    return 1;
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
    };
    static const char *const levels[] = {"LOG_DEBUG", "LOG_VERBOSE", "LOG_NOTICE", "LOG_WARNING"};
    lua_newtable(lua);
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        lua_pushlightuserdata(lua, api);
        lua_pushcclosure(lua, functions[i].func, 1);
        lua_setfield(lua, -2, functions[i].name);
    }
    for (size_t level = 0; level < COUNT_OF(levels); level++) {
        lua_pushinteger(lua, (lua_Integer)level);
        lua_setfield(lua, -2, levels[level]);
    }
}
