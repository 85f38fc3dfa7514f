#include "api/observe/access_log.h"

#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "api/observe/logged_path.h"
#include "base/memory.h"
#include "base/thread.h"

#define MAX_UNWRITTEN (8 * MIB)
#define LONGEST_PATH_SHOWN 1024

struct access_log {
    const char *path;
    int fd;
    pthread_t thread;
    _Atomic uint64_t dropped;

    pthread_mutex_t lock; // guards the rest
    pthread_cond_t changed;
    struct buffer unwritten;
    bool reopening, closing;
};

static int open_path(const char *path) {
    if (strcmp(path, "-") == 0)
        return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    return open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0640);
}

static void reopen(struct access_log *log) {
    int fd = open_path(log->path);
    if (fd < 0) {
        notice_error("cannot open %s again: %s; the old file stays in use", log->path,
                     strerror(errno));
        return;
    }
    close(log->fd);
    log->fd = fd;
}

static void drop(struct access_log *log, struct slice lines) {
    uint64_t count = 0;
    for (size_t i = 0; i < lines.len; i++)
        count += lines.data[i] == '\n';
    log->dropped += count;
}

static void write_lines(struct access_log *log, struct slice lines) {
    for (ssize_t len; lines.len && (len = write(log->fd, lines.data, lines.len)) > 0;)
        lines = slice_skip(lines, (size_t)len);
    if (lines.len && !log->dropped)
        notice_error("cannot write to the access log %s: %s", log->path, strerror(errno));
    drop(log, lines);
}

static void *write_until_closed(void *argument) {
    struct access_log *log = argument;
    for (bool closing = false; !closing;) {
        pthread_mutex_lock(&log->lock);
        while (!log->unwritten.len && !log->reopening && !log->closing)
            pthread_cond_wait(&log->changed, &log->lock);
        struct buffer lines = log->unwritten;
        bool reopening = log->reopening;
        closing = log->closing;
        log->unwritten = (struct buffer){0};
        log->reopening = false;
        pthread_mutex_unlock(&log->lock);
        if (reopening)
            reopen(log);
        write_lines(log, buffer_slice(&lines));
        buffer_free(&lines);
    }
    return NULL;
}

struct access_log *access_log_open(const char *path, struct failure *failure) {
    int fd = open_path(path);
    if (fd < 0) {
        failure_set(failure, "cannot open the access log %s: %s", path, strerror(errno));
        return NULL;
    }
    struct access_log *log = memory_alloc(sizeof *log);
    *log = (struct access_log){path, fd, .lock = PTHREAD_MUTEX_INITIALIZER,
                               .changed = PTHREAD_COND_INITIALIZER};
    log->thread = thread_start("access-log", write_until_closed, log);
    return log;
}

static void signal_writer(struct access_log *log, bool *flag) {
    pthread_mutex_lock(&log->lock);
    *flag = true;
    pthread_cond_signal(&log->changed);
    pthread_mutex_unlock(&log->lock);
}

void access_log_close(struct access_log *log) {
    if (!log)
        return;
    signal_writer(log, &log->closing);
    pthread_join(log->thread, NULL);
    close(log->fd);
    memory_free(log);
}

void access_log_reopen(struct access_log *log) {
    signal_writer(log, &log->reopening);
}

uint64_t access_log_dropped(const struct access_log *log) {
    return log->dropped;
}

void access_log_submit(struct access_log *log, struct buffer *lines) {
    if (!lines->len)
        return;
    pthread_mutex_lock(&log->lock);
    bool fits = log->unwritten.len + lines->len <= MAX_UNWRITTEN;
    if (fits)
        buffer_append(&log->unwritten, buffer_slice(lines));
    pthread_cond_signal(&log->changed);
    pthread_mutex_unlock(&log->lock);
    if (!fits)
        drop(log, buffer_slice(lines));
    lines->len = 0;
}

static void write_time(struct json_writer *json) {
    int64_t now = system_clock.now(&system_clock);
    char text[40];
    size_t len =
        strftime(text, sizeof text, "%FT%T", gmtime_r(&(time_t){now / 1000}, &(struct tm){0}));
    snprintf(text + len, sizeof text - len, ".%03dZ", (int)(now % 1000));
    json_add_text(json, "time", slice_of(text));
}

void access_log_format(struct buffer *lines, const struct access_entry *entry) {
    const struct request *request = entry->request;
    struct json_writer *json = &(struct json_writer){.out = lines};
    char peer[ADDRESS_TEXT_MAX];
    address_format(entry->peer, peer);
    json_write_object_start(json);
    write_time(json);
    json_add_text(json, "peer", slice_of(peer));
    json_add_text(json, "method",
                  request->is_head                 ? SLICE("HEAD")
                  : request->method < METHOD_COUNT ? slice_of(method_name(request->method))
                                                   : SLICE("other"));
    json_add_text(json, "path", slice_head(logged_path(request), LONGEST_PATH_SHOWN));
    if (request->route)
        json_add_text(json, "route", slice_of(request->route->path));
    json_add_integer(json, "status", entry->status);
    if (request->problem)
        json_add_text(json, "code", slice_of(problem_code(request->problem)));
    json_add_integer(json, "bytes", (int64_t)entry->bytes);
    json_add_double(json, "seconds",
                    (double)(entry->watch->last_ns - entry->watch->first_ns) / 1e9);
    json_write_object_end(json);
    buffer_append_byte(lines, '\n');
}
