#include "base/thread.h"

#include <string.h>

#include "base/notice.h"

pthread_t thread_start(const char *name, void *(*run)(void *), void *argument) {
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    if (error)
        notice_fatal("cannot start the %s thread: %s", name, strerror(error));
    pthread_setname_np(thread, name);
    return thread;
}
