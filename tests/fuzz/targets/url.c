// Paths and queries: what is decoded comes back the same when it is encoded and split again.
#include "api/rest/url.h"
#include "tests/fuzz/fuzz.h"

void fuzz_start(void) {
    FUZZ_SEEDS("/set/a%2Fb/%00%ff+", "a=1&b&&c=%26+%3d=", "%", "%4", "//");
}

static void append_encoded(struct buffer *out, char before, struct slice bytes) {
    buffer_append_byte(out, before);
    for (size_t i = 0; i < bytes.len; i++)
        buffer_printf(out, "%%%02x", (uint8_t)bytes.data[i]);
}

static void check_path(struct slice path) {
    struct slice *segments, *again;
    struct buffer encoded = {0};
    size_t count = url_split_path(path, &fuzz_arena, &segments);
    for (size_t i = 0; i < count; i++)
        append_encoded(&encoded, '/', segments[i]);
    if (count)
        assert_int_equal(url_split_path(buffer_slice(&encoded), &fuzz_arena, &again), count);
    for (size_t i = 0; i < count; i++)
        assert_slice_equal(again[i], segments[i]);
    buffer_free(&encoded);
}

static void check_query(struct slice query) {
    struct url_pair *pairs, *again;
    size_t count, count_again;
    if (!url_split_query(query, &fuzz_arena, &pairs, &count))
        return;
    struct buffer encoded = {0};
    for (size_t i = 0; i < count; i++) {
        append_encoded(&encoded, '&', pairs[i].name);
        if (pairs[i].value.data)
            append_encoded(&encoded, '=', pairs[i].value);
    }
    assert_true(url_split_query(buffer_slice(&encoded), &fuzz_arena, &again, &count_again));
    assert_int_equal(count_again, count);
    for (size_t i = 0; i < count; i++) {
        assert_slice_equal(again[i].name, pairs[i].name);
        assert_slice_equal(again[i].value, pairs[i].value);
    }
    buffer_free(&encoded);
}

void fuzz_one(struct slice input) {
    if (slice_starts_with(input, SLICE("/")))
        check_path(input);
    else
        check_query(input);
}
