// Work that runs out of working memory is told the true cause, and keeps none of that memory.
#include "base/memory.h"
#include "tests/support/durable.h"
#include "tests/support/process.h"
#include "tests/support/session.h"

#define TOO_MUCH_WORK                                                                              \
    "-TOOLARGE that needs more working memory than --max-buffered allows; do less at a time"

static void a_script_with_a_short_answer_is_not_told_that_its_reply_is_too_large(void **state) {
    struct process site;
    process_open(&site);
    struct disk *disk = disk_open(site.folder, DISK_WRITE, &(struct failure){0});
    struct engine_options options = durable_options(disk);
    options.buffered = &(struct quota){.limit = MIB};
    struct session *session = session_open(options);
    size_t before = memory_scratch();

    assert_reply(
        session,
        "EVAL \"for i = 1, 1e4 do redis.call('SET', 'k', ('x'):rep(4000)) end return 1\" 0",
        TOO_MUCH_WORK);
    assert_reply(session, "EXISTS k", "0");
    assert_in_range(memory_scratch(), 0, before + MIB);

    session_close(session);
    disk_close(disk);
    process_close(&site);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_script_with_a_short_answer_is_not_told_that_its_reply_is_too_large),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
