#include "tests/bench/redis_benchmark.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/notice.h"

#define IN_FLIGHT ((uint64_t)REDIS_BENCHMARK_CONNECTIONS * REDIS_BENCHMARK_DEPTH)
enum csv_column { CSV_PER_SECOND = 1, CSV_P99_MS = 6 };

// The words in `argv` point into `text`.
static void split_arguments(const char *pattern, struct buffer *text, const char **argv) {
    for (const char *found; (found = strstr(pattern, RAND_INT)); pattern = found + strlen(RAND_INT))
        buffer_printf(text, "%.*s__rand_int__", (int)(found - pattern), pattern);
    buffer_append(text, (struct slice){pattern, strlen(pattern) + 1});
    size_t count = 0;
    for (char *rest = text->data; rest;)
        count = arguments_add(argv, count, ARGUMENTS(strsep(&rest, " ")));
}

// From the output's last line, in which each number is quoted.
static double csv_number(struct slice output, enum csv_column column) {
    struct slice line = {0};
    while (output.len)
        line = slice_split(&output, '\n');
    for (size_t i = 0; i < column; i++)
        slice_split(&line, ',');
    if (line.len < strlen("\"0\""))
        notice_fatal("redis-benchmark printed no result");
    return strtod(line.data + 1, NULL);
}

struct speed redis_benchmark_run(const struct server *server, const char *pattern,
                                 uint64_t requests) {
    requests += IN_FLIGHT - requests % IN_FLIGHT;
    const char *redis = server_program(REDIS), *slash = strrchr(redis, '/');
    struct buffer program = {0}, options = {0}, command = {0}, output = {0};
    buffer_printf(&program, "%.*sredis-benchmark", slash ? (int)(slash + 1 - redis) : 0, redis);
    buffer_printf(&options, "-h 127.0.0.1 -p %s -c %d -P %d -r 1000000 -n %llu --csv %s",
                  server_resp_port(server)->text, REDIS_BENCHMARK_CONNECTIONS,
                  REDIS_BENCHMARK_DEPTH, (unsigned long long)requests, pattern);
    const char *argv[MOST_ARGUMENTS];
    split_arguments(options.data, &command, argv);

    struct process process;
    process_open(&process);
    int64_t cpu_before = server_cpu_ns(server);
    process_spawn(&process, program.data, argv);
    int status = process_stop(&process, 0); // it exits with 1 at the first error reply
    double cpu_us = (double)(server_cpu_ns(server) - cpu_before) / 1e3;
    process_output(&process, &output);
    process_close(&process);
    if (status)
        notice_fatal("redis-benchmark failed on %s with \"%s\": %.*s", server_name(server->kind),
                     pattern, SLICE_ARGS(buffer_slice(&output)));

    struct speed speed = {cpu_us / (double)requests,
                          csv_number(buffer_slice(&output), CSV_PER_SECOND),
                          csv_number(buffer_slice(&output), CSV_P99_MS) * 1e3};
    buffer_free(&program);
    buffer_free(&options);
    buffer_free(&command);
    buffer_free(&output);
    return speed;
}
