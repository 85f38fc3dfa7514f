#include "api/net/redis_url.h"
#include "tests/support/test.h"

static void every_part_is_read_and_has_a_default(void **state) {
    static const struct {
        const char *text, *host;
        int port;
        const char *user, *password;
        int database;
    } cases[] = {
        {"redis://db", "db", 6379, "", "", 0},
        {" db:7000\n", "db", 7000, "", "", 0},
        {"REDIS://db:1/", "db", 1, "", "", 0},
        {"valkey://ann:s%40+t@[::1]:7000/3", "::1", 7000, "ann", "s@+t", 3},
        {"redis://:a@b/c:d@[::1]", "::1", 6379, "", "a@b/c:d", 0},
        {"redis://secret@db/15", "db", 6379, "", "secret", 15},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct redis_url url;
        assert_true(redis_url_parse(cases[i].text, &url, &(struct failure){0}));
        assert_string_equal(url.hosts[0].host, cases[i].host);
        assert_int_equal(url.hosts[0].port, cases[i].port);
        assert_string_equal(url.user, cases[i].user);
        assert_string_equal(url.password, cases[i].password);
        assert_int_equal(url.database, cases[i].database);
    }
}

static void a_url_may_name_tls_several_sentinels_and_their_primary(void **state) {
    struct redis_url url;
    assert_true(
        redis_url_parse("rediss+sentinel://:pw@a,[::1]:7/my%20app/2", &url, &(struct failure){0}));
    assert_true(url.needs_tls);
    assert_int_equal(url.host_count, 2);
    assert_int_equal(url.hosts[0].port, 26379);
    assert_int_equal(url.hosts[1].port, 7);
    assert_string_equal(url.primary_name, "my app");
    assert_int_equal(url.database, 2);
}

static void a_bad_url_is_refused_without_showing_its_password(void **state) {
    static const char *const texts[] = {"",
                                        "redis://",
                                        "redis://:secret",
                                        "http://:secret@db",
                                        "redis+cluster://:secret@db",
                                        "redis://:secret@a,",
                                        "redis://:secret@a,b,c,d,e,f,g,h,i",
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
        cmocka_unit_test(a_url_may_name_tls_several_sentinels_and_their_primary),
        cmocka_unit_test(a_bad_url_is_refused_without_showing_its_password),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
