// Preloaded into a Redis, so that its time of day is the test's: the milliseconds in a shared file.
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>

static const _Atomic int64_t *milliseconds;

__attribute__((constructor)) static void map_clock(void) {
    const char *path = getenv("TEST_CLOCK_FILE");
    milliseconds =
        mmap(NULL, sizeof *milliseconds, PROT_READ, MAP_SHARED, open(path ?: "", O_RDONLY), 0);
    if (milliseconds == MAP_FAILED)
        abort();
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int gettimeofday(struct timeval *restrict time, void *restrict zone) {
    int64_t now = *milliseconds;
    *time = (struct timeval){now / 1000, now % 1000 * 1000};
    return 0;
}
