#include "tests/support/process.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/notice.h"

#define START_TIMEOUT_NS 60000000000
#define POLL_US 2000
#define OUTPUT_FILE "output.txt"

static struct sockaddr_in loopback(int port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static void reserve_port(struct port *port) {
    struct sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    port->holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    // Sharing is turned on after binding, so that the kernel picks a port that nobody holds.
    if (bind(port->holder, (struct sockaddr *)&address, size) ||
        setsockopt(port->holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        getsockname(port->holder, (struct sockaddr *)&address, &size))
        notice_fatal("cannot reserve a port: %s", strerror(errno));
    port->number = ntohs(address.sin_port);
    snprintf(port->text, sizeof port->text, "%d", port->number);
    snprintf(port->address, sizeof port->address, "127.0.0.1:%d", port->number);
}

void socket_reset_on_close(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
}

int port_connect(const struct port *port) {
    struct sockaddr_in address = loopback(port->number);
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, sizeof address)) {
        close(fd);
        return -1;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

void process_open(struct process *process) {
    *process = (struct process){0};
    const char *parent = getenv("TMPDIR");
    snprintf(process->folder, sizeof process->folder, "%s/structd-test-XXXXXX",
             parent ? parent : "/tmp");
    if (!mkdtemp(process->folder))
        notice_fatal("cannot make %s: %s", process->folder, strerror(errno));
    for (size_t i = 0; i < PROCESS_PORTS; i++)
        reserve_port(&process->ports[i]);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    return remove(path);
}

void process_close(struct process *process) {
    if (process->pid)
        process_stop(process, SIGKILL);
    for (size_t i = 0; i < PROCESS_PORTS; i++)
        close(process->ports[i].holder);
    nftw(process->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

size_t arguments_add(const char **argv, size_t count, const char *const *arguments) {
    for (; arguments && *arguments; arguments++) {
        if (count == MOST_ARGUMENTS - 1)
            notice_fatal("too many arguments for a child process");
        argv[count++] = *arguments;
    }
    argv[count] = NULL;
    return count;
}

static _Noreturn void become(const char **argv, const char *folder, pid_t parent) {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent || chdir(folder))
        _exit(127);
    int output = open(OUTPUT_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(argv[0], (char **)argv);
    perror(argv[0]);
    _exit(127);
}

void process_spawn(struct process *process, const char *program, const char *const *arguments) {
    // Not realpath: redis-server is a link, and acts by the name that it is called.
    char here[PATH_MAX], path[2 * PATH_MAX];
    if (program[0] != '/' && strchr(program, '/') && getcwd(here, sizeof here)) {
        snprintf(path, sizeof path, "%s/%s", here, program);
        program = path;
    }
    const char *argv[MOST_ARGUMENTS] = {program};
    arguments_add(argv, 1, arguments);
    pid_t parent = getpid();
    process->pid = fork();
    if (process->pid < 0)
        notice_fatal("cannot start %s: %s", program, strerror(errno));
    if (process->pid == 0)
        become(argv, process->folder, parent);
}

// Leaves the status for process_stop to collect.
static bool has_ended(const struct process *process) {
    siginfo_t ended = {0};
    return waitid(P_PID, process->pid, &ended, WEXITED | WNOHANG | WNOWAIT) || ended.si_pid;
}

bool process_await(struct process *process, const struct port *port) {
    int64_t deadline = clock_monotonic_ns() + START_TIMEOUT_NS;
    while (!has_ended(process) && clock_monotonic_ns() < deadline) {
        int fd = port_connect(port);
        if (fd >= 0) {
            close(fd);
            return true;
        }
        usleep(POLL_US);
    }
    return false;
}

static int await_status(pid_t pid) {
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int process_stop(struct process *process, int signal) {
    if (process->pid <= 0)
        notice_fatal("the process in %s is not running", process->folder);
    kill(process->pid, signal);
    int status = await_status(process->pid);
    process->pid = 0;
    return status;
}

int process_run_forked(void (*function)(void)) {
    pid_t child = fork();
    if (child < 0)
        notice_fatal("cannot fork: %s", strerror(errno));
    if (child > 0)
        return await_status(child);
    alarm(60);
    function();
    _Exit(0);
}

void process_output(const struct process *process, struct buffer *output) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" OUTPUT_FILE, process->folder);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    for (ssize_t got; (got = read(fd, buffer_reserve(output, BUFSIZ), BUFSIZ)) > 0;)
        output->len += (size_t)got;
    close(fd);
}

static void start_server(struct process *process, const char *program, const char *const *defaults,
                         const char *const *arguments) {
    const char *all[MOST_ARGUMENTS];
    arguments_add(all, arguments_add(all, 0, defaults), arguments);
    process_spawn(process, program, all);
    if (process_await(process, &process->ports[0]))
        return;
    struct buffer output = {0};
    process_output(process, &output);
    process_close(process);
    fwrite(output.data, 1, output.len, stderr);
    notice_fatal("%s did not start", program);
}

void process_start_redis(struct process *process, const char *program,
                         const char *const *arguments) {
    start_server(process, program,
                 ARGUMENTS("--bind", "127.0.0.1", "--port", process->ports[0].text, "--save", ""),
                 arguments);
}

void process_start_structd(struct process *process, const char *program,
                           const char *const *arguments) {
    start_server(process, program, ARGUMENTS("--listen", process->ports[0].address), arguments);
}

size_t process_peak_resident(const struct process *process) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/status", process->pid);
    struct buffer status = {0};
    struct failure failure;
    if (!file_read(path, &status, &failure))
        notice_fatal("%s", failure.message);
    buffer_append_byte(&status, '\0');
    const char *line = strstr(status.data, "VmHWM:");
    if (!line)
        notice_fatal("the process has ended");
    size_t kib = strtoull(line + strlen("VmHWM:"), NULL, 10);
    buffer_free(&status);
    return kib * KIB;
}
