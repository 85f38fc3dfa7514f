// Debian's wamerican word list as a set and as a sorted set, with grep as the judge.
#include <stdio.h>

#include "base/json_reader.h"
#include "base/json_writer.h"
#include "tests/support/http.h"

#define WORDS "/usr/share/dict/american-english"
#define BATCH 10000

// The lines that a shell command prints, in an array.
static json_t *lines_of(const char *command) {
    FILE *output = popen(command, "re");
    assert_non_null(output);
    json_t *lines = json_array();
    for (char line[256]; fgets(line, sizeof line, output);)
        json_array_append_new(lines, json_stringn(line, strlen(line) - 1));
    assert_int_equal(pclose(output), 0);
    return lines;
}

static void post(struct http *http, const char *request, json_t *body) {
    struct buffer text = {0};
    json_write_tree(&(struct json_writer){.out = &text}, body);
    http_send_bytes(http->client, request, buffer_slice(&text));
    assert_answer(http_receive(http->client), 200, NULL);
    buffer_free(&text);
    json_decref(body);
}

static size_t number_in(const struct http_reply *reply, const char *name) {
    return (size_t)json_integer_value(json_object_get(reply->json, name));
}

static void load(struct http *http, const char *request, const char *command) {
    json_t *words = lines_of(command);
    bool scored = strstr(request, "/zset/");
    for (size_t start = 0; start < json_array_size(words); start += BATCH) {
        json_t *members = json_array();
        for (size_t i = start; i < MIN(start + BATCH, json_array_size(words)); i++) {
            json_t *word = json_array_get(words, i);
            json_array_append_new(members, scored ? json_pack("{sO si}", "member", word, "score", 0)
                                                  : json_incref(word));
        }
        post(http, request, json_pack("{so}", "members", members));
    }
    json_decref(words);
}

static size_t count_of(const char *command) {
    json_t *lines = lines_of(command);
    size_t count = json_array_size(lines);
    json_decref(lines);
    assert_true(count > 0);
    return count;
}

static void prefixes_agree_with_grep(void **state) {
    struct http *http = *state;
    static const char *const prefixes[][2] = {{"struct", "struct"}, {"a", "a"},
                                              {"Z", "Z"},           {"O'", "O%27"},
                                              {"é", "%C3%A9"},      {"qzx", "qzx"}};
    load(http, "POST /zset/words/add", "cat " WORDS);
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        json_t *expected = lines_of(
            arena_printf(&arena, "export LC_ALL=C; grep \"^%s\" " WORDS " | sort", prefixes[i][0])
                .data);
        json_t *found =
            http_walk(http, arena_printf(&arena, "GET /zset/words?prefix=%s", prefixes[i][1]).data,
                      "members", 1000);
        assert_int_equal(json_array_size(found), json_array_size(expected));
        for (size_t at = 0; at < json_array_size(found); at++)
            assert_slice_equal(
                json_string_slice(json_object_get(json_array_get(found, at), "member")),
                json_string_slice(json_array_get(expected, at)));
        assert_int_equal(
            number_in(http_askf(http, "POST /zset/words/count?prefix=%s", prefixes[i][1]), "count"),
            json_array_size(expected));
        json_decref(expected);
        json_decref(found);
    }
    assert_int_equal(number_in(http_ask(http, "POST /zset/words/count"), "count"),
                     count_of("cat " WORDS));
    arena_free(&arena);
}

static void set_algebra_agrees_with_grep(void **state) {
    struct http *http = *state;
    load(http, "POST /set/words/add", "cat " WORDS);
    load(http, "POST /set/q/add", "grep q " WORDS);
    load(http, "POST /set/z/add", "grep z " WORDS);
    assert_int_equal(number_in(http_ask(http, "GET /set/words"), "size"), count_of("cat " WORDS));
    assert_int_equal(number_in(http_ask(http, "POST /set/q/inter?with=z"), "size"),
                     count_of("grep q " WORDS " | grep z"));
    assert_int_equal(number_in(http_ask(http, "POST /set/q/union?with=z"), "size"),
                     count_of("grep -e q -e z " WORDS));
    assert_int_equal(number_in(http_ask(http, "POST /set/words/diff?with=q&store=rest"), "size"),
                     count_of("grep -v q " WORDS));
    assert_http(http, "POST /set/words/contains {'members':['éclair','Éclair','structd']}",
                "{'contains':[true,false,false]}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(prefixes_agree_with_grep),
        HTTP_TEST(set_algebra_agrees_with_grep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
