#include "tests/support/test.h"

#include <unistd.h>

#include "base/mutex.h"
#include "base/thread.h"

#define THREADS 4
#define ADDITIONS 20000

struct guarded {
    struct mutex mutex;
    size_t total;
};

static void *add(void *argument) {
    struct guarded *guarded = argument;
    for (size_t i = 0; i < ADDITIONS; i++) {
        mutex_lock(&guarded->mutex);
        size_t seen = guarded->total;
        if (i % 1000 == 0) // longer than the others spin, so that they sleep
            usleep(200);
        guarded->total = seen + 1;
        mutex_unlock(&guarded->mutex);
    }
    return NULL;
}

static void one_thread_holds_it_at_a_time_and_every_sleeper_wakes(void **state) {
    struct guarded guarded = {0};
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        threads[i] = thread_start("add", add, &guarded);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(guarded.total, THREADS * ADDITIONS);
    assert_true(mutex_try_lock(&guarded.mutex));
    assert_false(mutex_try_lock(&guarded.mutex));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_thread_holds_it_at_a_time_and_every_sleeper_wakes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
