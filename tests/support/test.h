// cmocka, with the headers that it needs before it, and assertions about slices.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/slice.h"

#ifdef __clang_analyzer__
// A failed assertion leaves by longjmp, which cmocka's header does not tell the analyser.
#undef assert_true
#undef assert_false
#undef assert_non_null
#undef fail
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_false(condition) assert_true(!(condition))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define fail() abort()
#endif

#define assert_slice_equal(actual, expected)                                                       \
    do {                                                                                           \
        struct slice actual_ = (actual), expected_ = (expected);                                   \
        if (!slice_equal(actual_, expected_))                                                      \
            fail_msg("\"%.*s\" is not \"%.*s\"", SLICE_ARGS(actual_), SLICE_ARGS(expected_));      \
    } while (0)

#define assert_slice_is(actual, text) assert_slice_equal(actual, slice_of(text))
