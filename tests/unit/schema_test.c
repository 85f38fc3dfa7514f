// The judge of every HTTP reply must itself be able to say no.
#include "tests/support/schema.h"
#include "tests/support/test.h"

static bool allows(const char *name, const char *text) {
    json_t *schema = json_pack("{s:s+}", "$ref", "#/components/schemas/", name);
    json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
    assert_non_null(value);
    bool allowed = schema_allows(schema, value, &(struct failure){0});
    json_decref(schema);
    json_decref(value);
    return allowed;
}

static void replies_as_documented_pass(void **state) {
    assert_true(allows("Ok", "{\"ok\":true}"));
    assert_true(allows("Scored", "{\"member\":{\"$base64\":\"/w==\"},\"score\":\"-inf\"}"));
    assert_true(allows("HashPage", "{\"fields\":{\"a\":\"1\"},\"size\":1,\"next\":null}"));
}

static void each_kind_of_departure_fails(void **state) {
    assert_false(allows("Ok", "{\"ok\":false}"));
    assert_false(allows("Ok", "{}"));
    assert_false(allows("Ok", "{\"ok\":true,\"extra\":1}"));
    assert_false(allows("Size", "{\"size\":-1}"));
    assert_false(allows("Size", "{\"size\":1.5}"));
    assert_false(allows("Scored", "{\"member\":\"a\",\"score\":\"1\"}"));
    assert_false(allows("Members", "{\"members\":[\"a\",2]}"));
    assert_false(allows("HashPage", "{\"fields\":{\"a\":1},\"size\":1,\"next\":null}"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replies_as_documented_pass),
        cmocka_unit_test(each_kind_of_departure_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
