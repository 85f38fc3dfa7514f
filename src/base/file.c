#include "base/file.h"

#include <errno.h>
#include <stdio.h>

#define LARGEST_FILE (64 * MIB)

bool file_read(const char *path, struct buffer *contents, struct failure *failure) {
    FILE *file = fopen(path, "re");
    if (!file)
        return failure_set(failure, "cannot read %s: %s", path, strerror(errno));
    for (size_t len = 1; len && contents->len <= LARGEST_FILE; contents->len += len)
        len = fread(buffer_reserve(contents, BUFSIZ), 1, BUFSIZ, file);
    int error = ferror(file) ? errno : contents->len > LARGEST_FILE ? EFBIG : 0;
    fclose(file);
    *buffer_reserve(contents, 1) = '\0';
    return !error || failure_set(failure, "cannot read %s: %s", path, strerror(error));
}
