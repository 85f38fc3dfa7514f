#include "tests/support/http.h"

#define PALERMO "'member':'Palermo','lon':13.361389338970184,'lat':38.1155563954963"
#define CATANIA "'member':'Catania','lon':15.087267458438873,'lat':37.50266842333162"

static void add_sicily(struct http *http) {
    assert_http(http, "PUT /geo/g/Palermo {'lon':13.361389,'lat':38.115556}", "{'added':1}");
    assert_http(
        http, "POST /geo/g/add {'members':[{'member':'Catania','lon':15.087269,'lat':37.502669}]}",
        "{'added':1}");
}

static void a_member_has_a_position_and_a_distance_to_another(void **state) {
    struct http *http = *state;
    add_sicily(http);
    assert_http(http, "GET /geo/g/Palermo", "{" PALERMO "}");
    assert_http(http, "GET /geo/g/Palermo?to=Catania&unit=km", "{" PALERMO ",'distance':166.2742}");
    assert_problem(http, "GET /geo/g/Palermo?to=Rome", 404, "not_found", "'to'");
    assert_http(http, "PUT /geo/g/Palermo?lon=-180&lat=0&ttl=60", "{'added':0}");
    assert_http(http, "POST /geo/g/add {'members':[]}", "{'added':0}");
    assert_http(http, "DELETE /geo/g/Palermo", "{'removed':1}");
    assert_not_found(http, "GET /geo/g/Palermo");
    assert_http(http, "DELETE /geo/g", "{'deleted':1}");
    assert_http(http, "GET /geo/g?member=Palermo&radius=1", "{'members':[],'more':false}");
}

static void a_search_is_nearest_first_and_says_when_the_limit_cut_it(void **state) {
    struct http *http = *state;
    add_sicily(http);
    assert_http(http, "GET /geo/g?lon=15&lat=37&radius=200&unit=km&limit=2",
                "{'members':[{" CATANIA ",'distance':56.4413},{" PALERMO ",'distance':190.4424}],"
                "'more':false}");
    assert_http(http, "GET /geo/g?member=Palermo&width=400000&height=400000&limit=1",
                "{'members':[{" PALERMO ",'distance':0}],'more':true}");
    assert_not_found(http, "GET /geo/g?member=Rome&radius=1");
}

static void bad_input_names_its_parameter_and_changes_nothing(void **state) {
    struct http *http = *state;
    assert_bad_request(http, "PUT /geo/g/a {'lon':0,'lat':90}", "'lat'");
    assert_bad_request(http,
                       "POST /geo/g/add {'members':[{'member':'a','lon':1,'lat':1},"
                       "{'member':'b','lon':181,'lat':1}]}",
                       "members[1], 'lon'");
    assert_bad_request(http, "POST /geo/g/add {'members':[{'member':'a','lng':1,'lat':1}]}",
                       "'lon'");
    assert_not_found(http, "GET /key/g");
    assert_bad_request(http, "GET /geo/g?lon=1&radius=1", "'lat'");
    assert_bad_request(http, "GET /geo/g?member=a&radius=1&width=1", "'radius'");
    assert_bad_request(http, "GET /geo/g?member=a&width=1&height=-1", "'height'");
    assert_bad_request(http, "GET /geo/g?member=a&radius=1&unit=yd", "'unit'");
    assert_ok(http, "PUT /string/s {'value':'x'}");
    assert_wrong_type(http, "PUT /geo/s/a {'lon':0,'lat':0}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_member_has_a_position_and_a_distance_to_another),
        HTTP_TEST(a_search_is_nearest_first_and_says_when_the_limit_cut_it),
        HTTP_TEST(bad_input_names_its_parameter_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
