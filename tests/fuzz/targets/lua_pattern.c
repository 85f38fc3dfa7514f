// Lua's patterns, through each function that takes one. An input is "pattern\ntext\nreplacement".
#include "tests/fuzz/fuzz.h"

static const char script[] = "local pattern, text, replacement = unpack(ARGV)\n"
                             "pcall(string.find, text, pattern, 2)\n"
                             "pcall(string.match, text, pattern)\n"
                             "pcall(string.gsub, text, pattern, replacement)\n"
                             "for found in string.gmatch(text, pattern) do end";

void fuzz_start(void) {
    FUZZ_SEEDS("^(%a+)%s-(%d*)$\nab 12\n%2%1", "%b()%f[%w]()\n(a(b))c\n%0%%",
               "([^a-c%]]?)%1.\ndd.\nx");
}

void fuzz_one(struct slice input) {
    struct slice pattern = slice_split(&input, '\n'), text = slice_split(&input, '\n');
    FUZZ_RUN("EVAL", slice_of(script), SLICE("0"), pattern, text, input);
}
