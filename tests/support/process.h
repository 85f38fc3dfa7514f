// A child process, such as redis-server or structd, on a free loopback port and in a temporary
// folder. It dies with the thread that started it. Free of cmocka, so that the bench can use it.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/buffer.h"

#define PROCESS_PORTS 4

// The arguments of a program: ARGUMENTS("--threads", "1").
#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define MOST_ARGUMENTS 64
// Adds to a list of `count`, which has room for the maximum, and returns the new count.
size_t arguments_add(const char **argv, size_t count, const char *const *arguments);

struct port {
    int number;
    char text[8];     // "4711"
    char address[24]; // "127.0.0.1:4711"
    int holder;       // a bound socket that keeps others from being given the port
};

struct process {
    pid_t pid;        // 0 unless it is running
    char folder[256]; // its working directory
    // It serves on the first. The others are spare, and free for a program that sets SO_REUSEADDR.
    struct port ports[PROCESS_PORTS];
};

// Makes the folder and reserves the ports. Both last through any number of starts and stops.
void process_open(struct process *process);
// Kills it if it is running, and removes the folder.
void process_close(struct process *process);

// Runs `program`, from PATH or from our own working directory. `arguments` may be NULL.
void process_spawn(struct process *process, const char *program, const char *const *arguments);
// Waits until the port accepts connections. False if the process ended first, or took a minute.
bool process_await(struct process *process, const struct port *port);
// Sends the signal, unless it is 0, and waits. Returns the exit status, or 128 + the fatal signal.
int process_stop(struct process *process, int signal);
// Appends all that it has written to standard output and standard error.
void process_output(const struct process *process, struct buffer *output);

// Calls the function in a copy of this process, for a minute at most. Returns a status as
// process_stop does, which is 0 if the function returned.
int process_run_forked(void (*function)(void));

// The most memory that it has had resident, in bytes.
size_t process_peak_resident(const struct process *process);

// These spawn a server on the first port and await it. If it does not come up, they print its
// output and end this program. Redis keeps nothing on disk unless `arguments` say otherwise;
// structd keeps its data in `folder`/data.
void process_start_redis(struct process *process, const char *program,
                         const char *const *arguments);
void process_start_structd(struct process *process, const char *program,
                           const char *const *arguments);

// The build of the server that `make test` provides.
#define TEST_STRUCTD "build/asan/structd"

// A blocking socket connected to the loopback port, or -1.
int port_connect(const struct port *port);
// Closing it then sends RST in place of FIN.
void socket_reset_on_close(int fd);
