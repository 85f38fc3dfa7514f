// Strings in every form, against plain arrays that are read one bit at a time.
#include "base/random.h"
#include "tests/support/test.h"
#include "types/bitmap.h"

#define MAX_BYTES (600 * KIB)
#define PAGE (8 * KIB)

struct sample {
    struct value value;
    size_t len;
    uint8_t model[MAX_BYTES];
};

static bool model_bit(const struct sample *sample, uint64_t index) {
    return sample->model[index / 8] >> (7 - index % 8) & 1;
}

// Mostly near the start of a page, where runs meet and cross.
static size_t random_offset(struct random *random, size_t limit) {
    size_t near = random_below(random, 4) * PAGE + random_below(random, 40);
    return random_below(random, 4) ? MIN(near - MIN(near, 20), limit) : random_below(random, limit);
}

static void write_bytes(struct sample *sample, size_t offset, size_t len, int fill,
                        struct random *random) {
    for (size_t i = 0; i < len; i++)
        sample->model[offset + i] = (uint8_t)(fill < 0 ? random_next(random) : (uint64_t)fill);
    string_write(&sample->value.string, offset,
                 (struct slice){(char *)sample->model + offset, len});
    sample->len = MAX(sample->len, offset + len);
}

static void write_field(struct sample *sample, size_t limit, struct random *random) {
    uint64_t from = 8 * random_offset(random, limit - 9) + random_below(random, 8);
    uint64_t value = random_next(random), before = 0;
    unsigned width = random_below(random, 2) ? 1 : 1 + (unsigned)random_below(random, 64);
    for (uint64_t at = from; at < from + width; at++) {
        before = before << 1 | model_bit(sample, at);
        if (model_bit(sample, at) != (value >> (from + width - 1 - at) & 1))
            sample->model[at / 8] ^= 0x80 >> at % 8;
    }
    assert_int_equal(bitmap_field(&sample->value.string, from, width), before);
    bitmap_set_field(&sample->value, from, width, value);
    sample->len = MAX(sample->len, (from + width + 7) / 8);
}

static void change(struct sample *sample, size_t limit, struct random *random) {
    size_t choice = random_below(random, 40), offset = random_offset(random, limit);
    size_t len = random_below(random, MIN(limit - offset, choice ? 3 * PAGE : 600));
    if (choice < 3)
        write_bytes(sample, offset, len, choice == 0 ? -1 : choice == 1 ? 0 : 0xff, random);
    else
        write_field(sample, limit, random);
}

static void check_range(const struct sample *sample, struct random *random, struct arena *arena) {
    uint64_t from = 8 * random_offset(random, sample->len) + random_below(random, 8);
    uint64_t to = from + random_below(random, random_below(random, 16) ? 600 : 20 * PAGE);
    to = MIN(to, 8 * sample->len);
    from = MIN(from, to);
    uint64_t count = 0, first[2] = {to, to};
    for (uint64_t at = to; at-- > from;) {
        count += model_bit(sample, at);
        first[model_bit(sample, at)] = at;
    }
    assert_int_equal(bitmap_count(&sample->value.string, from, to, arena), count);
    assert_int_equal(bitmap_find(&sample->value.string, false, from, to, arena), first[0]);
    assert_int_equal(bitmap_find(&sample->value.string, true, from, to, arena), first[1]);
}

static void check_bytes(const struct string *string, const uint8_t *model, size_t len) {
    struct arena arena = {0};
    assert_true(slice_equal(string_bytes(string, &arena), (struct slice){(char *)model, len}));
    arena_free(&arena);
}

static void check_saved(const struct sample *sample) {
    struct buffer saved = {0};
    string_save(&sample->value.string, &saved);
    struct decoder in = {buffer_slice(&saved)};
    struct string loaded = string_load(&in);
    assert_false(in.failed);
    check_bytes(&loaded, sample->model, sample->len);
    struct string copy = string_copy(&loaded, &(struct arena){0});
    string_free(&loaded);
    check_bytes(&copy, sample->model, sample->len);
    string_free(&copy);
    buffer_free(&saved);
}

// A long one starts out sparse.
static void start(struct sample *sample, size_t len, struct random *random) {
    string_free(&sample->value.string);
    memset(sample, 0, sizeof *sample);
    sample->value.type = TYPE_STRING;
    write_bytes(sample, len - 1, 1, -1, random);
}

static void random_writes_read_back_in_every_way(void **state) {
    static struct sample sample;
    size_t sparse_steps = 0, plain_steps = 0;
    for (struct random random = {1}; plain_steps < 1000 || sparse_steps < 8000;) {
        struct arena arena = {0};
        start(&sample, MAX_BYTES / (1 + random_below(&random, 8)), &random);
        for (size_t step = 0; step < 1000; step++) {
            change(&sample, MAX_BYTES, &random);
            check_range(&sample, &random, &arena);
            ++*(sample.value.string.form == STRING_SPARSE ? &sparse_steps : &plain_steps);
            if (step % 50 == 0)
                check_saved(&sample);
        }
        check_bytes(&sample.value.string, sample.model, sample.len);
        arena_free(&arena);
    }
    string_free(&sample.value.string);
}

static uint8_t apply(enum bitmap_operator kind, uint8_t x, uint8_t y, uint8_t z) {
    const int results[] = {
        [BITMAP_AND] = x & y & z,
        [BITMAP_OR] = x | y | z,
        [BITMAP_XOR] = x ^ y ^ z,
        [BITMAP_NOT] = ~x,
        [BITMAP_ONE] = (x & ~y & ~z) | (~x & y & ~z) | (~x & ~y & z),
        [BITMAP_DIFF] = x & ~(y | z),
        [BITMAP_DIFF1] = ~x & (y | z),
        [BITMAP_ANDOR] = x & (y | z),
    };
    return (uint8_t)results[kind];
}

static void every_operator_works_on_any_mix_of_forms(void **state) {
    static struct sample samples[3];
    static uint8_t expected[MAX_BYTES];
    const struct string *sources[] = {&samples[0].value.string, &samples[1].value.string,
                                      &samples[2].value.string};
    struct random random = {2};
    size_t in_place = 0;
    for (size_t round = 0; round < 80; round++) {
        for (size_t i = 0; i < 3; i++) {
            size_t len = 10 + random_below(&random, random_below(&random, 3) ? 5 * PAGE : 400000);
            start(&samples[i], len, &random);
            for (size_t step = 0; step < 60; step++)
                change(&samples[i], len, &random);
        }
        enum bitmap_operator kind = round % 8;
        struct bitmap_operation operation = {kind, sources, kind == BITMAP_NOT ? 1 : 3};
        size_t len = bitmap_result_len(&operation);
        for (size_t i = 0; i < len; i++)
            expected[i] =
                apply(kind, samples[0].model[i], samples[1].model[i], samples[2].model[i]);
        struct string result = bitmap_combine(&operation);
        check_bytes(&result, expected, len);
        uint64_t count = 0;
        for (size_t i = 0; i < len; i++)
            count += (uint64_t)__builtin_popcount(expected[i]);
        assert_int_equal(bitmap_result_count(&operation), count);
        string_free(&result);
        for (size_t i = 0; i < 3; i++) {
            if (bitmap_combine_in_place(&operation, &samples[i].value)) {
                check_bytes(&samples[i].value.string, expected, len);
                in_place++;
                break;
            }
        }
    }
    assert_true(in_place >= 16);
    for (size_t i = 0; i < 3; i++)
        string_free(&samples[i].value.string);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_writes_read_back_in_every_way),
        cmocka_unit_test(every_operator_works_on_any_mix_of_forms),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
