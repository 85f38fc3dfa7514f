// What a request's headers say of its body and of the reply that it wants.
#define ZLIB_CONST
#include <zlib.h>

#include "tests/support/http.h"

#define GZIP "\nContent-Encoding: gzip"
#define RAW "\nContent-Type: application/octet-stream"
#define LINES "POST /batch\nContent-Type: application/x-ndjson"
#define INCR "{\"method\":\"POST\",\"path\":\"/string/n/incr\"}\n"

// Appends one gzip member, which holds the text that many times.
static void compress_repeated(struct buffer *out, struct slice text, size_t times) {
    z_stream stream = {0};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    stream.next_out = (Bytef *)buffer_reserve(out, MIB);
    stream.avail_out = MIB;
    for (size_t i = 1; i <= times; i++) {
        stream.next_in = (const Bytef *)text.data;
        stream.avail_in = (uInt)text.len;
        assert_int_equal(deflate(&stream, i == times ? Z_FINISH : Z_NO_FLUSH),
                         i == times ? Z_STREAM_END : Z_OK);
    }
    out->len += stream.total_out;
    deflateEnd(&stream);
}

static const struct http_reply *send_body(struct http *http, const char *request,
                                          struct slice body) {
    http_send_bytes(http->client, request, body);
    return http_receive(http->client);
}

static void a_gzip_body_is_inflated(void **state) {
    struct buffer body = {0};
    compress_repeated(&body, SLICE("{\"value\":"), 1);
    compress_repeated(&body, SLICE("\"two members\"}"), 1);
    assert_answer(send_body(*state, "PUT /string/k" GZIP, buffer_slice(&body)), 200, NULL);
    assert_http(*state, "GET /string/k" GZIP, "{'value':'two members'}");
    body.len = 0;
    compress_repeated(&body, SLICE("12345678"), 16 * KIB);
    assert_answer(send_body(*state, "PUT /string/k" RAW GZIP, buffer_slice(&body)), 200, NULL);
    assert_http(*state, "GET /redis/strlen/k", "{'result':131072}");
    body.len = 0;
    compress_repeated(&body, SLICE(INCR), 2000);
    assert_answer(send_body(*state, LINES GZIP, buffer_slice(&body)), 200,
                  "{'succeeded':2000,'failed':0,'errors':[]}");
    buffer_free(&body);
}

static void a_gzip_body_that_is_cut_short_or_damaged_stores_nothing(void **state) {
    struct buffer body = {0};
    compress_repeated(&body, SLICE(INCR), 2);
    struct slice cut = {body.data, body.len - 1};
    assert_answer_problem(send_body(*state, "PUT /string/k" RAW GZIP, cut), 400, "bad_request",
                          "ends too soon");
    assert_answer_problem(send_body(*state, LINES GZIP, cut), 400, "bad_request",
                          "The lines before");
    body.data[body.len - 5] ^= 1; // in the checksum
    assert_answer_problem(send_body(*state, "PUT /string/k" RAW GZIP, buffer_slice(&body)), 400,
                          "bad_request", "not valid gzip");
    assert_bad_request(*state, "PUT /string/k {'value':1}" GZIP, "not valid gzip");
    assert_bad_request(*state, LINES GZIP "\n\n" INCR, "not valid gzip");
    assert_bad_request(*state, "PUT /string/k" RAW GZIP, "is empty");
    assert_bad_request(*state, LINES GZIP, "is empty");
    assert_not_found(*state, "GET /string/k");
    body.len = 0;
    compress_repeated(&body, SLICE(""), 1);
    assert_answer(send_body(*state, "PUT /string/k" RAW GZIP, buffer_slice(&body)), 200, NULL);
    assert_http(*state, "GET /string/k", "{'value':''}");
    buffer_free(&body);
}

static void the_limit_on_a_body_is_on_its_inflated_size(void **state) {
    struct config config = http_config();
    config.max_body = 100 * KIB;
    struct http *http = http_open(config);
    struct buffer body = {0};
    compress_repeated(&body, SLICE("                "), 64 * KIB);
    assert_true(body.len < config.max_body);
    assert_answer_problem(send_body(http, "POST /string/n/incr" GZIP, buffer_slice(&body)), 413,
                          "too_large", NULL);
    buffer_free(&body);
    http_close(http);
}

static void another_encoding_or_a_range_is_refused(void **state) {
    assert_ok(*state, "PUT /string/k {'value':'whole'}\nContent-Encoding: identity");
    const struct http_reply *reply =
        http_ask(*state, "PUT /string/k\nContent-Encoding: br" RAW "\n\nx");
    assert_answer_problem(reply, 415, "unsupported_encoding", "'br'");
    assert_slice_is(http_header(reply, "Accept-Encoding"), "gzip");
    assert_bad_request(*state, "PUT /string/k\nContent-Range: bytes 3-4/5" RAW "\n\nle",
                       "Content-Range");
    assert_http(*state, "GET /string/k", "{'value':'whole'}");
}

static void the_weights_in_accept_count(void **state) {
    assert_ok(*state, "POST /list/jobs/push {'value':'j1'}");
    assert_status(*state, "GET /list/jobs/pop/left\nAccept: text/event-stream;q=0", 406);
    assert_status(*state, "GET /list/jobs/pop/left\nAccept: */*, text/event-stream; Q=0.000", 406);
    assert_http(*state,
                "GET /list/jobs/0\nAccept: application/octet-stream;q=0.5, application/json",
                "{'value':'j1'}");
    assert_slice_is(
        http_ask(*state,
                 "GET /list/jobs/0\nAccept: application/json;q=0.1, application/octet-stream;q=0.5")
            ->body,
        "j1");
}

static void a_reply_names_its_charset_and_its_date(void **state) {
    const struct http_reply *reply = http_ask(*state, "GET /list/k");
    assert_slice_is(http_header(reply, "Content-Type"), "application/json; charset=utf-8");
    assert_int_equal(http_header(reply, "Date").len, strlen("Thu, 01 Jan 1970 00:00:00 GMT"));
    assert_slice_is(http_header(http_ask(*state, "GET /string/k"), "Content-Type"),
                    "application/problem+json; charset=utf-8");
}

static void json_lines_go_by_each_of_their_names(void **state) {
    static const char *const types[] = {"ndjson", "jsonl", "x-jsonlines"};
    for (size_t i = 0; i < COUNT_OF(types); i++)
        assert_answer(
            http_askf(*state, "POST /batch\nContent-Type: application/%s\n\n" INCR INCR, types[i]),
            200, "{'succeeded':2,'failed':0,'errors':[]}");
}

static void a_bulk_path_that_ends_in_a_question_mark_is_refused(void **state) {
    assert_answer(http_ask(*state, LINES "\n\n{\"method\":\"PUT\",\"path\":\"/set/titles/Why?\"}\n"
                                         "{\"method\":\"PUT\",\"path\":\"/set/titles/How%3F\"}"),
                  422,
                  "{'succeeded':1,'failed':1,'errors':[{'line':1,'status':400,'detail':'The path "
                  "ends in ?, which begins a query. In a name, write it as %3F.'}]}");
    assert_http(*state, "GET /set/titles", "{'members':['How?'],'size':1,'next':null}");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        HTTP_TEST(a_gzip_body_is_inflated),
        HTTP_TEST(a_gzip_body_that_is_cut_short_or_damaged_stores_nothing),
        cmocka_unit_test(the_limit_on_a_body_is_on_its_inflated_size),
        HTTP_TEST(another_encoding_or_a_range_is_refused),
        HTTP_TEST(the_weights_in_accept_count),
        HTTP_TEST(a_reply_names_its_charset_and_its_date),
        HTTP_TEST(json_lines_go_by_each_of_their_names),
        HTTP_TEST(a_bulk_path_that_ends_in_a_question_mark_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
