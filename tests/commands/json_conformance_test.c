// The public test suites of JSONPath and JSON Patch, read from $CONFORMANCE_DIR:
//     jsonpath/cts.json            github.com/jsonpath-standard/jsonpath-compliance-test-suite
//     json-patch/*tests.json       github.com/json-patch/json-patch-tests
#include "tests/support/session.h"

#include <limits.h>
#include <stdio.h>

#include "base/json_reader.h"
#include "base/json_writer.h"

static json_t *load_suite(const char *name) {
    const char *folder = getenv("CONFORMANCE_DIR");
    if (!folder) {
        print_message("skipped: CONFORMANCE_DIR is not set\n");
        skip();
    }
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    json_error_t error;
    json_t *suite = json_load_file(path, JSON_ALLOW_NUL, &error);
    if (!suite)
        fail_msg("%s: %s", path, error.text);
    return suite;
}

static struct reply_item run_with_json(struct session *session, const char *command,
                                       const json_t *argument) {
    struct buffer text = {0};
    json_write_tree(&(struct json_writer){.out = &text}, argument);
    struct slice argv[] = {slice_of(command), SLICE("k"), SLICE("$"), buffer_slice(&text)};
    bool takes_path = strcmp(command, "json.set") == 0;
    if (!takes_path)
        argv[2] = argv[3];
    struct reply_item reply = reply_peek(session_run(session, argv, 3 + takes_path));
    buffer_free(&text);
    return reply;
}

static bool is_json(struct reply_item reply, const json_t *expected) {
    json_t *actual = reply.kind == REPLY_BYTES ? json_loadb(reply.bytes.data, reply.bytes.len,
                                                            JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
                                               : NULL;
    bool equal = json_equal(actual, expected);
    json_decref(actual);
    return equal;
}

static bool path_case_passes(struct session *session, const json_t *test) {
    const json_t *document = json_object_get(test, "document");
    run_with_json(session, "json.set", document ? document : json_null());
    struct slice path = json_string_slice(json_object_get(test, "selector"));
    struct reply_item reply =
        reply_peek(session_run(session, SLICE_LIST(SLICE("json.query"), SLICE("k"), path)));
    if (json_is_true(json_object_get(test, "invalid_selector")))
        return reply.kind == REPLY_ERROR &&
               slice_starts_with(reply.bytes, SLICE("ERR invalid JSONPath"));
    const json_t *alternatives = json_object_get(test, "results");
    for (size_t i = 0; i < json_array_size(alternatives); i++) {
        if (is_json(reply, json_array_get(alternatives, i)))
            return true;
    }
    return is_json(reply, json_object_get(test, "result"));
}

static bool patch_case_passes(struct session *session, const json_t *test) {
    run_with_json(session, "json.set", json_object_get(test, "doc"));
    struct buffer before = {0};
    buffer_append(&before, reply_peek(session_ask(session, "JSON.GET k")).bytes);
    bool failed =
        run_with_json(session, "json.patch", json_object_get(test, "patch")).kind == REPLY_ERROR;
    struct reply_item after = reply_peek(session_ask(session, "JSON.GET k"));
    bool passes = json_object_get(test, "error")
                      ? failed && slice_equal(after.bytes, buffer_slice(&before))
                      : !failed && is_json(after, json_object_get(test, "expected"));
    buffer_free(&before);
    return passes;
}

static void run_cases(struct session *session, const json_t *cases,
                      bool (*passes)(struct session *, const json_t *)) {
    size_t run = 0, failed = 0;
    for (size_t i = 0; i < json_array_size(cases); i++) {
        const json_t *test = json_array_get(cases, i);
        if (json_is_true(json_object_get(test, "disabled")))
            continue;
        run++;
        if (!passes(session, test)) {
            json_dumpf(test, stderr, 0);
            fputc('\n', stderr);
            failed++;
        }
    }
    print_message("%zu of %zu cases pass\n", run - failed, run);
    assert_true(run > 0);
    assert_int_equal(failed, 0);
}

static void every_jsonpath_case_passes(void **state) {
    json_t *suite = load_suite("jsonpath/cts.json");
    run_cases(*state, json_object_get(suite, "tests"), path_case_passes);
    json_decref(suite);
}

static void every_json_patch_case_passes(void **state) {
    static const char *const files[] = {"json-patch/spec_tests.json", "json-patch/tests.json"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        json_t *suite = load_suite(files[i]);
        run_cases(*state, suite, patch_case_passes);
        json_decref(suite);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SESSION_TEST(every_jsonpath_case_passes),
        SESSION_TEST(every_json_patch_case_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
