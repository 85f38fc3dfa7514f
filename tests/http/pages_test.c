// Walks through collections: every item once when nothing changes, and none missed when things do.
#include <stdio.h>

#include "base/json_reader.h"
#include "base/random.h"
#include "tests/support/http.h"

// Runs COMMAND key [score] prefixN [value] for N from 0, with four digits so that they sort.
static void fill(struct http *http, const char *start, const char *item_format, int count) {
    struct buffer request = {0};
    buffer_printf(&request, "POST /redis [%s", start);
    for (int i = 0; i < count; i++)
        buffer_printf(&request, item_format, i);
    buffer_append(&request, (struct slice){"]", 2});
    assert_ok(http, request.data);
    buffer_free(&request);
}

// The number that an item's name ends in.
static int number_of(const json_t *item) {
    struct slice name = json_string_slice(json_object_get(item, "member") ?: item);
    return (int)strtol(name.data + name.len - 4, NULL, 10);
}

// The walk must give the numbers from `first` to `last`, in that order.
static void assert_walk(struct http *http, const char *request, size_t limit, int first, int last) {
    json_t *items =
        http_walk(http, request, strstr(request, "/list/") ? "values" : "members", limit);
    assert_int_equal(json_array_size(items), abs(last - first) + 1);
    for (int i = 0; i <= abs(last - first); i++)
        assert_int_equal(number_of(json_array_get(items, i)), first < last ? first + i : first - i);
    json_decref(items);
}

static size_t page_size(struct http *http, const char *request, const char *name) {
    return json_array_size(json_object_get(http_ask(http, request)->json, name));
}

static void a_page_is_a_thousand_unless_told(void **state) {
    struct http *http = *state;
    fill(http, "'rpush','l'", ",'m%04d'", 1500);
    fill(http, "'sadd','s'", ",'m%04d'", 1500);
    fill(http, "'zadd','z'", ",0,'m%04d'", 1500);
    assert_int_equal(page_size(http, "GET /list/l", "values"), 1000);
    assert_int_equal(page_size(http, "GET /set/s", "members"), 1000);
    assert_int_equal(page_size(http, "GET /zset/z?min=0", "members"), 1000);
    assert_int_equal(page_size(http, "GET /list/l?stop=-1", "values"), 1500);
    assert_int_equal(page_size(http, "GET /zset/z?stop=1199", "members"), 1200);
    assert_int_equal(page_size(http, "GET /set/s?limit=4294967295", "members"), 1500);
    assert_int_equal(page_size(http, "GET /zset/z?min=0&limit=4294967295", "members"), 1500);
    assert_int_equal(page_size(http, "POST /set/s/union", "members"), 1500);
    assert_true(
        json_is_null(json_object_get(http_ask(http, "GET /set/s?limit=1500")->json, "next")));
    assert_bad_request(http, "GET /list/l?limit=0", "limit");
    assert_bad_request(http, "GET /list/l?cursor=x", "cursor");
    assert_bad_request(http, "GET /set/s?cursor=1", "cursor");
    assert_bad_request(http, "GET /zset/z?cursor=1.2", "cursor");
}

static void ordered_walks_keep_their_range(void **state) {
    struct http *http = *state;
    fill(http, "'rpush','l'", ",'m%04d'", 100);
    assert_walk(http, "GET /list/l?limit=7", 7, 0, 99);
    assert_walk(http, "GET /list/l?limit=7&start=-500&stop=-11", 7, 0, 89);
    assert_walk(http, "GET /list/l?limit=10&start=-20", 10, 80, 99);
    fill(http, "'zadd','z'", ",0,'m%04d'", 300);
    assert_walk(http, "GET /zset/z?limit=7", 7, 0, 299);
    assert_walk(http, "GET /zset/z?limit=7&order=desc&start=10&stop=49&offset=5", 7, 284, 250);
    assert_walk(http, "GET /zset/z?limit=1&min=0&offset=290", 1, 290, 299);
    assert_walk(http, "GET /zset/z?limit=9&prefix=m01&order=desc", 9, 199, 100);
}

static void a_walk_passes_members_too_long_for_a_cursor(void **state) {
    struct http *http = *state;
    static char format[20000];
    snprintf(format, sizeof format, ",0,'%019000d%%04d'", 0);
    fill(http, "'zadd','z'", format, 40);
    assert_walk(http, "GET /zset/z?limit=3", 3, 0, 39);
    assert_walk(http, "GET /zset/z?limit=3&order=desc", 3, 39, 0);
}

static void unordered_walks_give_each_item_once(void **state) {
    struct http *http = *state;
    static const int sizes[] = {1, 20, 700};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        fill(http, "'hset','h'", ",'m%04d',1", sizes[i]);
        json_t *fields = http_walk(http, "GET /hash/h?limit=3", "fields", 3);
        assert_int_equal(json_object_size(fields), sizes[i]);
        json_decref(fields);

        fill(http, "'sadd','s'", ",'m%04d'", sizes[i]);
        json_t *members = http_walk(http, "GET /set/s?limit=6", "members", 6);
        bool seen[700] = {0};
        assert_int_equal(json_array_size(members), sizes[i]);
        for (int at = 0; at < sizes[i]; at++) {
            int number = number_of(json_array_get(members, at));
            assert_false(seen[number]);
            seen[number] = true;
        }
        json_decref(members);
    }
}

// Between pages it removes some of what it has seen, and adds or removes a run of other members,
// which end in 9999 and sort first.
static void assert_none_missed(struct http *http, const char *walk, bool scored, int size) {
    const char *add = scored ? "'zadd','k'" : "'sadd','k'", *type = scored ? "zset" : "set";
    const char *visitor = scored ? ",0,'a%d-9999'" : ",'a%d-9999'";
    assert_ok(http, "DELETE /key/k");
    fill(http, add, scored ? ",0,'m%04d'" : ",'m%04d'", size);
    struct random random = {size};
    bool seen[10000] = {0};
    for (const struct http_reply *reply = http_ask(http, walk);;) {
        json_t *page = json_incref(reply->json), *members = json_object_get(page, "members");
        for (size_t i = 0; i < json_array_size(members); i++) {
            int number = number_of(json_array_get(members, i));
            seen[number] = true;
            if (random_below(&random, 2))
                http_askf(http, "DELETE /%s/k/m%04d", type, number);
        }
        if (random_below(&random, 2))
            fill(http, add, visitor, 1 + (int)random_below(&random, 300));
        else
            fill(http, scored ? "'zrem','k'" : "'srem','k'", ",'a%d-9999'", 300);
        const char *next = json_string_value(json_object_get(page, "next"));
        reply = next ? http_askf(http, "%s&cursor=%s", walk, next) : NULL;
        json_decref(page);
        if (!reply)
            break;
    }
    for (int i = 0; i < size; i++)
        assert_true(seen[i]);
}

static void a_walk_misses_nothing_while_the_collection_changes(void **state) {
    struct http *http = *state;
    assert_none_missed(http, "GET /set/k?limit=10", false, 60);
    assert_none_missed(http, "GET /set/k?limit=25", false, 600);
    assert_none_missed(http, "GET /zset/k?limit=20", true, 600);
    assert_none_missed(http, "GET /zset/k?limit=20&min=0&order=desc", true, 600);
    assert_none_missed(http, "GET /zset/k?limit=20&min_lex=a", true, 600);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_page_is_a_thousand_unless_told),
        HTTP_TEST(ordered_walks_keep_their_range),
        HTTP_TEST(a_walk_passes_members_too_long_for_a_cursor),
        HTTP_TEST(unordered_walks_give_each_item_once),
        HTTP_TEST(a_walk_misses_nothing_while_the_collection_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
