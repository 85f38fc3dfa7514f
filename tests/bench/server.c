#include "tests/bench/server.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/notice.h"

static int cores[2];

const char *server_name(enum server_kind kind) {
    return (const char *[]){"Redis", "Valkey", "Webdis", "structd", "structd"}[kind];
}

const char *server_program(enum server_kind kind) {
    if (kind == STRUCTD)
        return "build/structd";
    return getenv(kind == VALKEY ? "VALKEY_SERVER" : "REDIS8_SERVER");
}

bool server_installed(enum server_kind kind) {
    return server_program(kind) && access(server_program(kind), X_OK) == 0;
}

void cores_move_to(enum core core) {
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cores[core], &set);
    if (sched_setaffinity(0, sizeof set, &set))
        notice_fatal("cannot move to core %d", cores[core]);
}

void cores_assign(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) || CPU_COUNT(&allowed) < 2)
        notice_fatal("the bench needs two cores");
    // The first and the last, which are the least likely to be two threads of one core.
    for (int core = 0, found = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &allowed))
            cores[found++ ? LOAD_CORE : SERVER_CORE] = core;
    cores_move_to(LOAD_CORE);
}

const struct port *server_resp_port(const struct server *server) {
    return &server->process.ports[server->kind == STRUCTD];
}

const struct port *server_http_port(const struct server *server) {
    return server->gateway.pid ? &server->gateway.ports[0] : &server->process.ports[0];
}

static void start_webdis(struct server *server) {
    struct process *webdis = &server->gateway;
    process_open(webdis);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/webdis.json", webdis->folder);
    FILE *file = fopen(path, "we");
    if (!file)
        notice_fatal("cannot write %s", path);
    fprintf(file,
            "{\"redis_host\":\"127.0.0.1\",\"redis_port\":%d,\"http_host\":\"127.0.0.1\","
            "\"http_port\":%d,\"threads\":1,\"pool_size\":1,\"daemonize\":false,\"verbosity\":0,"
            "\"logfile\":\"webdis.log\"}",
            server_resp_port(server)->number, webdis->ports[0].number);
    fclose(file);
    process_spawn(webdis, "webdis", ARGUMENTS(path));
    if (!process_await(webdis, &webdis->ports[0]))
        notice_fatal("webdis did not start");
    usleep(200000); // it connects to Redis after it has begun to listen
}

static void start_front_end(struct server *server) {
    process_open(&server->gateway);
    process_start_structd(
        &server->gateway, server_program(STRUCTD),
        ARGUMENTS("--threads", "1", "--upstream", server_resp_port(server)->address));
}

static void launch(struct server *server, const char *const *arguments) {
    const char *all[MOST_ARGUMENTS];
    const char *const *ours =
        ARGUMENTS("--threads", "1", "--resp-listen", server_resp_port(server)->address,
                  server->durable ? NULL : "--ephemeral");
    const char *const *theirs =
        ARGUMENTS("--appendonly", server->durable ? "yes" : "no", "--appendfsync", "always");
    size_t count = arguments_add(all, 0, server->kind == STRUCTD ? ours : theirs);
    arguments_add(all, count, arguments);
    cores_move_to(SERVER_CORE);
    if (server->kind == STRUCTD)
        process_start_structd(&server->process, server_program(STRUCTD), all);
    else
        process_start_redis(&server->process, server_program(server->kind), all);
    if (server->kind == WEBDIS && !server->gateway.pid)
        start_webdis(server);
    if (server->kind == FRONT_END && !server->gateway.pid)
        start_front_end(server);
    cores_move_to(LOAD_CORE);
    process_await(&server->process, server_resp_port(server));
    resp_client_connect(&server->admin, server_resp_port(server));
}

void server_start(struct server *server, const char *const *arguments) {
    process_open(&server->process);
    launch(server, arguments);
}

void server_halt(struct server *server, int signal) {
    resp_client_close(&server->admin);
    process_stop(&server->process, signal);
}

void server_resume(struct server *server, const char *const *arguments) {
    launch(server, arguments);
}

void server_close(struct server *server) {
    resp_client_close(&server->admin);
    if (server->gateway.pid)
        process_close(&server->gateway);
    process_close(&server->process);
}

static int64_t cpu_ns(const struct process *process) {
    clockid_t clock;
    struct timespec used;
    if (clock_getcpuclockid(process->pid, &clock) || clock_gettime(clock, &used))
        notice_fatal("a server has died");
    return used.tv_sec * 1000000000 + used.tv_nsec;
}

int64_t server_cpu_ns(const struct server *server) {
    return cpu_ns(&server->process) + (server->gateway.pid ? cpu_ns(&server->gateway) : 0);
}

size_t server_resident_bytes(const struct server *server) {
    char path[64], line[256];
    snprintf(path, sizeof path, "/proc/%d/smaps_rollup", server->process.pid);
    FILE *file = fopen(path, "re");
    if (!file)
        notice_fatal("cannot read %s", path);
    size_t kib = 0;
    while (fgets(line, sizeof line, file))
        if (slice_starts_with(slice_of(line), SLICE("Anonymous:")))
            kib = strtoull(line + strlen("Anonymous:"), NULL, 10);
    fclose(file);
    return kib * KIB;
}
