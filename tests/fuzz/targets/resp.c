// RESP: the same commands are found however the input is cut up.
#include "tests/fuzz/fuzz.h"
#include "tests/support/resp_transcript.h"

void fuzz_start(void) {
    FUZZ_SEEDS("*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*0\r\n", "SET \"a\\x41\\n\" 'b\\'c'\r\nPING\n",
               "POST / HTTP/1.1\r\nHost: a\r\n");
}

void fuzz_one(struct slice input) {
    struct buffer whole = {0}, in_pieces = {0};
    resp_transcribe(input, MAX(input.len, 1), &whole);
    resp_transcribe(input, 1 + input.len / 64, &in_pieces);
    assert_slice_equal(buffer_slice(&in_pieces), buffer_slice(&whole));
    buffer_free(&whole);
    buffer_free(&in_pieces);
}
