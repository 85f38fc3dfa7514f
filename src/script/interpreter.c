#include "script/interpreter.h"

#include "base/memory.h"
#include "commands/dispatch.h"
#include "script/budget.h"
#include "script/convert.h"
#include "script/redis_api.h"
#include "script/sandbox.h"

#define DEFAULT_MILLISECONDS 5000
#define DEFAULT_BYTES (256 * MIB)
// A state that holds more than this between scripts, as compiled code or as garbage, is replaced.
#define MAX_IDLE_BYTES (16 * MIB)
#define BYTES_PER_READ (4 * KIB)
#define FIRST_KEY 3
// A script may have left a table with a great many empty slots, which take time to walk.
#define MAX_REUSES 64
#define LONGEST_REUSED 4 // checking a longer list costs more than making one

// What stays at the bottom of the stack.
enum { SLOT_ERROR_HANDLER = 1, SLOT_ENTRY };
// The upvalues of the entry function.
#define ENVIRONMENT lua_upvalueindex(1)
#define COMPILED lua_upvalueindex(2) // functions by the names of their scripts
#define RECENT lua_upvalueindex(3)   // some of them again, by script_slot

// KEYS or ARGV. Making their tables anew is a tenth of a short script's cost, so they are reused.
struct global_list {
    const char *name;
    int table; // its pseudo-index
    size_t count;
    unsigned uses_left;
};

struct interpreter {
    size_t milliseconds;
    size_t bytes;
    lua_State *lua; // NULL until it is needed
    struct budget budget;
    struct redis_api api;
    struct random random;
    struct cjson_settings cjson;
    struct global_list keys, arguments;
    char recent[SCRIPT_SLOTS][SCRIPT_NAME_LEN];

    // The script being compiled or run.
    struct script script;
    bool runs, compiled;
    struct slice unread; // the code that the compiler has yet to read
    int error_line;      // or 0
};

static struct interpreter *interpreter_of(lua_State *lua) {
    return CONTAINER_OF(budget_of(lua), struct interpreter, budget);
}

// Feeds the compiler in pieces, to check the time limit between them: some code takes quadratic
// time to compile.
static const char *read_code(lua_State *lua, void *context, size_t *len) {
    struct interpreter *interpreter = context;
    budget_check(lua);
    struct slice piece = slice_head(interpreter->unread, BYTES_PER_READ);
    interpreter->unread = slice_skip(interpreter->unread, piece.len);
    *len = piece.len;
    return piece.data;
}

// These two push the function, or reply an error.
static bool compile(struct interpreter *interpreter) {
    lua_State *lua = interpreter->lua;
    struct script *script = &interpreter->script;
    struct call *call = interpreter->api.call;
    if (!script->text.data && !script_store_fetch(script))
        return call_fail(call, ERROR_NO_SCRIPT);
    interpreter->unread = script_code(script->text);
    if (slice_starts_with(interpreter->unread, slice_head(SLICE(LUA_SIGNATURE), 1)))
        return call_fail(call, "ERR Error compiling script (new function): bytecode is refused");
    if (lua_load(lua, read_code, interpreter, "@user_script"))
        return reply_error(call->reply, "ERR Error compiling script (new function): %s",
                           lua_tostring(lua, -1));
    lua_pushvalue(lua, ENVIRONMENT);
    lua_setfenv(lua, -2);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, COMPILED, script->name);
    return true;
}

static bool push_function(struct interpreter *interpreter) {
    lua_State *lua = interpreter->lua;
    const char *name = interpreter->script.name;
    int slot = (int)script_slot(name);
    if (memcmp(interpreter->recent[slot], name, SCRIPT_NAME_LEN) == 0) {
        lua_rawgeti(lua, RECENT, slot + 1);
        return true;
    }
    lua_getfield(lua, COMPILED, name);
    if (!lua_isfunction(lua, -1) && !compile(interpreter))
        return false;
    lua_pushvalue(lua, -1);
    lua_rawseti(lua, RECENT, slot + 1);
    memcpy(interpreter->recent[slot], name, SCRIPT_NAME_LEN);
    return true;
}

static void fill_list(lua_State *lua, const struct global_list *list, const struct slice *items) {
    for (size_t i = 0; i < list->count; i++) {
        script_push_slice(lua, items[i]);
        lua_rawseti(lua, list->table, (int)i + 1);
    }
}

// Whether the table has its items, in order, and nothing else that an earlier script gave it.
static bool is_plain(lua_State *lua, const struct global_list *list) {
    int top = lua_gettop(lua);
    bool plain = !lua_getmetatable(lua, list->table);
    lua_pushnil(lua);
    for (size_t i = 1; plain && lua_next(lua, list->table); i++, lua_pop(lua, 1))
        plain = i <= list->count && lua_tonumber(lua, -2) == (lua_Number)i;
    lua_settop(lua, top);
    return plain;
}

static void set_global_list(lua_State *lua, struct global_list *list, const struct slice *items,
                            size_t count) {
    if (list->uses_left && list->count == count) {
        list->uses_left--;
        fill_list(lua, list, items);
        if (is_plain(lua, list))
            return;
    }
    list->uses_left = 0; // in case memory runs out
    list->count = count;
    lua_createtable(lua, (int)count, 0);
    lua_pushvalue(lua, -1);
    lua_replace(lua, list->table);
    lua_setglobal(lua, list->name);
    fill_list(lua, list, items);
    list->uses_left = count <= LONGEST_REUSED ? MAX_REUSES : 0;
}

// All that can fail happens in here, under one lua_pcall.
static int entry(lua_State *lua) {
    struct interpreter *interpreter = interpreter_of(lua);
    struct redis_api *api = &interpreter->api;
    interpreter->compiled = push_function(interpreter);
    if (!interpreter->compiled || !interpreter->runs)
        return 0;
    if (interpreter->cjson.changed)
        library_cjson_reset(lua, &interpreter->cjson);
    set_global_list(lua, &interpreter->keys, api->keys, api->key_count);
    set_global_list(lua, &interpreter->arguments, api->keys + api->key_count,
                    api->call->argc - FIRST_KEY - api->key_count);
    lua_call(lua, 0, 1);
    convert_from_lua(lua, api->call->reply, api->resp3);
    return 0;
}

// Turns whatever was thrown into the text of an error, and notes where the script was.
static int handle_error(lua_State *lua) {
    lua_Debug frame = {.currentline = -1};
    for (int level = 1; frame.currentline < 0 && lua_getstack(lua, level, &frame); level++)
        lua_getinfo(lua, "l", &frame);
    interpreter_of(lua)->error_line = MAX(frame.currentline, 0);
    if (!convert_field(lua, "err", LUA_TSTRING))
        lua_pushfstring(lua, "ERR %s",
                        lua_isstring(lua, 1) ? lua_tostring(lua, 1)
                        : lua_isnil(lua, 1)  ? "nil"
                                             : "unknown error");
    return 1;
}

static void open_state(struct interpreter *interpreter) {
    lua_State *lua = interpreter->lua = budget_open(&interpreter->budget);
    lua_pushcfunction(lua, handle_error);
    redis_api_open(lua, &interpreter->api);
    sandbox_open(lua, &interpreter->random, &interpreter->cjson);
    lua_newtable(lua);
    lua_createtable(lua, SCRIPT_SLOTS, 0);
    lua_pushnil(lua);
    lua_pushnil(lua);
    lua_pushcclosure(lua, entry, 5);
    interpreter->keys = (struct global_list){"KEYS", lua_upvalueindex(4)};
    interpreter->arguments = (struct global_list){"ARGV", lua_upvalueindex(5)};
    memset(interpreter->recent, 0, sizeof interpreter->recent);
}

static void close_state(struct interpreter *interpreter) {
    if (interpreter->lua)
        lua_close(interpreter->lua);
    interpreter->lua = NULL;
}

// An error that has passed through Lua is only text.
static enum error_code code_of_failure(const struct interpreter *interpreter) {
    const char *text = lua_tostring(interpreter->lua, -1);
    return text ? error_code_of_text(slice_of(text), ERROR_INVALID) : ERROR_INVALID;
}

static void reply_failure(const struct interpreter *interpreter, struct reply *reply) {
    const char *name = interpreter->script.name;
    if (interpreter->budget.stop == SCRIPT_OUT_OF_TIME)
        reply_error(reply,
                    "ERR The script was stopped at its time limit of %zu ms, and its writes were "
                    "rolled back. script: %s",
                    interpreter->milliseconds, name);
    else if (interpreter->budget.stop)
        reply_error(reply,
                    "ERR The script was stopped at its memory limit of %zu bytes, and its writes "
                    "were rolled back. script: %s",
                    interpreter->bytes, name);
    else if (interpreter->error_line)
        reply_error_as(reply, code_of_failure(interpreter), "%s script: %s, on @user_script:%d.",
                       lua_tostring(interpreter->lua, -1), name, interpreter->error_line);
    else
        reply_error_as(reply, code_of_failure(interpreter), "%s script: %s",
                       lua_tostring(interpreter->lua, -1), name);
}

static bool enter(struct interpreter *interpreter, struct call *call, const struct script *script) {
    if (!interpreter->lua)
        open_state(interpreter);
    lua_State *lua = interpreter->lua;
    interpreter->api.call = call;
    interpreter->script = *script;
    interpreter->compiled = false;
    interpreter->error_line = 0;
    size_t start = reply_mark(call->reply);

    struct dispatch *dispatch = call->dispatch;
    dispatch_begin(dispatch);
    budget_start(&interpreter->budget, interpreter->milliseconds, interpreter->bytes);
    lua_pushvalue(lua, SLOT_ENTRY);
    bool failed = lua_pcall(lua, 0, 0, SLOT_ERROR_HANDLER);
    enum script_stop stop = interpreter->budget.stop;
    dispatch->needs_all_stripes = stop == SCRIPT_LACKS_LOCKS;
    if (failed || stop) {
        reply_rewind(call->reply, start);
        if (!dispatch->needs_all_stripes)
            reply_failure(interpreter, call->reply);
        interpreter->compiled &= interpreter->runs;
    }
    if (stop)
        dispatch_rollback(dispatch);
    dispatch_end(dispatch);
    dispatch_settle_counts(dispatch);
    lua_settop(lua, SLOT_ENTRY);
    bool must_close =
        (stop && !dispatch->needs_all_stripes) || interpreter->budget.lua_bytes > MAX_IDLE_BYTES;
    budget_end(&interpreter->budget);

    if (must_close)
        close_state(interpreter);
    if (interpreter->script.holder)
        script_release(&interpreter->script);
    redis_api_finish(&interpreter->api);
    return interpreter->compiled;
}

bool interpreter_compile(struct interpreter *interpreter, struct call *call,
                         const struct script *script) {
    interpreter->runs = false;
    return enter(interpreter, call, script);
}

bool interpreter_run(struct interpreter *interpreter, struct call *call,
                     const struct script *script, size_t key_count) {
    struct redis_api *api = &interpreter->api;
    *api = (struct redis_api){.keys = call->argv + FIRST_KEY,
                              .key_count = key_count,
                              .flags = script->flags,
                              .arena = api->arena,
                              .reply = api->reply};
    struct random before = *call->random;
    interpreter->random.state = random_next(call->random);
    interpreter->runs = true;
    bool compiled = enter(interpreter, call, script);
    if (call->dispatch->needs_all_stripes) // or the second run would get to draw again
        *call->random = before;
    return compiled;
}

struct interpreter *interpreter_new(size_t milliseconds, size_t bytes) {
    struct interpreter *interpreter = memory_alloc_zeroed(sizeof *interpreter);
    interpreter->milliseconds = milliseconds ? milliseconds : DEFAULT_MILLISECONDS;
    interpreter->bytes = bytes ? bytes : DEFAULT_BYTES;
    return interpreter;
}

void interpreter_free(struct interpreter *interpreter) {
    close_state(interpreter);
    arena_free(&interpreter->api.arena);
    reply_free(&interpreter->api.reply);
    memory_free(interpreter);
}
