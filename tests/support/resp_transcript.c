#include "tests/support/resp_transcript.h"

#include "api/redis/resp_parser.h"
#include "base/memory.h"
#include "tests/support/session.h"

static const struct resp_limits limits = {8, 100};

void resp_transcribe(struct slice input, size_t step, struct buffer *out) {
    struct resp_parser parser = {0};
    struct arena arena = {0};
    enum resp_status status = RESP_INCOMPLETE;
    for (size_t start = 0, end = 0; status == RESP_COMMAND || end < input.len;) {
        if (status == RESP_INCOMPLETE)
            end = MIN(end + step, input.len);
        struct slice arrived = {input.data + start, end - start};
        char *copy = memory_alloc(MAX(arrived.len, 1));
        slice_copy_to(copy, arrived);
        struct resp_command command = {0};
        status = resp_parse(&parser, (struct slice){copy, arrived.len}, &limits, &arena, &command);
        for (size_t i = 0; status == RESP_COMMAND && i < command.argc; i++)
            word_quote(command.argv[i], out);
        memory_free(copy);
        if (status == RESP_COMMAND) {
            buffer_append_byte(out, ';');
            start += command.len;
        } else if (status != RESP_INCOMPLETE) {
            buffer_append(out, slice_of(status == RESP_FOREIGN ? "foreign" : command.error));
            break;
        }
    }
    arena_free(&arena);
}
