#include "tests/support/session.h"

#include "tests/support/resp_client.h"

#define LOCKING "#!lua flags=allow-key-locking\n"
#define RELEASE                                                                                    \
    "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0"
#define RETURN_1 "e0e1f9fabfc9d4800c877a703b823ac0578ff8db"

// Leaves out the script's name, which ends each error.
static struct slice describe(struct session *session, struct reply_reader reply) {
    struct slice text = session_describe(session, reply);
    const char *name = memmem(text.data, text.len, " script: ", 9);
    return name ? slice_head(text, (size_t)(name - text.data)) : text;
}

#define EVAL_WORDS(script)                                                                         \
    SLICE_LIST(SLICE("EVAL"), slice_of(script), SLICE("1"), SLICE("k"), SLICE("a"), SLICE("b"))

// With the key k, and the arguments a and b.
static struct slice eval(struct session *session, const char *script) {
    return describe(session, session_run(session, EVAL_WORDS(script)));
}

#define assert_eval(session, script, expected) assert_slice_is(eval(session, script), expected)

static void assert_eval_mentions(struct session *session, const char *script, const char *words) {
    struct slice reply = eval(session, script);
    if (!memmem(reply.data, reply.len, words, strlen(words)))
        fail_msg("%s: \"%.*s\" lacks \"%s\"", script, SLICE_ARGS(reply), words);
}

// Real Redis answers each of these in the same way.
static const struct {
    const char *script, *reply;
} shared_cases[] = {
    {"return {KEYS[1], ARGV[2], #KEYS, #ARGV}", "[\"k\", \"b\", 1, 2]"},
    {"return {1.9, -1.9, false, {}, {ok='fine'}, nil, 7}", "[1, -1, nil, [], +fine]"},
    {"", "nil"},
    {"return {ok='a\\r\\nb'}", "+a  b"},
    {"return {err='MINE it failed'}", "-MINE it failed"},
    {"return redis.error_reply('oops')", "-ERR oops"},
    {"return redis.error_reply('-MY fault')", "-MY fault"},
    {"return redis.status_reply('PONG')", "+PONG"},
    {"return {map={a=1}}", "[\"a\", 1]"},
    {"return {set={a=1}}", "[\"a\"]"},
    {"return redis.sha1hex('')", "\"da39a3ee5e6b4b0d3255bfef95601890afd80709\""},
    {"return redis.call('set', KEYS[1], 9007199254740992)['ok']", "\"OK\""},
    {"return redis.call('get', 'k')", "\"9007199254740992\""},
    {"redis.call('set', 'k', 0.1) return redis.call('get', 'k')", "\"0.1\""},
    {"return tostring(redis.call('get', 'absent'))", "\"false\""},
    {"redis.call('zadd', 'z', 1.5, 'm') return redis.call('zrange', 'z', 0, 1, 'withscores')",
     "[\"m\", \"1.5\"]"},
    {"redis.setresp(3) return tostring(redis.call('zrange', 'z', 0, 1, 'withscores')[1][2].double)",
     "\"1.5\""},
    {"redis.setresp(3) redis.call('hset', 'h', 'f', 'v') return redis.call('hgetall', 'h').map.f",
     "\"v\""},
    {"redis.setresp(3) return tostring(redis.call('get', 'absent'))", "\"nil\""},
    {"redis.call('xadd', 's', '1-1', 'f', 'v') return redis.call('xread', 'streams', 's', 0)",
     "[[\"s\", [[\"1-1\", [\"f\", \"v\"]]]]]"},
    {"return tostring(redis.call('blpop', 'absent', 0))", "\"false\""},
    {"return redis.call('incr', 'k')", "-ERR value is not an integer or out of range"},
    {"return redis.pcall('incr', 'k').err", "\"ERR value is not an integer or out of range\""},
    {"return select(2, pcall(redis.call, 'incr', 'k'))",
     "\"ERR value is not an integer or out of range\""},
    {"return redis.call('nothing')", "-ERR Unknown Redis command called from script"},
    {"return redis.call('get')", "-ERR Wrong number of args calling Redis command from script"},
    {"return redis.call('get', {})",
     "-ERR Lua redis lib command arguments must be strings or integers"},
    {"return redis.call()", "-ERR Please specify at least one argument for this redis lib call"},
    {"return redis.call('eval', '', 0)", "-ERR This Redis command is not allowed from script"},
    {"error('boom')", "-ERR user_script:1: boom"},
    {"error({err='MINE boom'})", "-MINE boom"},
    {"x = 1", "-ERR user_script:1: Attempt to modify a readonly table"},
    {"return x", "-ERR user_script:1: Script attempted to access nonexistent global variable 'x'"},
    {"return +",
     "-ERR Error compiling script (new function): user_script:1: unexpected symbol near '+'"},
    {"#!lua flags=no-writes\nreturn redis.call('del', 'k')",
     "-ERR Write commands are not allowed from read-only scripts."},
    {"#!lua flags=fast\n", "-ERR Unexpected flag in script shebang: fast"},
    {"#!js\n", "-ERR Unexpected engine in script shebang: #!js"},
    {"return cjson.encode(cjson.decode('[1,null,{\"a\":2.5}]'))", "\"[1,null,{\\\"a\\\":2.5}]\""},
    {"return {bit.band(6, 3), bit.tohex(255, -2)}", "[2, \"FF\"]"},
    {"local t = {3, 1} table.insert(t, 2, 2) table.sort(t) table.remove(t, 1) return {unpack(t)}",
     "[2, 3]"},
#define HEX(bytes)                                                                                 \
    "return ((" bytes "):gsub('.', function(c) return ('%02x'):format(c:byte()) end))"
    {HEX("cmsgpack.pack(127, 128, 65535, 65536, 2^32, -32, -33, -128, -129, -32769, -2^32 - 1)"),
     "\"7fcc80cdffffce00010000cf0000000100000000e0d0dfd080d1ff7fd2ffff7fffd3fffffffeffffffff\""},
    {HEX("cmsgpack.pack(1.5, 0.1, 1/0, true, nil, 'ab', {}, {1, {a = false}}, {[2] = 1}, type)"),
     "\"ca3fc00000cb3fb999999999999aca7f800000c3c0a261629092"
     "0181a161c2810201c0\""},
    {"local t = {} t[1] = t " HEX("cmsgpack.pack(t)"), "\"91919191919191919191919191919191c0\""},
    {"local out = {} for _, n in ipairs{15, 16, 31, 32, 255, 256, 65536} do "
     "local list, map = {}, {} for i = 1, n do list[i], map['k' .. i] = -i, i / 4 end "
     "local bytes = cmsgpack.pack(list, map, ('x'):rep(n)) local l, m, s = cmsgpack.unpack(bytes) "
     "assert(l[n] == -n and m['k' .. n] == n / 4 and #s == n) out[#out + 1] = #bytes end return "
     "out",
     "[147, 158, 311, 319, 3058, 3069, 1069711]"},
    {"return {cmsgpack.unpack_one('\\1\\2', 0)}", "[1, 1]"},
    {"return {cmsgpack.unpack_limit('\\1\\2\\3', 5, 1)}", "[-1, 2, 3]"},
    {"return cmsgpack.unpack('\\221\\0\\1\\0\\0')", "-ERR user_script:1: Missing bytes in input."},
    {"return cmsgpack.unpack('\\193')", "-ERR user_script:1: Bad data format in input."},
    {HEX("struct.pack('>bH<i3 !4 xId!1 sc2c0f', -1, 258, -2, 7, 1.5, 'a', 'bcd', 'ef', 2)"),
     "\"ff0102feffff000007000000000000000000f83f61006263656600000040\""},
    {"return {struct.unpack('>hBc0sxI2', '?\\255\\254\\2abc\\0?\\1\\0', 2)}",
     "[-2, \"ab\", \"c\", 256, 12]"},
    {"return {struct.size('!bd'), struct.size('bhl')}", "[16, 11]"},
    {"return struct.unpack('i', 'abc')",
     "-ERR user_script:1: bad argument #2 to 'unpack' (data string too short)"},
    {"cjson.encode_number_precision(3) cjson.encode_sparse_array(true) "
     "return cjson.encode({math.pi, {[100] = 1}})",
     "\"[3.14,{\\\"100\\\":1}]\""},
    {"redis.set_repl(redis.REPL_ALL) return {redis.REPL_AOF, redis.REDIS_VERSION:sub(1, 4), "
     "bit.rshift(redis.REDIS_VERSION_NUM, 8), redis.acl_check_cmd('get', 'k'), type(os.clock())}",
     "[1, \"8.8.\", 2056, 1, \"number\"]"},
};

static void scripts_convert_values_and_word_errors_as_redis_does(void **state) {
    for (size_t i = 0; i < COUNT_OF(shared_cases); i++)
        assert_eval(*state, shared_cases[i].script, shared_cases[i].reply);
}

static void real_redis_agrees(void **state) {
    if (!getenv("REDIS8_SERVER")) {
        print_message("skipped: REDIS8_SERVER is not set\n");
        skip();
    }
    struct process redis;
    struct resp_client client;
    process_open(&redis);
    process_start_redis(&redis, getenv("REDIS8_SERVER"), NULL);
    resp_client_connect(&client, &redis.ports[0]);
    for (size_t i = 0; i < COUNT_OF(shared_cases); i++) {
        struct reply_reader reply = resp_client_run(&client, EVAL_WORDS(shared_cases[i].script));
        assert_slice_is(describe(*state, reply), shared_cases[i].reply);
    }
    resp_client_close(&client);
    process_close(&redis);
}

static void an_error_names_the_script_and_the_line(void **state) {
    assert_reply(*state, "EVAL \"#!lua\\n\\nredis.call('x')\" 0",
                 "-ERR Unknown Redis command called from script script: "
                 "7f5b302acc869fd3cc45da1ab6e3d0f489b482dd, on @user_script:3.");
    assert_reply(*state, "EVAL x -1", "-ERR Number of keys can't be negative");
    assert_reply(*state, "EVAL x 2 k", "-ERR Number of keys can't be greater than number of args");
}

static void scripts_are_kept_by_name_until_flushed(void **state) {
    assert_reply(*state, "SCRIPT FLUSH", "+OK");
    assert_reply(*state, "EVALSHA " RETURN_1 " 0",
                 "-NOSCRIPT No matching script. Please use EVAL.");
    assert_reply(*state, "SCRIPT LOAD \"return 1\"", "\"" RETURN_1 "\"");
    assert_reply(*state, "SCRIPT EXISTS " RETURN_1 " other", "[1, 0]");
    assert_reply(*state, "EVALSHA_RO E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0", "1");
    assert_reply(*state, "SCRIPT FLUSH ASYNC", "+OK");
    assert_reply(*state, "EVALSHA " RETURN_1 " 0",
                 "-NOSCRIPT No matching script. Please use EVAL.");
    assert_reply(*state, "EVAL \"return 1\" 0", "1");
    // Another worker has to compile it for itself.
    struct session *other = session_open((struct engine_options){0});
    assert_reply(other, "EVALSHA " RETURN_1 " 0", "1");
    session_close(other);
}

static void a_flood_of_scripts_pushes_out_its_own_and_not_the_loaded(void **state) {
    assert_reply(*state, "SCRIPT LOAD \"return 1\"", "\"" RETURN_1 "\"");
    assert_reply(*state, "EVAL \"\" 0", "nil");
    for (int i = 2; i < 10100; i++)
        assert_int_equal(reply_peek(session_ask(*state, "EVAL \"return %d\" 0", i)).integer, i);
    assert_reply(*state, "SCRIPT EXISTS " RETURN_1 " da39a3ee5e6b4b0d3255bfef95601890afd80709",
                 "[1, 0]");
}

static void a_key_locking_script_reaches_only_its_declared_keys(void **state) {
    assert_reply(*state, "SET k a", "+OK");
    assert_eval(*state, LOCKING RELEASE, "1");
    assert_eval(*state, "\xef\xbb\xbf#!lua flags=allow-key-locking\r\n" RELEASE, "0");
    assert_eval_mentions(*state, LOCKING "redis.call('mset', 'k', 1, 'other', 2)", "only the keys");
    assert_eval_mentions(*state, LOCKING "redis.call('keys', '*')", "only the keys");
    assert_eval(*state, "return redis.call('incr', 'other')", "1");

    struct slice argv[] = {SLICE("eval"), SLICE(LOCKING), SLICE("1"), SLICE("k"), SLICE("a")};
    struct key_positions keys = command_keys(command_find(argv[0]), argv, COUNT_OF(argv));
    assert_true(keys.first == 3 && keys.count == 1 && !keys.undeclared);
}

static void a_script_has_only_its_callers_rights(void **state) {
    struct session *session = *state;
    assert_slice_is(describe(session, session_ask(session, "EVAL_RO redis.call('del','k') 0")),
                    "-ERR Write commands are not allowed from read-only scripts.");
    struct access scoped = {ROLE_WRITE, .scoped = true, .globs = {&SLICE("k*"), 1}};
    session->unit.access = &scoped;
    assert_eval(session, "return redis.call('incr', 'k2')", "1");
    assert_eval_mentions(session, "return redis.call('get', 'secret')", "-NOPERM");
    assert_eval(session,
                "return {redis.acl_check_cmd('get', 'secret'), redis.acl_check_cmd('get', 'k')}",
                "[nil, 1]");
    session->unit.access = NULL;
}

static void nothing_outside_can_be_reached(void **state) {
    static const char *const absent[] = {"io",        "require", "package",    "debug",   "load",
                                         "loadfile",  "dofile",  "loadstring", "getfenv", "setfenv",
                                         "coroutine", "print",   "newproxy"};
    for (size_t i = 0; i < COUNT_OF(absent); i++) {
        struct slice reply =
            describe(*state, session_ask(*state, "EVAL \"return %s\" 0", absent[i]));
        assert_non_null(memmem(reply.data, reply.len, "nonexistent global", 18));
    }
    assert_eval(*state, "return ('').dump or os.execute", "nil");
    assert_eval_mentions(*state, "return cmsgpack.unpack(('\\145'):rep(1e5))", "nested more than");
    assert_eval_mentions(*state, "cjson.decode_max_depth(1e9) cjson.decode(('['):rep(1e5))",
                         "too many nested");
    assert_eval_mentions(*state, "\033LuaQ", "bytecode is refused");
    assert_eval(*state, "return bit.tohex(1, -2147483648)", "\"00000001\"");
    assert_eval_mentions(*state, "return unpack({}, -2147483648, 2147483647)", "too many results");
    assert_eval_mentions(*state, "local t = {} t[1] = t return t", "nested more than 128");
    assert_eval_mentions(*state, "local t = {} t[1] = t return cjson.encode(t)", "nesting");
    assert_eval_mentions(*state, "local function f() return 1 + f() end f()", "stack overflow");
    assert_eval_mentions(*state, "return string.find('a', ('a?'):rep(1e5))", "too complex");
}

static void nothing_lasts_into_the_next_script(void **state) {
    static const char *const attempts[] = {
        "_G.leak = 1",
        "rawset(_G, 'leak', 1)",
        "string.leak = 1",
        "rawset(redis, 'call', 1)",
        "table.insert(math, 1)",
        "setmetatable(_G, {})",
        "getmetatable('').__index.leak = 1",
        "getmetatable(_G).__index.leak = 1",
        "collectgarbage('stop')",
    };
    for (size_t i = 0; i < COUNT_OF(attempts); i++)
        assert_eval_mentions(*state, attempts[i], "-ERR");
    assert_eval_mentions(*state, "cjson.encode_max_depth(1) cjson.encode({{}})", "nesting");
    assert_eval(*state, "return cjson.encode({{}})", "\"[{}]\"");
    assert_eval(*state, "KEYS.leak = 1 redis.setresp(3)", "nil");
    assert_eval(*state, "return {KEYS.leak == nil and 1, tostring(redis.call('get', 'k'))}",
                "[1, \"false\"]");
    static const char *const spoilers[] = {
        "ARGV[3] = 'c'",
        "ARGV[1], ARGV[2] = nil ARGV.a, ARGV.b, ARGV.c = 1, 1, 1 ARGV.a, ARGV.b, ARGV.c = nil",
        "ARGV[1] = nil ARGV['1'] = 'x'", "table.remove(ARGV, 1)",
        "setmetatable(ARGV, {__metatable = 1})"};
    for (size_t i = 0; i < COUNT_OF(spoilers); i++) {
        assert_eval(*state, spoilers[i], "nil");
        assert_eval(*state,
                    "local all = {#ARGV, getmetatable(ARGV) or 0} "
                    "for i, word in pairs(ARGV) do all[#all + 1] = i .. word end return all",
                    "[2, 0, \"1a\", \"2b\"]");
    }
    const char *seeded = "math.randomseed(1) return math.random(1e15)";
    int64_t first = reply_peek(session_run(*state, EVAL_WORDS(seeded))).integer;
    assert_int_equal(reply_peek(session_run(*state, EVAL_WORDS(seeded))).integer, first);
    assert_int_not_equal(
        reply_peek(session_ask(*state, "EVAL \"return math.random(1e15)\" 0")).integer,
        reply_peek(session_ask(*state, "EVAL \"return math.random(1e15)\" 0")).integer);
}

// Small in memory, and endless to write out.
#define RETURN_DOUBLED "local t = {} for i = 1, 60 do t = {t, t} end return t"
#define ENCODE_DOUBLED "local t = {} for i = 1, 60 do t = {t, t} end return cjson.encode(t)"

static void no_script_outlasts_the_time_limit(void **state) {
    static const char *const endless[] = {
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "local function spin() while true do end end xpcall(spin, spin)",
        "xpcall(error, function() while true do end end)",
        "while true do redis.pcall('get', 'k') end",
        "return ('a'):rep(200):find(('a*'):rep(20) .. 'b')",
        "return ('('):rep(1e6):gsub('%b()', '')",
        "for _ in ('a'):rep(1e6):gmatch('.-b') do end",
        "local s, t = ('\\0'):rep(1e5), {} for i = 1, 1e4 do t[i] = s end table.sort(t)",
        "local t = {} for i = 1, 1e4 do t[i] = {} end while true do collectgarbage() end",
        RETURN_DOUBLED,
        ENCODE_DOUBLED,
    };
    struct session *session = session_open((struct engine_options){.script_milliseconds = 30});
    for (size_t i = 0; i < COUNT_OF(endless); i++) {
        assert_eval_mentions(session, endless[i], "stopped at its time limit of 30 ms");
        assert_eval(session, "return 1", "1");
    }
    assert_eval(session, "return (''):rep(2147483647)", "\"\"");
    assert_eval_mentions(session, "table.insert({}, -2147483647, 1)", "out of bounds");
    session_close(session);
}

static void no_script_outgrows_the_memory_limit(void **state) {
    static const char *const greedy[] = {
        "local s = 'x' while true do s = s .. s end",
        "local t = {} while true do pcall(function() t = {t} end) end",
        "return pcall(string.rep, 'x', 1e9)",
        "return #cjson.decode('[' .. ('[],'):rep(1e5) .. '0]')",
        "local s = ('x'):rep(1e5) while true do redis.call('rpush', 'l', s) end",
        "cjson.encode_sparse_array(false, 0) return #cjson.encode({[2e9] = 1})",
        "local t = {1} for i = 1, 15 do t = {t, t, t, t} end return #cmsgpack.pack(t)",
        "redis.call('setbit', 'b', 8e7, 1) return #redis.call('get', 'b')",
        RETURN_DOUBLED,
        ENCODE_DOUBLED,
    };
    struct session *session = session_open((struct engine_options){.script_bytes = 2 * MIB});
    for (size_t i = 0; i < COUNT_OF(greedy); i++)
        assert_eval_mentions(session, greedy[i], "stopped at its memory limit");
    // Garbage does not count for long.
    assert_eval(session, "for i = 1, 1e5 do local t = {i, i .. ''} end return 1", "1");
    session_close(session);
}

// The session's teardown checks that replaying the log gives the same data.
static void what_a_failed_script_wrote_is_logged_unless_it_was_stopped(void **state) {
    assert_eval_mentions(*state, "redis.call('set', 'a', math.random(1e9)) error('late')", "late");
    assert_eval_mentions(*state,
                         "redis.call('sadd', 's', 1, 2, 3, 4) redis.call('spop', 's') "
                         "redis.call('set', 'b', redis.call('time')[2], 'px', 5000) "
                         "return ('x'):rep(1e9)",
                         "memory limit");
    assert_reply(*state, "KEYS *", "[\"a\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(scripts_convert_values_and_word_errors_as_redis_does),
        SESSION_TEST(real_redis_agrees),
        SESSION_TEST(an_error_names_the_script_and_the_line),
        SESSION_TEST(scripts_are_kept_by_name_until_flushed),
        SESSION_TEST(a_flood_of_scripts_pushes_out_its_own_and_not_the_loaded),
        SESSION_TEST(a_key_locking_script_reaches_only_its_declared_keys),
        SESSION_TEST(a_script_has_only_its_callers_rights),
        SESSION_TEST(nothing_outside_can_be_reached),
        SESSION_TEST(nothing_lasts_into_the_next_script),
        cmocka_unit_test(no_script_outlasts_the_time_limit),
        cmocka_unit_test(no_script_outgrows_the_memory_limit),
        SESSION_TEST(what_a_failed_script_wrote_is_logged_unless_it_was_stopped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
