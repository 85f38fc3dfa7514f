#include "base/rdb.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <unistd.h>

#include "base/arena.h"

#define HEAD_SIZE 9 // "REDIS0012" or "VALKEY080"
#define PORT "6390"

static const char *shell_word(struct arena *arena, struct slice text) {
    char *word = arena_alloc(arena, 4 * text.len + sizeof "''"), *end = word + 1;
    bool plain = true;
    for (size_t i = 0; i < text.len; i++) {
        plain &= isalnum((unsigned char)text.data[i]) || strchr("./-_", text.data[i]);
        end = slice_copy_to(end, text.data[i] == '\'' ? SLICE("'\\''")
                                                      : (struct slice){text.data + i, 1});
    }
    *word = '\'';
    slice_copy_to(end, (struct slice){"'", 2});
    return plain ? arena_copy(arena, text).data : word;
}

bool rdb_check_head(struct slice head, const char *path, const char *folder,
                    struct failure *failure) {
    bool is_valkey = slice_starts_with(head, SLICE("VALKEY"));
    if (head.len < HEAD_SIZE || !isdigit((unsigned char)head.data[HEAD_SIZE - 1]) ||
        !(is_valkey || slice_starts_with(head, SLICE("REDIS"))))
        return true;
    bool is_piped = strcmp(path, "-") == 0;
    const char *slash = strrchr(path, '/'), *name = is_piped ? "dump.rdb"
                                                    : slash  ? slash + 1
                                                             : path;
    struct slice directory =
        slash ? (struct slice){path, MAX(1, (size_t)(slash - path))} : SLICE(".");
    struct arena arena = {0};
    failure_set(
        failure,
        "%s is an RDB file, which structd does not read. Load it through a server that does:\n"
        "  %s-server --bind 127.0.0.1 --port " PORT
        " --dir %s --dbfilename %s --save '' --daemonize yes\n"
        "  structd import redis://127.0.0.1:" PORT " --data %s",
        is_piped ? "the input" : path, is_valkey ? "valkey" : "redis",
        shell_word(&arena, directory), shell_word(&arena, slice_of(name)),
        shell_word(&arena, slice_of(folder)));
    arena_free(&arena);
    return false;
}

bool rdb_check_file(const char *path, const char *folder, struct failure *failure) {
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return true;
    char head[HEAD_SIZE];
    ssize_t len = pread(file, head, sizeof head, 0);
    close(file);
    return rdb_check_head((struct slice){head, (size_t)MAX(len, 0)}, path, folder, failure);
}

bool rdb_check_folder(const char *folder, struct failure *failure) {
    DIR *files = opendir(folder);
    if (!files)
        return true;
    struct arena arena = {0};
    bool passed = true;
    for (const struct dirent *file; passed && (file = readdir(files));)
        passed = fnmatch("*.rdb", file->d_name, 0) != 0 ||
                 rdb_check_file(arena_printf(&arena, "%s/%s", folder, file->d_name).data, folder,
                                failure);
    arena_free(&arena);
    closedir(files);
    return passed;
}
