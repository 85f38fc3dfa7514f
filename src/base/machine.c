#include "base/machine.h"

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/file.h"
#include "base/number.h"

// Empty if it cannot be read.
static struct slice contents_of(const char *path, struct arena *arena) {
    struct buffer contents = {0};
    struct failure ignored;
    file_read(path, &contents, &ignored);
    return arena_take(arena, &contents);
}

// The number at that place among the file's words, or 0 for anything else, such as "max" or -1.
static size_t number_in(const char *folder, const char *file, size_t place, struct arena *arena) {
    struct slice words =
        slice_trim(contents_of(arena_printf(arena, "%s/%s", folder, file).data, arena));
    while (place--)
        slice_split(&words, ' ');
    int64_t number;
    return number_parse_integer(slice_split(&words, ' '), &number) && number > 0 ? (size_t)number
                                                                                 : 0;
}

// The limit that one cgroup sets, or 0.
typedef size_t limit_reader(const char *folder, bool version_1, struct arena *arena);

static size_t memory_limit(const char *folder, bool version_1, struct arena *arena) {
    return number_in(folder, version_1 ? "memory.limit_in_bytes" : "memory.max", 0, arena);
}

static size_t cpu_limit(const char *folder, bool version_1, struct arena *arena) {
    size_t quota = number_in(folder, version_1 ? "cpu.cfs_quota_us" : "cpu.max", 0, arena);
    size_t period =
        number_in(folder, version_1 ? "cpu.cfs_period_us" : "cpu.max", !version_1, arena);
    return period ? (quota + period - 1) / period : 0;
}

static bool lists(struct slice controllers, const char *name) {
    while (controllers.data)
        if (slice_is(slice_split(&controllers, ','), name))
            return true;
    return false;
}

// A cgroup's limit binds every group below it, so all ancestors are read. In a container the path
// may be the host's, and then only the mount itself exists.
static size_t tightest_limit(const char *root, const char *controller, limit_reader *read_limit,
                             size_t tightest) {
    struct arena arena = {0};
    struct slice lines =
        contents_of(arena_printf(&arena, "%s/proc/self/cgroup", root).data, &arena);
    while (lines.len) {
        struct slice group = slice_split(&lines, '\n'); // number:controllers:path
        slice_split(&group, ':');
        struct slice controllers = slice_split(&group, ':');
        bool version_1 = lists(controllers, controller);
        if (!group.data || (controllers.len && !version_1))
            continue;
        for (const char *end = group.data + group.len; end;
             end = memrchr(group.data, '/', (size_t)(end - group.data))) {
            const char *folder =
                arena_printf(&arena, "%s/sys/fs/cgroup/%s%.*s", root, version_1 ? controller : "",
                             (int)(end - group.data), group.data)
                    .data;
            size_t limit = read_limit(folder, version_1, &arena);
            tightest = limit ? MIN(tightest, limit) : tightest;
        }
    }
    arena_free(&arena);
    return tightest;
}

size_t machine_memory(const char *root) {
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    return tightest_limit(root, "memory", memory_limit, physical);
}

size_t machine_cpus(const char *root) {
    cpu_set_t cpus;
    bool known = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
    return tightest_limit(root, "cpu", cpu_limit, known ? (size_t)CPU_COUNT(&cpus) : 1);
}

size_t machine_resident_memory(void) {
    struct arena arena = {0};
    const char *second_figure = strchr(contents_of("/proc/self/statm", &arena).data, ' ');
    size_t pages = second_figure ? strtoull(second_figure, NULL, 10) : 0;
    arena_free(&arena);
    return pages * (size_t)getpagesize();
}
