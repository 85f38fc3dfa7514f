#include "api/net/redis_url.h"
#include "tests/support/test.h"

static void every_part_is_read_and_has_a_default(void **state) {
    static const struct {
        const char *text, *host, *address, *user, *password;
        int database;
    } cases[] = {
        {"redis://db", "db", "db:6379", "", "", 0},
        {" db:7000\n", "db", "db:7000", "", "", 0},
        {"REDIS://db:1/", "db", "db:1", "", "", 0},
        {"valkey://ann:s%40+t@[::1]:7000/3", "::1", "[::1]:7000", "ann", "s@+t", 3},
        {"redis://:a@b/c:d@[::1]", "::1", "[::1]:6379", "", "a@b/c:d", 0},
        {"redis://secret@db/15", "db", "db:6379", "", "secret", 15},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct redis_url url;
        assert_true(redis_url_parse(cases[i].text, &url, &(struct failure){0}));
        assert_string_equal(url.host, cases[i].host);
        assert_string_equal(url.address, cases[i].address);
        assert_string_equal(url.user, cases[i].user);
        assert_string_equal(url.password, cases[i].password);
        assert_int_equal(url.database, cases[i].database);
    }
}

static void a_bad_url_is_refused_without_showing_its_password(void **state) {
    static const char *const texts[] = {"",
                                        "redis://",
                                        "redis://:secret",
                                        "http://:secret@db",
                                        "rediss://:secret@db",
                                        "redis://:secret@",
                                        "redis://:secret%00@db",
                                        "redis://:secret@db:0",
                                        "redis://:secret@db:65536",
                                        "redis://:secret@[::1",
                                        "redis://:secret@[::1]7000",
                                        "redis://:secret@db/-1",
                                        "redis://db?password=secret"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct redis_url url;
        struct failure failure;
        assert_false(redis_url_parse(texts[i], &url, &failure));
        assert_null(strstr(failure.message, "secret"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_part_is_read_and_has_a_default),
        cmocka_unit_test(a_bad_url_is_refused_without_showing_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
