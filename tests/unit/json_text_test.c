#include "tests/support/test.h"

#include <math.h>

#include "base/base64.h"
#include "base/json_feed.h"
#include "base/json_reader.h"
#include "base/json_writer.h"
#include "base/random.h"
#include "base/utf8.h"

static const struct json_limits roomy = {.values = 1000, .depth = 100};

static void the_writer_places_commas_and_spells_each_kind(void **state) {
    struct buffer out = {0};
    struct json_writer writer = {.out = &out};
    json_write_object_start(&writer);
    JSON_WRITE_NAME(&writer, "a");
    json_write_array_start(&writer);
    json_write_integer(&writer, INT64_MIN);
    json_write_double(&writer, 0.1);
    json_write_double(&writer, -INFINITY);
    json_write_boolean(&writer, true);
    json_write_null(&writer);
    json_write_bytes(&writer, SLICE("\xff"));
    json_write_text(&writer, SLICE("a\xff\0\n"));
    json_write_array_end(&writer);
    assert_false(json_write_name(&writer, SLICE("\xff")));
    writer.base64 = true;
    assert_true(json_write_name(&writer, SLICE("\xff")));
    json_write_bytes(&writer, SLICE("hi"));
    json_write_object_end(&writer);
    assert_slice_is(buffer_slice(&out),
                    "{\"a\":[-9223372036854775808,0.1,\"-inf\",true,null,{\"$base64\":\"/w==\"},"
                    "\"a\xef\xbf\xbd\\u0000\\n\"],\"/w==\":\"aGk=\"}");
    buffer_free(&out);
}

static void a_scored_member_is_spelled_as_its_parts_are(void **state) {
    struct buffer out = {0};
    struct json_writer writer = {.out = &out};
    json_write_scored(&writer, SLICE("ana"), 12);
    json_write_scored(&writer, SLICE(""), -0.5);
    json_write_scored(&writer, SLICE("a\"b"), 1);
    json_write_scored(&writer, SLICE("\xff"), 2);
    json_write_scored(&writer, SLICE("bo"), INFINITY);
    writer.base64 = true;
    json_write_scored(&writer, SLICE("hi"), 3);
    assert_slice_is(buffer_slice(&out),
                    "{\"member\":\"ana\",\"score\":12},{\"member\":\"\",\"score\":-0.5},"
                    "{\"member\":\"a\\\"b\",\"score\":1},"
                    "{\"member\":{\"$base64\":\"/w==\"},\"score\":2},"
                    "{\"member\":\"bo\",\"score\":\"inf\"},{\"member\":\"aGk=\",\"score\":3}");
    buffer_free(&out);
}

static void any_bytes_read_back_the_same(void **state) {
    struct random random = {1};
    struct buffer out = {0};
    struct arena arena = {0};
    for (int round = 0; round < 20000; round++) {
        size_t len = random_below(&random, round % 100 ? 40 : 3000);
        char *bytes = memset(arena_alloc(&arena, len), 'a', len);
        for (size_t odd = random_below(&random, 3); len > 3 && odd > 0; odd--) {
            char *at = bytes + random_below(&random, len);
            if (round % 3 == 0 && at + 3 <= bytes + len)
                slice_copy_to(at, SLICE("€"));
            else
                *at = (char)random_next(&random);
        }
        struct slice original = {bytes, len}, read;
        json_write_bytes(&(struct json_writer){.out = &out}, original);
        json_t *tree = json_read(buffer_slice(&out), roomy, &(struct json_fault){0});
        json_t *oracle = json_stringn(bytes, len);
        assert_non_null(tree);
        assert_int_equal(utf8_valid(original), oracle != NULL);
        if (oracle)
            read = json_string_slice(tree);
        else
            assert_true(
                base64_parse(json_string_slice(json_object_get(tree, "$base64")), &arena, &read));
        assert_slice_equal(read, original);
        json_decref(oracle);
        json_decref(tree);
        buffer_reset(&out);
        arena_reset(&arena);
    }
    buffer_free(&out);
    arena_free(&arena);
}

static void overlong_forms_and_surrogates_are_not_utf8(void **state) {
    static const char *const bad[] = {"\xc0\x80",         "\xe0\x9f\xbf",     "\xed\xa0\x80",
                                      "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xe2\x82"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(utf8_valid(slice_of(bad[i])));
    assert_true(utf8_valid(SLICE("\xed\x9f\xbf\xf4\x8f\xbf\xbf")));
    assert_int_equal(utf8_count(SLICE("aé€😀")), 4);
}

static void base64_is_read_in_its_common_spellings(void **state) {
    static const char *const good[] = {"+/8=", "+/8", "-_8", "+/\r\n8=\n"};
    static const char *const bad[] = {"A", "A===", "+/9", "+_8=", "aGk=aGk=", "a!"};
    struct arena arena = {0};
    struct slice bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(base64_parse(slice_of(good[i]), &arena, &bytes));
        assert_slice_is(bytes, "\xfb\xff");
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(base64_parse(slice_of(bad[i]), &arena, &bytes));
    arena_free(&arena);
}

static void a_tree_keeps_its_order_and_its_types(void **state) {
    struct slice text = SLICE("\xef\xbb\xbf{\"z\":[1,1.0,-0.0,19.99,1e+100],\"a\":\"\\u0000\"}");
    json_t *tree = json_read(text, roomy, &(struct json_fault){0});
    assert_non_null(tree);
    struct buffer out = {0};
    json_write_tree(&(struct json_writer){.out = &out}, tree);
    assert_slice_equal(buffer_slice(&out), slice_skip(text, 3));
    buffer_free(&out);
    json_decref(tree);
}

static void a_fault_names_its_cause(void **state) {
    static const struct {
        struct slice text;
        const char *says;
    } cases[] = {
        {SLICE_INIT("{'a':1}"), "line 1, column 2; JSON strings take double quotes"},
        {SLICE_INIT("{“a”:1}"), "straight quotes"},
        {SLICE_INIT("[1,\n ]"), "line 2, column 2; JSON allows no trailing comma"},
        {SLICE_INIT("{\"a\":1,}"), "trailing comma"},
        {SLICE_INIT("{\"a\":1}{\"a\":2}"), "--data-binary keeps them"},
        {SLICE_INIT("{a:1}"), "a shell may have removed"},
        {SLICE_INIT("[1 // one\n]"), "no comments"},
        {SLICE_INIT("[9223372036854775809]"), "the integer 9223372036854775809 fits neither"},
        {SLICE_INIT("[100000000000000000000,1e999]"), "send this one as a string"},
        {SLICE_INIT("{\"a\":NaN}"), "no NaN or Infinity"},
        {SLICE_INIT("[-Infinity]"), "no NaN or Infinity"},
        {SLICE_INIT("[None]"), "only bare words"},
        {SLICE_INIT("id,name\n1,Ana"), "looks like CSV"},
        {SLICE_INIT("\"id\";\"name\""), "looks like CSV"},
        {SLICE_INIT("\"\\ud83d\""), "half of a surrogate pair"},
        {SLICE_INIT("{\"\\u0000\":1}"), "not in a name"},
        {SLICE_INIT("{\"a\":1,\"a\":2}"), "duplicate"},
        {SLICE_INIT("\"caf\xe9\""), "must be UTF-8"},
        {SLICE_INIT("\xff\xfe{\0}\0"), "UTF-16"},
        {SLICE_INIT("{\0}\0"), "UTF-16"},
        {SLICE_INIT("[12\0]"), "byte 4 is NUL"},
        {SLICE_INIT(""), "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct json_fault fault;
        assert_null(json_read(cases[i].text, roomy, &fault));
        assert_false(fault.too_large);
        if (!strstr(fault.message, cases[i].says))
            fail_msg("\"%s\" lacks \"%s\"", fault.message, cases[i].says);
    }
}

static void limits_are_exact_and_ignore_what_strings_hold(void **state) {
    struct slice text = SLICE("[{ },[[]],{\"[,\\\"\":\",,\\\\\"},1]");
    struct json_fault fault;
    json_t *tree = json_read(text, (struct json_limits){.values = 7, .depth = 3}, &fault);
    assert_non_null(tree);
    json_decref(tree);
    assert_null(json_read(text, (struct json_limits){.values = 6, .depth = 3}, &fault));
    assert_true(fault.too_large);
    assert_null(json_read(text, (struct json_limits){.values = 7, .depth = 2}, &fault));
    assert_string_equal(fault.message, "the JSON is nested more than 2 deep");
}

static void add_random_string(struct buffer *text, struct random *random) {
    static const char *const oddities[] = {"\\n", "\\\"", "\\\\", "\\u0000", "é", ":", "[", "\x7f"};
    size_t len = random_below(random, 3 * JSON_FEED_LONG_STRING);
    size_t odd_at = random_below(random, 3 * len + 1);
    buffer_append_byte(text, '"');
    for (size_t i = 0; i < len; i++) {
        if (i == odd_at)
            buffer_append(text, slice_of(oddities[random_below(random, COUNT_OF(oddities))]));
        buffer_append_byte(text, (char)('a' + random_below(random, 26)));
    }
    buffer_append(text, random_below(random, 4) ? SLICE("\"") : SLICE("\"\n "));
}

static void add_random_value(struct buffer *text, struct random *random, size_t depth) {
    enum { STRING, NUMBER, ARRAY, OBJECT } kind = random_below(random, depth ? 4 : 2);
    if (kind == STRING) {
        add_random_string(text, random);
        return;
    }
    buffer_append_byte(text, " 1[{"[kind]);
    for (size_t left = kind == NUMBER ? 0 : random_below(random, 6); left--;) {
        if (kind == OBJECT) {
            add_random_string(text, random);
            buffer_append_byte(text, ':');
        }
        add_random_value(text, random, depth - 1);
        buffer_append_byte(text, left ? ',' : ' ');
    }
    buffer_append_byte(text, "  ]}"[kind]);
}

static void long_strings_read_as_jansson_alone_reads_them_even_in_damaged_text(void **state) {
    static const char damage[] = "\"\\:,]\n\x1f\x80\xff";
    struct random random = {7};
    size_t accepted = 0, rounds = 6000;
    for (size_t round = 0; round < rounds; round++) {
        struct buffer text = {0};
        add_random_value(&text, &random, 3);
        if (round % 3 == 1)
            text.data[random_below(&random, text.len)] =
                damage[random_below(&random, strlen(damage))];
        else if (round % 6 == 2)
            text.len = 1 + random_below(&random, text.len);
        json_error_t error;
        json_t *expected = json_loadb(
            text.data, text.len, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &error);
        struct arena arena = {0};
        struct json_fault fault;
        json_use_arena(&arena);
        const json_t *tree = json_read(buffer_slice(&text), roomy, &fault);
        json_use_arena(NULL);
        if (expected) {
            assert_true(json_equal(tree, expected));
        } else {
            assert_null(tree);
            struct slice said = arena_printf(&arena, "%s at line %d, column %d", error.text,
                                             error.line, error.column);
            assert_true(slice_starts_with(slice_of(fault.message), said));
        }
        accepted += expected != NULL;
        json_decref(expected);
        arena_free(&arena);
        buffer_free(&text);
    }
    assert_in_range(accepted, rounds / 2, rounds * 7 / 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_writer_places_commas_and_spells_each_kind),
        cmocka_unit_test(a_scored_member_is_spelled_as_its_parts_are),
        cmocka_unit_test(any_bytes_read_back_the_same),
        cmocka_unit_test(overlong_forms_and_surrogates_are_not_utf8),
        cmocka_unit_test(base64_is_read_in_its_common_spellings),
        cmocka_unit_test(a_tree_keeps_its_order_and_its_types),
        cmocka_unit_test(a_fault_names_its_cause),
        cmocka_unit_test(limits_are_exact_and_ignore_what_strings_hold),
        cmocka_unit_test(long_strings_read_as_jansson_alone_reads_them_even_in_damaged_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
