#include "api/observe/slow_log.h"

#include <ctype.h>
#include <pthread.h>

#include "api/observe/logged_path.h"
#include "api/rest/openapi.h"
#include "base/clock.h"
#include "base/memory.h"

#define ENTRY_COUNT 128
#define LONGEST_TARGET 128
#define MAX_COMMANDS_NAMED 4

struct slow_call {
    int64_t time_ms, busy_ns;
    const struct route *route; // or else:
    const struct command *commands[MAX_COMMANDS_NAMED];
    size_t command_count;
    char target[LONGEST_TARGET];
    size_t target_len;
};

struct slow_log {
    pthread_mutex_t lock;
    uint64_t total;
    struct slow_call calls[ENTRY_COUNT];
};

struct slow_log *slow_log_new(void) {
    struct slow_log *log = memory_alloc_zeroed(sizeof *log);
    pthread_mutex_init(&log->lock, NULL);
    return log;
}

void slow_log_free(struct slow_log *log) {
    memory_free(log);
}

static void add(struct slow_log *log, struct slow_call call, struct slice target) {
    target = slice_head(target, LONGEST_TARGET);
    call.time_ms = system_clock.now(&system_clock);
    call.target_len = target.len;
    slice_copy_to(call.target, target);
    pthread_mutex_lock(&log->lock);
    log->calls[log->total++ % ENTRY_COUNT] = call;
    pthread_mutex_unlock(&log->lock);
}

static bool is_constant(const struct step *step) {
    return strcmp(step->command->complexity, "O(1)") == 0;
}

static void name_command(struct slow_call *call, const struct command *command) {
    for (size_t i = 0; i < call->command_count; i++)
        if (call->commands[i] == command)
            return;
    if (call->command_count < MAX_COMMANDS_NAMED)
        call->commands[call->command_count++] = command;
}

// Timing each command would cost a tenth of a short one. So of several that ran together, the log
// names those whose cost can grow.
void slow_log_add_unit(struct slow_log *log, const struct unit *unit, int64_t busy_ns) {
    bool all_constant = true;
    for (const struct step *step = unit->steps.first; step; step = step->next)
        all_constant &= is_constant(step);
    struct slow_call call = {.busy_ns = busy_ns};
    struct slice target = SLICE("");
    for (const struct step *step = unit->steps.first; step; step = step->next) {
        if (is_constant(step) && !all_constant)
            continue;
        struct key_positions keys = command_keys(step->command, step->argv, step->argc);
        if (!call.command_count && key_positions_total(&keys))
            target = step->argv[key_positions_at(&keys, 0)];
        name_command(&call, step->command);
    }
    if (call.command_count)
        add(log, call, target);
}

void slow_log_add_request(struct slow_log *log, const struct request *request, int64_t busy_ns) {
    if (!request->route)
        return;
    if (slice_starts_with(request->path, SLICE("/redis")) && request->unit->steps.count)
        slow_log_add_unit(log, request->unit, busy_ns);
    else
        add(log, (struct slow_call){.busy_ns = busy_ns, .route = request->route},
            logged_path(request));
}

uint64_t slow_log_total(struct slow_log *log) {
    pthread_mutex_lock(&log->lock);
    uint64_t total = log->total;
    pthread_mutex_unlock(&log->lock);
    return total;
}

static void describe(const struct slow_call *call, struct buffer *operation,
                     struct buffer *complexity) {
    if (call->route) {
        buffer_printf(operation, "%s %s", method_name(call->route->method), call->route->path);
        buffer_append(complexity, openapi_complexity(call->route));
    }
    for (size_t i = 0; i < call->command_count; i++) {
        buffer_append(operation, i ? SLICE(" + ") : SLICE(""));
        for (const char *at = call->commands[i]->name; *at; at++)
            buffer_append_byte(operation, (char)(*at == '|' ? ' ' : toupper(*at)));
        buffer_printf(complexity, "%s%s", i ? " + " : "", call->commands[i]->complexity);
    }
}

static void write_call(const struct slow_call *call, struct json_writer *json) {
    struct buffer operation = {0}, complexity = {0};
    describe(call, &operation, &complexity);
    json_write_object_start(json);
    json_add_double(json, "time", (double)call->time_ms / 1e3);
    json_add_double(json, "seconds", (double)call->busy_ns / 1e9);
    json_add_text(json, "operation", buffer_slice(&operation));
    json_add_text(json, "target", (struct slice){call->target, call->target_len});
    json_add_text(json, "complexity", buffer_slice(&complexity));
    json_write_object_end(json);
    buffer_free(&operation);
    buffer_free(&complexity);
}

void slow_log_write(struct slow_log *log, struct json_writer *json) {
    json_write_array_start(json);
    pthread_mutex_lock(&log->lock);
    for (uint64_t age = 1; age <= MIN(log->total, ENTRY_COUNT); age++)
        write_call(&log->calls[(log->total - age) % ENTRY_COUNT], json);
    pthread_mutex_unlock(&log->lock);
    json_write_array_end(json);
}
