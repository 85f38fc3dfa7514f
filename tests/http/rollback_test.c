// An atomic batch, or a request of several commands, happens whole or leaves no trace.
#include "base/random.h"
#include "tests/support/events.h"

#define ITEM(method, path, body) "{'method':'" method "','path':'" path "','body':" body "}"
#define IF(header, method, path, body)                                                             \
    "{'method':'" method "','path':'" path "','headers':{" header "},'body':" body "}"
#define IF_ABSENT "'If-None-Match':'*'"
#define IF_PRESENT "'If-Match':'*'"
#define BATCH(items) "POST /batch {'atomic':true,'requests':[" items "]}"
#define TAKE_STOCK ITEM("POST", "/string/stock/incr", "{'by':-1,'min':0}")
#define FAILS ITEM("POST", "/string/none/incr", "{'max':0}")

#define assert_fails_at(reply_of, status, code, index)                                             \
    do {                                                                                           \
        const struct http_reply *failure = reply_of;                                               \
        assert_answer_problem(failure, status, code, NULL);                                        \
        assert_int_equal(json_integer_value(json_object_get(failure->json, "index")), index);      \
        assert_true(json_is_integer(json_object_get(failure->json, "applied")));                   \
        assert_int_equal(json_integer_value(json_object_get(failure->json, "applied")), 0);        \
    } while (0)

static void the_reply_is_the_failed_items_problem_and_nothing_is_kept(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/stock {'value':5,'ttl':100}");
    assert_ok(http, "PUT /string/text {'value':'x'}");
    assert_ok(http, "PUT /string/top {'value':9223372036854775807}");
    static const struct {
        const char *item;
        int status;
        const char *code;
    } cases[] = {
        {ITEM("POST", "/string/text/incr", "{}"), 409, "not_a_number"},
        {ITEM("POST", "/string/top/incr", "{}"), 409, "overflow"},
        {ITEM("POST", "/string/stock/incr", "{'by':-5,'min':0}"), 409, "out_of_range"},
        {ITEM("PUT", "/set/orders/m", "{}"), 409, "wrong_type"},
        {ITEM("POST", "/key/stock/rename", "{'to':'text'}"), 409, "conflict"},
        {ITEM("PUT", "/list/none/0", "{'value':1}"), 404, "not_found"},
        {ITEM("POST", "/string/none/take", "{}"), 404, "not_found"},
        {IF(IF_ABSENT, "PUT", "/key/orders/ttl", "{'ttl':1}"), 412, "precondition_failed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails_at(
            http_askf(http,
                      BATCH(TAKE_STOCK "," ITEM("POST", "/list/orders/push", "{'value':1}") ",%s"),
                      cases[i].item),
            cases[i].status, cases[i].code, 2);
        assert_http(http, "GET /string/stock", "{'value':'5'}");
        assert_http(http, "POST /redis ['TTL','stock']", "{'result':100}");
        assert_http(http, "POST /redis ['DBSIZE']", "{'result':3}");
    }
}

static void a_failure_in_a_document_or_a_vector_set_rolls_back(void **state) {
    struct http *http = *state;
    assert_ok(http, "PUT /string/stock {'value':5}");
    assert_ok(http, "PUT /json/d {'n':1}");
    assert_ok(http, "PUT /vector/v/a {'vector':[1,0]}");
#define CHANGES                                                                                    \
    TAKE_STOCK "," ITEM("POST", "/json/d/incr",                                                    \
                        "{'pointer':'/n'}") "," ITEM("PUT", "/vector/v/b", "{'vector':[0,1]}") ","
    assert_fails_at(http_ask(http, BATCH(CHANGES ITEM("PATCH", "/json/none", "[]"))), 404,
                    "not_found", 3);
    assert_fails_at(http_ask(http, BATCH(CHANGES ITEM("PATCH", "/json/d",
                                                      "[{'op':'test','path':'/n','value':1}]"))),
                    409, "conflict", 3);
    assert_fails_at(http_ask(http, BATCH(CHANGES ITEM("PUT", "/vector/v/c", "{'vector':[1,2,3]}"))),
                    400, "bad_request", 3);
    assert_fails_at(
        http_ask(http, BATCH(CHANGES ITEM("POST", "/json/d/incr", "{'pointer':'/n','max':2.5}"))),
        409, "out_of_range", 3);
    assert_problem(http, "POST /json/d/incr {'pointer':'/new','min':2}", 409, "out_of_range",
                   "'min' (2)");
    assert_http(http, "GET /json/d", "{'n':1}");
    assert_http(http, "GET /string/stock", "{'value':'5'}");
    assert_not_found(http, "GET /vector/v/b");
    assert_http(http, "POST /json/d/incr {'pointer':'/n','min':2,'max':2}", "{'value':2}");
}

static void a_malformed_item_is_refused_before_an_earlier_one_can_fail(void **state) {
    struct http *http = *state;
    static const char *const items[] = {
        ITEM("PATCH", "/json/d", "[{'op':'nope'}]"),
        ITEM("PATCH", "/json/d", "[{'op':'add','path':'x','value':1}]"),
        ITEM("PUT", "/json/d?pointer=x", "1"),
        ITEM("POST", "/json/d/incr", "{'pointer':'/~2'}"),
        ITEM("POST", "/json/d/query", "{'path':'$['}"),
        ITEM("POST", "/vector/v/search", "{'vector':[1],'filter':'.a =='}"),
        ITEM("POST", "/string/n/incr", "{'min':1,'max':0}"),
    };
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        assert_fails_at(http_askf(http, BATCH(FAILS ",%s"), items[i]), 400, "bad_request", 1);
    }
}

static void an_items_conditions_see_the_items_before_it(void **state) {
    struct http *http = *state;
#define CLAIM(name) IF(IF_ABSENT, "PUT", "/string/seat", "{'value':'" name "'}")
    assert_fails_at(http_ask(http, BATCH(CLAIM("ana") "," CLAIM("ben"))), 412,
                    "precondition_failed", 1);
    assert_not_found(http, "GET /string/seat");

    assert_ok(
        http,
        BATCH(
            CLAIM("ana") "," ITEM("PUT", "/string/seat", "{'value':'ben','if_value':'ana'}") "," IF(
                IF_PRESENT, "DELETE", "/string/seat", "null") "," CLAIM("cy")));
    char etag[32];
    snprintf(etag, sizeof etag, "%.16s",
             http_header(http_ask(http, "GET /string/seat"), "ETag").data + 1);
#define SWAP(value) IF("'If-Match':'%s'", "PUT", "/string/seat", "{'value':'" value "'}")
    assert_fails_at(http_askf(http, BATCH(SWAP("di") "," SWAP("ed")), etag, etag), 412,
                    "precondition_failed", 1);
    assert_ok(http, "DELETE /string/seat");
    assert_answer(http_askf(http, BATCH(CLAIM("cy") "," SWAP("ed")), etag), 200, NULL);
    assert_http(http, "GET /string/seat", "{'value':'ed'}");

    // An earlier item's failure comes first, and so does the batch's own condition.
#define DOOMED FAILS "," ITEM("PUT", "/string/seat", "{'value':1}") "," CLAIM("x")
    assert_fails_at(http_ask(http, BATCH(DOOMED)), 409, "out_of_range", 0);
    assert_problem(
        http,
        "POST /batch {'atomic':true,'if':[{'path':'/string/seat','status':404}],'requests':[" DOOMED
        "]}",
        412, "precondition_failed", "if[0]");
    assert_ok(
        http,
        "POST /batch {'atomic':true,'if':[{'path':'/string/seat','status':200}],'requests':[" ITEM(
            "DELETE", "/key/seat", "null") "," IF(IF_ABSENT, "PUT", "/set/seat/m", "{}") "]}");
    assert_fails_at(http_ask(http, BATCH(ITEM("PUT", "/set/seat/n", "{}") "," CLAIM("x"))), 409,
                    "wrong_type", 1);

    // A stream's entry is seen although an upstream postpones adding it.
    assert_fails_at(http_ask(http, BATCH(ITEM("POST", "/stream/log", "{'fields':{'a':1}}") "," IF(
                                       IF_ABSENT, "POST", "/stream/log", "{'fields':{'a':2}}"))),
                    412, "precondition_failed", 1);
    assert_not_found(http, "GET /key/log");
}

static void an_idempotency_key_remembers_the_failure(void **state) {
    struct http *http = *state;
    static const struct {
        const char *item;
        int status;
        const char *code;
    } cases[] = {
        {TAKE_STOCK, 409, "out_of_range"},
        {ITEM("PUT", "/key/stock/ttl", "{'ttl':9}"), 404, "not_found"},
        {ITEM("PUT", "/list/l/0", "{'value':9}"), 404, "not_found"},
        {ITEM("PUT", "/string/n", "{'value':9,'if_value':6}"), 412, "precondition_failed"},
    };
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            assert_fails_at(http_askf(http,
                                      BATCH(ITEM("POST", "/string/n/incr",
                                                 "{}") ",%s") "\nIdempotency-Key: %zu",
                                      cases[i].item, i),
                            cases[i].status, cases[i].code, 1);
        assert_http(http, "POST /redis ['EXISTS','n']", pass ? "{'result':1}" : "{'result':0}");
        assert_ok(http, "POST /strings/set {'values':{'stock':5,'n':5}}");
        assert_ok(http, "POST /list/l/push {'value':1}");
    }
}

static void every_increment_keeps_within_min_and_max(void **state) {
    struct http *http = *state;
    static const char *const starts[] = {"/string/s/incr {", "/hash/h/incr {'field':'f',",
                                         "/zset/z/incr {'member':'m',"};
    static const struct {
        const char *parameters;
        int status;
    } steps[] = {
        {"'by':-1,'min':0,'ttl':5", 409},
        {"'by':3,'min':3,'max':3", 200},
        {"'max':3", 409},
        {"'by':-4,'min':0", 409},
        {"'by':-3,'min':0", 200},
        {"'by':0.25,'max':0.2", 409},
        {"'by':0.25,'max':0.25", 200},
        {"'by':-1,'min':-0.5", 409},
        {"'by':-12.25,'min':-12,'max':-2", 200},
        {"'by':-1,'max':-14", 409},
        {"'by':12,'min':0,'max':0", 200},
        {"'min':2,'max':1", 400},
    };
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        for (size_t at = 0; at < COUNT_OF(steps); at++) {
            assert_answer(http_askf(http, "POST %s%s}", starts[i], steps[at].parameters),
                          steps[at].status, NULL);
            if (at == 0)
                assert_answer(http_askf(http, "GET /key/%c", "shz"[i]), 404, NULL);
        }
    }
    // A double cannot tell these apart.
    assert_ok(http, "PUT /string/s {'value':9007199254740992}");
    assert_problem(http, "POST /string/s/incr {'max':9007199254740992}", 409, "out_of_range",
                   "above 'max' (9007199254740992)");
    assert_http(http, "POST /string/s/incr {'max':9007199254740993}", "{'value':9007199254740993}");
}

static void a_message_is_published_only_if_the_batch_succeeds(void **state) {
    struct http *http = *state;
    struct http_client *listener = events_open(http, "GET /channel/news");
#define SAY(text) ITEM("POST", "/channel/news", "{'value':'" text "'}")
    assert_fails_at(http_ask(http, BATCH(SAY("no") "," FAILS)), 409, "out_of_range", 1);
    assert_ok(http, BATCH(SAY("one") "," ITEM("PUT", "/string/seat", "{'value':1}") "," IF(
                        IF_PRESENT, "DELETE", "/string/seat", "null") "," SAY("two")));
    assert_event(listener, "data: {'channel':'news','value':'one'}");
    assert_event(listener, "data: {'channel':'news','value':'two'}");
    http_client_close(listener);
}

// Random batches. In these, @ is the keys' prefix, # a digit from 0 to 2, and ^ any type's letter.

#define DAY_MS (INT64_C(24) * 60 * 60 * 1000)
#define TYPE_LETTERS "sbphlezgxjv"

static const char *const writes[] = {
    ITEM("DELETE", "/key/@^#", "null"),
    ITEM("PUT", "/key/@^#/ttl", "{'ttl':9#00}"),
    ITEM("DELETE", "/key/@^#/ttl", "null"),
    ITEM("POST", "/key/@^#/rename", "{'to':'@^#'}"),
    ITEM("POST", "/key/@l#/rename", "{'to':'@l#','overwrite':true}"),
    ITEM("POST", "/key/@x#/rename", "{'to':'@x#','overwrite':true}"),
    ITEM("POST", "/key/@^#/copy", "{'to':'@^#'}"),
    ITEM("POST", "/key/@h#/copy", "{'to':'@h#','overwrite':true}"),
    ITEM("PUT", "/string/@s#", "{'value':1#}"),
    ITEM("PUT", "/string/@s#", "{'value':'','ttl':9#00}"),
    ITEM("POST", "/string/@s#/incr", "{'by':#,'min':0}"),
    ITEM("POST", "/string/@s#/incr", "{'by':0.5}"),
    ITEM("POST", "/string/@s#/append", "{'value':#}"),
    ITEM("POST", "/string/@s#/take", "{}"),
    ITEM("PUT", "/bitmap/@b#/1##", "{'bit':1}"),
    ITEM("PUT", "/bitmap/@b#/#", "{'bit':0}"),
    ITEM("POST", "/bitmap/@b#/or", "{'with':['@b#'],'store':'@b#'}"),
    ITEM("POST", "/hll/@p#/add", "{'members':['##']}"),
    ITEM("POST", "/hll/@p#/merge", "{'with':['@p#']}"),
    ITEM("PUT", "/hash/@h#", "{'fields':{'f#':#,'g#':#},'keep_ttl':true}"),
    ITEM("PATCH", "/hash/@h#", "{'fields':{'f#':#,'g#':null}}"),
    ITEM("PUT", "/hash/@h#/f#", "{'value':#,'field_ttl':9#00}"),
    ITEM("DELETE", "/hash/@h#/f#", "null"),
    ITEM("POST", "/hash/@h#/incr", "{'field':'f#'}"),
    ITEM("POST", "/list/@l#/push", "{'values':[#,#,#]}"),
    ITEM("POST", "/list/@l#/push", "{'values':[#,#],'side':'left','max_len':4}"),
    ITEM("POST", "/list/@l#/pop", "{'count':2,'with':['@l#']}"),
    ITEM("POST", "/list/@l#/pop", "{'count':3,'side':'right'}"),
    ITEM("POST", "/list/@l#/pop", "{'count':2,'move_to':'@l#'}"),
    ITEM("POST", "/list/@l#/trim", "{'start':#,'stop':-1#}"),
    ITEM("POST", "/list/@l#/trim", "{'start':-3,'stop':#}"),
    ITEM("POST", "/list/@l#/remove", "{'value':#}"),
    ITEM("POST", "/list/@l#/insert", "{'value':9,'before':#}"),
    ITEM("PUT", "/list/@l#/#", "{'value':7}"),
    ITEM("POST", "/set/@e#/add", "{'members':[#,'m#'],'initial_ttl':9000}"),
    ITEM("POST", "/set/@e#/remove", "{'members':[#,'m#']}"),
    ITEM("POST", "/set/@e#/pop", "{'count':100}"),
    ITEM("POST", "/set/@e#/union", "{'with':['@e#'],'store':'@e#','keep_ttl':true}"),
    ITEM("POST", "/zset/@z#/add",
         "{'members':[{'member':'m#','score':0.#},{'member':#,'score':#}]}"),
    ITEM("PUT", "/zset/@z#/m#", "{'score':#,'only':'greater'}"),
    ITEM("POST", "/zset/@z#/incr", "{'member':'m#','by':0.1}"),
    ITEM("DELETE", "/zset/@z#/m#", "null"),
    ITEM("POST", "/zset/@z#/pop", "{'count':2}"),
    ITEM("POST", "/zset/@z#/remove", "{'min':#}"),
    ITEM("POST", "/zset/@z#/remove", "{'start':#,'stop':#}"),
    ITEM("POST", "/zset/@z#/remove", "{'prefix':'m'}"),
    ITEM("POST", "/zset/@z#/union", "{'with':['@z#'],'store':'@z#'}"),
    ITEM("PUT", "/geo/@g#/m#", "{'lon':#,'lat':#}"),
    ITEM("POST", "/stream/@x#", "{'fields':{'n':#}}"),
    ITEM("POST", "/stream/@x#", "{'fields':{'n':#},'max_len':2,'ttl':9#00}"),
    ITEM("POST", "/stream/@x#", "{'fields':{'n':#},'id':'1#-#'}"),
    ITEM("DELETE", "/stream/@x#/entries/1#-#", "null"),
    ITEM("POST", "/stream/@x#/trim", "{'max_len':#}"),
    ITEM("PUT", "/stream/@x#/groups/g", "{}"),
    ITEM("POST", "/stream/@x#/groups/g/read", "{'consumer':'c#','limit':1}"),
    ITEM("POST", "/stream/@x#/groups/g/ack", "{'ids':['1#-#','1#-#','1#-#']}"),
    ITEM("POST", "/stream/@x#", "{'fields':{'n':#},'delay':#}"),
    ITEM("GET", "/stream/@x#", "null"),
    ITEM("PUT", "/json/@j#", "{'n':#,'a':[#]}"),
    ITEM("PATCH", "/json/@j#", "[{'op':'add','path':'/a/0','value':#}]"),
    ITEM("PUT", "/vector/@v#/m#", "{'vector':[1,#],'attributes':{'n':#}}"),
    ITEM("DELETE", "/vector/@v#/m#", "null"),
};

// Together they read all of a key of any type; those for other types answer errors.
static const char *const reads[] = {
    "'PEXPIRETIME',K",
    "'GET',K",
    "'HMGET',K,'f0','f1','f2','g0','g1','g2'",
    "'HPEXPIRETIME',K,'FIELDS',3,'f0','f1','f2'",
    "'LRANGE',K,0,-1",
    "'SORT',K,'ALPHA'",
    "'ZRANGE',K,0,-1,'WITHSCORES'",
    "'XINFO','STREAM',K,'FULL','COUNT',0",
    "'JSON.GET',K",
    "'VEMB',K,'m0'",
    "'VEMB',K,'m1'",
    "'VEMB',K,'m2'",
    "'VGETATTR',K,'m0'",
};

static json_t *contents(struct http *http, char prefix) {
    struct buffer commands = {0};
    for (const char *type = TYPE_LETTERS; *type; type++) {
        for (size_t i = 0; i < 3 * COUNT_OF(reads); i++) {
            const char *read = reads[i / 3], *key = strstr(read, ",K");
            buffer_printf(&commands, "%s[%.*s,'%c%c%zu'%s]", commands.len ? "," : "",
                          (int)(key - read), read, prefix, *type, i % 3, key + 2);
        }
    }
    const struct http_reply *reply =
        http_askf(http, "POST /redis/pipeline [%.*s]", SLICE_ARGS(buffer_slice(&commands)));
    assert_answer(reply, 200, NULL);
    buffer_free(&commands);
    json_t *results = json_array(), *answer;
    size_t i;
    json_array_foreach (reply->json, i, answer)
        json_array_append(results, json_object_get(answer, "result") ?: json_null());
    return results;
}

static void assert_contents(struct http *http, const json_t *expected, const char *items) {
    json_t *actual = contents(http, 'A');
    for (size_t i = 0; i < json_array_size(expected); i++)
        if (!json_equal(json_array_get(actual, i), json_array_get(expected, i)))
            fail_msg("%s of A%c%zu is %s, not %s, after %s", reads[i / 3 % COUNT_OF(reads)],
                     TYPE_LETTERS[i / 3 / COUNT_OF(reads)], i % 3,
                     json_dumps(json_array_get(actual, i), JSON_ENCODE_ANY),
                     json_dumps(json_array_get(expected, i), JSON_ENCODE_ANY), items);
    json_decref(actual);
}

// Appends a random write on the keys that begin with A, if it succeeds by itself on those with B.
static bool add_write(struct http *http, struct random *random, size_t choice, char *end) {
    char mirror[256] = "";
    for (size_t i = 0; (end[i] = mirror[i] = writes[choice][i]); i++) {
        if (end[i] == '#')
            end[i] = mirror[i] = (char)('0' + random_below(random, 3));
        else if (end[i] == '^')
            end[i] = mirror[i] = TYPE_LETTERS[random_below(random, strlen(TYPE_LETTERS))];
        else if (end[i] == '@')
            end[i] = 'A', mirror[i] = 'B';
    }
    const struct http_reply *reply = http_askf(http, "POST /batch {'requests':[%s]}", mirror);
    json_t *response = json_array_get(json_object_get(reply->json, "responses"), 0);
    json_int_t status = json_integer_value(json_object_get(response, "status"));
    if (status == 400 && !strstr(mirror, "/key/"))
        fail_msg("%s is malformed: %s", mirror, json_dumps(response, 0));
    if (status != 200)
        *end = '\0';
    return status == 200;
}

static void a_batch_does_what_its_items_do_one_by_one_or_nothing(void **state) {
    struct http *http = *state;
    struct random random = {15};
    for (int round = 0; round < 60; round++) {
        json_t *before = contents(http, 'A');
        char items[4096] = "";
        // Neighbours in the list write the same type, so that a batch's items meet on a key.
        size_t first = random_below(&random, COUNT_OF(writes)), count = 0;
        for (int attempt = 0; attempt < 14; attempt++) {
            size_t choice = attempt % 4 == 3
                                ? random_below(&random, 8)
                                : (first + random_below(&random, 8)) % COUNT_OF(writes);
            if (!add_write(http, &random, choice, items + strlen(items)))
                continue;
            memcpy(items + strlen(items), ",", sizeof ",");
            assert_fails_at(http_askf(http, BATCH("%s" FAILS), items), 409, "out_of_range",
                            ++count);
        }
        assert_contents(http, before, items);
        items[strlen(items) - (count > 0)] = '\0';
        assert_answer(http_askf(http, BATCH("%s"), items), 200, NULL);
        json_t *after = contents(http, 'B');
        assert_contents(http, after, items);
        json_decref(before);
        json_decref(after);
        http_pass_time(http, 1000);
    }
    // No hidden key is left behind, once the streams have gone with the indexes of their groups.
    assert_ok(http, "DELETE /keys?all=true");
    http_pass_time(http, 2 * DAY_MS);
    assert_http(http, "POST /redis ['SCAN',0,'COUNT',1000]", "{'result':['0',[]]}"); // expires them
    assert_http(http, "POST /redis ['DBSIZE']", "{'result':0}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(the_reply_is_the_failed_items_problem_and_nothing_is_kept),
        HTTP_TEST(a_failure_in_a_document_or_a_vector_set_rolls_back),
        HTTP_TEST(a_malformed_item_is_refused_before_an_earlier_one_can_fail),
        HTTP_TEST(an_items_conditions_see_the_items_before_it),
        HTTP_TEST(an_idempotency_key_remembers_the_failure),
        HTTP_TEST(every_increment_keeps_within_min_and_max),
        HTTP_TEST(a_message_is_published_only_if_the_batch_succeeds),
        HTTP_TEST(a_batch_does_what_its_items_do_one_by_one_or_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
