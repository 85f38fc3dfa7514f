#include "base/codec.h"
#include "tests/support/test.h"

// Files hold these bytes, so they must never change.
#define SAMPLE                                                                                     \
    SLICE("\xac\x02"                                                                               \
          "\x05"                                                                                   \
          "\x02hi"                                                                                 \
          "\x08\x07\x06\x05\x04\x03\x02\x01"                                                       \
          "\0\0\0\0\0\0\xf8\x3f")

static void each_primitive_has_its_fixed_spelling(void **state) {
    struct buffer out = {0};
    encode_unsigned(&out, 300);
    encode_signed(&out, -3);
    encode_bytes(&out, SLICE("hi"));
    encode_word(&out, 0x0102030405060708);
    encode_double(&out, 1.5);
    assert_slice_equal(buffer_slice(&out), SAMPLE);
    buffer_free(&out);
}

static void integers_of_every_length_read_back(void **state) {
    for (unsigned shift = 0; shift < 64; shift++) {
        uint64_t power = 1ULL << shift, values[] = {power - 1, power, ~power, -power};
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            struct buffer out = {0};
            uint64_t trusted;
            encode_unsigned(&out, values[i]);
            assert_int_equal(out.len, varint_size(values[i]));
            assert_ptr_equal(varint_read(out.data, &trusted), out.data + out.len);
            assert_int_equal(trusted, values[i]);

            encode_signed(&out, (int64_t)values[i]);
            struct decoder in = {buffer_slice(&out)};
            assert_int_equal(decode_unsigned(&in), values[i]);
            assert_int_equal(decode_signed(&in), values[i]);
            assert_true(!in.failed && in.rest.len == 0);
            buffer_free(&out);
        }
    }
}

static void input_that_is_cut_anywhere_fails(void **state) {
    for (size_t len = 0; len <= SAMPLE.len; len++) {
        struct decoder in = {slice_head(SAMPLE, len)};
        decode_unsigned(&in);
        decode_signed(&in);
        decode_bytes(&in);
        decode_word(&in);
        assert_true(decode_double(&in) == (len < SAMPLE.len ? 0 : 1.5));
        assert_int_equal(in.failed, len < SAMPLE.len);
    }
}

static void an_integer_beyond_64_bits_fails(void **state) {
    struct decoder in = {SLICE("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02\x01")};
    assert_int_equal(decode_unsigned(&in), 0);
    assert_true(in.failed);
    assert_int_equal(decode_unsigned(&in), 0);
}

static void a_count_beyond_the_input_fails(void **state) {
    struct decoder enough = {SLICE("\x02xy")}, too_short = {SLICE("\x03xy")};
    assert_int_equal(decode_count(&enough), 2);
    assert_int_equal(decode_count(&too_short), 0);
    assert_true(too_short.failed && !enough.failed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_primitive_has_its_fixed_spelling),
        cmocka_unit_test(integers_of_every_length_read_back),
        cmocka_unit_test(input_that_is_cut_anywhere_fails),
        cmocka_unit_test(an_integer_beyond_64_bits_fails),
        cmocka_unit_test(a_count_beyond_the_input_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
