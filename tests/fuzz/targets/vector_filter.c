// Filters on a vector's attributes. An input is "filter\nattributes".
#include "base/memory.h"
#include "tests/fuzz/fuzz.h"
#include "types/vector/filter.h"

#define FILM "\n{\"year\":1999,\"title\":\"Heat\",\"tags\":[\"crime\",7,null],\"seen\":true}"

void fuzz_start(void) {
    FUZZ_SEEDS(".year >= 1980 and (.title in ['Heat', 2] or not .seen)" FILM,
               "-.year ** 2 % 7 / 0.5 != 1e3 || \"cr\\\"ime\" in .tags && !null" FILM);
}

void fuzz_one(struct slice input) {
    struct slice error = {0};
    const struct filter *filter = filter_compile(slice_split(&input, '\n'), &fuzz_arena, &error);
    assert_true(filter || error.len);
    struct attributes *attributes =
        input.data ? attributes_parse(input, &(struct json_fault){0}) : NULL;
    if (filter)
        filter_accepts(filter, attributes);
    memory_free(attributes);
}
