// An upstream's replies: a value ends at the same byte whether it is read whole, read in pieces or
// skipped, and whatever it holds can be copied, or taken for a slot map.
#include "api/backend/upstream/answer.h"
#include "api/backend/upstream/topology.h"
#include "base/memory.h"
#include "tests/fuzz/fuzz.h"

void fuzz_start(void) {
    FUZZ_SEEDS("%2\r\n+a\r\n~2\r\n,1.5\r\n#t\r\n$4\r\n\r\n\r\n\r\n*3\r\n_\r\n:-7\r\n-ERR x\r\n",
               ">4\r\n=6\r\ntxt:hi\r\n(12\r\n$-1\r\n*-1\r\n+next\r\n",
               "*1\r\n*4\r\n:0\r\n:16383\r\n*2\r\n$1\r\na\r\n:7000\r\n*2\r\n$0\r\n\r\n:7001\r\n");
}

// Gives the input `piece` more bytes at a time, and skips once `kept` bytes have arrived. Returns
// where the value ends, or 0.
static size_t find_end(struct slice input, size_t piece, size_t kept) {
    struct resp_scan scan = {0};
    struct slice arrived = {input.data, 0};
    for (size_t total = 0; total < input.len;) {
        bool skips = total > kept;
        size_t more = MIN(piece, input.len - total);
        arrived.len += more;
        total += more;
        enum resp_progress progress =
            skips ? resp_skip(&scan, &arrived) : resp_scan(&scan, arrived);
        if (progress != RESP_INCOMPLETE)
            return progress == RESP_COMPLETE ? total - arrived.len + scan.len : 0;
    }
    return 0;
}

void fuzz_one(struct slice input) {
    size_t end = find_end(input, input.len, SIZE_MAX), piece = 1 + input.len / 32;
    assert_int_equal(find_end(input, piece, SIZE_MAX), end);
    assert_int_equal(find_end(input, piece, input.len / 4), end);
    if (!end)
        return;
    const struct resp_value *value = resp_build(input, &fuzz_arena);
    struct reply reply = {0};
    answer_copy(&reply, value);
    reply_free(&reply);
    memory_free(slot_map_parse(value, &(struct endpoint){"asked", 1}));
}
