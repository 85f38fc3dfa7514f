#include "base/slab.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.h"
#include "tests/support/test.h"

#define BLOCK_COUNT 200000
#define THREADS 4

static void *blocks[BLOCK_COUNT];

static void a_block_is_less_than_a_step_larger_than_asked(void **state) {
    for (size_t size = SLAB_MIN_SIZE; size <= SLAB_MAX_SIZE; size++) {
        void *block = slab_alloc(size);
        assert_true(slab_owns(block));
        assert_int_equal((uintptr_t)block % (size % 8 ? SLAB_STEP : 8), 0);
        assert_in_range(slab_size(block), size, size + SLAB_STEP - 1);
        slab_free(block);
    }
    assert_false(slab_owns(NULL));
    assert_false(slab_owns(blocks));
}

static size_t count_resident_blocks(void) {
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE);
    size_t count = 0;
    for (size_t i = 0; i < BLOCK_COUNT; i += 100) {
        unsigned char resident;
        assert_int_equal(mincore((void *)((uintptr_t)blocks[i] & -page_size), 1, &resident), 0);
        count += resident & 1 ? 100 : 0;
    }
    return count;
}

static void *free_in_random_order(void *unused) {
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        slab_free(blocks[i * 7919 % BLOCK_COUNT]);
    return NULL;
}

static void memory_that_another_thread_frees_goes_back_to_the_system(void **state) {
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        blocks[i] = memset(slab_alloc(104), 1, 104);
    assert_int_equal(count_resident_blocks(), BLOCK_COUNT);
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, free_in_random_order, NULL), 0);
    pthread_join(thread, NULL);
    assert_in_range(count_resident_blocks(), 0, BLOCK_COUNT / 20);
}

static _Atomic(unsigned char *) mailboxes[4096];
static _Atomic size_t damaged;

static void check_and_free(unsigned char *block) {
    if (!block)
        return;
    if (memcmp(block, block + 1, slab_size(block) - 1) != 0)
        damaged++;
    slab_free(block);
}

// Sizes drift, so that pages empty and are taken for other sizes.
static void *trade_blocks(void *seed) {
    struct random random = {(uintptr_t)seed};
    for (size_t i = 0; i < 100000; i++) {
        size_t size = (i / 100 + random_below(&random, 16)) % SLAB_MAX_SIZE;
        unsigned char *block = slab_alloc(MAX(size, SLAB_MIN_SIZE));
        memset(block, (int)random_below(&random, 256), slab_size(block));
        size_t mailbox = random_below(&random, COUNT_OF(mailboxes));
        check_and_free(atomic_exchange(&mailboxes[mailbox], block));
    }
    return NULL;
}

static void blocks_that_pass_between_threads_never_overlap(void **state) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, trade_blocks, (void *)i), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < COUNT_OF(mailboxes); i++)
        check_and_free(mailboxes[i]);
    assert_int_equal(damaged, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_is_less_than_a_step_larger_than_asked),
        cmocka_unit_test(memory_that_another_thread_frees_goes_back_to_the_system),
        cmocka_unit_test(blocks_that_pass_between_threads_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
