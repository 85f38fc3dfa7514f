// JSONPath in both dialects, to read and to write.
#include "tests/fuzz/fuzz.h"

static const char document[] = "{\"a\":[1,2.5,\"x\",null,[true],{\"a\":{\"b\":\"\\u00e9\"}}],\"b\":"
                               "{\"a\":[],\"c\":-1},\"\":0}";

void fuzz_start(void) {
    FUZZ_SEEDS("$..a[0,-1,1:5:2,*]", "$['b'][\"\\u0061\"]", ".b.c",
               "$.a[?@ > 1 && !(@.a || $.b.c <= -1e0)]", "$..[?length(@) == count(@.*)]",
               "$.a[?match(@, '[a-z]+|\\\\p{L}{1,2}')]",
               "$..[?search(value(@..b), $.a[2]) || @ != null]", "$.a[?(@ =~ \"(?i)X\")]");
}

void fuzz_one(struct slice input) {
    struct slice key = SLICE("json");
    assert_int_equal(FUZZ_RUN("JSON.SET", key, SLICE("$"), slice_of(document)).kind, REPLY_STATUS);
    FUZZ_RUN("JSON.QUERY", key, input);
    FUZZ_RUN("JSON.GET", key, input);
    FUZZ_RUN("JSON.ARRPOP", key, input);
    FUZZ_RUN("JSON.SET", key, input, SLICE("{\"a\":[1]}"));
    FUZZ_RUN("JSON.DEL", key, input);
}
