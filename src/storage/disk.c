#include "storage/disk.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

struct real_disk {
    struct disk disk;
    int folder;
    char path[];
};

static int folder_of(struct disk *disk) {
    return CONTAINER_OF(disk, struct real_disk, disk)->folder;
}

static int or_errno(int result) {
    return result < 0 ? -errno : result;
}

static int real_open(struct disk *disk, const char *name, enum disk_access access) {
    static const int flags[] = {
        [DISK_READ] = O_RDONLY, [DISK_WRITE] = O_RDWR, [DISK_CREATE] = O_RDWR | O_CREAT | O_TRUNC};
    return or_errno(openat(folder_of(disk), name, flags[access] | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

static void real_close(struct disk *disk, int handle) {
    close(handle);
}

static int64_t real_size(struct disk *disk, int handle) {
    struct stat status;
    return fstat(handle, &status) < 0 ? -errno : status.st_size;
}

static int real_read(struct disk *disk, int handle, char *bytes, size_t len, uint64_t offset) {
    for (size_t done = 0; done < len;) {
        ssize_t count = TEMP_FAILURE_RETRY(pread(handle, bytes + done, len - done, offset + done));
        if (count <= 0)
            return count < 0 ? -errno : -ENODATA;
        done += count;
    }
    return 0;
}

static int real_write(struct disk *disk, int handle, struct slice bytes, uint64_t offset) {
    while (bytes.len) {
        ssize_t count = TEMP_FAILURE_RETRY(pwrite(handle, bytes.data, bytes.len, offset));
        if (count < 0)
            return -errno;
        bytes = slice_skip(bytes, count);
        offset += count;
    }
    return 0;
}

static int real_allocate(struct disk *disk, int handle, uint64_t offset, uint64_t len) {
    int error;
    do
        error = posix_fallocate(handle, offset, len);
    while (error == EINTR);
    return -error;
}

static int real_truncate(struct disk *disk, int handle, uint64_t size) {
    return or_errno(TEMP_FAILURE_RETRY(ftruncate(handle, size)));
}

static void real_write_back(struct disk *disk, int handle) {
    sync_file_range(handle, 0, 0, SYNC_FILE_RANGE_WRITE);
}

static int real_sync(struct disk *disk, int handle) {
    return or_errno(fdatasync(handle));
}

static int real_list(struct disk *disk, disk_visitor *visit, void *context) {
    int handle = real_open(disk, ".", DISK_READ);
    if (handle < 0)
        return handle;
    DIR *entries = fdopendir(handle);
    const struct dirent *entry;
    while (entries && (errno = 0, entry = readdir(entries)))
        visit(context, entry->d_name);
    int error = errno;
    entries ? closedir(entries) : close(handle);
    return -error;
}

static int real_rename(struct disk *disk, const char *from, const char *to) {
    return or_errno(renameat(folder_of(disk), from, folder_of(disk), to));
}

static int real_remove(struct disk *disk, const char *name) {
    return or_errno(unlinkat(folder_of(disk), name, 0));
}

static int real_sync_folder(struct disk *disk) {
    return or_errno(fsync(folder_of(disk)));
}

// Opens the folder, making whichever parts of the path are missing. Each is synced in its parent,
// or a crash could take the folder with everything in it.
static int make_folder(const char *path) {
    int folder = or_errno(open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC));
    for (struct slice rest = slice_of(path); rest.data && folder >= 0;) {
        char name[NAME_MAX + 2];
        struct slice part = slice_split(&rest, '/');
        if (!part.len)
            continue;
        snprintf(name, sizeof name, "%.*s", SLICE_ARGS(part));
        int parent = folder, made = or_errno(mkdirat(parent, name, S_IRWXU));
        if (made == 0) {
            int readable = openat(parent, ".", O_RDONLY | O_CLOEXEC);
            made = readable < 0 ? -errno : or_errno(fsync(readable));
            if (readable >= 0)
                close(readable);
        }
        folder =
            made && made != -EEXIST ? made : or_errno(openat(parent, name, O_PATH | O_CLOEXEC));
        close(parent);
    }
    return folder < 0 ? folder : close(folder);
}

static int open_folder(const char *path, enum disk_access access) {
    int folder = or_errno(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (folder != -ENOENT || access != DISK_CREATE)
        return folder;
    int error = make_folder(path);
    return error ? error : open_folder(path, DISK_WRITE);
}

struct disk *disk_open(const char *path, enum disk_access access, struct failure *failure) {
    int folder = open_folder(path, access);
    if (folder < 0) {
        failure_set(failure, "cannot open the data folder %s: %s", path, strerror(-folder));
        return NULL;
    }
    if (flock(folder, (access == DISK_READ ? LOCK_SH : LOCK_EX) | LOCK_NB) < 0) {
        if (errno == EWOULDBLOCK)
            failure_set(failure, "the data folder %s is in use by another process", path);
        else
            failure_set(failure, "cannot lock the data folder %s: %s", path, strerror(errno));
        close(folder);
        return NULL;
    }
    size_t path_size = strlen(path) + 1;
    struct real_disk *real = memory_alloc(sizeof *real + path_size);
    real->folder = folder;
    real->disk = (struct disk){
        .path = memcpy(real->path, path, path_size),
        .open = real_open,
        .close = real_close,
        .size = real_size,
        .read = real_read,
        .write = real_write,
        .allocate = real_allocate,
        .truncate = real_truncate,
        .write_back = real_write_back,
        .sync = real_sync,
        .list = real_list,
        .rename = real_rename,
        .remove = real_remove,
        .sync_folder = real_sync_folder,
    };
    return &real->disk;
}

void disk_close(struct disk *disk) {
    close(folder_of(disk));
    memory_free(CONTAINER_OF(disk, struct real_disk, disk));
}

bool disk_error_is_full(int error) {
    return error == -ENOSPC || error == -EDQUOT || error == -EFBIG;
}

bool disk_check(const struct disk *disk, int64_t result, const char *action, const char *name,
                struct failure *failure) {
    if (result >= 0)
        return true;
    failure_set(failure, "cannot %s %s/%s: %s", action, disk->path, name, strerror((int)-result));
    failure->error = (int)-result;
    return false;
}
