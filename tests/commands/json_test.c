#include "tests/support/session.h"

#include "base/memory.h"
#include "base/random.h"

// To keep the JSON readable, a backtick stands for a double quote in a line and in its reply, and
// an argument holds no spaces.
static struct reply_reader run(struct session *session, const char *line) {
    struct buffer text = {0};
    for (const char *at = line; *at; at++)
        buffer_append_byte(&text, *at == '`' ? '"' : *at);
    struct slice argv[32], rest = buffer_slice(&text);
    size_t argc = 0;
    while (rest.data)
        argv[argc++] = slice_split(&rest, ' ');
    struct reply_reader reply = session_run(session, argv, argc);
    buffer_free(&text);
    return reply;
}

// A string reply is shown bare. The result lasts until the next command.
static struct slice answer(struct session *session, const char *line) {
    struct reply_reader reply = run(session, line);
    struct reply_item item = reply_peek(reply);
    struct slice text = item.kind == REPLY_BYTES ? item.bytes : session_describe(session, reply);
    text = arena_copy(&session->arena, text);
    for (char *quote = (char *)text.data; (quote = strchr(quote, '"'));)
        *quote = '`';
    return text;
}

#define expect(line, expected) assert_slice_is(answer(*state, line), expected)
#define expect_start(line, start)                                                                  \
    assert_slice_is(slice_head(answer(*state, line), strlen(start)), start)

static void a_document_keeps_its_types_and_its_order(void **state) {
#define DOCUMENT "{`z`:1,`a`:[1.0,0.1,-9223372036854775808,true,false,null],`é`:`\\u0000`,``:{}}"
    expect("JSON.SET k $ " DOCUMENT, "+OK");
    expect("COPY k saved", "1");
    expect("JSON.GET saved", DOCUMENT);
    expect("TYPE k", "+ReJSON-RL");
    expect("JSON.TYPE k $.a[*]", "[`number`, `number`, `integer`, `boolean`, `boolean`, `null`]");
    expect("JSON.TYPE k", "object");
    expect("JSON.TYPE k .nothing", "nil");
    expect("JSON.SET k . null", "+OK");
    expect("JSON.GET k", "null");
    expect_start("JSON.SET k $ 9223372036854775809",
                 "-ERR invalid JSON: the integer 9223372036854775809");
    expect("JSON.SET k $ [100000000000000000000,`100000000000000000001`]", "+OK");
    expect("JSON.GET k", "[1e+20,`100000000000000000001`]");
    expect("SET s v", "+OK");
    expect_start("JSON.SET s $ 1", "-WRONGTYPE");
}

static void get_answers_jsonpaths_with_arrays_and_legacy_paths_with_values(void **state) {
    expect("JSON.SET k $ {`a`:2,`first-name`:`x`,`n`:{`a`:[4,{}],`0`:`a,:[`}}", "+OK");
    expect("JSON.GET k $..a", "[2,[4,{}]]");
    expect("JSON.GET k $.b", "[]");
    expect("JSON.GET k n.a[0]", "4");
    expect("JSON.GET k [`n`].a.[-1]", "{}");
    expect("JSON.GET k $.first-name", "[`x`]");
    expect("JSON.GET k $[?(@=~`(?i)X`)]", "[`x`]");
    expect("JSON.GET k .b", "-ERR Path '.b' does not exist");
    expect("JSON.GET k .a .n.0", "{`.a`:2,`.n.0`:`a,:[`}");
    expect("JSON.GET k .a $.b", "{`.a`:[2],`$.b`:[]}");
    expect("JSON.GET k INDENT - NEWLINE | SPACE _ .n", "{|-`a`:_[|--4,|--{}|-],|-`0`:_`a,:[`|}");
    expect("JSON.GET absent $", "nil");
    expect("SET s v", "+OK");
    expect("JSON.MGET k s absent $.a", "[`[2]`, nil, nil]");
    expect("JSON.MGET k .b", "[nil]");
    expect_start("JSON.MGET k $[", "-ERR invalid JSONPath at character 3");
    expect_start("JSON.QUERY k $.first-name", "-ERR invalid JSONPath at character 8");
    expect("JSON.RESP k .n", "[+{, `a`, [+[, 4, [+{]], `0`, `a,:[`]");
    expect("JSON.OBJKEYS k $.*", "[nil, nil, [`a`, `0`]]");
    expect("JSON.OBJLEN k", "3");
    expect("JSON.ARRLEN k $..a", "[nil, 2]");
    expect("JSON.ARRLEN k .a", "-ERR wrong type of path value - expected array but found integer");
    expect("JSON.STRLEN k n.0", "4");
    expect("JSON.STRLEN absent", "nil");
}

static void set_replaces_matches_and_adds_a_last_name(void **state) {
    expect("JSON.SET k $.a 1", "-ERR new objects must be created at the root");
    expect("JSON.SET k $ {} XX", "nil");
    expect("JSON.SET k $ {`a`:{`n`:1},`b`:{}} NX", "+OK");
    expect("JSON.SET k $ 1 NX", "nil");
    expect_start("JSON.SET k $.*.n 2 NX", "-ERR wrong static path");
    expect("JSON.SET k $.b.n 2 NX FORMAT STRING FPHA FP32", "+OK");
    expect("JSON.SET k $.c.d 1", "nil");
    expect("JSON.SET k $.c 1 XX", "nil");
    expect("JSON.SET k $.c 1 YY", "-ERR syntax error");
    expect("JSON.GET k", "{`a`:{`n`:1},`b`:{`n`:2}}");
    expect_start("JSON.SET k $.*.list []", "-ERR wrong static path");
    expect("JSON.MSET k .a.list 0 k .b.list 0 k $.*.list []", "+OK");
    expect("JSON.ARRAPPEND k .a.list 1", "1");
    expect("JSON.GET k $..list", "[[1],[]]");
    expect_start("JSON.SET k $['\\u0000'] 1", "-ERR a member's name must be UTF-8 without NUL");
    expect("EXPIRE k 100", "1");
    expect("JSON.SET k $ 1", "+OK");
    expect("TTL k", "100");
}

static void a_path_to_many_changes_only_what_exists(void **state) {
    expect("JSON.SET k $ {`items`:[{`discount`:5},{}]}", "+OK");
    expect("JSON.SET k $.items[*].discount 0", "+OK");
    expect("JSON.GET k .items", "[{`discount`:0},{}]");
    expect("JSON.MERGE k $.items[*].discount 1 FORMAT JSON", "+OK");
    expect("JSON.MSET k $.items[0,1].discount 2", "+OK");
    expect("JSON.GET k .items", "[{`discount`:2},{}]");
    expect("JSON.SET k $..tax 1 XX", "nil");
    expect("JSON.SET k $.items[2] {}", "-ERR array index out of range");
    expect("JSON.MERGE k $.items[-3] {}", "-ERR array index out of range");
    expect("JSON.SET k $.items[2] {} XX", "nil");
    expect("JSON.SET k $.items[1] {} NX", "nil");
}

static void a_filter_on_several_values_holds_if_it_does_for_any(void **state) {
    expect("JSON.SET k $ {`u`:[{`n`:1,`t`:[`b`,`a`]},{`n`:2,`t`:[`c`]},{`n`:3}],`w`:[`c`,`d`]}",
           "+OK");
    expect("JSON.GET k $.u[?(@.t[*]==`a`)].n", "[1]");
    expect("JSON.GET k $.u[?(@.t[*]!=`a`)].n", "[2,3]");
    expect("JSON.GET k $.u[?(@.t[*]>=`b`)].n", "[1,2]");
    expect("JSON.GET k $.u[?(@.t[*]==$.w[*])].n", "[2]");
    expect("JSON.GET k $.u[?(@..*=~`^a`)].n", "[1]");
    expect_start("JSON.QUERY k $.u[?@.t[*]==`a`]", "-ERR invalid JSONPath");
}

static void an_absent_key_is_null_for_a_legacy_read_and_an_error_for_a_jsonpath(void **state) {
    expect("JSON.ARRLEN absent", "nil");
    expect("JSON.TYPE absent $", "nil");
    static const char *const refused[] = {"JSON.CLEAR absent",     "JSON.ARRLEN absent $",
                                          "JSON.STRLEN absent $",  "JSON.OBJLEN absent $",
                                          "JSON.OBJKEYS absent $", "JSON.ARRINDEX absent . 1"};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        expect_start(refused[i], "-ERR could not perform");
    expect("JSON.DEBUG MEMORY absent", "0");
    expect("JSON.DEBUG MEMORY absent $", "[]");
}

static void resp3_has_shapes_of_its_own(void **state) {
    expect("JSON.SET k $ {`n`:1,`x`:0.5,`l`:[true,`a`,{`b`:null}]}", "+OK");
    expect("JSON.GET k FORMAT STRING .n", "-ERR FORMAT argument is not supported on RESP2");
    expect("JSON.GET k .n FORMAT EXPAND", "1");
    ((struct session *)*state)->unit.resp3 = true;
    expect("JSON.TYPE k", "[`object`]");
    expect("JSON.TYPE k $.n", "[[`integer`]]");
    expect("JSON.TYPE absent", "[nil]");
    expect_start("JSON.TYPE k $[", "-ERR invalid JSONPath");
    expect("JSON.NUMINCRBY k $.* 2", "[3, 2.5, nil]");
    expect("JSON.NUMMULTBY k .n 2", "[6]");
    expect("JSON.GET k FORMAT STRING $.n", "[6]");
    expect("JSON.GET k FORMAT EXPAND1 $.l[*] .x", "[[1, `\\`a\\``, `{\\`b\\`:null}`], [2.5]]");
    expect("JSON.GET k FORMAT EXPAND .l", "[[[1, `a`, [`b`, nil]]]]");
    expect("JSON.GET k FORMAT STRINGS", "-ERR wrong reply format");
    expect("EVAL return(redis.call('json.type','k')) 0", "object");
}

static void mset_sets_all_or_nothing(void **state) {
    expect("JSON.MSET a $ {} b $ [1] a $.x 2", "+OK");
    expect("JSON.MSET a $.y 3 c $ 4 b $[5] 1", "-ERR array index out of range");
    expect("JSON.MSET a $.y 3 a $.u.v 1", "-ERR Path '$.u.v' does not exist");
    expect("SET s v", "+OK");
    expect_start("JSON.MSET a $.y 3 s $ 1", "-WRONGTYPE");
    expect("JSON.MGET a b c .", "[`{\\`x\\`:2}`, `[1]`, nil]");
    expect_start("JSON.MSET a $ 1 b", "-ERR wrong number of arguments");
}

static void merge_follows_rfc_7396(void **state) {
    expect("JSON.MERGE k $ {`a`:{`b`:1,`c`:null},`d`:[null],`e`:1}", "+OK");
    expect("JSON.GET k", "{`a`:{`b`:1},`d`:[null],`e`:1}");
    expect("JSON.MERGE k $ {`a`:{`b`:null,`x`:2},`d`:{`y`:{`z`:null}},`no`:null}", "+OK");
    expect("JSON.MERGE k $.e null", "+OK");
    expect("JSON.GET k", "{`a`:{`x`:2},`d`:{`y`:{}},`e`:null}");
    expect("JSON.MERGE k $.added {`y`:null}", "+OK");
    expect("JSON.GET k .added", "{`y`:null}");
    expect("JSON.MERGE k $ [1]", "+OK");
    expect("JSON.GET k", "[1]");
}

static void del_and_clear_count_what_they_remove(void **state) {
    expect("JSON.SET k $ {`a`:{`a`:1},`l`:[1,5,2,6,{`a`:1}],`n`:1.5,`s`:`x`}", "+OK");
    expect("JSON.DEL k $..a", "2");
    expect("JSON.DEL k $.l[1,3,1]", "2");
    expect("JSON.FORGET k .l[0]", "1");
    expect("JSON.DEL k $.nothing", "0");
    expect("JSON.GET k", "{`l`:[2,{}],`n`:1.5,`s`:`x`}");
    expect("JSON.CLEAR k $.*", "2");
    expect("JSON.GET k", "{`l`:[],`n`:0,`s`:`x`}");
    expect("JSON.DEL k", "1");
    expect("EXISTS k", "0");
    expect("JSON.DEL k", "0");
    expect("JSON.MSET a $ {`x`:1} b $ [1,2] c $ {`x`:1} d $ {}", "+OK");
    expect("JSON.DEL a $.x", "1");
    expect("JSON.FORGET b $[*]", "2");
    expect("JSON.DELAT c /x", "1");
    expect("JSON.DEL d $.x", "0");
    expect("JSON.MGET a b c d .", "[nil, nil, `{}`, `{}`]");
}

static void arithmetic_never_rounds_an_integer(void **state) {
    expect("JSON.SET k $ [1,`x`,0.5,9007199254740993]", "+OK");
    expect("JSON.NUMINCRBY k $[*] 2", "[3,null,2.5,9007199254740995]");
    expect("JSON.NUMMULTBY k [2] 2", "5.0");
    expect_start("JSON.NUMINCRBY k $[*] 0.5", "-ERR the integer is too large");
    expect("JSON.NUMMULTBY k $[*] 2000", "-ERR the result would overflow a 64-bit integer");
    expect("JSON.NUMMULTBY k $[2] 1e308", "-ERR the result would overflow a double");
    expect("JSON.NUMINCRBY k $[0] true", "-ERR the operand must be a JSON number");
    expect("JSON.GET k", "[3,`x`,5.0,9007199254740995]");
    expect("JSON.QUERY k $[?@==9007199254740996.0]", "[]");
    expect_start("JSON.NUMINCRBY absent $ 1", "-ERR could not perform");
}

static void strings_grow_and_booleans_flip(void **state) {
    expect("JSON.SET k $ {`s`:`é`,`b`:true}", "+OK");
    expect("JSON.STRAPPEND k $.* `!`", "[3, nil]");
    expect("JSON.STRAPPEND k .s 1", "-ERR the value must be a JSON string");
    expect("JSON.TOGGLE k $.*", "[nil, 0]");
    expect("JSON.TOGGLE k .b", "true");
    expect("JSON.GET k", "{`s`:`é!`,`b`:true}");
}

static void arrays_change_at_any_index(void **state) {
    expect("JSON.SET k $ {`a`:[1],`b`:[],`c`:0}", "+OK");
    expect("JSON.ARRAPPEND k $.* 2 [3]", "[3, 2, nil]");
    expect("JSON.ARRINSERT k $.* 3 9", "-ERR index out of bounds");
    expect("JSON.ARRINSERT k .a -1 `x` 2.0", "5");
    expect("JSON.GET k", "{`a`:[1,2,`x`,2.0,[3]],`b`:[2,[3]],`c`:0}");
    expect("JSON.ARRINDEX k $.* [3]", "[4, 1, nil]");
    expect("JSON.ARRINDEX k .a 2.0", "3");
    expect("JSON.ARRINDEX k .a [3.0]", "-1");
    expect("JSON.ARRINDEX k .a [3] 99", "4");
    expect("JSON.ARRINDEX k .a 2.0 2 -2", "-1");
    expect("JSON.ARRPOP k .a", "[3]");
    expect("JSON.ARRPOP k $.a -99", "[`1`]");
    expect("JSON.ARRTRIM k .a 1 99", "2");
    expect("JSON.ARRTRIM k $.b 5 9", "[0]");
    expect("JSON.ARRPOP k .b", "nil");
    expect("JSON.ARRINSERT k .a 1 0 1 2 3 4 5 6 7 8 9 0 1 2 3 4 5 6", "19");
    expect("JSON.ARRTRIM k .a -2 -1", "2");
    expect("JSON.GET k .a", "[6,2.0]");
}

static void pointers_name_one_place(void **state) {
    expect("JSON.GETAT k /a", "-NOTFOUND there is no such document");
    expect("JSON.SETAT k  {`a/b`:[1],`s`:`x`}", "+OK");
    expect("JSON.SETAT k /a~1b/- 2", "+OK");
    expect("JSON.SETAT k /a~1b/0 0", "+OK");
    expect("JSON.SETAT k /x/y 0", "-NOTFOUND there is nothing at `/x`");
    expect("JSON.INCRAT k /~0 5", "5");
    expect("JSON.INCRAT k /~0 0.5", "5.5");
    expect("JSON.INCRAT k /s 1", "-CONFLICT the value is not a number; its type is string");
    expect("JSON.DELAT k /s", "1");
    expect("JSON.DELAT k /s/t", "0");
    expect("JSON.GETAT k /a~1b/- ORNULL", "nil");
    expect("JSON.GETAT k /a~1b/0 OR", "-ERR syntax error");
    expect("JSON.GETAT k ", "{`a/b`:[0,2],`~`:5.5}");
    expect_start("JSON.GETAT k /a~1b/01", "-NOTFOUND the array at `/a~1b` has no element `01`");
    expect_start("JSON.DELAT k a", "-ERR the pointer `a` must begin with a slash");
    expect_start("JSON.PATCH k [{`op`:`remove`,`path`:``}]", "-ERR a patch cannot remove");
}

static void add_pointer(struct buffer *out, struct random *random) {
    for (size_t depth = 1 + random_below(random, 2); depth > 0; depth--)
        buffer_printf(out, "/%c", "abc01"[random_below(random, 5)]);
}

// Operations that succeed one at a time on `model` are then sent to `k` as one patch.
static void a_patch_is_its_operations_in_turn_or_leaves_no_trace(void **state) {
    static const char *const kinds[] = {"add", "remove", "replace", "move", "copy"};
    const char *start = "{`c`:[1,[2]],`a`:{`b`:3,`a`:4},`b`:[{`c`:5}],`0`:6}";
    struct random random = {7};
    struct buffer all = {0}, line = {0};
    for (int round = 0; round < 300; round++) {
        line.len = all.len = 0;
        buffer_printf(&line, "JSON.MSET k $ %s model $ %s", start, start);
        expect(line.data, "+OK");
        buffer_printf(&all, "JSON.PATCH k [{`op`:`test`,`path`:`/0`,`value`:6}");
        for (int attempt = 0; attempt < 30; attempt++) {
            line.len = 0;
            buffer_printf(&line, "JSON.PATCH model [{`op`:`%s`,`value`:{`a`:[%d]},`from`:`",
                          kinds[random_below(&random, COUNT_OF(kinds))], attempt);
            add_pointer(&line, &random);
            buffer_printf(&line, "`,`path`:`");
            add_pointer(&line, &random);
            buffer_printf(&line, "`}]");
            const char *operation = strchr(line.data, '{');
            if (reply_peek(run(*state, line.data)).kind != REPLY_ERROR)
                buffer_printf(&all, ",%.*s", (int)strlen(operation) - 1, operation);
        }
        line.len = 0;
        buffer_printf(&line, "%s,{`op`:`remove`,`path`:`/z`}]", all.data);
        expect_start(line.data, "-CONFLICT operation");
        expect("JSON.GET k", start);
        buffer_printf(&all, ",{`op`:`test`,`path`:``,`value`:%s}]",
                      answer(*state, "JSON.GET model").data);
        expect(all.data, "+OK");
    }
    buffer_free(&all);
    buffer_free(&line);
}

static void a_member_that_one_command_removes_and_adds_again_keeps_its_place(void **state) {
    expect("JSON.SET k $ [{`a`:1,`b`:2,`c`:3}]", "+OK");
    expect("JSON.PATCH k [{`op`:`remove`,`path`:`/0/a`},{`op`:`remove`,`path`:`/0/b`},"
           "{`op`:`add`,`path`:`/0`,`value`:0},{`op`:`add`,`path`:`/1/a`,`value`:4}]",
           "+OK");
    expect("JSON.GET k", "[0,{`a`:4,`c`:3}]");
}

static void matches_inside_matches_are_each_changed_as_they_were_found(void **state) {
    expect("JSON.SET k $ {`a`:[[1,2],[3,[4]]]}", "+OK");
    expect("JSON.ARRINSERT k $..* 0 0", "[3, 3, 3, nil, nil, nil, 2, nil]");
    expect("JSON.GET k .a", "[0,[0,1,2],[0,3,[0,4]]]");
    expect("JSON.ARRPOP k $..[?length(@)>0]", "[`[0,3,[0,4]]`, `2`, `[0,4]`, `4`]");
    expect("JSON.ARRAPPEND k $.a[1,1] 7", "[3, 4]");
    expect("JSON.GET k .a", "[0,[0,1,7,7]]");
    expect("JSON.SET k $ [[[[1],[2]]]]", "+OK");
    expect("JSON.ARRPOP k $[0,0]..* 0", "[`[1]`, `1`, `2`, nil, nil, `[2]`, nil, nil, nil, nil]");
    expect("JSON.GET k", "[[[]]]");
    expect("JSON.SET k $ {`a`:{`b`:{`c`:1}}}", "+OK");
    expect("JSON.CLEAR k $..*", "3");
    expect("JSON.GET k", "{`a`:{}}");
}

static void repeat(struct buffer *out, const char *text, size_t count) {
    while (count--)
        buffer_printf(out, "%s", text);
}

static void depth_stays_bounded_however_a_document_is_built(void **state) {
    struct buffer line = {0};
    buffer_printf(&line, "JSON.SET k $ {`b`:{},`a`:");
    repeat(&line, "[", 127);
    repeat(&line, "]", 127);
    buffer_printf(&line, "}");
    expect(line.data, "+OK");
    expect("COPY k saved", "1");
    static const char *const deeper[] = {
        "JSON.ARRAPPEND k $..* []",
        "JSON.SET k $..[?length(@)==0] [[]]",
        "JSON.MERGE k $..[?length(@)==0] {`x`:{}}",
        "JSON.PATCH k [{`op`:`move`,`from`:`/a`,`path`:`/b/a`}]",
        "JSON.PATCH k [{`op`:`copy`,`from`:``,`path`:`/c`}]",
    };
    for (size_t i = 0; i < COUNT_OF(deeper); i++) {
        expect_start(deeper[i], "-TOOLARGE");
        expect("JSON.GET k", strchr(line.data, '{'));
    }
    expect_start("JSON.QUERY k $..*..*..*..*..*..*..x", "-TOOLARGE that is too much work");
    line.len = 0;
    buffer_printf(&line, "JSON.QUERY k $[?");
    repeat(&line, "(", 10000);
    expect(line.data, "-ERR invalid JSONPath at character 36: it is nested too deeply");
    buffer_free(&line);
}

static void a_small_request_cannot_ask_for_endless_work(void **state) {
    struct buffer line = {0};
    buffer_printf(&line, "JSON.SET k $ [`");
    repeat(&line, "a", 5000);
    buffer_printf(&line, "`]");
    expect(line.data, "+OK");
    expect_start("JSON.QUERY k $[?match(@,'(a|aa)+[bc]')]", "-TOOLARGE that is too much work");
    line.len = 0;
    buffer_printf(&line, "JSON.PATCH k [");
    repeat(&line, "{`op`:`copy`,`from`:``,`path`:`/-`},", 60);
    buffer_printf(&line, "{`op`:`remove`,`path`:`/0`}]");
    expect_start(line.data, "-TOOLARGE operation 15: that is too much work");
    expect("JSON.ARRLEN k", "1");
    buffer_free(&line);
}

static void a_long_name_counts_as_work_for_each_change_below_it(void **state) {
    struct buffer line = {0};
    buffer_printf(&line, "JSON.SET k $ {`");
    repeat(&line, "n", 500000);
    buffer_printf(&line, "`:[[1],");
    repeat(&line, "[],0,", 50000);
    buffer_printf(&line, "0]}");
    expect(line.data, "+OK");
    expect_start("JSON.NUMINCRBY k $.*[*] 1", "-TOOLARGE that is too much work");
    expect_start("JSON.ARRPOP k $.*[*]", "-TOOLARGE that is too much work");
    expect("JSON.NUMINCRBY k $.*[2,4] 1", "[1,1]");
    expect("JSON.GET k $.*[:3]", "[[1],[],1]");
    buffer_free(&line);
}

static void memory_usage_is_near_what_a_document_takes(void **state) {
    struct buffer line = {0};
    buffer_printf(&line, "JSON.SET k $ [");
    repeat(&line, "{`name`:`somebody`,`tags`:[1,2.5]},", 10000);
    buffer_printf(&line, "0]");
    expect(line.data, "+OK");
    int64_t estimate = reply_peek(run(*state, "MEMORY USAGE k")).integer;
    assert_in_range(reply_peek(run(*state, "JSON.DEBUG MEMORY k")).integer, estimate - 200,
                    estimate);
    // Many copies, because the log's memory comes and goes meanwhile.
    size_t before = memory_used();
    for (int i = 0; i < 30; i++)
        assert_int_equal(reply_peek(session_ask(*state, "COPY k copy%d", i)).integer, 1);
    size_t taken = (memory_used() - before) / 30;
    assert_in_range(estimate, taken * 3 / 4, taken * 5 / 4);
    expect("FLUSHALL", "+OK"); // or the teardown would check each copy
    buffer_free(&line);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(a_document_keeps_its_types_and_its_order),
        SESSION_TEST(get_answers_jsonpaths_with_arrays_and_legacy_paths_with_values),
        SESSION_TEST(set_replaces_matches_and_adds_a_last_name),
        SESSION_TEST(a_path_to_many_changes_only_what_exists),
        SESSION_TEST(a_filter_on_several_values_holds_if_it_does_for_any),
        SESSION_TEST(an_absent_key_is_null_for_a_legacy_read_and_an_error_for_a_jsonpath),
        SESSION_TEST(resp3_has_shapes_of_its_own),
        SESSION_TEST(mset_sets_all_or_nothing),
        SESSION_TEST(merge_follows_rfc_7396),
        SESSION_TEST(del_and_clear_count_what_they_remove),
        SESSION_TEST(arithmetic_never_rounds_an_integer),
        SESSION_TEST(strings_grow_and_booleans_flip),
        SESSION_TEST(arrays_change_at_any_index),
        SESSION_TEST(pointers_name_one_place),
        SESSION_TEST(a_patch_is_its_operations_in_turn_or_leaves_no_trace),
        SESSION_TEST(a_member_that_one_command_removes_and_adds_again_keeps_its_place),
        SESSION_TEST(matches_inside_matches_are_each_changed_as_they_were_found),
        SESSION_TEST(depth_stays_bounded_however_a_document_is_built),
        SESSION_TEST(a_small_request_cannot_ask_for_endless_work),
        SESSION_TEST(a_long_name_counts_as_work_for_each_change_below_it),
        SESSION_TEST(memory_usage_is_near_what_a_document_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
