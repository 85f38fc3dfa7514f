#include "base/machine.h"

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
    struct slice copy = arena_copy(arena, buffer_slice(&contents));
    buffer_free(&contents);
    return copy;
}

// Checks each ancestor too: its limit applies to the cgroups below it, and in a container the path
// may be the host's, of which only the mount point exists.
static size_t tightest_limit(const char *mount, struct slice group, const char *file,
                             struct arena *arena) {
    size_t tightest = SIZE_MAX;
    for (;;) {
        const char *path = arena_printf(arena, "%s%.*s/%s", mount, SLICE_ARGS(group), file).data;
        int64_t limit;
        if (number_parse_integer(slice_trim(contents_of(path, arena)), &limit) && limit > 0)
            tightest = MIN(tightest, (size_t)limit);
        const char *parent_end = memrchr(group.data, '/', group.len);
        if (!parent_end)
            return tightest;
        group.len = (size_t)(parent_end - group.data);
    }
}

size_t machine_memory(const char *root) {
    struct arena arena = {0};
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    struct slice lines =
        contents_of(arena_printf(&arena, "%s/proc/self/cgroup", root).data, &arena);
    while (lines.len) {
        struct slice group = slice_split(&lines, '\n'); // number:controllers:path
        slice_split(&group, ':');
        struct slice controllers = slice_split(&group, ':');
        bool version_1 = slice_equal(controllers, SLICE("memory"));
        if (!group.data || (controllers.len && !version_1))
            continue;
        const char *mount =
            arena_printf(&arena, "%s/sys/fs/cgroup%s", root, version_1 ? "/memory" : "").data;
        size_t limit = tightest_limit(mount, group,
                                      version_1 ? "memory.limit_in_bytes" : "memory.max", &arena);
        memory = MIN(memory, limit);
    }
    arena_free(&arena);
    return memory;
}

size_t machine_resident_memory(void) {
    struct arena arena = {0};
    const char *second_figure = strchr(contents_of("/proc/self/statm", &arena).data, ' ');
    size_t pages = second_figure ? strtoull(second_figure, NULL, 10) : 0;
    arena_free(&arena);
    return pages * (size_t)getpagesize();
}
