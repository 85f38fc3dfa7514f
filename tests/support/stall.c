#include "tests/support/stall.h"

#include <semaphore.h>

#include "api/state/worker.h"

static sem_t begun, ended;

__attribute__((constructor)) static void make_semaphores(void) {
    sem_init(&begun, false, 0);
    sem_init(&ended, false, 0);
}

static void stall(struct task *task) {
    sem_post(&begun);
    sem_wait(&ended);
}

void stall_begin(const struct http *http, size_t worker) {
    static struct task task = {stall};
    loop_post(http->server->workers[worker].loop, &task);
    sem_wait(&begun);
}

void stall_end(void) {
    sem_post(&ended);
}
