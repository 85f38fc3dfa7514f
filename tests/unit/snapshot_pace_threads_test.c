#include "engine/snapshot_pace.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "tests/support/test.h"

#define STRIPE 7
#define SLOW_WRITE_NS (20 * NS_PER_MS)

static struct keyspace keyspace;
static struct snapshot_pace pace;

static void *take_slice(void *unused) {
    pace_lock(&pace, &keyspace, STRIPE);
    mutex_unlock(&keyspace.stripes[STRIPE].lock);
    return NULL;
}

static void a_slow_write_leaves_its_stripe_to_the_snapshot_for_a_while(void **state) {
    take_slice(NULL);
    assert_false(pace_is_reserved(&pace, STRIPE));

    mutex_lock(&keyspace.stripes[STRIPE].lock);
    pthread_t snapshot = thread_start("snapshot", take_slice, NULL);
    while (!pace_is_reserved(&pace, STRIPE))
        usleep(100);
    assert_false(pace_is_reserved(&pace, STRIPE + 1));
    usleep(SLOW_WRITE_NS / 1000);
    int64_t unlocked_at = clock_monotonic_ns();
    mutex_unlock(&keyspace.stripes[STRIPE].lock);
    pthread_join(snapshot, NULL);

    assert_in_range(pace.reserved[STRIPE].until, unlocked_at + SLOW_WRITE_NS / 2, INT64_MAX - 1);
    assert_int_equal(pace.work_ends, pace.reserved[STRIPE].until); // it takes no pause meanwhile
    while (pace_is_reserved(&pace, STRIPE))
        usleep(100);
}

// Only reads can hold a reserved stripe, and slow ones in a row would keep writes out for good.
static void a_wait_for_a_reserved_stripe_does_not_extend_its_reservation(void **state) {
    int64_t until = INT64_MAX - 1;
    pace.reserved[STRIPE].until = until;
    mutex_lock(&keyspace.stripes[STRIPE].lock);
    pthread_t snapshot = thread_start("snapshot", take_slice, NULL);
    while (keyspace.stripes[STRIPE].lock.state != MUTEX_CONTENDED)
        usleep(100);
    int64_t while_waiting = pace.reserved[STRIPE].until;
    mutex_unlock(&keyspace.stripes[STRIPE].lock);
    pthread_join(snapshot, NULL);
    assert_int_equal(while_waiting, until);
    assert_int_equal(pace.reserved[STRIPE].until, until);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_slow_write_leaves_its_stripe_to_the_snapshot_for_a_while),
        cmocka_unit_test(a_wait_for_a_reserved_stripe_does_not_extend_its_reservation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
